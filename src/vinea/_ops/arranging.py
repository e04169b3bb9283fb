"""Everyday rearrangements: flattening, rotating, diagonals and blocks."""

from typing import Any

from vinea._core.declare import op
from vinea._core.dtypes import ALL
from vinea._core.parameters import ArrayT, Axes, Length, as_axes, as_axis, as_int
from vinea._core.samples import Random, Sample
from vinea._core.spec import product
from vinea._ops.casting import copy
from vinea._ops.comparison import where
from vinea._ops.creation import indices_up_to, zeros
from vinea._ops.gathering import gather
from vinea._ops.repeating import repeat_evenly, tile
from vinea._ops.rules import require_rank
from vinea._ops.shaping import along, flat, swapaxes, with_shape
from vinea._ops.slicing import flip, pad_constant
from vinea._shapes import require, sym_max, sym_min
from vinea.errors import ArgumentError, ShapeError

_CUBE = Random((2, 3, 4))
_MATRIX = Random((3, 5))
# Paddle holds nine axes, and broadcasts quickly up to six.
_MOST_AXES = 6


@op(
    dtypes=ALL,
    samples=[Sample(_CUBE, 1), Sample(_CUBE), Sample(Random(())), Sample(_CUBE, 2, 1).raises(ShapeError)],
)
def flatten(x: ArrayT, /, start_axis: int = 0, end_axis: int = -1) -> ArrayT:
    """Merge the axes from `start_axis` to `end_axis`, both included, as PyTorch does. By default that is all.

    >>> vn.flatten(vn.zeros((2, 3, 4)), 1).shape
    (2, 12)
    """
    shape = x.shape or (1,)
    start, stop = as_axis(start_axis, len(shape)), as_axis(end_axis, len(shape)) + 1
    require(start < stop, lambda: f"the axis {start_axis} comes after the axis {end_axis}")
    return with_shape(x, (*shape[:start], product(shape[start:stop]), *shape[stop:]))


@op(
    dtypes=ALL,
    samples=[
        Sample(_MATRIX, ndim=3),
        Sample(_MATRIX, ndim=1),
        Sample(_MATRIX, ndim=-1).raises(ArgumentError),
    ],
)
def atleast_nd(x: ArrayT, /, *, ndim: int) -> ArrayT:
    """Put axes of size 1 in front until there are at least `ndim`.

    >>> vn.atleast_nd(vn.arange(3), ndim=2).shape
    (1, 3)
    """
    require(0 <= as_int(ndim) <= 64, lambda: f"ndim must be from 0 to 64, got {ndim}", ArgumentError)
    return with_shape(x, (*[1] * (as_int(ndim) - x.ndim), *x.shape))


@op(
    dtypes=ALL,
    samples=[
        Sample(_CUBE),
        Sample(_CUBE, -1, (2, 0)),
        Sample(_CUBE, 2, (0, -1)),
        Sample(_CUBE, 1, (0, 1, 2)).raises(ShapeError),
    ],
)
def rot90(x: ArrayT, /, k: int = 1, axes: Axes = (0, 1)) -> ArrayT:
    """Turn by `k` right angles, from the first of `axes` towards the second.

    >>> vn.rot90(vn.asarray([[1, 2], [3, 4]])).tolist()
    [[2, 4], [1, 3]]
    """
    plane, turns = as_axes(axes, x.ndim), as_int(k) % 4
    require(len(plane) == 2, lambda: f"a rotation needs two axes, got {plane}")
    if turns % 2:
        return swapaxes(flip(x, axis=plane[1] if turns == 1 else plane[0]), plane[0], plane[1])
    return flip(x, axis=plane) if turns else copy(x)


@op(
    dtypes=ALL,
    samples=[
        Sample(_MATRIX, 1),
        Sample(Random((3,)), -2),
        Sample(_MATRIX, -7),
        Sample(_CUBE).raises(ShapeError),
    ],
)
def diag(x: ArrayT, /, k: Length = 0) -> ArrayT:
    """Return diagonal `k` of a matrix, or the square matrix that has a vector there. Positive is above the main one.

    >>> vn.diag(vn.asarray([1, 2])).tolist()
    [[1, 0], [0, 2]]
    """
    require_rank("x", x, 1, 2)
    down, across = sym_max(-k, 0), sym_max(k, 0)
    if x.ndim == 1:
        column = pad_constant(x, ((down, across),), False)
        places = indices_up_to(column.shape[0])
        return where(places - along(places, 0, 2) == k, along(column, 0, 2), zeros((), dtype=x.dtype))
    rows, columns = x.shape
    down, across = sym_min(down, rows), sym_min(across, columns)
    steps = indices_up_to(sym_min(rows - down, columns - across))
    return gather(flat(x), steps * (columns + 1) + (down * columns + across), 0)


@op(
    dtypes=ALL,
    samples=[
        Sample(_MATRIX, Random((2, 2))),
        Sample(Random((2,)), _MATRIX),
        Sample(Random(()), Random((0, 2))),
    ],
)
def kron(x1: ArrayT, x2: ArrayT, /) -> ArrayT:
    """Return the Kronecker product: a block for each element of `x1`, which is `x2` times that element.

    >>> vn.kron(vn.asarray([1, 10]), vn.asarray([1, 2])).tolist()
    [1, 2, 10, 20]
    """
    rank = max(x1.ndim, x2.ndim)
    x1, x2 = atleast_nd(x1, ndim=rank), atleast_nd(x2, ndim=rank)
    if 2 * rank > _MOST_AXES:
        blocks = tile(x2, x1.shape)
        for axis, size in enumerate(x2.shape):
            x1 = repeat_evenly(x1, size, axis=axis)
        return x1 * blocks
    outer: Any = with_shape(x1, [item for size in x1.shape for item in (size, 1)])
    inner: Any = with_shape(x2, [item for size in x2.shape for item in (1, size)])
    return with_shape(
        outer * inner, [first * second for first, second in zip(x1.shape, x2.shape, strict=True)]
    )
