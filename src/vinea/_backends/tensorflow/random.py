"""The random generator, as one graph: a hundred eager calls would cost more than their arithmetic."""

import tensorflow as tf

from vinea._backends.tensorflow.backend import kernel
from vinea._backends.tensorflow.helpers import Tensor
from vinea._ops.random import keys


def _rounds(key: Tensor, counters: Tensor) -> Tensor:
    first, second = tf.unstack(tf.bitcast(key, tf.uint32), 2)
    schedule = (first, second, first ^ second ^ keys.PARITY)
    left, right = first, tf.bitcast(counters, tf.uint32) + second
    for group, distances in enumerate(keys.ROTATIONS, 1):
        for distance in distances:
            left += right
            up, down = tf.bitwise.left_shift(right, distance), tf.bitwise.right_shift(right, 32 - distance)
            right = (up | down) ^ left
        left, right = left + schedule[group % 3], right + (schedule[(group + 1) % 3] + group)
    return tf.bitcast(tf.stack([left, right], 1), tf.int32)


_graph = tf.function(
    _rounds, input_signature=[tf.TensorSpec([2], tf.int32), tf.TensorSpec([None], tf.int32)], autograph=False
)


@kernel(keys.threefry)
def threefry(key: Tensor, counters: Tensor) -> Tensor:
    return _graph(key, counters) if tf.executing_eagerly() else _rounds(key, counters)
