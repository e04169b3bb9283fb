"""Sorting. `top_k` keeps ties in order but cannot place NaN, so it is given integers."""

import math

import tensorflow as tf

from vinea._backends.tensorflow.backend import kernel
from vinea._backends.tensorflow.helpers import (
    Tensor,
    bits_of,
    constant,
    is_known,
    moved,
    rank,
    reshape,
    select,
    sizes,
)
from vinea._ops import sorting


@kernel(sorting.ascending_order, validates=True)
def ascending_order(x: Tensor, axis: int) -> Tensor:
    if any([is_known(size, 0) for size in x.shape]):
        return tf.zeros(sizes(x), tf.int64)
    last = rank(x) - 1
    keys = moved(-1 - ordered_integers(x), axis, last)
    *others, size = sizes(keys)
    order = tf.math.top_k(reshape(keys, [math.prod(others), size]), size).indices
    return moved(reshape(tf.cast(order, tf.int64), [*others, size]), last, axis)


def ordered_integers(x: Tensor) -> Tensor:
    """Return int32 or int64 values in the order of `x`. Both zeros are equal, and every NaN is largest."""
    if x.dtype.is_floating:
        bits = bits_of(x)
        lowest, highest = constant(bits.dtype.min, bits), constant(bits.dtype.max, bits)
        # The bits of a negative number are the lowest integer plus those of its magnitude.
        x = select(tf.math.is_nan(x), highest, select(bits < 0, lowest - bits, bits))
    elif x.dtype in (tf.uint32, tf.uint64):
        bits = bits_of(x)
        x = tf.bitwise.bitwise_xor(bits, constant(bits.dtype.min, bits))
    return x if x.dtype == tf.int64 else tf.cast(x, tf.int32)
