"""Distinct values, searches and counts."""

from typing import Any

from vinea._core import dtypes
from vinea._importers.torch.rows.promotion import converted, promoted
from vinea._importers.torch.rows.table import row, rows
from vinea._ops import reductions, repeating, searching, sets
from vinea._ops.casting import cast
from vinea._ops.checks import refuse_where
from vinea._ops.creation import count_up_to, full, indices_up_to
from vinea._ops.gathering import gather, scatter, true_positions
from vinea._ops.shaping import flat, with_shape
from vinea._ops.slicing import concatenate
from vinea.errors import UnsupportedError


def _as_asked(values: Any, inverse: Any, counts: Any, with_inverse: bool, with_counts: bool) -> Any:
    return values, inverse if with_inverse else None, counts if with_counts else None


@row("_unique2")
def unique(x: Any, _sorted: bool, with_inverse: bool, with_counts: bool) -> Any:
    found = sets.unique_all(x)
    return _as_asked(found.values, found.inverse_indices, found.counts, with_inverse, with_counts)


@row("unique_consecutive")
def unique_consecutive(x: Any, with_inverse: bool, with_counts: bool, dim: int | None) -> Any:
    if dim is not None and x.ndim > 1:
        raise UnsupportedError("unique_consecutive converts without `dim`, or for a vector")
    line = flat(x)
    is_start = (line != repeating.roll(line, 1, axis=0)) | (indices_up_to(line.size) == 0)
    starts = true_positions(is_start)
    inverse = with_shape(reductions.accumulate(cast(is_start, dtypes.int64), 0, "add") - 1, x.shape)
    counts = concatenate([starts, full((1,), line.size, dtype=dtypes.int64)], 0)[1:] - starts
    return _as_asked(gather(line, starts, 0), inverse, counts, with_inverse, with_counts)


@row("bincount")
def bincount(x: Any, weights: Any, least: Any) -> Any:
    x = cast(x, dtypes.int64)
    refuse_where(x < 0, "value", ("bincount cannot count ", None), x)
    bins = count_up_to(reductions.max(concatenate([x + 1, full((1,), least, dtype=dtypes.int64)], 0)))
    if weights is None:
        weights = full(x.shape, 1, dtype=dtypes.int64)
    elif weights.dtype is not dtypes.float32:
        weights = cast(weights, dtypes.float64)
    return scatter(full(bins.shape, 0, dtype=weights.dtype), x, weights, "add")


@row("searchsorted.Tensor searchsorted.Scalar")
def searchsorted(
    edges: Any, values: Any, out_int32: bool, right: bool, side: str | None = None, sorter: Any = None
) -> Any:
    if edges.ndim != 1:
        raise UnsupportedError("searchsorted converts for one sorted vector only")
    found = searching.searchsorted(
        *promoted(edges, values), side=side or ("right" if right else "left"), sorter=sorter
    )
    return converted(found, dtypes.int32 if out_int32 else dtypes.int64)


rows(
    {
        "bucketize": lambda values, edges, out_int32, right: searchsorted(edges, values, out_int32, right),
        "isin": lambda x, y, assume_unique, invert: searching.isin(*promoted(x, y), invert=invert),
        "repeat_interleave.Tensor": lambda counts, output_size: repeating.repeat_each(
            cast(indices_up_to(counts.size), counts.dtype), counts, axis=0
        ),
        "repeat_interleave.self_Tensor": lambda x, counts, dim, output_size: repeating.repeat_each(
            x, counts, axis=dim
        ),
    }
)
