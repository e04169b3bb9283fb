"""Primitives that make arrays, or move elements to places that are known beforehand."""

import itertools
from collections.abc import Sequence
from typing import Any

from vinea._importers.jax.rows.known import known_number
from vinea._importers.jax.rows.table import row, rows
from vinea._ops import repeating, slicing
from vinea._ops.casting import cast
from vinea._ops.creation import full, indices_up_to, zeros
from vinea._ops.rules import replaced
from vinea._ops.shaping import along, expand_dims, permuted, stretched, with_shape
from vinea._ops.slicing import concatenate, narrow, pad_constant
from vinea._shapes import Size, proved, same_size, sym_max


def at_least_zero(size: Size) -> Size:
    return size if proved(size >= 0) else 0 if proved(size <= 0) else sym_max(size, 0)


@row("broadcast_in_dim")
def broadcast_in_dim(x: Any, *, shape: Sequence[Size], broadcast_dimensions: Sequence[int]) -> Any:
    sizes = dict(zip(broadcast_dimensions, x.shape, strict=True))
    x = permuted(x, sorted(range(x.ndim), key=lambda axis: broadcast_dimensions[axis]))
    return stretched(with_shape(x, [sizes.get(axis, 1) for axis in range(len(shape))]), shape)


@row("reshape")
def reshape(x: Any, *, new_sizes: Sequence[Size], dimensions: Sequence[int] | None) -> Any:
    return with_shape(x if dimensions is None else permuted(x, dimensions), new_sizes)


@row("squeeze")
def without_axes(x: Any, *, dimensions: Sequence[int]) -> Any:
    return with_shape(x, [size for axis, size in enumerate(x.shape) if axis not in dimensions])


@row("slice")
def sliced(x: Any, *, start_indices: Any, limit_indices: Any, strides: Any) -> Any:
    for axis, limits in enumerate(zip(start_indices, limit_indices, strides or [1] * x.ndim, strict=True)):
        x = narrow(x, axis, *limits)
    return x


@row("split")
def split(x: Any, *, sizes: Sequence[Size], axis: int) -> list[Any]:
    return [narrow(x, axis, *ends) for ends in itertools.pairwise([0, *itertools.accumulate(sizes)])]


@row("iota", ignoring="dtype")
def iota(*, shape: Sequence[Size], dimension: int, result_dtype: Any) -> Any:
    return stretched(along(cast(indices_up_to(shape[dimension]), result_dtype), dimension, len(shape)), shape)


def _with_margins(x: Any, value: Any, axis: int, before: Size, after: Size) -> Any:
    if same_size(before, 0) and same_size(after, 0):
        return x
    number = known_number(value)
    if isinstance(number, (int, float)):
        widths = [(before, after) if place == axis else (0, 0) for place in range(x.ndim)]
        return pad_constant(x, tuple(widths), number)
    first, last = [stretched(value, replaced(x.shape, axis, width)) for width in (before, after)]
    return concatenate([first, x, last], axis)


@row("pad")
def padded(x: Any, value: Any, *, padding_config: Sequence[Sequence[Size]]) -> Any:
    """Put elements before, after and between those of each axis. A negative margin crops."""
    for axis, (before, after, between) in enumerate(padding_config):
        if not same_size(between, 0):
            length = x.shape[axis] * (between + 1)
            spaced = _with_margins(expand_dims(x, axis + 1), value, axis + 1, 0, between)
            x = narrow(
                with_shape(spaced, replaced(x.shape, axis, length)), axis, 0, at_least_zero(length - between)
            )
        x = _with_margins(x, value, axis, at_least_zero(before), at_least_zero(after))
        x = narrow(x, axis, at_least_zero(-before), x.shape[axis] - at_least_zero(-after))
    return x


rows(
    {
        "transpose": lambda x, *, permutation: permuted(x, permutation),
        "rev": lambda x, *, dimensions: slicing.flip(x, axis=dimensions),
        "concatenate": lambda *arrays, dimension: concatenate(arrays, dimension),
        "stack": lambda *arrays, axis: slicing.stack(arrays, axis=axis),
        "unstack": lambda x, *, axis: repeating.unstack(x, axis=axis),
        "tile": lambda x, *, reps: repeating.tile(x, reps),
        "dim_as_value": lambda *, dim, result_dtype: full((), dim, dtype=result_dtype),
        "dimension_size": lambda x, *, dimension, result_dtype: full(
            (), x.shape[dimension], dtype=result_dtype
        ),
    }
)
row("empty empty2", ignoring=None)(lambda *, result_dtype, shape=(): zeros(shape, dtype=result_dtype))
# Where an array lives, and what it is called, do not change its values.
row(
    "copy name stage sharding_constraint layout_constraint reshard",
    ignoring=None,
    elementwise=True,
    keys=True,
)(lambda x: x)
row("device_put optimization_barrier", ignoring=None, keys=True)(lambda *arrays: arrays)
