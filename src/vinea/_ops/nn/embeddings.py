"""Looking rows up in a table."""

import math
from typing import Annotated

from vinea._core.declare import op
from vinea._core.dtypes import ALL, REAL_FLOATING, float32, int64, promote, uint8
from vinea._core.parameters import ArrayT, Indices, Scalar, one_of
from vinea._core.samples import Given, Random, Sample
from vinea._ops.arithmetic import maximum
from vinea._ops.casting import cast
from vinea._ops.checks import checked_indices, refuse_where
from vinea._ops.comparison import where
from vinea._ops.creation import full, indices_up_to, zeros
from vinea._ops.gathering import gather, scatter
from vinea._ops.gradients import stop_gradient
from vinea._ops.nn.similarity import length_of
from vinea._ops.nn.softmax import peak
from vinea._ops.reductions import accumulate, sum
from vinea._ops.rules import require_rank, require_shape
from vinea._ops.shaping import expand_dims, squeeze
from vinea._ops.slicing import concat, narrow
from vinea._shapes import Size, require
from vinea.errors import ArgumentError, DTypeError, IndexingError, ShapeError, UnsupportedError

_TABLE = Random((6, 3))


@op(
    dtypes=ALL,
    samples=[
        Sample(Random((2, 4), 0, 5, int64), _TABLE),
        Sample(Given(5, uint8), _TABLE, -1),
        Sample(Given([], int64), _TABLE),
        Sample(Random((7,), 0, 5, int64), _TABLE, max_norm=4.0, norm_type=1.0).only(REAL_FLOATING),
        Sample(Given([6], int64), _TABLE).raises(IndexingError),
        Sample(Given([-1], int64), _TABLE).raises(IndexingError),
        Sample(Given([0], int64), _TABLE, 6).raises(ArgumentError),
        Sample(Given([0], int64), Random((6,))).raises(ShapeError),
    ],
)
def embedding(
    x: Indices,
    /,
    weight: ArrayT,
    padding_idx: Scalar = None,
    max_norm: Scalar = None,
    norm_type: Scalar = 2.0,
    scale_grad_by_freq: bool = False,
    sparse: bool = False,
) -> ArrayT:
    """Return the row of `weight` for each id in `x`. An id below 0 or past the table is an IndexError.

    The row `padding_idx` gets no gradient. Rows longer than `max_norm` are shortened to it in the
    result, and `weight` is left as it is. Gradients are dense whatever `sparse` says.

    >>> vn.nn.embedding(vn.asarray([1, 1, 0]), vn.asarray([[0.5], [2.0]])).tolist()
    [[2.0], [2.0], [0.5]]
    """
    require_rank("weight", weight, 2, 2)
    if scale_grad_by_freq:
        raise UnsupportedError(
            "scale_grad_by_freq is not supported; it only changes gradients, so pass False"
        )
    rows = gather(weight, checked_indices(x, weight.shape[0], "the embedding table", negative=False), 0)
    if max_norm is not None:
        require(weight.dtype in REAL_FLOATING, lambda: "max_norm needs a table of real floats", DTypeError)
        # PyTorch shortens the table itself, so gradients pass as if the rows had always been short.
        exact = stop_gradient(cast(rows, promote(rows.dtype, float32)))
        length = length_of(exact, norm_type, (rows.ndim - 1,))
        shortened = cast(exact * (max_norm / (length + 1e-7)), rows.dtype)
        rows = where(length > max_norm, shortened + (rows - stop_gradient(rows)), rows)
    if padding_idx is not None:
        rows = where(is_padding(x, padding_idx, weight.shape[0]), stop_gradient(rows), rows)
    return rows


_IDS, _STARTS = Given([1, 5, 2, 2, 0, 3, 1], int64), Given([0, 2, 2, 4], int64)


@op(
    dtypes=REAL_FLOATING,
    samples=[
        *[Sample(_IDS, _TABLE, _STARTS, mode=mode, padding_idx=2) for mode in ("mean", "sum", "max")],
        *[
            Sample(Given([[1, 5], [2, 5], [5, 5]], int64), _TABLE, mode=mode, padding_idx=-1)
            for mode in ("mean", "max")
        ],
        Sample(Random((3, 4), 0, 5, int64), _TABLE, max_norm=3.0),
        Sample(_IDS, _TABLE, _STARTS, mode="sum", per_sample_weights=Random((7,))),
        Sample(_IDS, _TABLE, Given([0, 3, 7, 7], int64), include_last_offset=True),
        Sample(Given([], int64), _TABLE, Given([0, 0], int64)),
        Sample(Given([[6]], int64), _TABLE).raises(IndexingError),
        *[
            Sample(_IDS, _TABLE, Given(starts, int64)).raises(ArgumentError)
            for starts in ([1], [0, 3, 2], [0, 8])
        ],
        Sample(_IDS, _TABLE).raises(ArgumentError),
        Sample(_IDS, _TABLE, _STARTS, per_sample_weights=Random((7,))).raises(ArgumentError),
    ],
)
def embedding_bag(
    x: Indices,
    /,
    weight: ArrayT,
    offsets: Indices | None = None,
    max_norm: Scalar = None,
    norm_type: Scalar = 2.0,
    scale_grad_by_freq: bool = False,
    mode: Annotated[str, one_of("sum", "mean", "max")] = "mean",
    sparse: bool = False,
    per_sample_weights: ArrayT | None = None,
    include_last_offset: bool = False,
    padding_idx: Scalar = None,
) -> ArrayT:
    """Return the sum, mean or maximum of the rows that `embedding` finds for each bag of ids.

    The bags are the rows of `x`, or if it has one axis, the runs that start at `offsets`. With
    `include_last_offset`, the last offset ends the last bag. Ids equal to `padding_idx` are left out,
    and an empty bag gives zeros.

    >>> table = vn.asarray([[1.0], [2.0], [4.0]])
    >>> vn.nn.embedding_bag(vn.asarray([0, 1, 2]), table, vn.asarray([0, 2])).tolist()
    [[1.5], [4.0]]
    """
    require_rank("x", x, 1, 2)
    if (offsets is None) != (x.ndim == 2):
        raise ArgumentError("ids along one axis need offsets, and ids in rows take none")
    rows = embedding(x, weight, None, max_norm, norm_type, scale_grad_by_freq)
    if per_sample_weights is not None:
        require(mode == "sum", lambda: f"per_sample_weights needs mode 'sum', not {mode!r}", ArgumentError)
        require_shape("per_sample_weights", per_sample_weights, x.shape)
        rows = rows * expand_dims(per_sample_weights, -1)
    neutral = -math.inf if mode == "max" else 0
    counted = full((*x.shape, 1), True)
    if padding_idx is not None:
        counted = ~is_padding(x, padding_idx, weight.shape[0])
        rows = where(counted, rows, neutral)
    counted = cast(counted, int64)
    if offsets is None:
        pooled = squeeze(peak(rows, 1), 1) if mode == "max" else sum(rows, axis=1)
        counts = sum(counted, axis=1)
    else:
        places = _places(offsets, x.shape[0])
        # Place 0 takes what comes before every offset, and is dropped.
        size, end = offsets.shape[0] + 1, offsets.shape[0] + (0 if include_last_offset else 1)
        require(end >= 1, lambda: "include_last_offset needs at least one offset")
        start = full((size, weight.shape[1]), neutral, dtype=rows.dtype)
        pooled = narrow(scatter(start, places, rows, "max" if mode == "max" else "add"), 0, 1, end)
        counts = narrow(scatter(zeros((size, 1), dtype=int64), places, counted, "add"), 0, 1, end)
    if mode == "max":
        return where(counts == 0, 0, pooled)
    return pooled / maximum(counts, 1) if mode == "mean" else pooled


def is_padding(ids: ArrayT, padding_idx: int, size: Size) -> ArrayT:
    """Return a mask of the padding ids, with a last axis of size 1."""
    require(
        (-size <= padding_idx) & (padding_idx < size),
        lambda: f"padding_idx {padding_idx} is not a row of a table of {size}",
        ArgumentError,
    )
    return expand_dims(cast(ids, int64) == (padding_idx + size if padding_idx < 0 else padding_idx), -1)


def _places(offsets: ArrayT, length: Size) -> ArrayT:
    """Return, for each position up to `length`, how many offsets are at it or before it."""
    require_rank("offsets", offsets, 1, 1)
    starts, count = cast(offsets, int64), offsets.shape[0]
    previous = narrow(concat([zeros((1,), dtype=int64), starts]), 0, 0, count)
    bad = (starts < previous) | (starts > where(indices_up_to(count) == 0, 0, length))
    message = ("offsets must start at 0 and rise to at most ", length, ", but one is ", None)
    refuse_where(bad, "value", message, offsets)
    marks = scatter(zeros((length + 1,), dtype=int64), starts, full((count,), 1), "add")
    return narrow(accumulate(marks, 0, "add"), 0, 0, length)
