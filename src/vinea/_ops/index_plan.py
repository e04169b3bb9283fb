"""Turns an index, as NumPy understands it, into one pick for each axis."""

from typing import Any, NamedTuple

import numpy as np

from vinea._core import dtypes
from vinea._core.parameters import as_size
from vinea._core.registry import backend_of
from vinea._core.spec import product, show_shape
from vinea._core.wrapper import Wrapper, unwrap
from vinea._ops.casting import cast
from vinea._ops.conversion import asarray
from vinea._ops.rules import is_empty
from vinea._ops.shaping import flat
from vinea._shapes import Size, require, sym_max, sym_min, sym_where
from vinea.errors import ArgumentError, DTypeError, IndexingError, ShapeError


class Pick(NamedTuple):
    """What is taken from one axis: a range of it, and then perhaps the positions or the mask in `array`."""

    size: Size
    start: Size
    stop: Size
    step: Size = 1
    #: The range is on the reversed axis.
    flipped: bool = False
    #: An integer picked one element, and the axis goes.
    dropped: bool = False
    #: Integers in it are not yet checked, since only those that survive broadcasting count.
    array: Any = None
    axis: int = 0


class Plan(NamedTuple):
    """An index, resolved against a shape.

    The picks' sizes are that shape with an axis for each None, and with each mask's axes merged.
    """

    picks: list[Pick]
    #: The axes that arrays select come first in the result, since something else stands between them.
    arrays_first: bool
    #: The result is a view in NumPy: there are no arrays, and it is not a single element.
    is_view: bool


def plan_index(shape: tuple[Size, ...], index: Any) -> Plan:
    """Check `index` against `shape`. Call it in the indexed array's scope, which lists are created in."""
    items = [_as_item(item) for item in (index if isinstance(index, tuple) else (index,))]
    ellipses = len([item for item in items if item is Ellipsis])
    used = sum([_axes_used(item) for item in items])
    if ellipses > 1:
        raise IndexingError("an index can have only one ellipsis")
    if used > len(shape):
        raise IndexingError(f"the index takes {used} axes, but the array has shape {show_shape(shape)}")
    picks: list[Pick] = []
    selecting: list[int] = []
    axis = 0
    for place, item in enumerate(items if ellipses else [*items, Ellipsis]):
        sizes = shape[axis : axis + (len(shape) - used if item is Ellipsis else _axes_used(item))]
        if item is Ellipsis or item is None:
            picks += [Pick(size, 0, size) for size in (sizes if item is Ellipsis else (1,))]
        elif isinstance(item, slice):
            picks.append(_slice(item, sizes[0]))
        else:
            picks.append(
                _lookup(item, sizes, axis) if isinstance(item, Wrapper) else _point(item, sizes[0], axis)
            )
            selecting.append(place)
        axis += len(sizes)
    has_arrays = any([pick.array is not None for pick in picks])
    apart = has_arrays and selecting[-1] - selecting[0] >= len(selecting)
    return Plan(picks, apart, not has_arrays and (ellipses > 0 or not all([pick.dropped for pick in picks])))


def _as_item(item: Any) -> Any:
    """Return None, an ellipsis, a slice, a size, or a `vn.Array` of integers or booleans."""
    if item is None or item is Ellipsis or isinstance(item, slice):
        return item
    is_array = backend_of(unwrap(item)) is not None and not isinstance(item, np.integer)
    if not is_array and not isinstance(item, (bool, list, tuple, range)):
        return _as_position(item)
    try:
        array = asarray(_signed(item))
    except (DTypeError, ShapeError) as error:
        raise IndexingError(f"this {type(item).__name__} cannot be an index: {error}") from None
    if not is_array and array.size == 0:
        array = asarray(item, dtype=dtypes.int64)
    if array.dtype not in dtypes.INTEGRAL and array.dtype is not dtypes.bool_:
        raise IndexingError(f"an array that indexes must have integers or booleans, not {array.dtype}")
    return array


def _signed(item: Any) -> Any:
    """Return NumPy's unsigned indices as int64, which every backend can take. One too large stays too large."""
    bare = unwrap(item)
    owner = backend_of(bare)
    if owner is None or owner.priority > 0 or owner.dtype_of(bare) not in dtypes.UNSIGNED:
        return item
    return np.minimum(bare.astype(np.uint64), dtypes.INTEGER_RANGE[dtypes.int64][1]).astype(np.int64)


def _as_position(item: Any) -> Size:
    try:
        return as_size(item)
    except DTypeError:
        raise IndexingError(
            f"an index is an integer, a slice, an ellipsis, None or an array, not {type(item).__name__}"
        ) from None


def _axes_used(item: Any) -> int:
    if item is None or item is Ellipsis:
        return 0
    array: Any = item
    return int(array.ndim) if isinstance(item, Wrapper) and array.dtype is dtypes.bool_ else 1


def _point(position: Size, size: Size, axis: int) -> Pick:
    require(
        (position >= -size) & (position < size),
        lambda: f"index {position} is out of range for axis {axis}, which has size {size}",
        IndexingError,
    )
    start = sym_where(position < 0, position + size, position)
    return Pick(size, start, start + 1, dropped=True)


def _slice(item: slice, size: Size) -> Pick:
    step = 1 if item.step is None else _as_position(item.step)
    require(step != 0, lambda: "the step of a slice cannot be zero", ArgumentError)
    flipped = bool(step < 0)

    def bound(value: Any, default: Size) -> Size:
        if value is None:
            return default
        position = _as_position(value)
        # Reversed, position p of the axis is position -1 - p, counted from either end alike.
        position = -1 - position if flipped else position
        return sym_where(position < 0, sym_max(position + size, 0), sym_min(position, size))

    start = bound(item.start, 0)
    step = -step if flipped else step
    if isinstance(step, int) and isinstance(size, int) and step >= size:
        # It takes at most one element, and may not fit the backend's integers.
        return Pick(size, start, sym_min(sym_max(bound(item.stop, size), start), start + 1), 1, flipped)
    return Pick(size, start, sym_max(bound(item.stop, size), start), step, flipped)


def _lookup(array: Any, sizes: tuple[Size, ...], axis: int) -> Pick:
    if array.dtype is not dtypes.bool_:
        return Pick(sizes[0], 0, sizes[0], array=array, axis=axis)
    for own, size in zip(array.shape, sizes, strict=True):
        require(
            # The standard lets an empty axis of a mask stand against any size.
            (isinstance(own, int) and own == 0) or own == size,
            lambda: (
                f"a mask of shape {show_shape(array.shape)} cannot index axes of sizes {show_shape(sizes)}"
            ),
            IndexingError,
        )
    chosen = cast(flat(array), dtypes.int64) if is_empty(array) else flat(array)
    return Pick(product(sizes), 0, product(sizes), array=chosen, axis=axis)
