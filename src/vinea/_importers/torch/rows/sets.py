"""Distinct values, searches and counts."""

from typing import Any

from vinea._core import dtypes
from vinea._core.spec import product
from vinea._importers.torch.rows.promotion import converted, promoted
from vinea._importers.torch.rows.table import row, rows
from vinea._importers.torch.rows.views import axis_of
from vinea._ops import reductions, repeating, searching, sets
from vinea._ops.casting import cast
from vinea._ops.checks import refuse_where
from vinea._ops.control import scan
from vinea._ops.creation import count_up_to, full, indices_up_to
from vinea._ops.gathering import gather, gather_along, scatter, take_along_axis, true_positions
from vinea._ops.rules import replaced
from vinea._ops.shaping import flat, matrix_transpose, moveaxis, with_shape
from vinea._ops.slicing import concatenate, narrow
from vinea._ops.sorting import ascending_order


def _as_asked(values: Any, inverse: Any, counts: Any, with_inverse: bool, with_counts: bool) -> Any:
    return values, inverse if with_inverse else None, counts if with_counts else None


@row("_unique2")
def unique(x: Any, _sorted: bool, with_inverse: bool, with_counts: bool) -> Any:
    found = sets.unique_all(x)
    return _as_asked(found.values, found.inverse_indices, found.counts, with_inverse, with_counts)


def _runs(rows: Any) -> tuple[Any, Any, Any]:
    """Return where each run of equal rows starts, the number of each row's run, and their lengths."""
    size = rows.shape[0]
    differs = reductions.any(rows != repeating.roll(rows, 1, axis=0), axis=tuple(range(1, rows.ndim)))
    is_start = differs | (indices_up_to(size) == 0)
    starts = true_positions(is_start)
    counts = concatenate([starts, full((1,), size, dtype=dtypes.int64)], 0)[1:] - starts
    return starts, reductions.accumulate(cast(is_start, dtypes.int64), 0, "add") - 1, counts


@row("unique_consecutive")
def unique_consecutive(x: Any, with_inverse: bool, with_counts: bool, dim: int | None) -> Any:
    source, axis = (flat(x), 0) if dim is None else (x, axis_of(x, dim))
    starts, inverse, counts = _runs(moveaxis(source, axis, 0))
    inverse = with_shape(inverse, x.shape) if dim is None else inverse
    return _as_asked(gather(source, starts, axis), inverse, counts, with_inverse, with_counts)


@row("unique_dim")
def unique_slices(x: Any, dim: int, _sorted: bool, _with_inverse: bool, _with_counts: bool) -> Any:
    axis = axis_of(x, dim)
    size = x.shape[axis]
    slices = with_shape(moveaxis(x, axis, 0), (size, product(replaced(x.shape, axis))))

    def refined(order: Any, keys: Any) -> Any:
        return gather(order, ascending_order(gather(keys, order, 0), 0), 0), None

    # Stable sorts from the last element to the first leave the slices in a dictionary's order.
    order, _ = scan(refined, indices_up_to(size), matrix_transpose(slices), reverse=True)
    starts, numbers, counts = _runs(gather(slices, order, 0))
    return gather(x, gather(order, starts, 0), axis), scatter(numbers, order, numbers, "set"), counts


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
    edges, values = promoted(edges, values)
    edges = edges if sorter is None else take_along_axis(edges, sorter)
    right = side == "right" if side else right
    if edges.ndim == 1:
        found = searching.searchsorted(edges, values, side="right" if right else "left")
    else:
        found = _search_each(edges, values, right)
    return converted(found, dtypes.int32 if out_int32 else dtypes.int64)


def _search_each(edges: Any, values: Any, right: bool) -> Any:
    """Sort each line's edges and values together, and count the edges that come before each value."""
    last, size, count = edges.ndim - 1, edges.shape[-1], values.shape[-1]
    order = ascending_order(concatenate([edges, values] if right else [values, edges], last), last)
    passed = reductions.accumulate(cast(order < size if right else order >= count, dtypes.int64), last, "add")
    start = size if right else 0
    return gather_along(passed, narrow(ascending_order(order, last), last, start, start + count), last)


rows(
    {
        "_unique": lambda x, _sorted, with_inverse: unique(x, True, with_inverse, False)[:2],
        "unique_dim_consecutive": lambda x, dim, *_wanted: unique_consecutive(x, True, True, dim),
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
