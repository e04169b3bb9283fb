"""Static kernels for arithmetic and layers, in place of eager ones that look at sizes."""

from functools import partial
from typing import Any

from paddle import _C_ops as native
from paddle.nn import functional

from vinea._backends.paddle import complex_functions, nn_convolution, nn_pooling
from vinea._backends.paddle.elementwise import VIA_32_BITS_OR_BOOL
from vinea._backends.paddle.static.stage import kernel
from vinea._backends.paddle.tensors import VIA_32_BITS, Tensor, by_parts, constant, select
from vinea._backends.paddle.transcendental import exp as eager_exp
from vinea._backends.staging import Call, plain
from vinea._core.dtypes import COMPLEX, REAL_FLOATING, float32, float64
from vinea._core.kernel import VIA_FLOAT32
from vinea._core.nest import leaves
from vinea._core.spec import Spec, product
from vinea._ops import arithmetic, transcendental
from vinea._ops.nn import normalization, pooling, transposed_convolution
from vinea._shapes import Condition, all_of

kernel(arithmetic.add, via=VIA_FLOAT32)(plain(native.add))
kernel(arithmetic.multiply, via=VIA_32_BITS_OR_BOOL)(plain(native.multiply))
kernel(arithmetic.subtract, via=VIA_32_BITS)(plain(native.subtract))
kernel(arithmetic.divide, dtypes=REAL_FLOATING, via=VIA_FLOAT32)(plain(native.divide))


@kernel(arithmetic.divide, dtypes=COMPLEX)
def complex_divide(call: Call, x1: Tensor, x2: Tensor) -> Tensor:
    pairs = zip((x1, x2), call.operands, strict=True)
    return complex_functions.divide(*[call.stage.stretched(x, spec.shape, call.shape) for x, spec in pairs])


@kernel(transcendental.exp, dtypes=REAL_FLOATING, via=VIA_FLOAT32)
def exp(call: Call, x: Tensor) -> Tensor:
    # oneDNN's turns NaN into infinity.
    return select(native.isnan(x), x, eager_exp(x))


kernel(transcendental.exp, dtypes=COMPLEX)(plain(complex_functions.exp))


@kernel(arithmetic.negative, via=VIA_32_BITS)
def negative(call: Call, x: Tensor) -> Tensor:
    # oneDNN's scaling loses the sign of a zero.
    return by_parts(partial(negative, call), x) if x.is_complex() else native.multiply(x, constant(-1, x))


def _are_fixed(*sizes: Any) -> bool:
    return all([isinstance(size, int) for size in leaves(sizes)])


def _pools(x: Spec, size: Any, stride: Any, padding: Any, *options: Any) -> Condition:
    """Uneven padding takes an operator of its own, with which Paddle Inference writes to stray memory."""
    is_fixed = _are_fixed(size, stride, padding)
    evens = [before == after for before, after in padding]
    return is_fixed and all_of([*evens, nn_pooling.has_kernel(x, size, stride, padding, *options)])


for _op, _eager in ((pooling.window_max, nn_pooling.window_max), (pooling.window_sum, nn_pooling.window_sum)):
    kernel(_op, dtypes=frozenset({float32}), via=VIA_FLOAT32, when=_pools)(plain(_eager))


def _transposes(x: Spec, weight: Spec, bias: Any, *options: Any) -> Condition:
    """With a weight of dynamic sizes, Paddle Inference's own kernel reads stray memory."""
    return _are_fixed(weight.shape, options) and nn_convolution.transposes(x, weight, bias, *options)


kernel(transposed_convolution.convolve_transposed, dtypes=REAL_FLOATING, via=VIA_FLOAT32, when=_transposes)(
    plain(nn_convolution.convolve_transposed)
)


def _suits_layer_norm(x: Spec, shape: Any, weight: Any, bias: Any, eps: Any) -> bool:
    return isinstance(product(shape), int) and isinstance(eps, float) and 0 <= eps < 1e-3


# Paddle passes attributes in single precision.
@kernel(normalization.layer_norm, dtypes=REAL_FLOATING - {float64}, via=VIA_FLOAT32, when=_suits_layer_norm)
def layer_norm(call: Call, x: Tensor, shape: tuple[int, ...], weight: Any, bias: Any, eps: float) -> Tensor:
    stage, size = call.stage, product(shape)
    # oneDNN leaves out one of the two if the other is missing.
    weight, bias = [
        stage.full(Spec([size], float32), neutral) if item is None else stage.shaped(item, [size])
        for item, neutral in ((weight, 1), (bias, 0))
    ]
    rows = stage.shaped(x, [product(call.shape[: -len(shape)]), size])
    return stage.shaped(functional.layer_norm(rows, [size], weight, bias, eps), call.shape)
