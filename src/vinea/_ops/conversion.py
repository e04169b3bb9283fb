"""Making arrays from Python data, and moving them between frameworks."""

import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from vinea._core import dtypes
from vinea._core.backend import Backend, CopyError, Framework, SymbolicBackend
from vinea._core.dispatch import native_order
from vinea._core.dtypes import DType, as_dtype
from vinea._core.entry import unconverted
from vinea._core.nest import leaves, map_nest
from vinea._core.parameters import ArrayT, DTypeLike, as_device
from vinea._core.preparation import creation_device
from vinea._core.registry import backend_of, creation_backend, get_backend
from vinea._core.scalars import RangeError, fit_scalar, result_dtype, scalar_dtype
from vinea._core.scope import Scope
from vinea._core.tracking import current, is_tracked, leaves_the_tape
from vinea._core.tree import Tree, like_sequence
from vinea._core.wrapper import Wrapper, unwrap, wrap
from vinea._ops import casting
from vinea._ops.creation import full
from vinea._ops.shaping import reshaped
from vinea._ops.slicing import stack
from vinea.errors import DTypeError, ShapeError

_PYTHON_KINDS: dict[type, DType] = {
    **dict(zip((bool, int, float, complex), dtypes.DEFAULTS, strict=True)),
    np.float64: dtypes.float32,
}
_SEQUENCES = (list, tuple, range)


@unconverted
def asarray(
    obj: Any,
    /,
    *,
    dtype: DTypeLike | None = None,
    device: str | None = None,
    copy: bool | None = None,
    backend: str | None = None,
) -> ArrayT:
    """Return a `vn.Array` of `obj`: an array of any framework, a scalar, a nested sequence or a buffer.

    A framework's array stays on its framework unless `backend` names another. Python data and NumPy
    arrays go where creation goes. `copy=False` raises rather than copy, and `copy=True` always copies.

    >>> vn.asarray([[1, 2], [3, 4]], dtype="float32")
    Array([[1., 2.],
           [3., 4.]], dtype=float32, backend='numpy')
    """
    dtype = None if dtype is None else as_dtype(dtype)
    device = None if device is None else as_device(device)
    bare = current(unwrap(obj))
    source = backend_of(bare)
    target = creation_backend(backend)
    if source is None:
        if isinstance(obj, Tree):
            convert = partial(asarray, dtype=dtype, device=device, copy=copy, backend=backend)
            return _of_each(convert, obj)
        if isinstance(bare, _SEQUENCES) or scalar_dtype(bare) is not None:
            _refuse_copy(copy, "Python data has no memory that an array could share")
            return _from_python(bare, dtype, target, creation_device(target, device))
        bare, source = _from_foreign(bare), get_backend("numpy")
    stays = isinstance(obj, Wrapper) or source.tracks or source.priority > 0
    if isinstance(source.base, SymbolicBackend) or (
        stays and backend is None and isinstance(target, Framework)
    ):
        target = source
    if dtype is not None and source.dtype_of(bare) is not target.narrow(dtype):
        _refuse_copy(copy, f"converting {source.dtype_of(bare)} to {dtype} needs a copy")
        if source.priority == 0 and source is not target:
            # On the host first: the target may be unable to hold the dtype that it has now.
            bare = casting.convert(bare, dtype)
    result = _moved(bare, source, target, device, copy)
    if dtype is not None and target.dtype_of(result) is not target.narrow(dtype):
        result = casting.convert(result, dtype)
    return obj if result is unwrap(obj) and isinstance(obj, Wrapper) and not copy else wrap(result)


@unconverted
def to_backend(x: Any, backend: str, /, *, copy: bool | None = None) -> Any:
    """Move an array, or each array in a nest, to another framework. Gradients do not follow.

    A `vn.Array` stays one. Memory is shared where that is safe; `copy=True` always copies, and
    `copy=False` raises rather than copy.
    """
    target = get_backend(backend)

    def move(leaf: Any) -> Any:
        bare = current(unwrap(leaf))
        source = backend_of(bare)
        if source is None:
            return leaf
        moved = _moved(bare, source, target, None if source is not get_backend("numpy") else "cpu", copy)
        return wrap(moved) if isinstance(leaf, Wrapper) else moved

    return map_nest(move, x)


def to_numpy(x: Any, /) -> Any:
    """Return an array, or each array in a nest, as a NumPy array. It may share memory and be read-only."""
    moved = map_nest(unwrap, to_backend(x, "numpy"))
    if any([is_tracked(leaf) for leaf in leaves(moved)]):
        raise leaves_the_tape()
    return moved


def _of_each(convert: Callable[[Any], Any], item: Any) -> Any:
    """Convert what a Container holds. A sequence of numbers in it is one array, as it is outside."""
    if isinstance(item, Tree):
        return item._of({key: _of_each(convert, part) for key, part in item.items()})
    if isinstance(item, (tuple, list)) and any([scalar_dtype(leaf) is None for leaf in leaves(item)]):
        return like_sequence(item, [_of_each(convert, part) for part in item])
    return None if item is None else convert(item)


def _moved(bare: Any, source: Backend, target: Backend, device: str | None, copy: bool | None) -> Any:
    if source.base is target.base and source.is_plain(bare):
        placed = (
            bare if device is None or device == source.device_of(bare) else casting.to_device(bare, device)
        )
        if placed is not bare:
            _refuse_copy(copy, f"moving to {device} needs a copy")
        return casting.copy(bare) if copy and placed is bare else placed
    if source.tracks:
        raise leaves_the_tape()
    if source.priority == 0 or source is target:
        return target.from_numpy(native_order(bare), creation_device(target, device), copy=copy)
    if isinstance(source, Framework) and isinstance(target, Framework):
        target.narrow(source.dtype_of(bare))
        return _moved(target.from_framework(bare, source, copy=copy), target, target, device, copy and None)
    return target.capture(bare, source)


def _refuse_copy(copy: bool | None, reason: str) -> None:
    if copy is False:
        raise CopyError.because(reason)


def _from_foreign(obj: Any) -> Any:
    """Read a buffer, or anything else that NumPy understands."""
    array = np.asarray(memoryview(obj) if isinstance(obj, bytes) else obj)
    if array.dtype.kind in "OUSMm":
        raise DTypeError(
            f"an array cannot be made from {type(obj).__name__}; pass numbers, or an array of them"
        )
    return array


def _from_python(data: Any, dtype: DType | None, backend: Backend, device: str | None) -> Any:
    shape, items = _flatten(data)
    kinds = [_PYTHON_KINDS.get(kind) for kind in {type(item) for item in items}]
    if None in kinds:
        with Scope(backend, device=device):
            return _from_parts(items, shape, dtype, backend)
    found = [kind for kind in kinds if kind is not None]
    stored = backend.narrow(dtype or result_dtype([], found) or dtypes.float32)
    if stored in dtypes.INTEGRAL and found == [dtypes.int64]:
        fit_scalar(min(items), stored)
        fit_scalar(max(items), stored)
    elif dtype is None and stored in dtypes.FLOATING:
        items = [_defaulted(item, stored) for item in items]
    elif not (stored is dtypes.float64 and found == [dtypes.float32]):
        items = [fit_scalar(item, stored) for item in items]
    return wrap(backend.from_python(items, shape, stored, device))


def _defaulted(item: Any, dtype: DType) -> Any:
    """Fit a number to the default dtype. The standard demands an array, so one too large only warns."""
    try:
        return fit_scalar(item, dtype)
    except RangeError:
        if isinstance(item, int):
            raise
        warnings.warn(
            f"{item} overflows {dtype} to infinity; pass a wider dtype", RuntimeWarning, stacklevel=5
        )
        with np.errstate(over="ignore"):
            return np.array(item, dtypes.TO_NUMPY[dtype]).item()


def _from_parts(items: Sequence[Any], shape: Sequence[int], dtype: DType | None, backend: Backend) -> Any:
    """Stack leaves that are arrays or symbolic sizes, keeping gradients and traces."""
    scalars = [scalar_dtype(item) for item in items]
    arrays = {place: asarray(item) for place, item in enumerate(items) if scalars[place] is None}
    common = dtype or result_dtype(
        [array.dtype for array in arrays.values()], [kind for kind in scalars if kind]
    )
    parts = [
        casting.cast(arrays[place], common) if place in arrays else full((), item, dtype=common)
        for place, item in enumerate(items)
    ]
    joined = stack(parts)
    return asarray(reshaped(joined, (*shape, *joined.shape[1:])), backend=backend.name)


def _flatten(data: Any) -> tuple[list[int], list[Any]]:
    """Return the shape of nested sequences, and their leaves in row-major order."""
    shape: list[int] = []
    level = [data]
    while level and any([isinstance(item, _SEQUENCES) for item in level]):
        if not all([isinstance(item, _SEQUENCES) for item in level]):
            return shape, level
        if any([len(item) != len(level[0]) for item in level]) or len(shape) == 64:
            raise ShapeError(f"the nested sequences have different lengths at depth {len(shape)}, or no end")
        shape.append(len(level[0]))
        level = [item for row in level for item in row]
    return shape, level
