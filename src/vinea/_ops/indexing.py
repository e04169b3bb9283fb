"""NumPy's indexing, for reading and for writing, in terms of slices, `gather` and `scatter`."""

from collections.abc import Sequence
from typing import Any

from vinea._core import dtypes
from vinea._core.dispatch import adopt, common_backend
from vinea._core.dtypes import DType
from vinea._core.nest import leaves
from vinea._core.registry import backend_of, creation_backend
from vinea._core.scalars import scalar_dtype
from vinea._core.scope import Scope, compiling
from vinea._core.spec import product
from vinea._core.wrapper import View, unwrap, wrap
from vinea._ops import arithmetic
from vinea._ops.casting import cast, copy
from vinea._ops.checks import checked_indices
from vinea._ops.comparison import where
from vinea._ops.conversion import asarray
from vinea._ops.creation import full
from vinea._ops.gathering import gather, scatter, true_positions
from vinea._ops.index_plan import Pick, Plan, plan_index
from vinea._ops.rules import broadcast_shapes, replaced
from vinea._ops.shaping import along, flat, moveaxis, permuted, stretched, with_shape
from vinea._ops.slicing import flip, narrow, update_slice
from vinea._shapes import Size, SymInt, proved, same_size
from vinea.errors import DTypeError, IndexingError, ShapeError

_COMBINE = {
    "set": lambda old, new: new,
    "add": arithmetic.add,
    "multiply": arithmetic.multiply,
    "min": arithmetic.minimum,
    "max": arithmetic.maximum,
}


def get_item(x: Any, index: Any) -> Any:
    """Return `x[index]` for a `vn.Array`. Where NumPy gives a view, the result stays linked to `x`."""
    element = None if compiling() else _element(x.native, index if type(index) is tuple else (index,))
    if element is not None:
        return wrap(element)
    scope = _scope_of(x, index)
    with scope:
        plan = plan_index(x.shape, index)
        result = _read(_in_scope(x, scope), plan)
    if not plan.is_view:
        return wrap(result.native)

    def read(whole: Any) -> Any:
        return _read(_in_scope(whole, scope), plan).native

    def write(whole: Any, part: Any) -> Any:
        return _write(_in_scope(whole, scope), plan, wrap(part), "set").native

    return wrap(result.native, View(x, read, write))


def updated(x: Any, index: Any, value: Any, mode: str) -> Any:
    """Return the `vn.Array` `x` with `value` set at `index`, or combined with what is there."""
    scope = _scope_of(x, index, value)
    with scope:
        plan = plan_index(x.shape, index)
        if backend_of(unwrap(value)) is not None:
            value = _beside(value, scope)
        return _write(_in_scope(x, scope), plan, stored_as(value, x.dtype), mode)


def stored_as(value: Any, dtype: DType) -> Any:
    """Convert a value that is assigned to an array of `dtype`. It may be wider, but not of a higher kind."""
    own = scalar_dtype(value)
    if own is None:
        is_data = isinstance(value, (list, tuple))
        fits = is_data and all(
            [
                dtypes.RANK[scalar_dtype(leaf) or dtypes.complex64] <= dtypes.RANK[dtype]
                for leaf in leaves(value)
            ]
        )
        value = asarray(value, dtype=dtype if fits else None)
        own = value.dtype
    if dtypes.RANK[own] > dtypes.RANK[dtype]:
        raise DTypeError(
            f"an array of {dtype} cannot take {own.kind} values; convert one of them with astype"
        )
    return cast(value, dtype) if scalar_dtype(value) is None else full((), value, dtype=dtype)


def _element(bare: Any, index: tuple[Any, ...]) -> Any:
    """Read one element in one step, as loops do. None leaves it, and any error, to the general route."""
    backend = backend_of(bare)
    if backend is None or any([type(item) is not int for item in index]) or not backend.is_plain(bare):
        return None
    pairs = list(zip(index, backend.shape_of(bare), strict=False))
    if len(index) != len(bare.shape) or not all([type(n) is int and -n <= place < n for place, n in pairs]):
        return None
    return backend.element(bare, tuple([place % size for place, size in pairs])) if index else bare


def _scope_of(x: Any, index: Any, value: Any = None) -> Scope:
    """Return the scope of the arrays involved, or of the trace if a size is symbolic."""
    parts = [unwrap(x), unwrap(value)]
    for item in index if isinstance(index, tuple) else (index,):
        parts += [item.start, item.stop, item.step] if isinstance(item, slice) else [unwrap(item)]
    backend = (
        creation_backend() if any([isinstance(part, SymInt) for part in parts]) else common_backend(parts)
    )
    assert backend is not None
    return Scope(backend, parts[0] if backend_of(parts[0]) is backend else None)


def _in_scope(x: Any, scope: Scope) -> Any:
    return wrap(adopt(unwrap(x), scope.backend, None) if scope.like is None else unwrap(x))


def _beside(value: Any, scope: Scope) -> Any:
    """Bring an assigned array to the backend and device of the array that takes it."""
    return wrap(adopt(unwrap(value), scope.backend, scope.like))


def _read(x: Any, plan: Plan) -> Any:
    part = _ranges(x, plan.picks)[-1]
    kept = [pick for pick in plan.picks if not pick.dropped]
    part = with_shape(
        part, [size for size, pick in zip(part.shape, plan.picks, strict=True) if not pick.dropped]
    )
    axes = [axis for axis, pick in enumerate(kept) if pick.array is not None]
    if not axes:
        return part
    front = 0 if plan.arrays_first else axes[0]
    return gather(_merged(part, axes, front)[0], _positions([kept[axis] for axis in axes]), front)


def _write(x: Any, plan: Plan, value: Any, mode: str) -> Any:
    stages = _ranges(x, plan.picks)
    kept = [pick for pick in plan.picks if not pick.dropped]
    shape = [size for size, pick in zip(stages[-1].shape, plan.picks, strict=True) if not pick.dropped]
    part = with_shape(stages[-1], shape)
    if any([pick.array is not None for pick in kept]):
        part = _write_selected(part, kept, plan.arrays_first, value, mode)
    else:
        part = _COMBINE[mode](part, _spread(value, shape))
        if mode == "set" and stages[-1] is stages[0]:
            # The value replaces everything, and whoever owns its memory may write to it later.
            part = copy(part)
    part = with_shape(part, stages[-1].shape)
    for axis in reversed(range(len(plan.picks))):
        pick, whole = plan.picks[axis], stages[axis]
        if stages[axis + 1] is not whole:
            whole = flip(whole, axis=axis) if pick.flipped else whole
            part = update_slice(whole, part, axis, pick.start, pick.step)
            part = flip(part, axis=axis) if pick.flipped else part
    return with_shape(part, x.shape)


def _write_selected(part: Any, picks: Sequence[Pick], arrays_first: bool, value: Any, mode: str) -> Any:
    axes = [axis for axis, pick in enumerate(picks) if pick.array is not None]
    front = 0 if arrays_first else axes[0]
    merged, order = _merged(part, axes, front)
    mask, after = picks[axes[0]].array, merged.ndim - front - 1
    if (
        len(axes) == 1
        and mask.dtype is dtypes.bool_
        and (value.ndim <= after or same_size(value.shape[-after - 1], 1))
    ):
        # One value for every selected place needs no count of them, so this also compiles.
        new = _COMBINE[mode](merged, _spread(value, merged.shape))
        merged = where(along(mask, front, merged.ndim), new, merged)
    else:
        positions = _positions([picks[axis] for axis in axes])
        rows = _spread(value, replaced(merged.shape, front, *positions.shape))
        rows = moveaxis(with_shape(rows, replaced(merged.shape, front, positions.size)), front, 0)
        merged = moveaxis(scatter(moveaxis(merged, front, 0), flat(positions), rows, mode), 0, front)
    unmerged = with_shape(merged, [part.shape[axis] for axis in order])
    return permuted(unmerged, [order.index(axis) for axis in range(part.ndim)])


def _ranges(x: Any, picks: Sequence[Pick]) -> list[Any]:
    """Return `x` with one axis for each pick, and then after each pick's range is taken in turn."""
    stages = [with_shape(x, [pick.size for pick in picks])]
    for axis, pick in enumerate(picks):
        whole = flip(stages[-1], axis=axis) if pick.flipped else stages[-1]
        stages.append(narrow(whole, axis, pick.start, pick.stop, pick.step))
    return stages


def _merged(x: Any, axes: Sequence[int], front: int) -> tuple[Any, list[int]]:
    """Merge `axes` into one at position `front`. Also return the order that the axes were put in."""
    others = [axis for axis in range(x.ndim) if axis not in axes]
    order = [*others[:front], *axes, *others[front:]]
    sizes = [x.shape[axis] for axis in others]
    shape = [*sizes[:front], product([x.shape[axis] for axis in axes]), *sizes[front:]]
    return with_shape(permuted(x, order), shape), order


def _positions(picks: Sequence[Pick]) -> Any:
    """Return the positions in the merged axis that the picks' arrays select together."""
    arrays = [
        true_positions(pick.array) if pick.array.dtype is dtypes.bool_ else pick.array for pick in picks
    ]
    try:
        shape = broadcast_shapes(*[array.shape for array in arrays])
    except ShapeError as error:
        raise IndexingError(f"the arrays in an index must broadcast together, but {error}") from None
    arrays = [
        array if pick.array.dtype is dtypes.bool_ else _checked(array, pick, shape)
        for array, pick in zip(arrays, picks, strict=True)
    ]
    if len(arrays) == 1:
        return arrays[0]
    positions, valid = 0, True
    for array, pick in zip(arrays, picks, strict=True):
        positions = positions * pick.size + array
        valid = valid & (array >= 0) & (array < pick.size)
    # Under a compiler, one index out of range must not land on another element.
    return where(valid, positions, -1)


def _checked(array: Any, pick: Pick, shape: Sequence[Size]) -> Any:
    """As in NumPy, an index that broadcasts against an empty one is never used, so it may be out of range."""
    used = stretched(array, shape) if array.ndim and not proved(product(shape) > 0) else array
    try:
        return checked_indices(used, pick.size, f"axis {pick.axis}")
    except IndexingError as error:
        # Without the name of the op that checked, which the user never called.
        raise IndexingError(getattr(error, "_reason", str(error))) from None


def _spread(value: Any, shape: Sequence[Size]) -> Any:
    """Broadcast an assigned value, which may have extra leading axes of size 1."""
    extra = value.ndim - len(shape)
    if extra > 0 and all([same_size(size, 1) for size in value.shape[:extra]]):
        value = with_shape(value, value.shape[extra:])
    return stretched(value, shape)
