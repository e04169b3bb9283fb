"""The norms over the last axes."""

import math
from typing import Any

from paddle import _C_ops as native

from vinea._backends.paddle.backend import kernel
from vinea._backends.paddle.elementwise import multiply
from vinea._backends.paddle.tensors import Tensor, compact, constant, shaped
from vinea._core.dtypes import REAL_FLOATING, float64
from vinea._core.kernel import VIA_FLOAT32
from vinea._core.spec import Spec
from vinea._ops.nn import normalization
from vinea._shapes import proved

# Paddle passes attributes in single precision.
_SINGLE = REAL_FLOATING - {float64}


def _suits_layer_norm(x: Spec, shape: Any, weight: Any, bias: Any, eps: float) -> bool:
    return proved(x.size > 0) and 0 <= eps < 1e-3


@kernel(normalization.layer_norm, dtypes=_SINGLE, via=VIA_FLOAT32, when=_suits_layer_norm)
def layer_norm(x: Tensor, shape: tuple[int, ...], weight: Any, bias: Any, eps: float) -> Tensor:
    size = math.prod(shape)
    weight, bias = [None if item is None else shaped(compact(item), [size]) for item in (weight, bias)]
    rows = shaped(compact(x), [-1, size])
    if weight is None or x.stop_gradient:
        return shaped(native.layer_norm(rows, weight, bias, eps, 1), x.shape)
    # Paddle leaves the weight out of the input's gradient if it is frozen, or `paddle.grad` is not asked for it.
    rows = native.multiply(native.layer_norm(rows, None, None, eps, 1), weight)
    return shaped(rows if bias is None else native.add(rows, bias), x.shape)


def _suits_rms_norm(x: Spec, shape: Any, weight: Any, eps: float | None) -> bool:
    return proved(x.size > 0) and len(shape) == 1


@kernel(normalization.rms_norm, dtypes=_SINGLE, via=VIA_FLOAT32, when=_suits_rms_norm)
def rms_norm(x: Tensor, shape: tuple[int, ...], weight: Any, eps: float | None) -> Tensor:
    rows = shaped(x, [-1, *shape])
    # A product adds in several lanes, which is quicker and drifts less than Paddle's sum.
    totals = native.matmul(native.square(rows), constant(1, x, [*shape, 1]), False, False)
    rows = multiply(
        rows, native.rsqrt(native.scale(totals, 1 / shape[0], 2.0**-23 if eps is None else eps, True))
    )
    return shaped(rows if weight is None else multiply(rows, weight), x.shape)
