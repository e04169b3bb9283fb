"""Kernels for exponentials, logarithms, roots, trigonometry and special functions."""

import math

import paddle
from paddle import _C_ops as native

from vinea._backends.paddle.backend import kernel, kernels
from vinea._backends.paddle.elementwise import unit_signs
from vinea._backends.paddle.tensors import (
    Tensor,
    aligned,
    constant,
    is_cpu_inference,
    least_in,
    may_hold,
    select,
)
from vinea._core.dtypes import COMPLEX, REAL_FLOATING
from vinea._core.kernel import VIA_FLOAT32
from vinea._ops import special, transcendental

kernels(
    {
        transcendental.log: native.log,
        transcendental.sin: native.sin,
        transcendental.cos: native.cos,
        transcendental.tan: native.tan,
        transcendental.asin: native.asin,
        transcendental.acos: native.acos,
        transcendental.atan: native.atan,
        transcendental.sinh: native.sinh,
        transcendental.cosh: native.cosh,
        transcendental.asinh: native.asinh,
        transcendental.acosh: native.acosh,
        transcendental.atanh: native.atanh,
        special.erf: native.erf,
        special.lgamma: native.lgamma,
        special.digamma: native.digamma,
    },
    via=VIA_FLOAT32,
    validates=True,
)
kernels(
    {
        transcendental.tanh: native.tanh,
        transcendental.expm1: native.expm1,
        transcendental.log1p: native.log1p,
        transcendental.log2: native.log2,
        transcendental.log10: native.log10,
    },
    dtypes=REAL_FLOATING,
    via=VIA_FLOAT32,
    validates=True,
)
kernel(transcendental.sqrt, dtypes=COMPLEX, validates=True)(native.sqrt)


@kernel(transcendental.exp, dtypes=REAL_FLOATING, via=VIA_FLOAT32, validates=True)
def exp(x: Tensor) -> Tensor:
    # Paddle clamps the exponent near the smallest normal result, so that exp(-inf) is not zero.
    lowest = least_in(x)
    if lowest >= -87.0:
        return native.exp(x)
    least = -87 if x.dtype == paddle.float32 else -708
    if lowest >= least or 0 in x.shape:
        return native.exp(x)
    tiny = native.less_than(x, constant(least, x))
    roots = native.exp(select(tiny, native.scale(x, 0.5, 0.0, True), x))
    return native.multiply(roots, select(tiny, roots, constant(1, x)))


@kernel(transcendental.sqrt, dtypes=REAL_FLOATING, via=VIA_FLOAT32, validates=True)
def sqrt(x: Tensor) -> Tensor:
    # In float32 Paddle approximates: infinity gives NaN, and -0.0 and denormals give 0.0.
    if x.dtype == paddle.float64:
        return native.sqrt(x)
    root = native.sqrt_ if is_cpu_inference(x) else native.sqrt
    return native.cast(root(native.cast(x, paddle.float64)), x.dtype)


@kernel(transcendental.atan2, via=VIA_FLOAT32)
def atan2(x1: Tensor, x2: Tensor) -> Tensor:
    return native.atan2(*aligned(x1, x2))


@kernel(special.erfc, via=VIA_FLOAT32, validates=True)
def erfc(x: Tensor) -> Tensor:
    """Paddle has no erfc. Where `1 - erf` would cancel, it is the upper gamma function Q(1/2, x**2)."""
    wide = native.cast(x, paddle.float64)
    result = native.scale(native.erf(wide), -1.0, 1.0, True)
    start = constant(2 if x.dtype == paddle.float64 else 4, wide)
    tail = native.greater_than(wide, start)
    if may_hold(tail):
        # Past 30 the result is zero, and the square must stay finite.
        squares = native.square(native.minimum(select(tail, wide, start), constant(30, wide)))
        result = select(tail, native.gammaincc(constant(0.5, wide, wide.shape), squares), result)
    return native.cast(result, x.dtype)


@kernel(special.erfinv, via=VIA_FLOAT32, validates=True)
def erfinv(x: Tensor) -> Tensor:
    """Paddle inverts the normal distribution at `(1 + x) / 2`, which is exact only near -1, and clamps `x`."""
    wide = native.cast(x, paddle.float64)
    signs = unit_signs(wide)
    size = native.multiply(wide, signs)
    rough = native.scale(native.erfinv(native.scale(size, -1.0, 0.0, True)), -1.0, 0.0, True)
    # One step of Newton's method restores the digits of a small result.
    small = native.less_than(size, constant(0.5, size))
    start = select(small, rough, constant(0, size))
    slope = native.multiply(native.exp(native.square(start)), constant(math.sqrt(math.pi) / 2, size))
    refined = native.subtract(start, native.multiply(native.subtract(native.erf(start), size), slope))
    inside = native.less_equal(size, constant(1, size))
    result = select(inside, select(small, refined, rough), constant(math.nan, size))
    return native.cast(native.multiply(result, signs), x.dtype)
