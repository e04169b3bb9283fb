"""NumPy's functions that change a shape or the order of elements, and those that ask about an array."""

from typing import Any

import numpy as np

import vinea as vn
from vinea._core import dtypes
from vinea._core.parameters import as_axes, as_axis, as_shape
from vinea._core.spec import product
from vinea._numpy.operands import Array, uncovered
from vinea._numpy.table import covers, if_present
from vinea._ops.linking import permuted_view, reshaped_view
from vinea._ops.methods import numpy_dtype
from vinea._ops.shaping import flat
from vinea._ops.slicing import sliding_windows
from vinea._shapes import require
from vinea.errors import ShapeError


def _is_column_major(order: Any) -> bool:
    if order not in ("C", "F", None):
        raise uncovered(f"order={order!r}, which depends on the layout in memory,")
    return bool(order == "F")


@covers(np.reshape, views=True)
def reshape(a: Array, shape: Any, order: Any = "C", copy: bool | None = None) -> Any:
    if _is_column_major(order):
        return reshape(a.transpose(), as_shape(shape)[::-1], copy=copy).transpose()
    return reshaped_view(a, shape) if copy is None else vn.reshape(a, shape, copy=copy)


@covers(np.ravel, views=True)
def ravel(a: Array, order: Any = "C") -> Any:
    return (a.transpose() if _is_column_major(order) else a).ravel()


@covers(np.squeeze, views=True)
def squeeze(a: Array, axis: Any = None) -> Any:
    return a.squeeze(axis)


@covers(np.expand_dims, views=True)
def expand_dims(a: Array, axis: Any) -> Any:
    return reshaped_view(a, vn.expand_dims(a, axis).shape)


def at_least(x: Any, rank: int) -> Any:
    if x.ndim >= rank:
        return x
    shape = (*[1] * (min(rank, 2) - x.ndim), *x.shape)
    return reshaped_view(x, (*shape, 1) if rank == 3 else shape)


def _cover_at_least(function: Any, rank: int) -> None:
    @covers(function, views=True)
    def run(*arrays: Array) -> Any:
        results = tuple([at_least(x, rank) for x in arrays])
        return results[0] if len(results) == 1 else results


_cover_at_least(np.atleast_1d, 1)
_cover_at_least(np.atleast_2d, 2)
_cover_at_least(np.atleast_3d, 3)


@covers(np.transpose, *if_present("permute_dims"), views=True)
def transpose(a: Array, axes: Any = None) -> Any:
    return a.transpose(axes.tolist() if isinstance(axes, np.ndarray) else axes)


@covers(*if_present("matrix_transpose", "linalg.matrix_transpose"), views=True)
def matrix_transpose(x: Array) -> Any:
    return x.mT


@covers(np.swapaxes, views=True)
def swapaxes(a: Array, axis1: int, axis2: int) -> Any:
    return a.swapaxes(axis1, axis2)


@covers(np.moveaxis, views=True)
def moveaxis(a: Array, source: Any, destination: Any) -> Any:
    # Each axis of the stand-in has its own number as its size.
    return permuted_view(a, vn.moveaxis(np.empty(range(a.ndim)), source, destination).shape)


@covers(np.rollaxis, views=True)
def rollaxis(a: Array, axis: int, start: int = 0) -> Any:
    axis, start = as_axis(axis, a.ndim), start if start == a.ndim else as_axis(start, a.ndim)
    return moveaxis(a, axis, start - 1 if axis < start else start)


@covers(np.flip, views=True)
def flip(m: Array, axis: Any = None) -> Any:
    axes = as_axes(axis, m.ndim)
    return m[tuple([slice(None, None, -1 if place in axes else 1) for place in range(m.ndim)])]


covers(np.flipud, views=True)(lambda m: flip(m, 0))
covers(np.fliplr, views=True)(lambda m: flip(m, 1))


@covers(np.rot90, views=True)
def rot90(m: Array, k: int = 1, axes: Any = (0, 1)) -> Any:
    plane = as_axes(axes, m.ndim)
    if len(plane) != 2:
        raise ShapeError(f"a rotation needs two axes, not {axes}")
    for _ in range(k % 4):
        m = flip(m, plane[1]).swapaxes(*plane)
    return m[...]


@covers(np.broadcast_to)
def broadcast_to(array: Array, shape: Any) -> Any:
    return vn.broadcast_to(array, shape)


@covers(np.broadcast_arrays)
def broadcast_arrays(*arrays: Array) -> Any:
    return vn.broadcast_arrays(*arrays)


@covers(np.roll)
def roll(a: Array, shift: Any, axis: Any = None) -> Any:
    return vn.roll(a, shift, axis=axis)


@covers(np.tile)
def tile(x: Array, reps: Any) -> Any:
    return vn.tile(x, reps)


@covers(np.repeat)
def repeat(a: Array, repeats: Any, axis: int | None = None) -> Any:
    counts = vn.asarray(repeats) if isinstance(repeats, (list, tuple)) else repeats
    return vn.repeat(a, counts.item() if isinstance(counts, np.generic) else counts, axis=axis)


@covers(np.resize)
def resize(a: Array, new_shape: Any) -> Any:
    require(a.size > 0, lambda: "an empty array has no elements to repeat")
    return vn.reshape(flat(a)[vn.arange(product(as_shape(new_shape))) % a.size], new_shape)


@covers(np.lib.stride_tricks.sliding_window_view)
def sliding_window_view(x: Array, window_shape: Any, axis: Any = None) -> Any:
    sizes = as_shape(window_shape)
    axes = range(x.ndim) if axis is None else [as_axis(place, x.ndim) for place in as_shape(axis)]
    require(len(sizes) == len(axes), lambda: f"{len(sizes)} window sizes do not fit {len(axes)} axes")
    for place, size in zip(axes, sizes, strict=True):
        x = sliding_windows(x, place, size, 1, 1)
    return x


@covers(np.copy)
def copy(a: Array, order: Any = "K") -> Any:
    return a.copy()


@covers(*if_present("astype"), views=True)
def astype(x: Array, dtype: Any, copy: bool = True, device: Any = None) -> Any:
    return vn.astype(x, dtype, copy=copy, device=device)


covers(np.shape)(lambda a: a.shape)
covers(np.ndim)(lambda a: a.ndim)
covers(np.size)(lambda a, axis=None: product([a.shape[place] for place in as_axes(axis, a.ndim)]))
covers(np.iscomplexobj)(lambda x: x.dtype in dtypes.COMPLEX)
covers(np.isrealobj)(lambda x: x.dtype not in dtypes.COMPLEX)


@covers(np.result_type)
def result_type(*values: Any) -> Any:
    named = [numpy_dtype(value) if isinstance(value, (type, str)) else value for value in values]
    return dtypes.TO_NUMPY[vn.result_type(*named)]


@covers(np.can_cast)
def can_cast(from_: Array, to: Any, casting: Any = "safe") -> bool:
    return np.can_cast(dtypes.TO_NUMPY[from_.dtype], to, casting)
