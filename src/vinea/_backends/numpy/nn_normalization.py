"""Kernels that normalise rows: softmax, the norms and attention. Each works in place on its own temporaries."""

import math
from typing import Any

import numpy as np

from vinea._backends.numpy.backend import kernel
from vinea._backends.numpy.blocks import BLOCK
from vinea._core.backend import NumpyArray
from vinea._core.dtypes import DType
from vinea._core.kernel import VIA_FLOAT32
from vinea._ops.nn import attention, normalization, softmax

# BLAS adds short rows several times faster than NumPy's pairwise sum, but drifts on long ones.
_SHORT_ROW = 4096
# From this many queries, attention lays its scores out with the queries innermost.
_MANY_QUERIES = 32


def _row_sums(rows: NumpyArray) -> NumpyArray:
    """Add along the last axis of a dense array, and keep it."""
    if rows.shape[-1] > _SHORT_ROW:
        return np.add.reduce(rows, -1, keepdims=True)
    return rows @ np.ones((rows.shape[-1], 1), rows.dtype)


def _row_squares(rows: NumpyArray) -> NumpyArray:
    if not hasattr(np, "vecdot"):  # NumPy 1.
        return _row_sums(rows * rows)
    return np.vecdot(rows, rows)[:, None]  # type: ignore[no-any-return]


def _row_peaks(rows: NumpyArray) -> NumpyArray:
    return np.maximum.reduce(rows, -1, keepdims=True, initial=-np.inf)


@kernel(softmax.softmax, via=VIA_FLOAT32, when=lambda x, axis, dtype: axis == x.ndim - 1)
def last_softmax(x: NumpyArray, axis: int, dtype: DType) -> NumpyArray:
    with np.errstate(all="ignore"):
        result: NumpyArray = np.subtract(x, _row_peaks(x), order="C")
        np.exp(result, out=result)
        result /= _row_sums(result)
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
                block = np.subtract(block, _row_sums(block) / size, out=out)
            squares = _row_sums(block * block) if size > _SHORT_ROW else _row_squares(block)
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


@kernel(attention.scaled_dot_product_attention, via=VIA_FLOAT32, when=attention.has_plain_heads)
def scaled_dot_product_attention(
    query: NumpyArray,
    key: NumpyArray,
    value: NumpyArray,
    mask: Any,
    dropout_p: float,
    is_causal: bool,
    scale: float | None,
    enable_gqa: bool,
) -> NumpyArray:
    (batch, heads, queries, features), keys = query.shape, key.shape[2]
    scale = 1 / math.sqrt(features) if scale is None else scale
    # NumPy then finds the peaks three times as fast, and BLAS needs no transposed operand. But only along
    # the innermost axis does NumPy add a long row pairwise.
    by_query = queries >= _MANY_QUERIES and keys <= _SHORT_ROW
    if mask is not None and mask.dtype == np.bool_:
        mask = None if mask.all() else np.where(mask, np.zeros((), query.dtype), -np.inf)
    if mask is not None:
        mask = _laid_out(np.atleast_2d(mask).astype(query.dtype, copy=False), by_query)
        mask = np.broadcast_to(mask, (batch, heads, queries, keys))
    future = _laid_out(~np.tri(queries, keys, dtype=np.bool_), by_query) if is_causal else None
    # Heads innermost, since the usual next step joins them and then needs no copy.
    result = np.empty((batch, queries, heads, value.shape[3]), query.dtype).swapaxes(1, 2)
    heads_at_once = max(1, 4 * BLOCK // (queries * keys))
    samples_at_once = max(1, heads_at_once // heads)
    with np.errstate(all="ignore"):
        for sample in range(0, batch, samples_at_once):
            for head in range(0, heads, heads_at_once):
                part = slice(sample, sample + samples_at_once), slice(head, head + heads_at_once)
                if by_query:
                    columns = np.multiply(query[part].swapaxes(-1, -2), scale, order="C")
                    scores = np.matmul(key[part], columns, order="C").swapaxes(-1, -2)
                else:
                    scores = np.matmul(query[part] * scale, key[part].swapaxes(-1, -2), order="C")
                if mask is not None:
                    scores += mask[part]
                if future is not None:
                    np.copyto(scores, -np.inf, where=future)
                _attend(scores, value[part], result[part])
    return result


def _laid_out(mask: NumpyArray, by_query: bool) -> NumpyArray:
    if not by_query:
        return mask
    # An axis that is only broadcast is not copied out.
    own = mask[tuple([slice(None) if stride else slice(1) for stride in mask.strides])]
    return np.ascontiguousarray(own.swapaxes(-1, -2)).swapaxes(-1, -2)


def _attend(scores: NumpyArray, values: NumpyArray, out: NumpyArray) -> None:
    peaks = _row_peaks(scores)
    hidden = peaks == -np.inf
    peaks[hidden] = 0
    scores -= peaks
    np.exp(scores, out=scores)
    np.divide(scores @ values, _row_sums(scores) + hidden, out=out)
