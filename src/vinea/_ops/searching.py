"""Finding elements."""

import math
from typing import Annotated

from vinea._core.declare import op
from vinea._core.dtypes import ALL, BOOL, COMPLEX, ORDERED, REAL_FLOATING, int64
from vinea._core.parameters import ArrayT, Axes, Indices, one_of
from vinea._core.samples import Given, Random, Sample
from vinea._ops import reductions
from vinea._ops.bitwise import truth_of
from vinea._ops.casting import cast
from vinea._ops.creation import zeros
from vinea._ops.gathering import scatter, take, true_positions
from vinea._ops.rules import require_rank, require_shape
from vinea._ops.sampling import reduction
from vinea._ops.shaping import expand_dims, flat, with_shape
from vinea._ops.slicing import concatenate, narrow
from vinea._ops.sorting import ascending_order, sort
from vinea._shapes import sym_max
from vinea.errors import ShapeError

_SORTED = Given([0, 1, 1, 1, 3, 4])
_UNORDERED = Given([-math.inf, -0.0, 0.0, 2, math.inf, math.nan, math.nan])


@op(dtypes=BOOL, lift=truth_of, samples=reduction(0, 1))
def count_nonzero(x: ArrayT, /, *, axis: Axes = None, keepdims: bool = False) -> ArrayT:
    """Count the values that are not zero."""
    return reductions.sum(x, axis=axis, keepdims=keepdims)


@op(
    dtypes=BOOL,
    lift=truth_of,
    samples=[
        Sample(Random((2, 3, 4), -1, 1)),
        Sample(Given([0, 0])),
        Sample(Random((2, 0))),
        Sample(Random(())).raises(ShapeError),
    ],
)
def nonzero(x: ArrayT, /) -> tuple[ArrayT, ...]:
    """Return, for each axis, the positions of the values that are not zero, in row-major order.

    >>> [positions.tolist() for positions in vn.nonzero(vn.eye(2))]
    [[0, 1], [0, 1]]
    """
    require_rank("x", x, 1)
    remaining, found = true_positions(flat(x)), []
    for size in x.shape[:0:-1]:
        found.append(remaining % sym_max(size, 1))
        remaining = remaining // sym_max(size, 1)
    return (remaining, *found[::-1])


@op(
    dtypes=ORDERED,
    samples=[
        Sample(_SORTED, Random((2, 5), 0, 5)),
        Sample(_SORTED, _SORTED, side="right"),
        Sample(Given([1, 0, 1]), Given([1, 0]), sorter=Given([1, 0, 2], int64)),
        Sample(Random((0,)), Random(())),
        Sample(_UNORDERED, _UNORDERED).only(REAL_FLOATING),
        Sample(_UNORDERED, _UNORDERED, side="right").only(REAL_FLOATING),
        Sample(Random((2, 2)), Random((2,))).raises(ShapeError),
    ],
)
def searchsorted(
    x1: ArrayT,
    x2: ArrayT,
    /,
    *,
    side: Annotated[str, one_of("left", "right")] = "left",
    sorter: Indices | None = None,
) -> ArrayT:
    """Return where each of `x2` would go in the sorted vector `x1`: before its equals, or after for "right"."""
    require_rank("x1", x1, 1, 1)
    if sorter is not None:
        require_shape("sorter", sorter, x1.shape)
        x1 = take(x1, sorter)
    size, count = x1.shape[0], x2.size
    # Sort both together. The sort is stable, so whichever is joined first stays before its equals.
    order = ascending_order(concatenate([flat(x2), x1] if side == "left" else [x1, flat(x2)], 0), 0)
    passed = reductions.accumulate(cast(order >= count if side == "left" else order < size, int64), 0, "add")
    ranks = scatter(zeros(order.shape, dtype=int64), order, passed, "set")
    start = 0 if side == "left" else size
    return with_shape(narrow(ranks, 0, start, start + count), x2.shape)


@op(
    dtypes=ALL,
    samples=[
        Sample(Given([[0, 1, 2], [3, 4, 1]]), Given([[1], [4]])),
        Sample(Given([0, 1]), Given(1), invert=True),
        Sample(Random((3,)), Random((0,))),
        Sample(_UNORDERED, Given([math.nan, 0.0])).only(REAL_FLOATING),
    ],
)
def isin(x1: ArrayT, x2: ArrayT, /, *, invert: bool = False) -> ArrayT:
    """Return whether each of `x1` equals some value of `x2`, or with `invert` none."""
    if x1.dtype in COMPLEX:
        found = reductions.any(expand_dims(x1, -1) == flat(x2), axis=-1)
    else:
        ordered = sort(flat(x2))
        found = (searchsorted(ordered, x1) != searchsorted(ordered, x1, side="right")) & (x1 == x1)
    return ~found if invert else found
