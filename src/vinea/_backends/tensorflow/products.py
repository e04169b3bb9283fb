"""The matrix product."""

import math

import tensorflow as tf

from vinea._backends.tensorflow.backend import kernel
from vinea._backends.tensorflow.execution import EXECUTION
from vinea._backends.tensorflow.helpers import (
    SAFE_RANK,
    Tensor,
    common_shape,
    rank,
    reshape,
    sizes,
    stretched,
)
from vinea._ops import products

raw = tf.raw_ops

# The dtypes that TensorFlow does not multiply, or not accurately, and those that stand in for them.
_STAND_INS = {
    **dict.fromkeys((tf.bool, tf.int8, tf.int16, tf.uint8, tf.uint16, tf.uint32), tf.int32),
    tf.uint64: tf.int64,
    tf.float16: tf.float32,
    tf.bfloat16: tf.float32,
}


@kernel(products.matmul, validates=True)
def matmul(x1: Tensor, x2: Tensor) -> Tensor:
    stand_in = _STAND_INS.get(x1.dtype)
    if stand_in is not None:
        return tf.cast(matmul(tf.cast(x1, stand_in), tf.cast(x2, stand_in)), x1.dtype)
    left, right = rank(x1), rank(x2)
    if left == 0 or right == 0:
        raise ValueError("a matrix product needs axes")
    if left == 2 and right == 2:
        return raw.MatMul(a=x1, b=x2)
    if right == 1:
        return tf.squeeze(matmul(x1, tf.expand_dims(x2, 1)), -1)
    if right == 2:
        # One large product is faster than a batch of small ones.
        *batch, inner = sizes(x1)
        rows = raw.MatMul(a=reshape(x1, [math.prod(batch), inner]), b=x2)
        return reshape(rows, [*batch, sizes(x2)[1]])
    if left == 1:
        return tf.squeeze(matmul(tf.expand_dims(x1, 0), x2), -2)
    if max(left, right) <= SAFE_RANK:
        return batched_product(x1, x2)
    batch = common_shape([sizes(x1)[:-2], sizes(x2)[:-2]])
    first, second = [
        reshape(stretched(x, [*batch, *sizes(x)[-2:]]), [math.prod(batch), *sizes(x)[-2:]]) for x in (x1, x2)
    ]
    return reshape(batched_product(first, second), [*batch, sizes(x1)[-2], sizes(x2)[-1]])


def batched_product(x: Tensor, y: Tensor, transposed: bool = False) -> Tensor:
    if EXECUTION.get() == "passing" and x.dtype == tf.float32:
        # oneDNN keeps half a megabyte of code for each shape. Eigen, which gets this op, is slower but keeps none.
        return raw.BatchMatMulV3(x=x, y=y, Tout=tf.float32, adj_y=transposed)
    return raw.BatchMatMulV2(x=x, y=y, adj_y=transposed)
