"""Elementwise comparisons, tests of a value's class, and selection."""

import math

from vinea._core.declare import op, primitive
from vinea._core.dtypes import ALL, COMPLEX, ORDERED, REAL_FLOATING, bool_
from vinea._core.parameters import ArrayT, Mask
from vinea._core.samples import Given, Random, Sample
from vinea._ops.complex_numbers import imag, real
from vinea._ops.rules import broadcast
from vinea._ops.sampling import SPECIAL, binary, unary
from vinea.errors import DTypeError

_COMPARISON = [*binary(), Sample(Given([0, 1, 1]), Given([1, 1, 0]))]
_COMPARISON += [Sample(Given([1e-20, 0]), Given([2e-20, 1e-20])).only(REAL_FLOATING | COMPLEX)]
_CLASSES = [*unary(), Sample(Given([complex(a, b) for a in SPECIAL[:4] for b in SPECIAL[:4]])).only(COMPLEX)]


@primitive(dtypes=ALL, elementwise=True, samples=_COMPARISON)
def equal(x1: ArrayT, x2: ArrayT, /) -> ArrayT:
    """Return `x1 == x2`."""
    return broadcast(x1, x2, dtype=bool_)


@op(dtypes=ALL, elementwise=True, samples=_COMPARISON)
def not_equal(x1: ArrayT, x2: ArrayT, /) -> ArrayT:
    """Return `x1 != x2`."""
    return ~(x1 == x2)


@primitive(dtypes=ORDERED, elementwise=True, samples=_COMPARISON)
def less(x1: ArrayT, x2: ArrayT, /) -> ArrayT:
    """Return `x1 < x2`."""
    return broadcast(x1, x2, dtype=bool_)


@primitive(dtypes=ORDERED, elementwise=True, samples=_COMPARISON)
def less_equal(x1: ArrayT, x2: ArrayT, /) -> ArrayT:
    """Return `x1 <= x2`."""
    return broadcast(x1, x2, dtype=bool_)


@op(dtypes=ORDERED, elementwise=True, samples=_COMPARISON)
def greater(x1: ArrayT, x2: ArrayT, /) -> ArrayT:
    """Return `x1 > x2`."""
    return less(x2, x1)


@op(dtypes=ORDERED, elementwise=True, samples=_COMPARISON)
def greater_equal(x1: ArrayT, x2: ArrayT, /) -> ArrayT:
    """Return `x1 >= x2`."""
    return less_equal(x2, x1)


@op(dtypes=ALL, elementwise=True, samples=_CLASSES)
def isnan(x: ArrayT, /) -> ArrayT:
    """Return whether each value, or either part of a complex one, is NaN."""
    return x != x


@op(dtypes=ALL, elementwise=True, samples=_CLASSES)
def isinf(x: ArrayT, /) -> ArrayT:
    """Return whether each value, or either part of a complex one, is infinite."""
    if x.dtype in COMPLEX:
        return isinf(real(x)) | isinf(imag(x))
    return abs(x) == math.inf if x.dtype in REAL_FLOATING else x != x


@op(dtypes=ALL, elementwise=True, samples=_CLASSES)
def isfinite(x: ArrayT, /) -> ArrayT:
    """Return whether each value is neither infinite nor NaN."""
    if x.dtype in COMPLEX:
        return isfinite(real(x)) & isfinite(imag(x))
    return abs(x) < math.inf if x.dtype in REAL_FLOATING else x == x


@primitive(dtypes=REAL_FLOATING, elementwise=True, samples=unary())
def signbit(x: ArrayT, /) -> ArrayT:
    """Return whether the sign bit is set, as it is for -0.0."""
    return broadcast(x, dtype=bool_)


@primitive(
    dtypes=ALL,
    elementwise=True,
    samples=[
        Sample(Random((3, 5), dtype=bool_), Random((3, 5)), Random((3, 5))),
        Sample(Random((3, 1), dtype=bool_), Random((2, 1, 5)), Random(())),
        Sample(Random((3,), dtype=bool_), Random((0, 3)), True),
        Sample(Random((9,), dtype=bool_), Given(SPECIAL), Given(SPECIAL[::-1])).only(REAL_FLOATING),
        Sample(Random((3,)), Random((3,)), Random((3,))).only(REAL_FLOATING).raises(DTypeError),
    ],
)
def where(condition: Mask, x1: ArrayT, x2: ArrayT, /) -> ArrayT:
    """Return `x1` where `condition` is true, and `x2` elsewhere.

    >>> x = vn.asarray([-1.0, 2.0])
    >>> vn.where(x > 0, x, 0).tolist()
    [0.0, 2.0]
    """
    return broadcast(condition, x1, x2)
