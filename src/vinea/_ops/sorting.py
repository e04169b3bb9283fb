"""Sorting. It is always stable, and NaN sorts last."""

import math

from vinea._core.declare import op, primitive
from vinea._core.dtypes import ORDERED, REAL_FLOATING, int64
from vinea._core.parameters import ArrayT, Axis
from vinea._core.samples import Given, Random, Sample
from vinea._core.spec import Spec
from vinea._ops.gathering import gather_along
from vinea._ops.slicing import flip

_TIES = Random((2, 40), 0, 3, then=lambda values: values.round())
_UNORDERED = Given([3, math.nan, 0.0, math.inf, -0.0, -math.inf, -math.nan, 0.0])
_SORTS = [
    Sample(_TIES),
    Sample(_TIES, descending=True),
    Sample(Random((4, 3, 2)), axis=0),
    Sample(_UNORDERED).only(REAL_FLOATING),
    Sample(_UNORDERED, descending=True).only(REAL_FLOATING),
]


@primitive(
    dtypes=ORDERED,
    samples=[
        Sample(_TIES, 1),
        Sample(Random((4, 3, 2)), 0),
        Sample(Random((5000,), -99, 99), 0),
        Sample(Random((0, 3)), 0),
        Sample(_UNORDERED, 0).only(REAL_FLOATING),
    ],
)
def ascending_order(x: ArrayT, /, axis: Axis) -> ArrayT:
    """Return the positions that sort an axis. Equal values, 0.0 and -0.0 among them, keep their order."""
    return Spec(x.shape, int64)


@op(dtypes=ORDERED, samples=_SORTS)
def argsort(x: ArrayT, /, *, axis: Axis = -1, descending: bool = False, stable: bool = True) -> ArrayT:
    """Return the positions that sort an axis. Equal values keep their order, whatever `stable` says.

    >>> vn.argsort(vn.asarray([2, 1, 2]), descending=True).tolist()
    [0, 2, 1]
    """
    if not descending:
        return ascending_order(x, axis)
    return x.shape[axis] - 1 - flip(ascending_order(flip(x, axis=axis), axis), axis=axis)


@op(dtypes=ORDERED, samples=_SORTS)
def sort(x: ArrayT, /, *, axis: Axis = -1, descending: bool = False, stable: bool = True) -> ArrayT:
    """Sort along an axis. NaN counts as the largest value."""
    return gather_along(x, argsort(x, axis=axis, descending=descending), axis)
