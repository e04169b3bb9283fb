"""Kernels that change gradients."""

from collections.abc import Sequence
from typing import Any, NoReturn

import tensorflow as tf

from vinea._backends.tensorflow.backend import kernel
from vinea._ops import gradients

kernel(gradients.stop_gradient, validates=True)(tf.stop_gradient)


@kernel(gradients.refuse_gradient, differentiable=False)
def refuse_gradient(x: tf.Tensor, sources: Sequence[tf.Tensor], reason: str) -> tf.Tensor:
    def backward(_gradient: tf.Tensor) -> NoReturn:
        raise gradients.unknown_gradient(reason)

    def same(x: tf.Tensor, *_sources: tf.Tensor) -> tuple[tf.Tensor, Any]:
        return tf.identity(x), backward

    return tf.custom_gradient(same)(*map(tf.convert_to_tensor, (x, *sources)))
