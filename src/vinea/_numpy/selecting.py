"""NumPy's functions that pick elements, and those that write them."""

from typing import Any

import numpy as np

import vinea as vn
from vinea._core import dtypes
from vinea._core.parameters import as_axis, as_shape
from vinea._core.spec import product
from vinea._core.wrapper import Wrapper
from vinea._numpy.operands import (
    Array,
    Arrays,
    Operand,
    Operands,
    converted,
    require_target,
    truth,
)
from vinea._numpy.table import covers
from vinea._ops.casting import cast
from vinea._ops.checks import checked_indices
from vinea._ops.methods import useful_bounds
from vinea._ops.rules import require_rank
from vinea._ops.shaping import along, flat
from vinea._shapes import require, sym_min
from vinea.errors import ArgumentError


@covers(np.where)
def where(condition: Array, x: Operand = None, y: Operand = None) -> Any:
    if x is None and y is None:
        return vn.nonzero(condition)
    if x is None or y is None:
        raise ArgumentError("where takes both x and y, or neither")
    return vn.where(truth(condition), x, y)


@covers(np.select)
def select(condlist: Arrays, choicelist: Any, default: Operand = 0) -> Any:
    require(
        len(condlist) == len(choicelist) > 0,
        lambda: "there must be one choice for each condition",
        ArgumentError,
    )
    scope = Operands((condlist, choicelist, default))
    choices = [scope.operand(choice) for choice in choicelist]
    # The dtype is settled first, so that a Python scalar is not rounded to a narrower one on the way.
    arrays: list[Any] = [x for x in (*choices, default) if isinstance(x, Wrapper)] or [dtypes.bool_]
    result = vn.asarray(default, dtype=vn.result_type(*arrays, *choices, default))
    for condition, choice in reversed(list(zip(condlist, choices, strict=True))):
        result = vn.where(condition, choice, result)
    return result


@covers(np.choose)
def choose(a: Array, choices: Arrays, mode: str = "raise") -> Any:
    index, *options = vn.broadcast_arrays(_indices(a, len(choices), mode), *choices)
    index = checked_indices(index, len(options), "the choices", negative=False)
    return vn.take_along_axis(vn.stack(options), index[None], axis=0)[0]


@covers(np.clip)
def clip(
    a: Array, a_min: Operand = None, a_max: Operand = None, min: Operand = None, max: Operand = None
) -> Any:
    if (a_min is not None or a_max is not None) and (min is not None or max is not None):
        raise ArgumentError("clip takes a_min and a_max, or min and max, but not both")
    return vn.clip(a, *useful_bounds(a, min if a_min is None else a_min, max if a_max is None else a_max))


covers(np.nonzero)(lambda a: vn.nonzero(a))
covers(np.flatnonzero)(lambda a: vn.nonzero(flat(a))[0])
covers(np.argwhere)(lambda a: vn.stack(vn.nonzero(a), axis=1))


def _indices(indices: Any, size: Any, mode: str) -> Any:
    if mode not in ("raise", "wrap", "clip"):
        raise ArgumentError(f"mode must be 'raise', 'wrap' or 'clip', not {mode!r}")
    # An empty list has no dtype of its own.
    if indices.dtype not in dtypes.FLOATING or indices.size == 0:
        indices = cast(indices, dtypes.int64)
    return indices % size if mode == "wrap" else vn.clip(indices, 0, size - 1) if mode == "clip" else indices


@covers(np.take)
def take(a: Array, indices: Array, axis: int | None = None, mode: str = "raise") -> Any:
    a, axis = (flat(a), 0) if axis is None else (a, as_axis(axis, a.ndim))
    return vn.take(a, _indices(indices, a.shape[axis], mode), axis=axis)


@covers(np.take_along_axis)
def take_along_axis(arr: Array, indices: Array, axis: int | None = -1) -> Any:
    return vn.take_along_axis(flat(arr) if axis is None else arr, indices, axis=axis or 0)


@covers(np.compress)
def compress(condition: Array, a: Array, axis: int | None = None) -> Any:
    require_rank("the condition", condition, 1, 1)
    return take(a, vn.nonzero(condition)[0], axis)


@covers(np.extract)
def extract(condition: Array, arr: Array) -> Any:
    return compress(flat(condition), arr)


@covers(np.diagonal)
def diagonal(a: Array, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Any:
    require_rank("the array", a, 2)
    return vn.linalg.diagonal(vn.moveaxis(a, (axis1, axis2), (-2, -1)), offset=offset)


@covers(np.trace)
def trace(a: Array, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: Any = None) -> Any:
    return vn.sum(diagonal(a, offset, axis1, axis2), axis=-1, dtype=dtype)


@covers(np.diagflat)
def diagflat(v: Array, k: int = 0) -> Any:
    return vn.diag(flat(v), k)


@covers(np.diag)
def diag(v: Array, k: int = 0) -> Any:
    return vn.diag(v, k)


@covers(np.unravel_index)
def unravel_index(indices: Array, shape: Any) -> Any:
    sizes = as_shape(shape)
    indices = checked_indices(indices, product(sizes), "the flattened shape", negative=False)
    return tuple([indices // product(sizes[axis + 1 :]) % size for axis, size in enumerate(sizes)])


@covers(np.ravel_multi_index)
def ravel_multi_index(multi_index: Arrays, dims: Any, mode: Any = "raise") -> Any:
    sizes = as_shape(dims)
    require(len(multi_index) == len(sizes), lambda: f"there must be {len(sizes)} arrays of indices")
    places = 0
    for axis, (index, size) in enumerate(zip(multi_index, sizes, strict=True)):
        index = _indices(index, size, mode if isinstance(mode, str) else mode[axis])
        places = places * size + checked_indices(index, size, f"axis {axis}", negative=False)
    return places


@covers(np.copyto)
def copyto(dst: Any, src: Operand, casting: str = "same_kind", where: Array = None) -> None:
    require_target(dst, "dst")
    src = converted(
        src if isinstance(src, Wrapper) else vn.full((), src, dtype=vn.result_type(dst, src)),
        dst.dtype,
        casting,
    )
    dst[...] = src if where is None else vn.where(where, src, dst)


def _repeated(values: Any, count: Any, dtype: Any) -> Any:
    require(values.size > 0, lambda: "there are no values to put")
    return cast(flat(values), dtype)[vn.arange(count) % values.size]


@covers(np.put)
def put(a: Any, ind: Array, v: Array, mode: str = "raise") -> None:
    require_target(a, "a")
    places = _indices(flat(ind), a.size, mode)
    a[...] = vn.reshape(vn.at(flat(a))[places].set(_repeated(v, places.size, a.dtype)), a.shape)


@covers(np.putmask)
def putmask(a: Any, mask: Array, values: Array) -> None:
    require_target(a, "a")
    a[...] = vn.where(
        vn.reshape(truth(mask), a.shape), vn.reshape(_repeated(values, a.size, a.dtype), a.shape), a
    )


@covers(np.put_along_axis)
def put_along_axis(arr: Any, indices: Array, values: Operand, axis: int | None) -> None:
    require_target(arr, "arr")
    target, axis = (arr.ravel(), 0) if axis is None else (arr, as_axis(axis, arr.ndim))
    require_rank("indices", indices, target.ndim, target.ndim)
    index = [along(vn.arange(size), place, target.ndim) for place, size in enumerate(target.shape)]
    index[axis] = indices
    arr[...] = vn.reshape(vn.at(target)[tuple(index)].set(vn.asarray(values, dtype=arr.dtype)), arr.shape)


@covers(np.fill_diagonal)
def fill_diagonal(a: Any, val: Array) -> None:
    require_target(a, "a")
    require_rank("a", a, 2)
    for size in a.shape if a.ndim > 2 else ():
        require(size == a.shape[0], lambda: "beyond two axes, all must have the same size")
    places = vn.arange(sym_min(a.shape[0], a.shape[1]))
    a[(places,) * a.ndim] = _repeated(val, places.size, a.dtype)
