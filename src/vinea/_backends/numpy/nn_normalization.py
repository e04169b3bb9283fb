"""Kernels that normalise rows: softmax and the norms. Each works in place on its own temporaries."""

import math
from typing import Any

import numpy as np

from vinea._backends.numpy.backend import kernel
from vinea._backends.numpy.blocks import BLOCK
from vinea._core.backend import NumpyArray
from vinea._core.dtypes import DType
from vinea._core.kernel import VIA_FLOAT32
from vinea._ops.nn import normalization, softmax

# BLAS adds short rows several times faster than NumPy's pairwise sum, but drifts on long ones.
SHORT_ROW = 4096


def row_sums(rows: NumpyArray) -> NumpyArray:
    """Add along the last axis of a dense array, and keep it."""
    if rows.shape[-1] > SHORT_ROW:
        return np.add.reduce(rows, -1, keepdims=True)
    return rows @ np.ones((rows.shape[-1], 1), rows.dtype)


def _row_squares(rows: NumpyArray) -> NumpyArray:
    if not hasattr(np, "vecdot"):  # NumPy 1.
        return row_sums(rows * rows)
    return np.vecdot(rows, rows)[:, None]  # type: ignore[no-any-return]


def row_peaks(rows: NumpyArray) -> NumpyArray:
    return np.maximum.reduce(rows, -1, keepdims=True, initial=-np.inf)


@kernel(softmax.softmax, via=VIA_FLOAT32, when=lambda x, axis, dtype: axis == x.ndim - 1)
def last_softmax(x: NumpyArray, axis: int, dtype: DType) -> NumpyArray:
    with np.errstate(all="ignore"):
        result: NumpyArray = np.subtract(x, row_peaks(x), order="C")
        np.exp(result, out=result)
        result /= row_sums(result)
    return result


def _normalized(x: NumpyArray, size: int, centred: bool, weight: Any, bias: Any, eps: float) -> NumpyArray:
    result = np.empty(x.shape, x.dtype)
    if x.size == 0:
        return result
    rows, results = np.ascontiguousarray(x).reshape(-1, size), result.reshape(-1, size)
    step = max(1, 2 * BLOCK // size)
    with np.errstate(all="ignore"):
        for start in range(0, len(rows), step):
            block, out = rows[start : start + step], results[start : start + step]
            if centred:
                block = np.subtract(block, row_sums(block) / size, out=out)
            squares = row_sums(block * block) if size > SHORT_ROW else _row_squares(block)
            np.multiply(block, 1 / np.sqrt(squares / size + eps), out=out)
            if weight is not None:
                out *= weight.reshape(-1)
            if bias is not None:
                out += bias.reshape(-1)
    return result


@kernel(normalization.layer_norm, via=VIA_FLOAT32)
def layer_norm(x: NumpyArray, shape: tuple[int, ...], weight: Any, bias: Any, eps: float) -> NumpyArray:
    return _normalized(x, math.prod(shape), True, weight, bias, eps)


@kernel(normalization.rms_norm, via=VIA_FLOAT32)
def rms_norm(x: NumpyArray, shape: tuple[int, ...], weight: Any, eps: float | None) -> NumpyArray:
    eps = float(np.finfo(x.dtype).eps) if eps is None else eps
    return _normalized(x, math.prod(shape), False, weight, None, eps)
