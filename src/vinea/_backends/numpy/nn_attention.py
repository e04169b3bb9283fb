"""Attention, a few heads at a time, so that their scores stay in cache."""

import math
from typing import Any

import numpy as np

from vinea._backends.numpy.backend import kernel
from vinea._backends.numpy.blocks import BLOCK
from vinea._backends.numpy.nn_normalization import SHORT_ROW, row_peaks, row_sums
from vinea._core.backend import NumpyArray
from vinea._core.kernel import VIA_FLOAT32
from vinea._ops.nn import attention

# From this many queries, scores are laid out with the queries innermost.
_MANY_QUERIES = 32


@kernel(attention.scaled_dot_product_attention, via=VIA_FLOAT32, when=attention.has_grouped_heads)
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
    by_query = queries >= _MANY_QUERIES and keys <= SHORT_ROW
    if mask is not None and mask.dtype == np.bool_:
        mask = None if mask.all() else np.where(mask, np.zeros((), query.dtype), -np.inf)
    if mask is not None:
        mask = _laid_out(np.atleast_2d(mask).astype(query.dtype, copy=False), by_query)
        mask = np.broadcast_to(mask, (batch, heads, queries, keys))
    future = _laid_out(~np.tri(queries, keys, dtype=np.bool_), by_query) if is_causal else None
    # Heads innermost, since the usual next step joins them and then needs no copy.
    result = np.empty((batch, queries, heads, value.shape[3]), query.dtype).swapaxes(1, 2)
    groups = key.shape[1]
    if groups == heads:
        _attend_in_blocks(query, key, value, mask, future, scale, by_query, result)
        return result
    # Each group of heads stands as a sample, whose heads all view one key and one value.
    for sample in range(batch):
        queried, masked, out = [
            None if x is None else x[sample].reshape(groups, -1, *x.shape[2:]) for x in (query, mask, result)
        ]
        shared = [
            np.broadcast_to(x[sample, :, None], (groups, heads // groups, *x.shape[2:])) for x in (key, value)
        ]
        _attend_in_blocks(queried, shared[0], shared[1], masked, future, scale, by_query, out)
    return result


def _attend_in_blocks(
    query: Any,
    key: NumpyArray,
    value: NumpyArray,
    mask: Any,
    future: Any,
    scale: float,
    by_query: bool,
    result: Any,
) -> None:
    (batch, heads, queries, _), keys = query.shape, key.shape[2]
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


def _laid_out(mask: NumpyArray, by_query: bool) -> NumpyArray:
    if not by_query:
        return mask
    # An axis that is only broadcast is not copied out.
    own = mask[tuple([slice(None) if stride else slice(1) for stride in mask.strides])]
    return np.ascontiguousarray(own.swapaxes(-1, -2)).swapaxes(-1, -2)


def _attend(scores: NumpyArray, values: NumpyArray, out: NumpyArray) -> None:
    peaks = row_peaks(scores)
    hidden = peaks == -np.inf
    peaks[hidden] = 0
    scores -= peaks
    np.exp(scores, out=scores)
    np.divide(scores @ values, row_sums(scores) + hidden, out=out)
