"""Kernels in TensorFlow Lite's built-in operators, for ops whose usual kernels need others."""

import math
from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from vinea._backends.tensorflow import movement, nn_pooling, reductions
from vinea._backends.tensorflow.backend import BACKEND
from vinea._backends.tensorflow.helpers import (
    Tensor,
    any_rank,
    at_low_rank,
    cast,
    common_shape,
    constant,
    sizes,
    stretched,
)
from vinea._core.dtypes import SIGNED, float32, int32, int64
from vinea._core.kernel import KernelTable
from vinea._ops import arithmetic, bitwise, comparison, rounding, slicing, transcendental
from vinea._ops import reductions as reducing
from vinea._ops.nn import activations, attention, pooling

raw = tf.raw_ops

KERNELS = KernelTable(BACKEND.version)
kernel = KERNELS.register

FLOAT32 = frozenset({float32})
_INDICES = frozenset({int32, int64})
_GATHERED = (tf.float32, tf.int8, tf.int16, tf.int32, tf.int64, tf.uint8, tf.bool)


def only_if(holds: Tensor, tensors: Sequence[Tensor]) -> list[Tensor]:
    """Return the same values, or make the interpreter fail.

    There is no operator that asserts, but `GATHER` refuses an index that is out of range.
    """
    zero = tf.gather([0, 1], 2 * tf.cast(~holds, tf.int32))
    return [
        tf.gather(tf.expand_dims(x, 0), zero) if x.dtype in _GATHERED else tf.reshape(x, tf.shape(x) + zero)
        for x in tensors
    ]


def _narrowed(x: Tensor) -> Tensor:
    """Return integers as int32 for an operator that has no int64, and fail if one does not fit."""
    narrow = cast(x, tf.int32)
    if x.dtype != tf.int64:
        return narrow
    return only_if(tf.reduce_all((x >= tf.int32.min) & (x <= tf.int32.max)), [narrow])[0]


def floor_divide(x1: Tensor, x2: Tensor) -> Tensor:
    """Divide signed integers. No divisor is zero."""
    return cast(raw.FloorDiv(x=_narrowed(x1), y=_narrowed(x2)), x1.dtype)


def _divisor(x: Tensor) -> tuple[Tensor, Tensor]:
    """Return where `x` is 0 or -1, which the operators refuse or overflow on, and `x` with 1 there."""
    trivial = tf.equal(x, 0) | tf.equal(x, -1)
    return trivial, tf.where(trivial, constant(1, x), x)


@kernel(arithmetic.floored_quotient, dtypes=_INDICES)
@any_rank
def integer_quotient(x1: Tensor, x2: Tensor) -> Tensor:
    trivial, divisor = _divisor(x2)
    return tf.where(trivial, x1 * x2, floor_divide(x1, divisor))


@kernel(arithmetic.remainder, dtypes=_INDICES)
@any_rank
def integer_remainder(x1: Tensor, x2: Tensor) -> Tensor:
    return raw.FloorMod(x=x1, y=_divisor(x2)[1])


@kernel(arithmetic.floored_quotient, dtypes=FLOAT32)
@any_rank
def float_quotient(x1: Tensor, x2: Tensor) -> Tensor:
    # Flooring the rounded quotient would give 10 for 1 // 0.1, which disagrees with the remainder.
    whole = tf.round((x1 - raw.FloorMod(x=x1, y=x2)) / x2)
    return tf.where(tf.equal(x1, 0) | tf.equal(x2, 0), x1 / x2, tf.where(tf.equal(whole, 0), 0.0, whole))


@kernel(arithmetic.divide, dtypes=FLOAT32)
@any_rank
def divide(x1: Tensor, x2: Tensor) -> Tensor:
    # The converter would multiply by a constant's reciprocal, and then 41 / 41 is less than 1.
    is_constant = x2.op.type in ("Const", "Identity", "ReadVariableOp")
    return x1 / (tf.where(tf.equal(x1, x1), x2, x1) if is_constant else x2)


@kernel(reducing.arg_extreme, dtypes=frozenset({int64}))
def arg_extreme(x: Tensor, axis: int, largest: bool) -> Tensor:
    return reductions.arg_extreme(_narrowed(x), axis, largest)


KERNELS.register_each(
    {
        arithmetic.abs: lambda x: tf.maximum(x, -x),
        arithmetic.square: lambda x: x * x,
        bitwise.bitwise_invert: lambda x: -1 - x,
    },
    dtypes=SIGNED,
)
KERNELS.register_each(
    {
        arithmetic.remainder: any_rank(lambda x1, x2: raw.FloorMod(x=x1, y=x2)),
        rounding.round_even: lambda x: tf.round(x),
        comparison.isinf: any_rank(lambda x: tf.equal(x, math.inf) | tf.equal(x, -math.inf)),
        comparison.isfinite: any_rank(lambda x: (x < math.inf) & (x > -math.inf)),
        # The usual kernels add long rows in float64.
        reducing.sum: lambda x, axis, _dtype, keepdims: reductions.reduced(raw.Sum, x, axis, keepdims),
        reducing.mean: lambda x, axis, keepdims: reductions.reduced(raw.Mean, x, axis, keepdims),
        # The converter knows these forms, and has one operator for each.
        activations.gelu: lambda x, approximate: tf.nn.gelu(x, approximate == "tanh"),
    },
    dtypes=FLOAT32,
)
# Without the usual kernel's branch for NaN, which would keep a network off an accelerator.
kernel(pooling.window_max, dtypes=FLOAT32, when=nn_pooling.has_kernel)(nn_pooling.finite_max)


@kernel(reducing.accumulate, dtypes=FLOAT32, when=lambda x, axis, mode: mode == "add")
def running_sum(x: Tensor, axis: int, mode: str) -> Tensor:
    return at_low_rank(tf.cumsum, x, axis)


@kernel(transcendental.atan2, dtypes=FLOAT32)
def atan2(x1: Tensor, x2: Tensor) -> Tensor:
    shape = common_shape([sizes(x1), sizes(x2)])
    first, second = [tf.reshape(stretched(x, shape), [-1]) for x in (x1, x2)]
    return tf.reshape(tf.atan2(first, second), shape)


@kernel(slicing.flip)
def flip(x: Tensor, axis: tuple[int, ...]) -> Tensor:
    # The operator takes only axes that are neighbours.
    for position in axis:
        x = movement.flip(x, (position,))
    return x


@kernel(attention.scaled_dot_product_attention, dtypes=FLOAT32, when=attention.has_plain_heads)
def scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Any,
    dropout_p: float,
    is_causal: bool,
    scale: float | None,
    enable_gqa: bool,
) -> Tensor:
    """Find what is hidden from the mask and not from the scores, since `ADD` makes an infinity finite."""
    *_, queries, features = sizes(query)
    factor = raw.Rsqrt(x=tf.cast(features, query.dtype)) if scale is None else scale
    scores = raw.BatchMatMulV2(x=query * factor, y=key, adj_y=True)
    visible = mask
    if mask is not None and not mask.dtype.is_bool:
        scores, visible = scores + cast(mask, scores.dtype), mask > -math.inf
    if is_causal:
        earlier = tf.expand_dims(tf.range(queries), 1) >= tf.range(sizes(key)[2])
        visible = earlier if visible is None else visible & earlier
    if visible is None:
        return raw.BatchMatMulV2(x=tf.nn.softmax(scores), y=value)
    weights = tf.nn.softmax(tf.where(visible, scores, -math.inf))
    return raw.BatchMatMulV2(x=tf.where(visible, weights, 0.0), y=value)
