"""Activations. Softmax has no kernel here: Paddle's treats every gap above 64 as 64."""

import math

from paddle import _C_ops as native

from vinea._backends.bypasses import is_gentle
from vinea._backends.paddle.backend import kernel, kernels
from vinea._backends.paddle.tensors import Tensor, constant, is_cpu_inference, may_hold, select
from vinea._core.dtypes import REAL_FLOATING, float32, float64
from vinea._core.kernel import VIA_FLOAT32
from vinea._ops.nn import activations, rectifiers

kernels(
    {activations.sigmoid: native.sigmoid, rectifiers.relu6: native.relu6},
    dtypes=REAL_FLOATING,
    via=VIA_FLOAT32,
)


@kernel(activations.silu, dtypes=REAL_FLOATING, via=VIA_FLOAT32)
def silu(x: Tensor) -> Tensor:
    # The gradient of Paddle's own is NaN where exp(-x) overflows.
    return native.silu(x) if x.stop_gradient else native.multiply(x, native.sigmoid(x))


def may_have_nan(x: Tensor) -> bool:
    """Whether `x` may hold NaN. A total is the quickest way to look at every element."""
    return may_hold(native.isnan(native.sum(x, [], None, False)))


@kernel(rectifiers.relu, dtypes=REAL_FLOATING, via=VIA_FLOAT32)
def relu(x: Tensor) -> Tensor:
    # Paddle's turns NaN into 0. Its clip does not, but has no gradient at infinity.
    if is_cpu_inference(x):
        return native.clip(x, 0.0, math.inf)
    return select(native.isnan(x), x, native.relu(x)) if may_have_nan(x) else native.relu(x)


@kernel(
    rectifiers.hardtanh,
    dtypes=frozenset({float32}),
    when=lambda x, low, high: all([type(end) in (int, float) and abs(end) < 2.0**100 for end in (low, high)]),
)
def hardtanh(x: Tensor, low: float, high: float) -> Tensor:
    if is_cpu_inference(x):
        return native.clip(x, float(low), float(high))
    least, most = constant(low, x), constant(high, x)
    return select(x <= least, least, select(x >= most, most, x))


@kernel(rectifiers.leaky_relu, dtypes=frozenset({float32}), when=lambda x, slope: is_gentle(slope))
def leaky_relu(x: Tensor, slope: float) -> Tensor:
    if is_cpu_inference(x):
        return native.leaky_relu(x, slope)
    return select(x > constant(0, x), x, native.multiply(x, constant(slope, x)))


@kernel(
    activations.gelu,
    dtypes=REAL_FLOATING - {float64},
    via=VIA_FLOAT32,
    when=lambda x, approximate: approximate == "none",
)
def gelu(x: Tensor, approximate: str) -> Tensor:
    # These four steps take half the time of Paddle's one.
    scaled = native.scale(x, math.sqrt(0.5), 0.0, True)
    if is_cpu_inference(x):
        return native.multiply_(native.scale_(native.erf_(scaled), 0.5, 0.5, True), x)
    return native.multiply(x, native.scale(native.erf(scaled), 0.5, 0.5, True))
