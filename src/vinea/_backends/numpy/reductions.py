"""Kernels that combine elements: reductions, running totals, sorting and the matrix product."""

from typing import Any

import numpy as np

from vinea._backends.numpy.backend import kernel
from vinea._backends.numpy.movement import COMBINERS
from vinea._backends.summing import LONG_SUM, run_length
from vinea._core.backend import NumpyArray
from vinea._core.dtypes import DType
from vinea._core.kernel import VIA_FLOAT32
from vinea._ops import products, reductions, searching, sorting

_WIDER = {np.dtype(np.float32): np.float64, np.dtype(np.complex64): np.complex128}


@kernel(reductions.sum, via=VIA_FLOAT32, validates=True)
def sum(x: NumpyArray, axis: tuple[int, ...], dtype: DType, keepdims: Any) -> NumpyArray:
    return total(x, axis, keepdims)


def total(x: NumpyArray, axis: tuple[int, ...], keepdims: Any) -> NumpyArray:
    # NumPy adds pairwise only along a contiguous axis.
    if x.size > LONG_SUM and x.dtype in _WIDER and not _adds_pairwise(x, axis):
        if len(axis) == 1 and x.flags.c_contiguous:
            x = _partial_sums(x, axis[0])
        return np.asarray(np.add.reduce(x, axis, _WIDER[x.dtype], keepdims=keepdims), x.dtype)
    return np.asarray(np.add.reduce(x, axis, x.dtype, keepdims=keepdims))


def _partial_sums(x: NumpyArray, axis: int) -> NumpyArray:
    """Add short runs in the array's own dtype, since converting every term takes three times as long."""
    length, before = run_length(x.shape[axis]), (slice(None),) * axis
    count, rest = divmod(x.shape[axis], length)
    runs = x[(*before, slice(rest, None))].reshape(*x.shape[:axis], length, count, *x.shape[axis + 1 :])
    sums: NumpyArray = np.add.reduce(runs, axis)
    if rest:
        sums[(*before, slice(1))] += np.add.reduce(x[(*before, slice(rest))], axis, keepdims=True)
    return sums


def _adds_pairwise(x: NumpyArray, axis: tuple[int, ...]) -> bool:
    """Whether all but a short part of each sum runs over memory in one piece."""
    terms, stride = 1, x.itemsize
    for position in sorted(axis, key=lambda position: abs(x.strides[position])):
        if x.strides[position] == stride:
            stride *= x.shape[position]
        else:
            terms *= x.shape[position]
    return terms <= LONG_SUM


@kernel(reductions.prod, via=VIA_FLOAT32, validates=True)
def prod(x: NumpyArray, axis: tuple[int, ...], dtype: DType, keepdims: Any) -> NumpyArray:
    return np.asarray(np.multiply.reduce(x, axis, x.dtype, keepdims=keepdims))


@kernel(reductions.max, via=VIA_FLOAT32, validates=True)
def max(x: NumpyArray, axis: tuple[int, ...], keepdims: Any) -> NumpyArray:
    return np.asarray(np.maximum.reduce(x, axis, keepdims=keepdims))


@kernel(reductions.min, via=VIA_FLOAT32, validates=True)
def min(x: NumpyArray, axis: tuple[int, ...], keepdims: Any) -> NumpyArray:
    return np.asarray(np.minimum.reduce(x, axis, keepdims=keepdims))


@kernel(reductions.any, validates=True)
def any(x: NumpyArray, axis: tuple[int, ...], keepdims: Any) -> NumpyArray:
    return np.asarray(np.logical_or.reduce(x, axis, keepdims=keepdims))


@kernel(reductions.arg_extreme, via=VIA_FLOAT32, validates=True)
def arg_extreme(x: NumpyArray, axis: int, largest: bool) -> NumpyArray:
    return np.asarray(x.argmax(axis) if largest else x.argmin(axis), np.int64)


@kernel(reductions.accumulate, via=VIA_FLOAT32)
def accumulate(x: NumpyArray, axis: int, mode: str) -> NumpyArray:
    working = _WIDER.get(x.dtype, x.dtype) if mode == "add" else x.dtype
    return COMBINERS[mode].accumulate(x, axis, working).astype(x.dtype, copy=False)


@kernel(sorting.ascending_order, via=VIA_FLOAT32, validates=True)
def ascending_order(x: NumpyArray, axis: int) -> NumpyArray:
    return x.argsort(axis, kind="stable").astype(np.int64, copy=False)


@kernel(searching.searchsorted, via=VIA_FLOAT32, when=lambda x1, x2, side, sorter: sorter is None)
def searchsorted(x1: NumpyArray, x2: NumpyArray, side: Any, sorter: None) -> NumpyArray:
    return np.asarray(x1.searchsorted(x2, side), np.int64)


@kernel(products.matmul, via=VIA_FLOAT32, validates=True)
def matmul(x1: NumpyArray, x2: NumpyArray) -> NumpyArray:
    return np.asarray(np.matmul(x1, x2))
