"""Kernels that create arrays or move their elements."""

from typing import Any

import numpy as np

from vinea._backends.numpy.backend import kernel
from vinea._backends.numpy.blocks import BLOCK
from vinea._core.backend import NumpyArray
from vinea._core.dtypes import TO_NUMPY, DType
from vinea._core.kernel import VIA_FLOAT32
from vinea._ops import creation, gathering, reinterpreting, shaping, slicing

COMBINERS = {"add": np.add, "multiply": np.multiply, "min": np.minimum, "max": np.maximum}


@kernel(creation.fill)
def fill(shape: tuple[int, ...], value: Any, dtype: DType, device: str | None) -> NumpyArray:
    return np.full(shape, value, TO_NUMPY[dtype])


@kernel(creation.iota)
def iota(size: int, dtype: DType, device: str | None) -> NumpyArray:
    return np.arange(size, dtype=TO_NUMPY[dtype])


@kernel(shaping.reshaped, validates=True)
def reshape(x: NumpyArray, shape: tuple[int, ...]) -> NumpyArray:
    if shape and min(shape) < -1:
        raise ValueError("NumPy would read any negative size as -1")
    return x.reshape(shape)


@kernel(shaping.permute_dims, validates=True)
def permute_dims(x: NumpyArray, axes: tuple[int, ...]) -> NumpyArray:
    return x.transpose(axes)


@kernel(shaping.broadcast_to, validates=True)
def broadcast_to(x: NumpyArray, shape: tuple[int, ...]) -> NumpyArray:
    return np.broadcast_to(x, shape)


@kernel(slicing.slice_axis)
def slice_axis(x: NumpyArray, axis: int, start: int, stop: int, step: int) -> NumpyArray:
    return x[_along(axis, slice(start, stop, step))]


@kernel(slicing.update_slice)
def update_slice(x: NumpyArray, update: NumpyArray, axis: int, start: int, step: int) -> NumpyArray:
    result = x.copy()
    result[_along(axis, slice(start, start + update.shape[axis] * step, step))] = update
    return result


@kernel(slicing.flip, validates=True)
def flip(x: NumpyArray, axis: tuple[int, ...]) -> NumpyArray:
    return np.asarray(np.flip(x, axis))


@kernel(slicing.concatenate, validates=True)
def concatenate(arrays: tuple[NumpyArray, ...], axis: int) -> NumpyArray:
    return np.concatenate(arrays, axis)


@kernel(slicing.pad_constant)
def pad_constant(x: NumpyArray, widths: tuple[tuple[int, int], ...], value: Any) -> NumpyArray:
    pairs = list(zip(x.shape, widths, strict=True))
    result = np.empty([size + before + after for size, (before, after) in pairs], x.dtype)
    filler = np.full((), value, x.dtype)
    for axis, (size, (before, _)) in enumerate(pairs):
        result[_along(axis, slice(before))] = result[_along(axis, slice(before + size, None))] = filler
    result[tuple(slice(before, before + size) for size, (before, _) in pairs)] = x
    return result


@kernel(slicing.sliding_windows)
def sliding_windows(x: NumpyArray, axis: int, size: int, step: int, dilation: int) -> NumpyArray:
    windows = np.lib.stride_tricks.sliding_window_view(x, (size - 1) * dilation + 1, axis)
    return windows[_along(axis, slice(None, None, step))][..., ::dilation]


@kernel(gathering.gather)
def gather(x: NumpyArray, indices: NumpyArray, axis: int) -> NumpyArray:
    return np.asarray(x.take(indices, axis))


@kernel(gathering.gather_along)
def gather_along(x: NumpyArray, indices: NumpyArray, axis: int) -> NumpyArray:
    return np.take_along_axis(x, indices, axis)


@kernel(gathering.scatter, via=VIA_FLOAT32)
def scatter(x: NumpyArray, indices: NumpyArray, updates: NumpyArray, mode: str) -> NumpyArray:
    result = x.copy()
    if mode != "set":
        with np.errstate(all="ignore"):
            _combine_rows(COMBINERS[mode], result, indices, updates)
        return result
    # NumPy does not promise which duplicate wins, so write only the last of each.
    rows, from_end = np.unique(indices[::-1], return_index=True)
    result[rows] = updates[len(indices) - 1 - from_end]
    return result


def _combine_rows(combine: np.ufunc, result: NumpyArray, indices: NumpyArray, updates: NumpyArray) -> None:
    if result.ndim == 1 or updates.size < BLOCK:
        combine.at(result, indices, updates)
        return
    # `at` is four times as quick for single elements as for rows.
    elements, width = result.reshape(-1), updates[0].size
    offsets, step = np.arange(width), max(1, BLOCK // width)
    for start in range(0, len(indices), step):
        positions = indices[start : start + step, None] * width + offsets
        combine.at(elements, positions.ravel(), updates[start : start + step].ravel())


@kernel(gathering.true_positions)
def true_positions(mask: NumpyArray) -> NumpyArray:
    return np.flatnonzero(mask).astype(np.int64, copy=False)


@kernel(reinterpreting.reinterpret)
def view_dtype(x: NumpyArray, dtype: DType) -> NumpyArray:
    if dtype.itemsize != x.itemsize and x.strides[-1] != x.itemsize:
        x = x.copy()
    return x.view(TO_NUMPY[dtype])


def _along(axis: int, part: slice) -> tuple[slice, ...]:
    return (*[slice(None)] * axis, part)
