"""Kernels that change gradients."""

import tensorflow as tf

from vinea._backends.tensorflow.backend import kernel
from vinea._ops import gradients

kernel(gradients.stop_gradient, validates=True)(tf.stop_gradient)
