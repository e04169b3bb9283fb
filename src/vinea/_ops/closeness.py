"""Comparing within a tolerance."""

import math

from vinea._core.declare import op
from vinea._core.dtypes import ALL, FLOATING, REAL_FLOATING, SIGNED, bool_, float32, int8
from vinea._core.parameters import ArrayT, Scalar
from vinea._core.samples import Given, Random, Sample
from vinea._ops import reductions
from vinea._ops.arithmetic import abs, maximum, minimum
from vinea._ops.casting import cast
from vinea._ops.comparison import isfinite, isnan, where
from vinea._ops.sampling import SPECIAL
from vinea.errors import ShapeError

_NEAR = [
    Sample(Random((3, 5)), Random((3, 5)), 0.5, 1),
    Sample(Given(SPECIAL), Given(SPECIAL)).only(REAL_FLOATING),
    Sample(Given(SPECIAL), Given(SPECIAL), equal_nan=True).only(REAL_FLOATING),
    Sample(Given([math.inf] * 9), Given(SPECIAL), 1, 1).only(REAL_FLOATING),
    Sample(Random((2, 3)), Random((4,))).raises(ShapeError),
]


@op(dtypes=ALL, widens_half=True, elementwise=True, samples=_NEAR)
def isclose(
    x1: ArrayT, x2: ArrayT, /, rtol: Scalar = 1e-5, atol: Scalar = 1e-8, equal_nan: bool = False
) -> ArrayT:
    """Return whether `abs(x1 - x2) <= atol + rtol * abs(x2)`. An infinity is close only to itself.

    >>> vn.isclose(vn.asarray([1.0, 1.1]), 1.000001).tolist()
    [True, False]
    """
    if x1.dtype in FLOATING:
        close = (x1 == x2) | ((abs(x1 - x2) <= atol + rtol * abs(x2)) & isfinite(x2))
        return close | (isnan(x1) & isnan(x2)) if equal_nan else close
    if x1.dtype is bool_:
        x1, x2 = cast(x1, int8), cast(x2, int8)
    # Subtracted before rounding, so that large neighbours stay apart. A gap that wraps comes out negative.
    gap = cast(maximum(x1, x2) - minimum(x1, x2), float32)
    if x1.dtype in SIGNED:
        gap = where(gap < 0, gap + 2.0**x1.dtype.bits, gap)
    return (x1 == x2) | (gap <= atol + rtol * abs(cast(x2, float32)))


@op(dtypes=ALL, samples=_NEAR)
def allclose(
    x1: ArrayT, x2: ArrayT, /, rtol: Scalar = 1e-5, atol: Scalar = 1e-8, equal_nan: bool = False
) -> ArrayT:
    """Return whether `isclose` holds for every element, as a 0-d array."""
    return reductions.all(isclose(x1, x2, rtol, atol, equal_nan))
