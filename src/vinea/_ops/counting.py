"""Counts and totals by class."""

from typing import Annotated, Any

from vinea._core.declare import op
from vinea._core.dtypes import (
    ALL,
    BOOL,
    FLOATING,
    INTEGRAL,
    NUMERIC,
    REAL_FLOATING,
    accumulator_of,
    float32,
    int8,
    int64,
    uint8,
    uint64,
)
from vinea._core.parameters import ArrayT, DTypeLike, Indices, Length, Operand, as_axis
from vinea._core.samples import Given, Random, Sample
from vinea._ops import reductions
from vinea._ops.casting import cast
from vinea._ops.checks import checked_indices, refuse_where
from vinea._ops.creation import count_up_to, full, indices_up_to, ones, widest_float, zeros
from vinea._ops.gathering import scatter
from vinea._ops.rules import require_rank, require_shape, require_sizes
from vinea._ops.sampling import ONE_DTYPE
from vinea._ops.shaping import along, expand_dims, flat, with_shape
from vinea._ops.slicing import concatenate
from vinea._shapes import Size, require
from vinea.errors import ArgumentError, IndexingError, ShapeError

_CLASSES = Given([3, 0, 3, 1, 3, 0], int64)
# One more than this still fits the 32-bit indices that some backends have.
_LARGEST_CLASS = 2**31 - 2


@op(
    dtypes=INTEGRAL,
    samples=[
        Sample(Random((3, 5), 0, 3), 4),
        Sample(Random((3, 5), 0, 3), 4, axis=1, dtype="bool"),
        Sample(Random((3, 5), 4, 4), 4).raises(IndexingError),
        Sample(Given([-1], int8), 4).raises(IndexingError),
    ],
)
def one_hot(x: Indices, /, num_classes: Length, *, axis: int = -1, dtype: DTypeLike | None = None) -> ArrayT:
    """Add an axis that has a one at each class in `x`, and zeros elsewhere. It is float32 by default, as in JAX.

    A class below 0, or from `num_classes` up, raises IndexError.

    >>> vn.one_hot(vn.asarray([2, 0]), 3).tolist()
    [[0.0, 0.0, 1.0], [1.0, 0.0, 0.0]]
    """
    require_sizes([num_classes])
    axis = as_axis(axis, x.ndim + 1)
    classes = checked_indices(x, num_classes, "the axis of classes", negative=False)
    return cast(
        expand_dims(classes, axis) == along(indices_up_to(num_classes), axis, x.ndim + 1), dtype or float32
    )


@op(
    dtypes=ALL,
    samples=[
        Sample(_CLASSES, Random((6,))),
        Sample(Random((6,), 0, 3), minlength=4).only(INTEGRAL | BOOL),
        Sample(Given([], uint8)).only(frozenset({uint8})),
        Sample(Given([1, -1], int8)).only(frozenset({int8})).raises(ArgumentError),
        Sample(_CLASSES, Random((5,))).raises(ShapeError),
    ],
)
def bincount(
    x: Annotated[Any, Operand(INTEGRAL | BOOL)], /, weights: ArrayT | None = None, minlength: Length = 0
) -> ArrayT:
    """Count how often each of 0, 1, ..., `max(x)` occurs in a vector, or add up the weights of each.

    Integer weights are added exactly, in 64 bits. The size of the result depends on the values, and is
    at least `minlength`. `segment_sum` can give a fixed size.

    >>> vn.bincount(vn.asarray([1, 3, 1])).tolist()
    [0, 2, 0, 1]
    """
    require_rank("x", x, 1, 1)
    require(minlength >= 0, lambda: f"minlength cannot be negative, got {minlength}", ArgumentError)
    if weights is not None:
        require_shape("weights", weights, x.shape)
    classes = cast(x, int64)
    refuse_where(
        (classes < 0) | (classes > _LARGEST_CLASS),
        "value",
        (f"only values from 0 to {_LARGEST_CLASS} can be counted, not ", None),
        x,
    )
    return totals(classes, weights, _count_of(classes, minlength))


@op(
    dtypes=NUMERIC,
    lift=accumulator_of,
    samples=[
        Sample(Random((6, 2)), _CLASSES, 5),
        Sample(Random((6,)), _CLASSES).only(ONE_DTYPE),
        Sample(Random((2, 3)), Given([[0, 1, 0], [3, 3, 0]], uint8), 4).only(ONE_DTYPE),
        Sample(Random((6,)), _CLASSES, 3).raises(IndexingError),
        Sample(Random((5,)), _CLASSES, 4).raises(ShapeError),
    ],
)
def segment_sum(data: ArrayT, segment_ids: Indices, /, num_segments: Length | None = None) -> ArrayT:
    """Add up the rows of `data` that share an id, as JAX does. The ids need no order, and the dtype is as for `sum`.

    `segment_ids` has the shape of the first axes of `data`. An id out of range raises IndexError.
    Without `num_segments` the size of the result depends on the values: it is the largest id plus one.

    >>> vn.segment_sum(vn.asarray([1, 2, 4]), vn.asarray([2, 0, 2]), 3).tolist()
    [2, 0, 5]
    """
    require_rank("data", data, segment_ids.ndim)
    require_shape("segment_ids", segment_ids, data.shape[: segment_ids.ndim])
    if num_segments is None:
        ids = cast(flat(segment_ids), int64)
        bad = (ids < 0) | (ids > _LARGEST_CLASS)
        refuse_where(bad, "index", ("the segment id ", None, " is out of range"), flat(segment_ids))
        num_segments = _count_of(ids, 0)
    else:
        require_sizes([num_segments])
        ids = checked_indices(flat(segment_ids), num_segments, "the axis of segments", negative=False)
    return totals(ids, with_shape(data, (ids.shape[0], *data.shape[segment_ids.ndim :])), num_segments)


def totals(classes: Any, rows: Any, count: Size) -> Any:
    """Add each row into the total of its class, or with None for `rows` count the classes."""
    rows = ones(classes.shape, dtype=int64) if rows is None else rows
    dtype = rows.dtype if rows.dtype in FLOATING or rows.dtype is uint64 else int64
    # The terms are added one by one, so a float32 total would drift, and stop growing at 2**24.
    rows = cast(rows, widest_float(dtype) if dtype in REAL_FLOATING else dtype)
    return cast(scatter(zeros((count, *rows.shape[1:]), dtype=rows.dtype), classes, rows, "add"), dtype)


def _count_of(classes: Any, least: Size) -> Any:
    """Return the number of classes as a size that depends on the values."""
    largest = reductions.max(concatenate([classes, full((1,), least - 1, dtype=int64)], 0))
    return count_up_to(largest + 1).shape[0]
