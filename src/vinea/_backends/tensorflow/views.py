"""Kernels that read memory another way, and keep gradients where `view_dtype` would lose them."""

import tensorflow as tf

from vinea._backends.tensorflow.backend import kernel
from vinea._ops import reinterpreting


@kernel(reinterpreting.join_pairs)
def view_as_complex(x: tf.Tensor) -> tf.Tensor:
    return tf.complex(*tf.unstack(x, 2, axis=-1))


@kernel(reinterpreting.split_pairs)
def view_as_real(x: tf.Tensor) -> tf.Tensor:
    return tf.stack([tf.math.real(x), tf.math.imag(x)], axis=-1)
