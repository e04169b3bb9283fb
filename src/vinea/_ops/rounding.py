"""Rounding to whole numbers. Integers come back as they are."""

from vinea._core.declare import op, primitive
from vinea._core.dtypes import COMPLEX, INTEGRAL, NUMERIC, REAL, REAL_FLOATING
from vinea._core.parameters import ArrayT
from vinea._core.samples import Given, Sample
from vinea._ops.casting import copy
from vinea._ops.comparison import where
from vinea._ops.complex_numbers import imag, make_complex, real
from vinea._ops.rules import broadcast
from vinea._ops.sampling import unary

_HALVES = [*unary(), Sample(Given([-1.5, -0.5, -0.25, 0.5, 1.5, 2.5, 3.5, 60000.0])).only(REAL_FLOATING)]


@primitive(dtypes=REAL_FLOATING, elementwise=True, samples=_HALVES)
def round_down(x: ArrayT, /) -> ArrayT:
    """Round floats towards negative infinity."""
    return broadcast(x)


@primitive(dtypes=REAL_FLOATING, elementwise=True, samples=_HALVES)
def round_even(x: ArrayT, /) -> ArrayT:
    """Round floats to the nearest whole number, and halves to the even one."""
    return broadcast(x)


@op(dtypes=REAL, elementwise=True, samples=_HALVES)
def floor(x: ArrayT, /) -> ArrayT:
    """Round towards negative infinity."""
    return copy(x) if x.dtype in INTEGRAL else round_down(x)


@op(dtypes=REAL, elementwise=True, samples=_HALVES)
def ceil(x: ArrayT, /) -> ArrayT:
    """Round towards positive infinity."""
    return copy(x) if x.dtype in INTEGRAL else -round_down(-x)


@op(dtypes=REAL, elementwise=True, samples=_HALVES)
def trunc(x: ArrayT, /) -> ArrayT:
    """Round towards zero."""
    return copy(x) if x.dtype in INTEGRAL else where(x < 0, ceil(x), floor(x))


@op(dtypes=NUMERIC, elementwise=True, samples=_HALVES)
def round(x: ArrayT, /) -> ArrayT:
    """Round to the nearest whole number, and halves to the even one.

    >>> vn.round(vn.asarray([0.5, 1.5, 2.6])).tolist()
    [0.0, 2.0, 3.0]
    """
    if x.dtype in COMPLEX:
        return make_complex(round_even(real(x)), round_even(imag(x)))
    return copy(x) if x.dtype in INTEGRAL else round_even(x)
