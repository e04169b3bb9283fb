"""Fully connected layers. The weight stays as `(out, in)`, which XLA multiplies fastest on a CPU."""

import math

import tensorflow as tf

from vinea._backends.tensorflow.backend import kernel
from vinea._backends.tensorflow.execution import EXECUTION
from vinea._backends.tensorflow.helpers import Tensor, reshape, sizes
from vinea._core.dtypes import float32, float64
from vinea._ops.nn import dense

raw = tf.raw_ops

# XLA repacks the right operand at each call. With this few rows and this many weights, they swap sides.
_FEW_ROWS, _MANY_WEIGHTS = 32, 1 << 16


@kernel(dense.linear, dtypes=frozenset({float32, float64}), when=dense.is_plain_layer)
def linear(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    (*batch, depth), width = sizes(x), sizes(weight)[0]
    count = math.prod(batch)
    rows = reshape(x, [count, depth])
    is_fixed = EXECUTION.get() == "xla" and all([isinstance(size, int) for size in (count, depth, width)])
    if is_fixed and 1 < count <= _FEW_ROWS and depth * width >= _MANY_WEIGHTS and width % 2 == 0:
        # In halves, since XLA would fold a plain transpose into the product and so swap them back.
        halves = reshape(raw.MatMul(a=weight, b=rows, transpose_b=True), [2, width // 2, count])
        result = reshape(tf.transpose(halves, (2, 0, 1)), [count, width])
    else:
        result = raw.MatMul(a=rows, b=weight, transpose_b=True)
    return reshape(result if bias is None else raw.AddV2(x=result, y=bias), [*batch, width])
