"""Reading and writing windows whose starts are data. JAX clamps a start, or fills or drops the whole window."""

import functools
import operator
from collections.abc import Sequence
from functools import partial
from typing import Any

from vinea._core import dtypes
from vinea._core.spec import product
from vinea._core.wrapper import Wrapper
from vinea._importers.jax.rows.known import known_number, known_numbers
from vinea._importers.jax.rows.movement import at_least_zero, without_axes
from vinea._importers.jax.rows.table import Body, row, rows
from vinea._ops import gathering
from vinea._ops.arithmetic import clip
from vinea._ops.casting import cast
from vinea._ops.comparison import where
from vinea._ops.creation import full, indices_up_to
from vinea._ops.rules import is_empty
from vinea._ops.shaping import along, flat, permuted, stretched, with_shape
from vinea._ops.slicing import narrow, pad_constant, update_slice
from vinea._shapes import Size, proved, same_size, sym_min
from vinea.errors import UnsupportedError

#: By axis, a size or an int64 array that broadcasts to the batch of windows.
Starts = dict[int, Any]


def _is_array(start: Any) -> bool:
    return isinstance(start, Wrapper)


def _wide(indices: Any) -> Any:
    wide = cast(indices, dtypes.int64)
    # An unsigned index is negative only if it was too large.
    return where(wide < 0, 2**31 - 1, wide) if indices.dtype in (dtypes.uint32, dtypes.uint64) else wide


def _clamped(starts: Starts, shape: Sequence[Size], window: Sequence[Size]) -> Starts:
    def clamp(start: Any, last: Size) -> Any:
        if same_size(last, 0):
            return 0
        if _is_array(start):
            return clip(start, 0, last)
        return at_least_zero(start) if proved(start <= last) else sym_min(at_least_zero(start), last)

    return {axis: clamp(start, shape[axis] - window[axis]) for axis, start in starts.items()}


def _fits(starts: Starts, shape: Sequence[Size], window: Sequence[Size]) -> Any:
    """Return where a window lies inside the array, or None if all are known to."""
    masks = []
    for axis, start in starts.items():
        last = shape[axis] - window[axis]
        if _is_array(start) or not (proved(start >= 0) and proved(start <= last)):
            start = start if _is_array(start) else full((), start, dtype=dtypes.int64)
            masks.append((start >= 0) & (start <= last))
    return functools.reduce(operator.and_, masks) if masks else None


def _trailed(x: Any, count: int) -> Any:
    return with_shape(x, (*x.shape, *[1] * count)) if _is_array(x) else x


def _positions(starts: Starts, axes: Sequence[int], shape: Any, window: Any, batch: Any) -> Any:
    """Return each window's positions within `axes` flattened, in the shape of the batch and then the window."""
    total = full((), 0, dtype=dtypes.int64)
    for place, axis in enumerate(axes):
        own = _trailed(starts.get(axis, 0), len(axes))
        if not same_size(window[axis], 1):
            own = along(indices_up_to(window[axis]), place, len(axes)) + own
        total = own if place == 0 and _is_array(own) else total * shape[axis] + own
    return stretched(total, (*batch, *[window[axis] for axis in axes]))


def _read(x: Any, starts: Starts, window: Sequence[Size], batch: Sequence[Size]) -> Any:
    """Return windows that fit, with the axes of the batch and then those of `x`."""
    axes = sorted(axis for axis, start in starts.items() if _is_array(start))
    for axis in range(x.ndim):
        if axis not in axes:
            x = narrow(x, axis, starts.get(axis, 0), starts.get(axis, 0) + window[axis])
    if not axes:
        return stretched(x, (*batch, *x.shape))
    first, later = axes[0], [axis for axis in range(axes[0], x.ndim) if axis not in axes]
    joined = (*x.shape[:first], product([x.shape[axis] for axis in axes]), *[x.shape[axis] for axis in later])
    table = with_shape(permuted(x, [*range(first), *axes, *later]), joined)
    result = gathering.gather(table, _positions(starts, axes, x.shape, window, batch), first)
    found = [*range(first), *range(-len(batch), 0), *axes, *later]
    return permuted(result, [found.index(axis) for axis in range(-len(batch), x.ndim)])


def _written(x: Any, updates: Any, starts: Starts, fits: Any, mode: str) -> Any:
    """Combine windows, laid out as `_read` returns them, into `x`. Only those under `fits` count."""
    count = updates.ndim - x.ndim
    batch, window = updates.shape[:count], updates.shape[count:]
    if is_empty(x) or is_empty(updates):
        return x
    axes = [axis for axis in range(x.ndim) if not same_size(window[axis], x.shape[axis])]
    if mode == "set" and not batch and fits is None and len(axes) == 1 and not _is_array(starts.get(axes[0])):
        return update_slice(x, updates, axes[0], starts.get(axes[0], 0), 1)
    order = [*axes, *[axis for axis in range(x.ndim) if axis not in axes]]
    moved = permuted(x, order)
    length, rest = product(moved.shape[: len(axes)]), moved.shape[len(axes) :]
    table, positions = with_shape(moved, (length, *rest)), _positions(starts, axes, x.shape, window, batch)
    if fits is not None:
        # What is dropped goes to a spare row.
        table = pad_constant(table, ((0, 1), *[(0, 0)] * len(rest)), False)
        positions = where(_trailed(fits, len(axes)), positions, length)
    updates = permuted(updates, [*range(count), *[count + axis for axis in order]])
    table = gathering.scatter(table, flat(positions), with_shape(updates, (positions.size, *rest)), mode)
    return permuted(
        with_shape(narrow(table, 0, 0, length), moved.shape), [order.index(axis) for axis in range(x.ndim)]
    )


def _starts(indices: Any, axes: Sequence[int]) -> Starts:
    known = known_numbers(indices)
    if known is not None:
        return dict(zip(axes, known, strict=True))
    wide, last = _wide(indices), indices.ndim - 1
    return {
        axis: with_shape(narrow(wide, last, place, place + 1), indices.shape[:-1])
        for place, axis in enumerate(axes)
    }


def _paired(axes: Sequence[int], batch_axes: Sequence[int], batch: Sequence[Size]) -> Starts:
    """Along a batching axis, each window starts at its own place in the batch."""
    return {
        axis: along(indices_up_to(batch[own]), own, len(batch))
        for axis, own in zip(axes, batch_axes, strict=True)
    }


def _scalar_starts(starts: Sequence[Any]) -> Starts:
    known = [known_number(start) for start in starts]
    return {axis: _wide(start) if known[axis] is None else known[axis] for axis, start in enumerate(starts)}


@row("dynamic_slice")
def dynamic_slice(x: Any, *starts: Any, slice_sizes: Sequence[Size]) -> Any:
    return _read(x, _clamped(_scalar_starts(starts), x.shape, slice_sizes), slice_sizes, ())


@row("dynamic_update_slice")
def dynamic_update_slice(x: Any, update: Any, *starts: Any) -> Any:
    return _written(x, update, _clamped(_scalar_starts(starts), x.shape, update.shape), None, "set")


@row("gather", ignoring="unique_indices indices_are_sorted")
def gather(
    x: Any, indices: Any, *, dimension_numbers: Any, slice_sizes: Any, mode: Any, fill_value: Any
) -> Any:
    if mode.name not in ("CLIP", "FILL_OR_DROP", "PROMISE_IN_BOUNDS"):
        raise UnsupportedError(f"'gather' has no conversion with mode={mode.name}")
    numbers, batch = dimension_numbers, indices.shape[:-1]
    starts = _starts(indices, numbers.start_index_map)
    paired = _paired(numbers.operand_batching_dims, numbers.start_indices_batching_dims, batch)
    windows = _read(x, _clamped(starts, x.shape, slice_sizes) | paired, slice_sizes, batch)
    if mode.name == "FILL_OR_DROP" and (fits := _fits(starts, x.shape, slice_sizes)) is not None:
        filler = fill_value.item() if hasattr(fill_value, "item") else fill_value
        kind = (bool, int, float, complex)[dtypes.RANK[x.dtype]]
        windows = where(_trailed(fits, x.ndim), windows, kind(filler))
    dropped = [len(batch) + axis for axis in (*numbers.collapsed_slice_dims, *paired)]
    windows = without_axes(windows, dimensions=dropped)
    found = [*[axis for axis in range(windows.ndim) if axis not in numbers.offset_dims], *numbers.offset_dims]
    return permuted(windows, [found.index(axis) for axis in range(windows.ndim)])


def _scatter(
    how: str,
    x: Any,
    indices: Any,
    updates: Any,
    *,
    dimension_numbers: Any,
    mode: Any,
    update_jaxpr: Body | None,
) -> Any:
    numbers, batch = dimension_numbers, indices.shape[:-1]
    if (
        how == "set"
        and update_jaxpr is not None
        and update_jaxpr.jaxpr.outvars != update_jaxpr.jaxpr.invars[1:]
    ):
        raise UnsupportedError(
            "'scatter' has no conversion with a function of its own, as in x.at[i].apply(f)"
        )
    paired = _paired(numbers.operand_batching_dims, numbers.scatter_indices_batching_dims, batch)
    own = numbers.update_window_dims
    sizes = iter([updates.shape[axis] for axis in own])
    window = [
        1 if axis in numbers.inserted_window_dims or axis in paired else next(sizes) for axis in range(x.ndim)
    ]
    updates = permuted(updates, [*[axis for axis in range(updates.ndim) if axis not in own], *own])
    updates = with_shape(-updates if how == "subtract" else updates, (*batch, *window))
    starts = _starts(indices, numbers.scatter_dims_to_operand_dims)
    if mode.name == "CLIP":
        starts, fits = _clamped(starts, x.shape, window), None
    else:
        fits = _fits(starts, x.shape, window)
    return _written(x, updates, starts | paired, fits, "add" if how == "subtract" else how)


_COMBINATIONS = {
    "": "set",
    "_add": "add",
    "_sub": "subtract",
    "_mul": "multiply",
    "_min": "min",
    "_max": "max",
}
rows(
    {f"scatter{suffix}": partial(_scatter, how) for suffix, how in _COMBINATIONS.items()},
    ignoring="unique_indices indices_are_sorted update_consts",
)
