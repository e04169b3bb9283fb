"""Elementwise arithmetic."""

import math

from vinea._core import dtypes
from vinea._core.declare import op, primitive
from vinea._core.dtypes import ALL, COMPLEX, FLOATING, INTEGRAL, NUMERIC, ORDERED, REAL, REAL_FLOATING, SIGNED
from vinea._core.parameters import ArrayT
from vinea._core.samples import Given, Random, Sample
from vinea._ops.casting import cast, copy
from vinea._ops.comparison import isinf, isnan, signbit, where
from vinea._ops.complex_numbers import imag, make_complex, real
from vinea._ops.gradients import stop_gradient
from vinea._ops.rules import broadcast
from vinea._ops.sampling import binary, unary
from vinea._ops.transcendental import exp, log1p, sqrt

_INFINITE_PART = Sample(Given([1j]), Given([complex(math.inf, 2)])).only(COMPLEX)
_DIVISION = [
    Sample(Given([2.0**120] * 33), Given(2.0**-120)).only(frozenset({dtypes.float32})),
    *binary((-9, 9), (1, 4)),
    Sample(Random((3, 5), -9, 9), Random((3, 5), -4, -1)).only(SIGNED | REAL_FLOATING),
    Sample(Given([5, 0, 1]), Given([0, 0, 1])).only(INTEGRAL),
    Sample(Given([-(2**31), 7]), Given([-1, -1])).only(frozenset({dtypes.int32})),
    Sample(Given([-(2**63), 2**62 + 1]), Given([-1, 3])).only(frozenset({dtypes.int64})),
]


@primitive(dtypes=ALL, elementwise=True, samples=[*binary(), Sample(Random((3,)), True), _INFINITE_PART])
def add(x1: ArrayT, x2: ArrayT, /) -> ArrayT:
    """Return `x1 + x2`. Integers wrap, and for booleans it is `or`.

    >>> vn.add(vn.asarray([1, 2]), 0.5).tolist()
    [1.5, 2.5]
    """
    return broadcast(x1, x2)


@primitive(
    dtypes=NUMERIC,
    elementwise=True,
    samples=[*binary(), Sample(9, Random((3,))), Sample(0, Random((3,), 1, 4))],
)
def subtract(x1: ArrayT, x2: ArrayT, /) -> ArrayT:
    """Return `x1 - x2`."""
    return broadcast(x1, x2)


@primitive(dtypes=ALL, elementwise=True, samples=binary((-40, 40), (-40, 40)))
def multiply(x1: ArrayT, x2: ArrayT, /) -> ArrayT:
    """Return `x1 * x2`. Integers wrap, and for booleans it is `and`."""
    return broadcast(x1, x2)


@primitive(
    dtypes=FLOATING,
    elementwise=True,
    samples=[*binary(second=(1, 4)), Sample(Given([3e38, 1e38]), 3e38).only(frozenset({dtypes.float32}))],
)
def divide(x1: ArrayT, x2: ArrayT, /) -> ArrayT:
    """Return `x1 / x2`. Integers give float32."""
    return broadcast(x1, x2)


@primitive(dtypes=REAL, elementwise=True, samples=_DIVISION)
def floored_quotient(x1: ArrayT, x2: ArrayT, /) -> ArrayT:
    """Return `x1 // x2` as NumPy and PyTorch do: `inf // 2` is NaN, and `-1 // inf` is -1."""
    return broadcast(x1, x2)


@op(dtypes=REAL, elementwise=True, samples=binary((-9, 9), (1, 4)))
def floor_divide(x1: ArrayT, x2: ArrayT, /) -> ArrayT:
    """Return `x1 // x2`. An integer divided by zero gives zero, and with an infinite operand it is `x1 / x2`."""
    floored = floored_quotient(x1, x2)
    if x1.dtype in INTEGRAL:
        return floored
    return where(isinf(x1) | isinf(x2), stop_gradient(x1) / stop_gradient(x2), floored)


@primitive(dtypes=REAL, elementwise=True, samples=_DIVISION)
def remainder(x1: ArrayT, x2: ArrayT, /) -> ArrayT:
    """Return `x1 % x2`, which has the sign of `x2`. An integer modulo zero gives zero."""
    return broadcast(x1, x2)


@primitive(
    dtypes=NUMERIC,
    elementwise=True,
    samples=[
        *binary((1, 4), (0, 3)),
        Sample(Random((3, 5)), 3),
        Sample(Given([0, 2]), Given([0, 0])).only(COMPLEX),
        Sample(Given([3, 7, 0]), Given([41, 2, 0])).only(INTEGRAL),
        Sample(Given([1, -1, -1, 2, 0]), Given([-3, -3, -2, -1, -1])).only(SIGNED),
    ],
)
def pow(x1: ArrayT, x2: ArrayT, /) -> ArrayT:
    """Return `x1 ** x2`. An integer to a negative power gives zero, unless it is 1 or -1."""
    return broadcast(x1, x2)


@primitive(dtypes=NUMERIC, elementwise=True, samples=unary())
def negative(x: ArrayT, /) -> ArrayT:
    """Return `-x`."""
    return broadcast(x)


@primitive(dtypes=NUMERIC, elementwise=True, samples=unary())
def abs(x: ArrayT, /) -> ArrayT:
    """Return the magnitude, which is real for a complex number."""
    return broadcast(x, dtype=dtypes.real_of(x.dtype))


@primitive(dtypes=ORDERED, elementwise=True, samples=binary())
def maximum(x1: ArrayT, x2: ArrayT, /) -> ArrayT:
    """Return the larger of each pair, or NaN if either is NaN."""
    return broadcast(x1, x2)


@primitive(dtypes=ORDERED, elementwise=True, samples=binary())
def minimum(x1: ArrayT, x2: ArrayT, /) -> ArrayT:
    """Return the smaller of each pair, or NaN if either is NaN."""
    return broadcast(x1, x2)


@primitive(dtypes=REAL_FLOATING, elementwise=True, samples=binary((1, 4), (-4, 9)))
def nextafter(x1: ArrayT, x2: ArrayT, /) -> ArrayT:
    """Return the next representable value after `x1` in the direction of `x2`."""
    return broadcast(x1, x2)


@op(dtypes=NUMERIC, elementwise=True, samples=unary())
def positive(x: ArrayT, /) -> ArrayT:
    """Return `+x`."""
    return copy(x)


@op(dtypes=NUMERIC, elementwise=True, samples=unary())
def square(x: ArrayT, /) -> ArrayT:
    """Return `x * x`."""
    return x * x


@op(dtypes=FLOATING, elementwise=True, samples=unary(1, 4))
def reciprocal(x: ArrayT, /) -> ArrayT:
    """Return `1 / x`."""
    return 1 / x


@op(dtypes=NUMERIC, elementwise=True, samples=unary())
def sign(x: ArrayT, /) -> ArrayT:
    """Return -1, 0 or 1, NaN for NaN, and `x / abs(x)` for a complex number."""
    if x.dtype in COMPLEX:
        magnitude = where(x == 0, 1, abs(x))
        return where(x == 0, 0, make_complex(real(x) / magnitude, imag(x) / magnitude))
    signs = cast(x > 0, x.dtype) - cast(x < 0, x.dtype)
    return where(isnan(x), x, signs) if x.dtype in REAL_FLOATING else signs


@op(dtypes=REAL_FLOATING, elementwise=True, samples=binary())
def copysign(x1: ArrayT, x2: ArrayT, /) -> ArrayT:
    """Return the magnitude of `x1` with the sign of `x2`."""
    return where(signbit(x1) == signbit(x2), x1, -x1)


@op(
    dtypes=REAL_FLOATING,
    elementwise=True,
    samples=[*binary(), Sample(Given([3e30, 3e-30]), Given([4e30, 4e-30])).only(REAL_FLOATING - dtypes.HALF)],
)
def hypot(x1: ArrayT, x2: ArrayT, /) -> ArrayT:
    """Return `sqrt(x1**2 + x2**2)` without overflow on the way."""
    large, small = maximum(abs(x1), abs(x2)), minimum(abs(x1), abs(x2))
    ratio = small / where(large == 0, 1, large)
    return where(isinf(x1) | isinf(x2), math.inf, large * sqrt(1 + ratio * ratio))


@op(dtypes=REAL_FLOATING, elementwise=True, samples=binary((-200, 200), (-200, 200)))
def logaddexp(x1: ArrayT, x2: ArrayT, /) -> ArrayT:
    """Return `log(exp(x1) + exp(x2))` without overflow on the way."""
    # Equal infinities would subtract to NaN.
    gap = where(x1 == x2, 0, abs(x1 - x2))
    return maximum(x1, x2) + log1p(exp(-gap))


@op(
    dtypes=REAL,
    elementwise=True,
    samples=[
        *unary(min=1, max=3),
        Sample(Random((3, 5)), max=2),
        Sample(Random((3, 5)), Random((5,)), Random((3, 1))),
        Sample(Random((3,))),
    ],
)
def clip(x: ArrayT, /, min: ArrayT | None = None, max: ArrayT | None = None) -> ArrayT:
    """Limit each value to a range. NaN stays NaN, and `max` wins where the bounds cross."""
    if min is None and max is None:
        return copy(x)
    x = x if min is None else maximum(x, min)
    return x if max is None else minimum(x, max)
