"""Pooling."""

import math
from typing import Any

import tensorflow as tf

from vinea._backends.tensorflow.backend import kernel
from vinea._backends.tensorflow.helpers import sizes
from vinea._backends.tensorflow.nn_convolution import (
    Ints,
    Pairs,
    pad_spatial,
    to_channels_first,
    to_channels_last,
)
from vinea._core.dtypes import REAL_FLOATING, float64
from vinea._core.kernel import VIA_FLOAT32
from vinea._ops.nn import pooling
from vinea._shapes import Condition, all_of


def has_kernel(x: Any, size: Ints, stride: Ints, padding: Pairs, dilation: Ints, last: bool) -> Condition:
    return all_of([x.size > 0, len(size) < 3 or x.dtype is not float64, *[gap == 1 for gap in dilation]])


# The function for any rank leaves the layout unset, and in three dimensions the eager gradient then fails.
_AVERAGE_POOL = {1: tf.nn.avg_pool1d, 2: tf.nn.avg_pool2d, 3: tf.nn.avg_pool3d}


def _max_pool(x: tf.Tensor, size: Ints, stride: Ints) -> tf.Tensor:
    if len(size) < 3:
        return tf.nn.max_pool(x, size, stride, "VALID")
    # By planes and then in depth, since the 3-D gradient goes in full to every value near the maximum.
    batch, depth, *plane = sizes(x)
    planes = _max_pool(tf.reshape(x, [batch * depth, *plane]), size[1:], stride[1:])
    columns = tf.reshape(planes, [batch, depth, -1, plane[-1]])
    return tf.reshape(_max_pool(columns, (size[0], 1), (stride[0], 1)), [batch, -1, *sizes(planes)[1:]])


def finite_max(
    x: tf.Tensor, size: Ints, stride: Ints, padding: Pairs, dilation: Ints, channels_last: bool
) -> tf.Tensor:
    """Pool values that are finite."""
    x = pad_spatial(x if channels_last else to_channels_last(x), padding, -math.inf)
    result = _max_pool(x, size, stride)
    return result if channels_last else to_channels_first(result)


@kernel(pooling.window_max, dtypes=REAL_FLOATING, via=VIA_FLOAT32, when=has_kernel)
def window_max(
    x: tf.Tensor, size: Ints, stride: Ints, padding: Pairs, dilation: Ints, channels_last: bool
) -> tf.Tensor:
    x = x if channels_last else to_channels_last(x)

    def pool(values: tf.Tensor) -> tf.Tensor:
        return finite_max(values, size, stride, padding, dilation, True)

    def repaired() -> tf.Tensor:
        """The kernel drops NaN, and turns minus infinity into the lowest finite value."""
        kind = pool(tf.cast(x > -math.inf, x.dtype) + 2 * tf.cast(tf.math.is_nan(x), x.dtype))
        nan, lowest = tf.constant(math.nan, x.dtype), tf.constant(-math.inf, x.dtype)
        return tf.where(kind > 1, nan, tf.where(kind > 0, pool(x), lowest))

    result = tf.cond(tf.math.is_finite(tf.reduce_sum(x)), lambda: pool(x), repaired)
    return result if channels_last else to_channels_first(result)


@kernel(pooling.window_sum, via=VIA_FLOAT32, when=has_kernel)
def window_sum(
    x: tf.Tensor, size: Ints, stride: Ints, padding: Pairs, dilation: Ints, channels_last: bool
) -> tf.Tensor:
    x = pad_spatial(x if channels_last else to_channels_last(x), padding)
    result = _AVERAGE_POOL[len(size)](x, size, stride, "VALID") * math.prod(size)
    return result if channels_last else to_channels_first(result)
