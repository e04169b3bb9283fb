"""Ops that move, repeat or select elements."""

from typing import Any

from vinea._autodiff.table import constant, rule, rules
from vinea._ops import checks, creation, repeating, shaping, slicing, sorting
from vinea._ops.creation import zeros, zeros_like
from vinea._ops.shaping import permuted, with_shape
from vinea._ops.slicing import flip, narrow, pad_constant, stack, update_slice
from vinea._shapes import Size, same_size, sym_min

constant(sorting.ascending_order, sorting.argsort, checks.raise_if)
constant(creation.full_like, creation.zeros_like, creation.ones_like, creation.empty_like)

rules(
    {
        shaping.reshaped: lambda g, y, x, shape: with_shape(g, x.shape),
        shaping.broadcast_to: lambda g, y, x, shape: g,
        shaping.permute_dims: lambda g, y, x, axes: permuted(g, [axes.index(at) for at in range(x.ndim)]),
        slicing.flip: lambda g, y, x, axis: flip(g, axis=axis),
    }
)


def padded_along(x: Any, axis: int, before: Size, after: Size, value: int = 0) -> Any:
    if same_size(before, 0) and same_size(after, 0):
        return x
    return pad_constant(x, tuple([(before, after) if at == axis else (0, 0) for at in range(x.ndim)]), value)


@rule(slicing.slice_axis)
def _slice(g: Any, y: Any, x: Any, axis: int, start: Size, stop: Size, step: Size) -> Any:
    if same_size(step, 1):
        return padded_along(g, axis, start, x.shape[axis] - stop)
    return update_slice(zeros_like(x), g, axis, start, step)


@rule(slicing.concatenate)
def _concatenate(g: Any, y: Any, arrays: Any, axis: int) -> Any:
    parts, start = [], 0
    for x in arrays:
        stop = start + x.shape[axis]
        parts.append(lambda start=start, stop=stop: narrow(g, axis, start, stop))
        start = stop
    return parts


@rule(slicing.update_slice)
def _update_slice(g: Any, y: Any, x: Any, update: Any, axis: int, start: Size, step: Size) -> Any:
    stop = sym_min(start + update.shape[axis] * step, x.shape[axis])
    return (
        lambda: update_slice(g, zeros_like(update), axis, start, step),
        lambda: with_shape(narrow(g, axis, start, stop, step), update.shape),
    )


@rule(slicing.pad_constant)
def _pad_constant(g: Any, y: Any, x: Any, widths: Any, value: Any) -> Any:
    for axis, (before, _) in enumerate(widths):
        g = narrow(g, axis, before, before + x.shape[axis])
    return g


@rule(repeating.unstack)
def _unstack(g: Any, y: Any, x: Any, axis: int) -> Any:
    """By its body, each row would add an array of the whole size."""
    blank = zeros(y[0].shape, dtype=x.dtype)
    return stack([blank if row is None else row for row in g], axis=axis)
