"""Kernels that normalise rows: softmax, the norms and attention.

TensorFlow's `Max` may drop a NaN. Here that is harmless, since the NaN still reaches the row's sum.
"""

import math
from typing import Any

import tensorflow as tf

from vinea._backends.tensorflow.backend import kernel
from vinea._backends.tensorflow.helpers import (
    SAFE_RANK,
    Tensor,
    cast,
    constant,
    rank,
    reshape,
    sizes,
    whole_sum,
)
from vinea._backends.tensorflow.products import batched_product
from vinea._core.dtypes import DType
from vinea._core.kernel import VIA_FLOAT32
from vinea._core.spec import Spec
from vinea._ops.nn import attention, normalization, softmax

raw = tf.raw_ops


def _is_last(x: Spec, axis: int, _dtype: DType) -> bool:
    return axis == x.ndim - 1 and x.ndim <= SAFE_RANK


def _has_safe_rank(x: Spec, *_others: Any) -> bool:
    return x.ndim <= SAFE_RANK


@kernel(softmax.softmax, via=VIA_FLOAT32, when=_is_last)
def exponentials(x: Tensor, axis: int, dtype: DType) -> Tensor:
    # TensorFlow's own leaves numbers beside the NaN in a row that has no answer.
    if tf.executing_eagerly() and 0 not in x.shape:
        result = raw.Softmax(logits=x)
        if "CPU" in result.device and not math.isnan(whole_sum(result)):
            return result
    powers = raw.Exp(x=x - tf.stop_gradient(raw.Max(input=x, axis=[-1], keep_dims=True)))
    return powers / raw.Sum(input=powers, axis=[-1], keep_dims=True)


@kernel(softmax.log_softmax, via=VIA_FLOAT32, when=_is_last)
def log_softmax(x: Tensor, axis: int, dtype: DType) -> Tensor:
    return raw.LogSoftmax(logits=x)


def _normalized(x: Tensor, count: int, centred: bool, weight: Any, bias: Any, eps: float) -> Tensor:
    axes = list(range(rank(x) - count, rank(x)))
    if centred:
        x = x - raw.Mean(input=x, axis=axes, keep_dims=True)
    x = x * raw.Rsqrt(x=raw.Mean(input=raw.Square(x=x), axis=axes, keep_dims=True) + constant(eps, x))
    x = x if weight is None else x * weight
    return x if bias is None else x + bias


@kernel(normalization.layer_norm, via=VIA_FLOAT32, when=_has_safe_rank)
def layer_norm(x: Tensor, shape: tuple[int, ...], weight: Any, bias: Any, eps: float) -> Tensor:
    return _normalized(x, len(shape), True, weight, bias, eps)


@kernel(normalization.rms_norm, via=VIA_FLOAT32, when=_has_safe_rank)
def rms_norm(x: Tensor, shape: tuple[int, ...], weight: Any, eps: float | None) -> Tensor:
    if eps is None:
        eps = 2.0**-52 if x.dtype == tf.float64 else 2.0**-23
    return _normalized(x, len(shape), False, weight, None, eps)


@kernel(attention.scaled_dot_product_attention, via=VIA_FLOAT32, when=attention.has_grouped_heads)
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
    product = _by_groups if enable_gqa else batched_product
    zero, never = constant(0, query), constant(-math.inf, query)
    *_, queries, features = sizes(query)
    factor = raw.Rsqrt(x=tf.cast(features, query.dtype)) if scale is None else constant(scale, query)
    scores = product(query * factor, key, True)
    if mask is not None:
        scores += tf.where(mask, zero, never) if mask.dtype.is_bool else cast(mask, scores.dtype)
    if is_causal:
        scores = tf.where(tf.range(queries)[:, None] >= tf.range(sizes(key)[2]), scores, never)
    peaks = tf.stop_gradient(raw.Max(input=scores, axis=[3], keep_dims=True))
    hidden = raw.Equal(x=peaks, y=never)
    weights = raw.Exp(x=scores - tf.where(hidden, zero, peaks))
    totals = raw.Sum(input=weights, axis=[3], keep_dims=True) + tf.cast(hidden, scores.dtype)
    return product(weights, value, False) / totals


def _by_groups(x: Tensor, shared: Tensor, transposed: bool) -> Tensor:
    """Multiply each head of `x` by the head of `shared` that its group uses, without repeating that."""
    (count, heads, rows, columns), groups = sizes(x), sizes(shared)[1]
    product = batched_product(
        reshape(x, [count, groups, heads // groups * rows, columns]), shared, transposed
    )
    return reshape(product, [count, heads, rows, sizes(product)[3]])
