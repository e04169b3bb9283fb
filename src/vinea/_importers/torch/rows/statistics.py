"""Ranks, histograms, segments and distances."""

import math
from collections.abc import Callable
from typing import Any

from vinea._core import dtypes
from vinea._core.spec import product
from vinea._importers.torch.rows.creation import linspace
from vinea._importers.torch.rows.indexing import first_true, scatter_reduce
from vinea._importers.torch.rows.promotion import converted, floating_type
from vinea._importers.torch.rows.reductions import root, vector_norm
from vinea._importers.torch.rows.scalars import as_size
from vinea._importers.torch.rows.sets import searchsorted
from vinea._importers.torch.rows.table import row, rows
from vinea._importers.torch.rows.views import axis_of, with_an_axis
from vinea._ops import reductions
from vinea._ops.arithmetic import clip, logaddexp, maximum
from vinea._ops.casting import cast
from vinea._ops.checks import refuse_where
from vinea._ops.comparison import isfinite, where
from vinea._ops.control import cond, while_loop
from vinea._ops.counting import totals
from vinea._ops.creation import indices_up_to
from vinea._ops.gathering import gather, gather_along
from vinea._ops.linalg.matrices import largest
from vinea._ops.repeating import roll
from vinea._ops.rules import is_empty, reduced, replaced
from vinea._ops.shaping import along, expand_dims, flat, matrix_transpose, moveaxis, stretched, with_shape
from vinea._ops.slicing import narrow, pad_constant
from vinea._ops.sorting import argsort
from vinea._shapes import proved, require, sym_max


def _ranked(x: Any, dim: int, keepdim: bool, choose: Callable[[Any], Any]) -> Any:
    """Return a value of each line and its position. `choose` takes the sorted lines, and gives its rank."""
    axis = axis_of(x, dim)
    lines = moveaxis(with_an_axis(x), axis, -1)
    last, order = lines.ndim - 1, argsort(lines, axis=-1)
    require(lines.shape[-1] > 0, lambda: f"there is no value to choose along the empty axis {axis}")
    ranks = converted(choose(gather_along(lines, order, last)), dtypes.int64)
    positions = gather_along(order, stretched(ranks, (*lines.shape[:-1], 1)), last)
    shape = reduced(x, (axis,), keepdim).shape if x.ndim else ()
    return with_shape(gather_along(lines, positions, last), shape), with_shape(positions, shape)


@row("kthvalue.default")
def kthvalue(x: Any, k: Any, dim: int, keepdim: bool) -> Any:
    k, size = as_size(k), with_an_axis(x).shape[axis_of(x, dim)]
    require((k >= 1) & (k <= size), lambda: f"kthvalue cannot take number {k} of {size} values")
    return _ranked(x, dim, keepdim, lambda _: k - 1)


def _median(skips_nan: bool) -> Callable[..., Any]:
    def middle(ordered: Any) -> Any:
        size, numbers = ordered.shape[-1], reductions.sum(ordered == ordered, axis=-1, keepdims=True)
        if skips_nan:
            return (where(numbers == 0, size, numbers) - 1) // 2
        return where(numbers < size, numbers, (size - 1) // 2)

    def median(x: Any, dim: int | None = None, keepdim: bool = False) -> Any:
        if dim is not None:
            return _ranked(x, dim, keepdim, middle)
        line = flat(x)
        if x.dtype in dtypes.FLOATING and not proved(x.size > 0):
            line = pad_constant(line, ((0, sym_max(1 - x.size, 0)),), math.nan)
        return _ranked(line, 0, False, middle)[0]

    return median


@row("mode.default")
def mode(x: Any, dim: int, keepdim: bool) -> Any:
    def end_of_longest_run(ordered: Any) -> Any:
        places = indices_up_to(ordered.shape[-1])
        starts = where(ordered != roll(ordered, 1, axis=-1), places, 0)
        return reductions.argmax(places - reductions.accumulate(starts, -1, "max"), axis=-1, keepdims=True)

    return _ranked(x, dim, keepdim, end_of_longest_run)


@row("logcumsumexp.default _logcumsumexp")
def logcumsumexp(x: Any, dim: int) -> Any:
    """Double the reach of each sum at every step. No one shift would keep all the sums from overflowing."""
    if x.ndim == 0 or is_empty(x):
        return x
    axis = axis_of(x, dim)
    places = indices_up_to(x.shape[axis])

    def step(reach: Any, sums: Any) -> Any:
        earlier = gather(sums, maximum(places - reach, 0), axis)
        return 2 * reach, where(along(places >= reach, axis, x.ndim), logaddexp(sums, earlier), sums)

    start = (converted(1, dtypes.int64), cast(x, dtypes.promote(x.dtype, dtypes.float32)))
    return cast(while_loop(lambda reach, _: reach < x.shape[axis], step, start)[1], x.dtype)


def _span(x: Any, margin: float) -> tuple[Any, Any]:
    """Return the least and the greatest value, moved apart if they are equal, or 0 and 1 if there are none."""
    refuse_where(~isfinite(x), "value", ("the values include ", None, ", so a histogram needs a range"), x)
    low = reductions.min(pad_constant(x, ((0, 1),), math.inf))
    high = reductions.max(pad_constant(x, ((0, 1),), -math.inf))
    apart = cast(low == high, x.dtype) * margin
    return where(low > high, 0, low - apart), where(low > high, 1, high + apart)


@row("histc")
def histc(x: Any, bins: int, least: float, most: float) -> Any:
    values = flat(converted(x, floating_type(x)))
    low, high = _span(values, 1) if least == most else [converted(end, values.dtype) for end in (least, most)]
    is_inside = (values >= low) & (values <= high)
    slots = cast(where(is_inside, (values - low) * bins / (high - low), 0), dtypes.int64)
    return cast(totals(clip(slots, 0, bins - 1), is_inside, bins), x.dtype)


def _edges(values: Any, bins: int, limits: Any) -> Any:
    low, high = limits or _span(values, 0.5)
    margin = 0.5 if limits and low == high else 0
    return linspace(low - margin, high + margin, bins + 1, values.dtype)


def _coordinates(x: Any) -> list[Any]:
    points = with_shape(x, (product(x.shape[:-1]), x.shape[-1]))
    return [points[:, axis] for axis in range(x.shape[-1])]


@row("_histogramdd_bin_edges")
def grid_edges(x: Any, bins: Any, **options: Any) -> Any:
    limits = options["range"] or ()
    return [
        _edges(values, bins[axis], limits[2 * axis : 2 * axis + 2])
        for axis, values in enumerate(_coordinates(x))
    ]


@row("_histogramdd_from_bin_tensors")
def grid_counts(x: Any, bins: Any, weight: Any, density: bool) -> Any:
    slots: Any = 0
    volumes: Any = 1
    is_inside: Any = True
    for axis, (values, edges) in enumerate(zip(_coordinates(x), bins, strict=True)):
        count = edges.size - 1
        slots = slots * count + clip(searchsorted(edges, values, False, True) - 1, 0, count - 1)
        is_inside = (values >= edges[0]) & (values <= edges[-1]) & is_inside
        volumes = volumes * along(edges[1:] - edges[:-1], axis, len(bins))
    amounts = is_inside if weight is None else where(is_inside, flat(weight), 0)
    counts = with_shape(cast(totals(slots, amounts, volumes.size), x.dtype), volumes.shape)
    return counts / reductions.sum(counts) / volumes if density else counts


@row("_histogramdd_from_bin_cts")
def even_grid_counts(x: Any, bins: Any, weight: Any, density: bool, **options: Any) -> Any:
    return grid_counts(x, grid_edges(x, bins, **options), weight, density)


@row("histogram.bin_ct histogram.bins_tensor")
def histogram(x: Any, bins: Any, weight: Any, density: bool, **options: Any) -> Any:
    edges = _edges(flat(x), bins, options["range"]) if "range" in options else bins
    return grid_counts(expand_dims(x, -1), [edges], weight, density), edges


@row("segment_reduce")
def segment_reduce(
    x: Any, reduce: str, lengths: Any, indices: Any, offsets: Any, axis: int, unsafe: bool, initial: Any
) -> Any:
    axis = axis_of(x, axis)
    if offsets is None:
        refuse_where(lengths < 0, "value", ("a segment cannot have the length ", None), lengths)
        ends = reductions.accumulate(cast(lengths, dtypes.int64), axis, "add")
        offsets = pad_constant(ends, [(0, 0)] * axis + [(1, 0)], 0)
    refuse_where(offsets > x.shape[axis], "value", ("a segment ends at ", None, ", past the data"), offsets)
    count, trailing = offsets.shape[-1] - 1, (1,) * (x.ndim - axis - 1)
    # Two more segments take what lies before the first and after the last.
    slots = searchsorted(offsets, stretched(indices_up_to(x.shape[axis]), x.shape[: axis + 1]), False, True)
    slots = stretched(with_shape(slots, (*slots.shape, *trailing)), x.shape)
    neutral = {"max": -math.inf, "min": math.inf, "prod": 1}.get(reduce, 0) if initial is None else initial
    start = stretched(converted(neutral, x.dtype), replaced(x.shape, axis, count + 2))
    result = narrow(
        scatter_reduce(start, axis, slots, x, "sum" if reduce == "mean" else reduce), axis, 1, count + 1
    )
    if reduce != "mean":
        return result
    sizes = offsets[..., 1:] - offsets[..., :-1]
    sizes = cast(with_shape(sizes, (*sizes.shape, *trailing)), x.dtype)
    return result / (sizes if initial is None else maximum(sizes, 1))


def _lengths(differences: Any, p: float) -> Any:
    if math.isinf(p):
        return largest(abs(differences), (differences.ndim - 1,))
    return vector_norm(differences, p, (-1,), False)


@row("_euclidean_dist")
def euclidean(x: Any, y: Any) -> Any:
    squares = [reductions.sum(points * points, axis=-1, keepdims=True) for points in (x, y)]
    return root(maximum(squares[0] + matrix_transpose(squares[1]) - 2 * (x @ matrix_transpose(y)), 0))


@row("cdist _cdist_forward")
def cdist(x: Any, y: Any, p: float, mode: int | None) -> Any:
    def direct(x: Any, y: Any) -> Any:
        return _lengths(expand_dims(x, -2) - expand_dims(y, -3), p)

    if p != 2 or mode == 2:
        return direct(x, y)
    # As in PyTorch, many points take a product, which is less exact but needs no array of all the differences.
    return cond(mode == 1 or (x.shape[-2] > 25) | (y.shape[-2] > 25), euclidean, direct, (x, y))


@row("pdist _pdist_forward")
def pdist(x: Any, p: float) -> Any:
    size = x.shape[0]
    places = indices_up_to(size)
    pairs = first_true(flat(along(places, 0, 2) < places), size * (size - 1) // 2)
    return _lengths(gather(x, pairs // sym_max(size, 1), 0) - gather(x, pairs % sym_max(size, 1), 0), p)


rows({"median.default median.dim": _median(False), "nanmedian.default nanmedian.dim": _median(True)})
