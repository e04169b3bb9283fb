"""Kernels for composite ops whose bodies are much slower than TensorFlow's own functions."""

import math
from typing import Any

import tensorflow as tf

from vinea._backends.tensorflow.backend import kernel
from vinea._backends.tensorflow.helpers import Tensor, moved, rank, reshape, select, sizes
from vinea._backends.tensorflow.sorting import ordered_integers
from vinea._core.dtypes import REAL_FLOATING, int32, int64
from vinea._ops import ranking, searching


@kernel(searching.searchsorted, when=lambda x1, x2, side, sorter: sorter is None and x1.shape[0] > 0)
def searchsorted(x1: Tensor, x2: Tensor, side: str, sorter: None) -> Tensor:
    keys, wanted = ordered_integers(x1), reshape(ordered_integers(x2), [-1])
    if tf.executing_eagerly():
        return reshape(tf.searchsorted(keys, wanted, side, tf.int64), sizes(x2))
    # XLA would compare every pair, so this is a binary search, one bit of the answer at a time.
    (size,) = sizes(keys)
    found, last = tf.zeros_like(wanted, tf.int64), tf.cast(size, tf.int64) - 1
    for bit in reversed(range(size.bit_length() if isinstance(size, int) else 31)):
        probe = found + (2**bit - 1)
        key = tf.gather(keys, tf.minimum(probe, last))
        found = select(
            (probe <= last) & (key < wanted if side == "left" else key <= wanted), probe + 1, found
        )
    return reshape(found, sizes(x2))


@kernel(
    ranking.top_k,
    dtypes=REAL_FLOATING | {int32, int64},
    when=lambda x, k, axis, largest: (k > 0) & (x.size > 0),
)
def top_k(x: Tensor, k: int, axis: int, largest: Any) -> tuple[Tensor, Tensor]:
    last = rank(x) - 1
    lines = moved(x, axis, last)
    *others, size = sizes(lines)
    rows = reshape(lines, [math.prod(others), size])
    keys = ordered_integers(rows)
    indices = tf.math.top_k(keys if largest else -1 - keys, k).indices
    values, positions = tf.gather(rows, indices, batch_dims=1), tf.cast(indices, tf.int64)
    return moved(reshape(values, [*others, k]), last, axis), moved(
        reshape(positions, [*others, k]), last, axis
    )
