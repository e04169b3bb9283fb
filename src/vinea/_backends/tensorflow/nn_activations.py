"""Activations."""

import math

import tensorflow as tf

from vinea._backends.tensorflow.backend import kernel
from vinea._backends.tensorflow.helpers import Tensor, constant, select
from vinea._core.dtypes import REAL_FLOATING, float64
from vinea._core.kernel import VIA_FLOAT32
from vinea._ops.nn import activations, rectifiers

raw = tf.raw_ops


@kernel(rectifiers.relu, dtypes=REAL_FLOATING)
def relu(x: Tensor) -> Tensor:
    if tf.executing_eagerly():
        return raw.Relu(features=x)
    # NaN is lost when oneDNN fuses Relu into the layer before it, and when XLA fuses any maximum into a reduction.
    zero = constant(0, x)
    if tf.__internal__.get_enclosing_xla_context() is not None:
        return select(x <= zero, zero, x)
    # At a tie the gradient goes to the first operand.
    return raw.Maximum(x=zero, y=x)


@kernel(activations.sigmoid, via=VIA_FLOAT32)
def sigmoid(x: Tensor) -> Tensor:
    return raw.Sigmoid(x=x)


@kernel(activations.silu, via=VIA_FLOAT32)
def silu(x: Tensor) -> Tensor:
    return x * raw.Sigmoid(x=x)


@kernel(activations.gelu, dtypes=REAL_FLOATING - {float64}, via=VIA_FLOAT32)
def gelu(x: Tensor, approximate: str) -> Tensor:
    if approximate == "tanh":
        return x * raw.Sigmoid(x=math.sqrt(8 / math.pi) * x * (1 + 0.044715 * x * x))
    return x * (0.5 * (raw.Erf(x=x * math.sqrt(0.5)) + 1))
