"""Repeating, rotating and taking apart."""

from typing import Any

from vinea._core.declare import fronts, op
from vinea._core.dtypes import ALL, int64, uint8
from vinea._core.mapping import first_tree, map_call
from vinea._core.parameters import ArrayT, Axis, Indices, Length, Scalar, Shape, as_axis, as_shape
from vinea._core.registry import backend_of
from vinea._core.samples import Given, Random, Sample
from vinea._core.wrapper import unwrap
from vinea._ops import reductions
from vinea._ops.casting import cast, copy
from vinea._ops.checks import refuse_where
from vinea._ops.creation import count_up_to
from vinea._ops.gathering import gather
from vinea._ops.portable import portable
from vinea._ops.rules import broadcast_shapes, replaced, require_rank, require_sizes
from vinea._ops.searching import searchsorted
from vinea._ops.shaping import broadcast_to, flat, reshaped, stretched, with_shape
from vinea._ops.slicing import concatenate, narrow
from vinea._shapes import require, sym_max
from vinea.errors import ArgumentError, ShapeError

_CUBE = Random((2, 3, 4))


@portable
def broadcast_arrays(*arrays: ArrayT) -> tuple[ArrayT, ...]:
    """Return each array broadcast to the shape that they all share."""
    if first_tree(arrays) is not None:
        return tuple(map_call(broadcast_arrays, arrays))
    shape = broadcast_shapes(*[x.shape for x in arrays])
    return tuple([broadcast_to(x, shape) for x in arrays])


@op(
    name="repeat",
    dtypes=ALL,
    samples=[
        Sample(_CUBE, 2, axis=1),
        Sample(_CUBE, 3),
        Sample(_CUBE, 0, axis=0),
        Sample(_CUBE, -1).raises(ShapeError),
    ],
)
def repeat_evenly(x: ArrayT, repeats: Length, /, *, axis: Axis | None = None) -> ArrayT:
    """Repeat each element along an axis the same number of times."""
    x, axis = (flat(x), 0) if axis is None else (x, axis)
    size = x.shape[axis]
    spread = broadcast_to(
        reshaped(x, replaced(x.shape, axis, size, 1)), replaced(x.shape, axis, size, repeats)
    )
    return reshaped(spread, replaced(x.shape, axis, size * repeats))


@op(
    dtypes=ALL,
    samples=[
        Sample(_CUBE, Given([2, 0, 3], uint8), axis=1),
        Sample(Random((2, 2)), Given([2], int64)),
        Sample(_CUBE, Given([1, -1], int64), axis=0).raises(ArgumentError),
        Sample(_CUBE, Given([1, 1], int64), axis=1).raises(ShapeError),
    ],
)
def repeat_each(x: ArrayT, repeats: Indices, /, *, axis: Axis | None = None) -> ArrayT:
    """Repeat each element along an axis as often as its count says."""
    x, axis = (flat(x), 0) if axis is None else (x, axis)
    require_rank("repeats", repeats, 0, 1)
    counts = stretched(cast(repeats, int64), (x.shape[axis],))
    refuse_where(counts < 0, "value", ("an element cannot be repeated ", None, " times"), counts)
    ends = reductions.accumulate(counts, 0, "add")
    return gather(x, searchsorted(ends, count_up_to(reductions.sum(counts)), side="right"), axis)


@fronts(repeat_evenly)
def repeat(x: ArrayT, repeats: ArrayT, /, *, axis: int | None = None, out: Any = None) -> ArrayT:
    """Repeat each element along an axis, or of the flattened array. An array gives a count for each.

    >>> vn.repeat(vn.arange(3), vn.asarray([2, 0, 1])).tolist()
    [0, 0, 2]
    """
    chosen: Any = repeat_evenly if backend_of(unwrap(repeats)) is None else repeat_each
    return chosen(x, repeats, axis=axis, out=out)


@op(
    dtypes=ALL,
    samples=[
        Sample(Random((2, 3)), (2, 1, 2)),
        Sample(_CUBE, (0,)),
        Sample(Random(()), ()),
        Sample(_CUBE, (-1,)).raises(ShapeError),
    ],
)
def tile(x: ArrayT, repetitions: Shape, /) -> ArrayT:
    """Lay copies of the whole array side by side, as many along each of the last axes as given."""
    counts = as_shape(repetitions)
    require_sizes(counts)
    x = reshaped(x, (*[1] * (len(counts) - x.ndim), *x.shape))
    for axis, count in enumerate(counts, x.ndim - len(counts)):
        shape, size = x.shape, x.shape[axis]
        spread = stretched(reshaped(x, replaced(shape, axis, 1, size)), replaced(shape, axis, count, size))
        x = reshaped(spread, replaced(shape, axis, count * size))
    return copy(x)


@op(
    dtypes=ALL,
    samples=[
        Sample(_CUBE, (1, -6), axis=(0, -1)),
        Sample(_CUBE, 5),
        Sample(_CUBE, 1, axis=(1, 2)),
        Sample(Random((0, 2)), 3, axis=0),
        Sample(_CUBE, (1, 2), axis=(0, 1, 2)).raises(ShapeError),
    ],
)
def roll(x: ArrayT, /, shift: Shape, *, axis: Scalar = None) -> ArrayT:
    """Move elements forward along axes, or along the flattened array. Those that leave one end enter the other.

    >>> vn.roll(vn.arange(4), 1).tolist()
    [3, 0, 1, 2]
    """
    shifts = as_shape(shift)
    if axis is None:
        return with_shape(roll(flat(x), sum(shifts), axis=0), x.shape)
    axes = [as_axis(position, x.ndim) for position in (axis if isinstance(axis, tuple) else (axis,))]
    shifts, axes = (
        shifts * (len(axes) if len(shifts) == 1 else 1),
        axes * (len(shifts) if len(axes) == 1 else 1),
    )
    require(len(shifts) == len(axes), lambda: f"{len(shifts)} shifts do not fit {len(axes)} axes")
    for position, distance in zip(axes, shifts, strict=True):
        size = x.shape[position]
        cut = -distance % sym_max(size, 1)
        x = concatenate([narrow(x, position, cut, size), narrow(x, position, 0, cut)], position)
    return x if axes else copy(x)


@op(dtypes=ALL, samples=[Sample(_CUBE, axis=1), Sample(Random((2,))), Sample(Random(())).raises(ShapeError)])
def unstack(x: ArrayT, /, *, axis: Axis = 0) -> tuple[ArrayT, ...]:
    """Return each slice along an axis. In a trace, the size of that axis must be fixed."""
    shape = replaced(x.shape, axis)
    return tuple([reshaped(narrow(x, axis, place, place + 1), shape) for place in range(x.shape[axis])])
