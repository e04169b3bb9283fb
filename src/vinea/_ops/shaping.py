"""Ops that change an array's shape or the order of its axes."""

from collections.abc import Sequence
from typing import Any

from vinea._core.declare import fronts, op, primitive
from vinea._core.dtypes import ALL
from vinea._core.parameters import ArrayT, Axes, Axis, Scalar, Shape, as_axes, as_shape
from vinea._core.samples import Random, Sample
from vinea._core.spec import Spec, product, show_shape
from vinea._core.wrapper import View, Wrapper, wrap
from vinea._ops import casting
from vinea._ops.rules import replaced, require_broadcast, require_rank, require_sizes
from vinea._shapes import Size, require, same_size
from vinea.errors import ShapeError

_CUBE = Random((2, 3, 4))
_RANK_EIGHT = Random((2, 1, 2, 1, 2, 2, 1, 2))


@primitive(
    name="reshape",
    dtypes=ALL,
    samples=[
        Sample(_CUBE, (4, -1)),
        Sample(Random((1,)), ()),
        Sample(Random((3, 0)), (0, 5)),
        Sample(_RANK_EIGHT, (4, 8)),
        Sample(_CUBE, (5, -1)).raises(ShapeError),
        Sample(_CUBE, (-1, -1)).raises(ShapeError),
        Sample(_CUBE, (-2, 12)).raises(ShapeError),
        Sample(Random((0, 3)), (0, -1)).raises(ShapeError),
    ],
)
def reshaped(x: ArrayT, /, shape: Shape) -> ArrayT:
    """Lay the elements out in another shape, in row-major order. One size may be -1."""
    sizes = list(as_shape(shape))

    def mismatch() -> str:
        return f"{x.size} elements cannot take the shape {show_shape(as_shape(shape))}"

    free = [axis for axis, size in enumerate(sizes) if isinstance(size, int) and size == -1]
    known = [size for axis, size in enumerate(sizes) if axis not in free]
    require(len(free) <= 1, lambda: f"only one size can be -1, but the shape is {show_shape(sizes)}")
    require_sizes(known)
    if free:
        require(product(known) != 0, lambda: f"-1 could be any size in the empty shape {show_shape(sizes)}")
        require(x.size % product(known) == 0, mismatch)
        sizes[free[0]] = x.size // product(known)
    else:
        require(x.size == product(known), mismatch)
    return Spec(sizes, x.dtype)


@fronts(reshaped)
def reshape(x: ArrayT, /, shape: Shape, *, copy: bool | None = None, out: Any = None) -> ArrayT:
    """Lay the elements out in another shape, in row-major order. One size may be -1.

    With `copy=False`, assignment to the `vn.Array` that is returned also changes `x`.

    >>> vn.reshape(vn.arange(4), (2, -1)).tolist()
    [[0, 1], [2, 3]]
    """
    if out is not None:
        return reshaped(x, shape, out=out)  # type: ignore[call-arg]
    result = reshaped(x, shape)
    if copy is None:
        return result
    if copy:
        return casting.copy(result)
    if isinstance(x, Wrapper):
        view = View(
            x, lambda whole: reshaped(whole, shape), lambda whole, part: reshaped(part, tuple(whole.shape))
        )
        return wrap(result.native, view)
    return result


@primitive(
    dtypes=ALL,
    samples=[
        Sample(_CUBE, (2, 0, -2)),
        Sample(Random(()), ()),
        Sample(Random((0, 3)), (1, 0)),
        Sample(_RANK_EIGHT, (7, 5, 6, 0, 1, 4, 3, 2)),
        Sample(_CUBE, (0, 1)).raises(ShapeError),
        Sample(_CUBE, (0, 1, 1)).raises(ShapeError),
    ],
)
def permute_dims(x: ArrayT, /, axes: Axes) -> ArrayT:
    """Reorder the axes: axis `i` of the result is axis `axes[i]` of `x`."""
    order = as_axes(axes, x.ndim)
    if len(order) != x.ndim:
        raise ShapeError(f"axes must name each of the {x.ndim} axes once, got {order}")
    return Spec([x.shape[axis] for axis in order], x.dtype)


@primitive(
    dtypes=ALL,
    samples=[
        Sample(Random((3, 1)), (2, 3, 4)),
        Sample(Random(()), (0, 2)),
        Sample(Random((1, 2)), (0, 2)),
        Sample(Random(()), ()),
        Sample(_RANK_EIGHT, (2, 2, 2, 2, 2, 2, 3, 2)),
        Sample(Random((3,)), (3, 2)).raises(ShapeError),
        Sample(Random((3,)), (-1,)).raises(ShapeError),
    ],
)
def broadcast_to(x: ArrayT, /, shape: Shape) -> ArrayT:
    """Repeat `x` along new leading axes, and along its axes of size 1, to fill `shape`."""
    sizes = as_shape(shape)
    require_sizes(sizes)
    require_broadcast(x.shape, sizes)
    return Spec(sizes, x.dtype)


@op(dtypes=ALL, samples=[Sample(_CUBE, 1), Sample(_CUBE, axis=(0, -1)), Sample(_CUBE, 5).raises(IndexError)])
def expand_dims(x: ArrayT, /, axis: Scalar = 0) -> ArrayT:
    """Insert an axis of size 1 at each of the given positions of the result."""
    rank = x.ndim + (len(axis) if isinstance(axis, tuple) else 1)
    shape = list(x.shape)
    for position in sorted(as_axes(axis, rank)):
        shape.insert(position, 1)
    return reshaped(x, shape)


@op(
    dtypes=ALL,
    samples=[
        Sample(Random((1, 3, 1)), (0, -1)),
        Sample(Random((1,)), 0),
        Sample(_CUBE, 0).raises(ShapeError),
    ],
)
def squeeze(x: ArrayT, /, axis: Axes) -> ArrayT:
    """Remove the given axes, which must have size 1."""
    axes = as_axes(axis, x.ndim)
    for position in axes:
        require(
            x.shape[position] == 1, lambda: f"only axes of size 1 can be removed, and {axes} are not all so"
        )
    return reshaped(x, [size for position, size in enumerate(x.shape) if position not in axes])


@op(dtypes=ALL, samples=[Sample(_CUBE, 0, -1), Sample(_CUBE, (0, 1), (2, 0))])
def moveaxis(x: ArrayT, source: Axes, destination: Axes, /) -> ArrayT:
    """Move axes to new positions, keeping the order of the others."""
    sources, destinations = as_axes(source, x.ndim), as_axes(destination, x.ndim)
    if len(sources) != len(destinations):
        raise ShapeError(f"{len(sources)} axes cannot move to {len(destinations)} positions")
    order = [axis for axis in range(x.ndim) if axis not in sources]
    for position, axis in sorted(zip(destinations, sources, strict=True)):
        order.insert(position, axis)
    return permuted(x, order)


@op(dtypes=ALL, samples=[Sample(_CUBE, 0, -1), Sample(_CUBE, 1, 1)])
def swapaxes(x: ArrayT, axis1: Axis, axis2: Axis, /) -> ArrayT:
    """Exchange two axes."""
    order = list(range(x.ndim))
    order[axis1], order[axis2] = axis2, axis1
    return permuted(x, order)


@op(dtypes=ALL, samples=[Sample(_CUBE), Sample(Random((3,))).raises(ShapeError)])
def matrix_transpose(x: ArrayT, /) -> ArrayT:
    """Exchange the last two axes."""
    require_rank("x", x, 2)
    return swapaxes(x, -1, -2)


def permuted(x: Any, order: Sequence[int]) -> Any:
    """Reorder axes only if the order changes. For bodies."""
    return x if list(order) == list(range(x.ndim)) else permute_dims(x, tuple(order))


def with_shape(x: Any, shape: Sequence[Size]) -> Any:
    """Reshape only if the shape changes. For bodies."""
    return x if has_shape(x, shape) else reshaped(x, tuple(shape))


def stretched(x: Any, shape: Sequence[Size]) -> Any:
    """Broadcast only if the shape changes. For bodies."""
    return x if has_shape(x, shape) else broadcast_to(x, tuple(shape))


def flat(x: Any) -> Any:
    """Return `x` with one axis. Unlike a size of -1, this is also right when it is empty."""
    return with_shape(x, (x.size,))


def along(vector: Any, axis: int, ndim: int) -> Any:
    """Shape a vector so that it broadcasts along `axis` of an array of rank `ndim`."""
    return with_shape(vector, replaced([1] * ndim, axis, vector.shape[0])[axis:])


def has_shape(x: Any, shape: Sequence[Size]) -> bool:
    return x.ndim == len(shape) and all([same_size(*pair) for pair in zip(x.shape, shape, strict=True)])
