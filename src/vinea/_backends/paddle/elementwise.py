"""Elementwise kernels: arithmetic on floats, comparisons, rounding and conversion."""

import math
from collections.abc import Callable

import paddle
from paddle import _C_ops as native

from vinea._backends.paddle.backend import BACKEND, kernel, kernels
from vinea._backends.paddle.gradients import refuse_gradient
from vinea._backends.paddle.tensors import (
    IS_3_0,
    LARGE,
    TO_PADDLE,
    VIA_32_BITS,
    Tensor,
    aligned,
    by_parts,
    constant,
    is_readable,
    number_beside,
    select,
)
from vinea._core.dtypes import BOOL, COMPLEX, INTEGRAL, REAL_FLOATING, DType
from vinea._core.kernel import VIA_FLOAT32
from vinea._ops import arithmetic, casting, comparison, complex_numbers, rounding

#: As `VIA_32_BITS`, for operators that do take booleans.
VIA_32_BITS_OR_BOOL = {source: target for source, target in VIA_32_BITS.items() if source not in BOOL}


def _broadcast_is_slow(x1: Tensor, x2: Tensor) -> bool:
    """Paddle loops quickly only if the smaller operand's sizes match the larger's, up to trailing ones."""
    small, large = sorted((tuple(x1.shape), tuple(x2.shape)), key=math.prod)
    if math.prod(large) < LARGE:
        return False
    offset = len(large) - len(small)
    while small and small[-1] == 1:
        small = small[:-1]
    return offset < 0 or small != large[offset : offset + len(small)]


def _broadcasting(
    function: Callable[[Tensor, Tensor], Tensor], by_number: Callable[[Tensor, float, bool], Tensor]
) -> Callable[[Tensor, Tensor], Tensor]:
    """Expand the operands first where that is quicker, as it is tenfold for an attention mask.

    Beside a large array, `by_number` takes a 0-d operand as a number, and whether that came first.
    """

    def run(x1: Tensor, x2: Tensor) -> Tensor:
        if x1.is_same_shape(x2):
            return function(x1, x2)
        left = x1.shape
        if left and x2.shape:
            return function(*aligned(x1, x2)) if _broadcast_is_slow(x1, x2) else function(x1, x2)
        x, single = (x1, x2) if left else (x2, x1)
        number = number_beside(single, x)
        return function(x1, x2) if number is None else by_number(x, number, not left)

    return run


def _plus(x: Tensor, number: float, is_first: bool) -> Tensor:
    return native.scale(x, 1.0, number, True)


def _minus(x: Tensor, number: float, is_first: bool) -> Tensor:
    return native.scale(x, -1.0, number, True) if is_first else native.scale(x, 1.0, -number, True)


def _times(x: Tensor, number: float, is_first: bool) -> Tensor:
    # Only -0.0 can be added without changing the sign of a zero.
    return native.scale(x, number, -0.0, True)


def _over(x: Tensor, number: float, is_first: bool) -> Tensor:
    # Paddle's own `x / 3.0` multiplies by the reciprocal, which is exact only for a power of two.
    if not is_first and abs(math.frexp(number)[0]) == 0.5 and 2.0**-126 <= abs(number) <= 2.0**126:
        return _times(x, 1 / number, False)
    return native.divide(constant(number, x), x) if is_first else native.divide(x, constant(number, x))


def _round_to_even(x: Tensor) -> Tensor:
    """For Paddle 3.0, which only rounds halves away from zero."""
    half = constant(0.5, x)
    away = native.round(x, 0)
    is_tie = native.greater_equal(native.abs(native.subtract(away, x)), half)
    return select(is_tie, native.divide(native.round(native.multiply(x, half), 0), half), away)


def _keeping_nan(function: Callable[[Tensor, Tensor], Tensor]) -> Callable[[Tensor, Tensor], Tensor]:
    """For Paddle 3.0, whose maximum and minimum drop a NaN in the first operand."""

    def run(x1: Tensor, x2: Tensor) -> Tensor:
        return select(native.isnan(x1), x1, function(x1, x2)) if x1.is_floating_point() else function(x1, x2)

    return run


_rint = getattr(native, "rint", _round_to_even)
maximum, minimum = [_keeping_nan(pick) if IS_3_0 else pick for pick in (native.maximum, native.minimum)]
multiply = _broadcasting(native.multiply, _times)

kernel(arithmetic.add, via=VIA_FLOAT32, validates=True)(_broadcasting(native.add, _plus))
kernel(arithmetic.multiply, via=VIA_32_BITS_OR_BOOL, validates=True)(multiply)
kernel(arithmetic.subtract, via=VIA_32_BITS, validates=True)(_broadcasting(native.subtract, _minus))
kernel(arithmetic.divide, dtypes=REAL_FLOATING, via=VIA_FLOAT32, validates=True)(
    _broadcasting(native.divide, _over)
)
kernels({arithmetic.abs: native.abs}, via=VIA_32_BITS, validates=True)
kernels({arithmetic.maximum: maximum, arithmetic.minimum: minimum}, via=VIA_32_BITS)
kernels(
    {
        comparison.less: native.less_than,
        comparison.less_equal: native.less_equal,
        comparison.greater: native.greater_than,
        comparison.greater_equal: native.greater_equal,
        complex_numbers.real_part: native.real,
        complex_numbers.imag_part: native.imag,
        casting.copy: native.assign,
    },
    validates=True,
)
kernels(
    {comparison.equal: native.equal, comparison.not_equal: native.not_equal},
    dtypes=BOOL | INTEGRAL,
    validates=True,
)
kernels(
    {
        comparison.isnan: native.isnan,
        comparison.isinf: native.isinf,
        comparison.isfinite: native.isfinite,
        arithmetic.square: native.square,
        arithmetic.reciprocal: native.reciprocal,
        rounding.round_down: native.floor,
        rounding.round_even: _rint,
        rounding.floor: native.floor,
        rounding.ceil: native.ceil,
        rounding.round: _rint,
    },
    dtypes=REAL_FLOATING,
    via=VIA_FLOAT32,
    validates=True,
)
kernel(comparison.where, via=VIA_32_BITS_OR_BOOL, validates=True)(select)


@kernel(complex_numbers.make_complex, validates=True)
def make_complex(x1: Tensor, x2: Tensor) -> Tensor:
    return native.complex(*aligned(x1, x2))


@kernel(arithmetic.negative, via=VIA_32_BITS, validates=True)
def negative(x: Tensor) -> Tensor:
    if x.is_complex():
        return by_parts(negative, x)
    # Only -0.0 can be added without changing the sign of a zero.
    return native.scale(x, -1.0, -0.0, True)


@kernel(comparison.equal, dtypes=REAL_FLOATING, validates=True)
def equal(x1: Tensor, x2: Tensor) -> Tensor:
    # Paddle's own takes floats within 1e-15 of each other for equal.
    return native.bitwise_and(native.less_equal(x1, x2), native.greater_equal(x1, x2))


@kernel(comparison.equal, dtypes=COMPLEX, validates=True)
def equal_complex(x1: Tensor, x2: Tensor) -> Tensor:
    return native.bitwise_and(
        equal(native.real(x1), native.real(x2)), equal(native.imag(x1), native.imag(x2))
    )


@kernel(arithmetic.copysign, via=VIA_FLOAT32)
def copysign(x1: Tensor, x2: Tensor) -> Tensor:
    return native.copysign(*aligned(x1, x2))


def unit_signs(x: Tensor) -> Tensor:
    """Return 1 or -1 by the sign bit, without gradients."""
    return native.copysign(constant(1, x, x.shape), x.detach())


@kernel(comparison.signbit, via=VIA_FLOAT32, validates=True)
def signbit(x: Tensor) -> Tensor:
    return native.less_than(unit_signs(x), constant(0, x))


@kernel(arithmetic.floored_quotient, dtypes=REAL_FLOATING, via=VIA_FLOAT32)
def floor_divide(x1: Tensor, x2: Tensor) -> Tensor:
    return native.floor_divide(*aligned(x1.detach(), x2.detach()))


@kernel(arithmetic.remainder, dtypes=REAL_FLOATING, via=VIA_FLOAT32)
def remainder(x1: Tensor, x2: Tensor) -> Tensor:
    # Paddle gives a zero the sign of x1. Adding 0.0 to the magnitude clears it and keeps the gradient.
    signs = unit_signs(x2)
    magnitudes = native.multiply(native.remainder(*aligned(x1, x2)), signs)
    return native.multiply(native.add(magnitudes, constant(0, x1)), signs)


@kernel(arithmetic.pow, dtypes=REAL_FLOATING, via=VIA_FLOAT32)
def pow(x1: Tensor, x2: Tensor) -> Tensor:
    if x2.ndim == 0 and x2.stop_gradient and is_readable(x2):
        # The usual powers in models, many times faster as products.
        exponent = x2.item()
        if exponent in (2, 3):
            squared = native.square(x1)
            return squared if exponent == 2 else native.multiply(squared, x1)
    return native.elementwise_pow(*aligned(x1, x2))


@kernel(arithmetic.nextafter, dtypes=REAL_FLOATING, differentiable=False)
def nextafter(x1: Tensor, x2: Tensor) -> Tensor:
    step = _next_half if x1.element_size() == 2 else native.nextafter
    result = step(*aligned(x1.detach(), x2.detach()))
    return refuse_gradient(result, [x1, x2], "nextafter has no derivative on paddle")


def _next_half(x1: Tensor, x2: Tensor) -> Tensor:
    """Step the bits: apart from the sign, they count up with the magnitude."""
    if 0 in x1.shape:
        return x1
    own, other = [native.cast(native.view_dtype(x, paddle.int16), paddle.int32) for x in (x1, x2)]
    zero, one = constant(0, x1), constant(1, own)
    outwards = native.equal(native.less_than(x1, x2), native.greater_than(x1, zero))
    stepped = select(outwards, native.add(own, one), native.subtract(own, one))
    smallest = native.bitwise_or(native.bitwise_and(other, constant(-(2**15), own)), one)
    stepped = select(equal(x1, x2), other, select(equal(x1, zero), smallest, stepped))
    nan = native.cast(native.view_dtype(constant(math.nan, x1), paddle.int16), paddle.int32)
    stepped = select(native.bitwise_or(native.isnan(x1), native.isnan(x2)), nan, stepped)
    return native.view_dtype(native.cast(stepped, paddle.int16), x1.dtype)


@kernel(casting.convert)
def convert(x: Tensor, dtype: DType) -> Tensor:
    target = TO_PADDLE[BACKEND.narrow(dtype)]
    return native.assign(x) if x.dtype == target else native.cast(x, target)
