"""Fully connected layers. The weight stays as `(out, in)`, which XLA multiplies fastest on a CPU."""

import math

import tensorflow as tf

from vinea._backends.tensorflow.backend import kernel
from vinea._backends.tensorflow.execution import EXECUTION
from vinea._backends.tensorflow.helpers import Tensor, reshape, sizes
from vinea._backends.xla import swaps_sides
from vinea._core.dtypes import float32, float64
from vinea._ops.nn import dense

raw = tf.raw_ops


@kernel(dense.linear, dtypes=frozenset({float32, float64}), when=dense.is_plain_layer)
def linear(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    (*batch, depth), width = sizes(x), sizes(weight)[0]
    count = math.prod(batch)
    rows = reshape(x, [count, depth])
    if EXECUTION.get() == "xla" and swaps_sides(count, depth, width):
        halves = reshape(raw.MatMul(a=weight, b=rows, transpose_b=True), [2, width // 2, count])
        result = reshape(tf.transpose(halves, (2, 0, 1)), [count, width])
    else:
        result = raw.MatMul(a=rows, b=weight, transpose_b=True)
    return reshape(result if bias is None else raw.AddV2(x=result, y=bias), [*batch, width])
