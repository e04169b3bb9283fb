"""NumPy's functions that create an array like another, or with `like=` on its backend."""

from typing import Any

import numpy as np

import vinea as vn
from vinea._core import dtypes
from vinea._numpy.operands import Array, Operand, as_array, converted
from vinea._numpy.table import covers
from vinea._ops.casting import cast, copy
from vinea._ops.rules import require_rank
from vinea._ops.shaping import along, stretched, with_shape


@covers(np.full)
def full(shape: Any, fill_value: Operand, dtype: Any = None, order: Any = None, device: Any = None) -> Any:
    return copy(vn.broadcast_to(vn.asarray(fill_value, dtype=dtype, device=device), shape))


@covers(np.full_like)
def full_like(
    a: Array, fill_value: Operand, dtype: Any = None, order: Any = None, shape: Any = None, device: Any = None
) -> Any:
    return full(a.shape if shape is None else shape, fill_value, dtype or a.dtype, device=device)


def _cover_constant(value: int, functions: list[Any], likes: list[Any]) -> None:
    @covers(*functions)
    def create(shape: Any, dtype: Any = None, order: Any = None, device: Any = None) -> Any:
        return vn.full(shape, value, dtype=dtype or dtypes.float32, device=device)

    @covers(*likes)
    def create_like(
        a: Array, dtype: Any = None, order: Any = None, shape: Any = None, device: Any = None
    ) -> Any:
        return create(a.shape if shape is None else shape, dtype or a.dtype, device=device)


_cover_constant(0, [np.zeros, np.empty], [np.zeros_like, np.empty_like])
_cover_constant(1, [np.ones], [np.ones_like])


@covers(np.asarray, np.asanyarray, np.ascontiguousarray, views=True)
def asarray(
    a: Any, dtype: Any = None, order: Any = None, device: Any = None, copy: bool | None = None
) -> Any:
    return vn.asarray(a, dtype=dtype, device=device, copy=copy)


@covers(np.array, views=True)
def array(data: Any, dtype: Any = None, copy: bool | None = True, order: Any = None, ndmin: int = 0) -> Any:
    x = vn.asarray(data, dtype=dtype, copy=copy)
    return x if x.ndim >= ndmin else x.reshape(*[1] * (ndmin - x.ndim), *x.shape)


@covers(np.arange)
def arange(start: Any, stop: Any = None, step: Any = 1, dtype: Any = None, device: Any = None) -> Any:
    return vn.arange(start, stop, 1 if step is None else step, dtype=dtype, device=device)


@covers(np.eye, np.identity)
def eye(N: Any, M: Any = None, k: Any = 0, dtype: Any = None, order: Any = None, device: Any = None) -> Any:
    return vn.eye(N, M, k=k, dtype=dtype, device=device)


@covers(np.tri)
def tri(N: Any, M: Any = None, k: Any = 0, dtype: Any = None) -> Any:
    return vn.tril(vn.ones((N, N if M is None else M), dtype=dtype), k=k)


@covers(np.linspace)
def linspace(
    start: Array,
    stop: Array,
    num: Any = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: Any = None,
    axis: int = 0,
) -> Any:
    common = dtypes.floating_of(vn.result_type(start, stop))
    start, stop = vn.broadcast_arrays(cast(start, common), cast(stop, common))
    gaps = vn.asarray(num - 1 if endpoint else num)
    places = along(vn.arange(num), 0, start.ndim + 1)
    step = vn.where(gaps > 0, (stop - start) / vn.maximum(gaps, 1), vn.nan)
    values = vn.where(places == 0, start, vn.where(places == gaps, stop, places * step + start))
    values = vn.moveaxis(vn.floor(values) if dtype in dtypes.INTEGRAL else values, 0, axis)
    return (converted(values, dtype), step) if retstep else converted(values, dtype)


@covers(np.logspace)
def logspace(
    start: Array,
    stop: Array,
    num: Any = 50,
    endpoint: bool = True,
    base: Operand = 10.0,
    dtype: Any = None,
    axis: int = 0,
) -> Any:
    start, stop, base = vn.broadcast_arrays(start, stop, as_array(base, start + stop * 1.0))
    return converted(vn.moveaxis(base ** linspace(start, stop, num, endpoint), 0, axis), dtype)


@covers(np.meshgrid)
def meshgrid(*arrays: Array, copy: bool = True, sparse: bool = False, indexing: str = "xy") -> Any:
    grids = vn.meshgrid(*arrays, indexing=indexing)
    if not sparse:
        return grids
    axes = [
        1 - place if indexing == "xy" and place < 2 <= len(arrays) else place for place in range(len(arrays))
    ]
    return tuple([_on_axis(x, axis, len(arrays)) for x, axis in zip(arrays, axes, strict=True)])


@covers(np.ix_)
def ix(*arrays: Array) -> Any:
    for x in arrays:
        require_rank("each index", x, 1, 1)
    indices = [vn.nonzero(x)[0] if x.dtype is dtypes.bool_ else x for x in arrays]
    return tuple([_on_axis(x, axis, len(arrays)) for axis, x in enumerate(indices)])


def _on_axis(x: Any, axis: int, rank: int) -> Any:
    return with_shape(x, [x.size if place == axis else 1 for place in range(rank)])


def _cover_triangle(function: Any, op: Any) -> None:
    @covers(function)
    def run(m: Array, k: Any = 0) -> Any:
        return op(stretched(m, (m.size, m.size)) if m.ndim == 1 else m, k=k)


_cover_triangle(np.tril, vn.tril)
_cover_triangle(np.triu, vn.triu)


@covers(np.vander)
def vander(x: Array, N: Any = None, increasing: bool = False) -> Any:
    require_rank("x", x, 1, 1)
    powers = vn.arange(x.size if N is None else N)
    return x[:, None] ** (powers if increasing else vn.flip(powers))
