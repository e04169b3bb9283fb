"""Taking and replacing regular parts of an array, and joining arrays."""

from typing import Any

from vinea._core.declare import op, primitive
from vinea._core.dtypes import ALL, REAL_FLOATING
from vinea._core.parameters import Arrays, ArrayT, Axes, Axis, Length, Scalar, as_axis
from vinea._core.samples import Random, Sample
from vinea._core.spec import Spec, show_shape
from vinea._ops.creation import full, indices_up_to
from vinea._ops.gathering import gather, scatter
from vinea._ops.rules import replaced, require_shape
from vinea._ops.shaping import expand_dims, flat, moveaxis
from vinea._shapes import Size, proved, require, same_size
from vinea.errors import ShapeError

_CUBE = Random((2, 5, 4))
_RANK_EIGHT = Random((2, 1, 2, 1, 2, 3, 1, 2))


@primitive(
    dtypes=ALL,
    samples=[
        Sample(_CUBE, 1, 1, 5, 2),
        Sample(_CUBE, 2, 0, 3, 1),
        Sample(_CUBE, 0, 2, 2, 1),
        Sample(_RANK_EIGHT, 5, 0, 3, 2),
        Sample(_CUBE, 1, 0, 6, 1).raises(ShapeError),
    ],
)
def slice_axis(x: ArrayT, /, axis: Axis, start: Length, stop: Length, step: Length) -> ArrayT:
    """Return `start:stop:step` along one axis, where `0 <= start <= stop <= size` and `step >= 1`."""
    size = x.shape[axis]
    for condition in (start >= 0, start <= stop, stop <= size, step >= 1):
        require(condition, lambda: f"{start}:{stop}:{step} does not lie within an axis of size {size}")
    return Spec(replaced(x.shape, axis, (stop - start + step - 1) // step), x.dtype)


def narrow(x: Any, axis: int, start: Size, stop: Size, step: Size = 1) -> Any:
    """Call `slice_axis` unless it would take everything. For bodies."""
    if same_size(start, 0) and same_size(stop, x.shape[axis]) and same_size(step, 1):
        return x
    return slice_axis(x, axis, start, stop, step)


@primitive(
    dtypes=ALL,
    samples=[
        Sample(_CUBE, axis=(0, -1)),
        Sample(_CUBE),
        Sample(_CUBE, axis=()),
        Sample(Random((0, 2)), axis=0),
        Sample(Random(())),
        Sample(_RANK_EIGHT, axis=(0, 5)),
    ],
)
def flip(x: ArrayT, /, *, axis: Axes = None) -> ArrayT:
    """Reverse the order of the elements along the given axes, or along all."""
    return Spec(x.shape, x.dtype)


@primitive(
    dtypes=ALL,
    samples=[
        Sample([_CUBE, Random((2, 1, 4)), Random((2, 0, 4))], 1),
        Sample([Random((3,))], 0),
        Sample([Random((0, 2)), Random((0, 3))], -1),
        Sample([_RANK_EIGHT, _RANK_EIGHT], 6),
        Sample([_CUBE, Random((3, 5, 4))], 1).raises(ShapeError),
        Sample([_CUBE, Random((0,))], 0).raises(ShapeError),
    ],
)
def concatenate(arrays: Arrays, /, axis: Axis) -> ArrayT:
    """Join arrays along an axis that they have."""
    first = arrays[0]

    def mismatch() -> str:
        shapes = ", ".join([show_shape(array.shape) for array in arrays])
        return f"the shapes {shapes} must be equal except on axis {axis}"

    for array in arrays[1:]:
        require(array.ndim == first.ndim, mismatch)
        for position in range(first.ndim):
            require(position == axis or array.shape[position] == first.shape[position], mismatch)
    return Spec(replaced(first.shape, axis, sum([array.shape[axis] for array in arrays])), first.dtype)


@op(
    dtypes=ALL,
    samples=[
        Sample([_CUBE, Random((2, 5, 1))], axis=-1),
        Sample((_CUBE, Random(())), axis=None),
        Sample([]).raises(ShapeError),
    ],
)
def concat(arrays: Arrays, /, *, axis: int | None = 0) -> ArrayT:
    """Join arrays along an axis that they have, or flattened if `axis` is None.

    >>> vn.concat([vn.arange(2), vn.arange(3)]).tolist()
    [0, 1, 0, 1, 2]
    """
    require(len(arrays) > 0, lambda: "there must be at least one array to join")
    return concatenate([flat(array) for array in arrays], 0) if axis is None else concatenate(arrays, axis)


@op(
    dtypes=ALL,
    samples=[
        Sample([_CUBE, _CUBE], axis=-1),
        Sample([Random(()), Random(())]),
        Sample([Random((2,)), Random((3,))]).raises(ShapeError),
    ],
)
def stack(arrays: Arrays, /, *, axis: int = 0) -> ArrayT:
    """Join arrays of one shape along a new axis."""
    require(len(arrays) > 0, lambda: "there must be at least one array to stack")
    axis = as_axis(axis, arrays[0].ndim + 1)
    return concatenate([expand_dims(array, axis) for array in arrays], axis)


@op(
    dtypes=ALL,
    samples=[
        Sample(_CUBE, Random((2, 2, 4)), 1, 2, 1),
        Sample(_CUBE, Random((2, 2, 4)), 1, 1, 3),
        Sample(_CUBE, Random((2, 5, 0)), 2, 4, 1),
        Sample(_CUBE, Random((2, 3, 4)), 1, 1, 2).raises(ShapeError),
    ],
)
def update_slice(x: ArrayT, update: ArrayT, /, axis: Axis, start: Length, step: Length) -> ArrayT:
    """Return `x` with `update` in place of the elements from `start`, in steps, along one axis."""
    size, count = x.shape[axis], update.shape[axis]
    require_shape("the update", update, replaced(x.shape, axis, count))
    fits = (start >= 0) & (start <= size) & (step >= 1) & ((count == 0) | (start + (count - 1) * step < size))
    require(
        fits, lambda: f"{count} elements from {start} in steps of {step} do not fit an axis of size {size}"
    )
    if same_size(step, 1):
        return concatenate([narrow(x, axis, 0, start), update, narrow(x, axis, start + count, size)], axis)
    positions = indices_up_to(count) * step + start
    return moveaxis(scatter(moveaxis(x, axis, 0), positions, moveaxis(update, axis, 0), "set"), 0, axis)


@op(
    dtypes=ALL,
    samples=[
        Sample(_CUBE, ((0, 0), (1, 2), (3, 0)), True),
        Sample(Random((0, 2)), ((1, 1), (0, 0)), False),
        Sample(_CUBE, ((1, 0), (0, 0), (0, 1)), -float("inf")).only(REAL_FLOATING),
        Sample(_RANK_EIGHT, ((1, 0),) * 8, False),
        Sample(_CUBE, ((0, 0), (0, 0), (-1, 0)), False).raises(ShapeError),
    ],
)
def pad_constant(x: ArrayT, /, widths: Scalar, value: Scalar) -> ArrayT:
    """Add `(before, after)` elements of one value to each axis."""
    require(len(widths) == x.ndim, lambda: f"there must be a pair of widths for each of the {x.ndim} axes")
    for axis, pair in enumerate(widths):
        before, after = [
            [] if proved(width == 0) else [full(replaced(x.shape, axis, width), value, dtype=x.dtype)]
            for width in pair
        ]
        if before or after:
            x = concatenate([*before, x, *after], axis)
    return x


@op(
    dtypes=ALL,
    samples=[
        Sample(_CUBE, 1, 2, 2, 1),
        Sample(_CUBE, -1, 2, 1, 3),
        Sample(Random((0, 4)), 1, 3, 1, 1),
        Sample(_CUBE, 1, 3, 1, 3).raises(ShapeError),
    ],
)
def sliding_windows(x: ArrayT, /, axis: Axis, size: Length, step: Length, dilation: Length) -> ArrayT:
    """Return windows along one axis. That axis counts the windows, and a new last axis runs within each."""
    length, span = x.shape[axis], (size - 1) * dilation + 1
    require(
        (size >= 1) & (step >= 1) & (dilation >= 1), lambda: "window sizes, steps and dilations start at 1"
    )
    require(length >= span, lambda: f"a window that spans {span} does not fit an axis of size {length}")
    starts = indices_up_to((length - span) // step + 1) * step
    positions = expand_dims(starts, 1) + indices_up_to(size) * dilation
    return moveaxis(gather(x, positions, axis), axis + 1, -1)
