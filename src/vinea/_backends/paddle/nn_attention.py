"""Attention."""

import math
from typing import Any

import paddle
from paddle import _C_ops as native

from vinea._backends.paddle.backend import kernel
from vinea._backends.paddle.nn_activations import may_have_nan
from vinea._backends.paddle.tensors import (
    Tensor,
    blocks,
    constant,
    is_cpu_inference,
    joined,
    may_hold,
    select,
    stretched,
)
from vinea._core.dtypes import REAL_FLOATING, float64
from vinea._core.kernel import VIA_FLOAT32
from vinea._ops.nn import attention

# Paddle's softmax gives a hidden key a weight of up to exp(-64), which is just below this.
_LEAST_WEIGHT = 2e-28
# Numbers up to this give finite scores, and nothing that shows when that weight multiplies them.
_MODERATE = 1e6
# In inference, scores are made about this many at a time: they stay in the cache, and their memory is reused.
_BLOCK = 1 << 18


# Not float64, since Paddle passes attributes in single precision.
@kernel(
    attention.scaled_dot_product_attention,
    dtypes=REAL_FLOATING - {float64},
    via=VIA_FLOAT32,
    when=attention.has_grouped_heads,
)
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
    count, heads, queries, features = query.shape
    query = native.scale(query, 1 / math.sqrt(features) if scale is None else scale, 0.0, True)
    bias = _bias(mask, is_causal, query, key)
    if not is_cpu_inference(query, key, value, bias):
        return _attend(query, key, value, bias)
    step = max(1, _BLOCK // (heads * queries * key.shape[2]))
    if bias is None and queries > features and _are_moderate(query, key, value):
        # Looking at these is quicker than looking at the scores.
        parts = [blocks(x, step) for x in (query, key, value)]
        return joined([_attend_unchecked(*part) for part in zip(*parts, strict=True)])
    parts = [blocks(x, step) for x in (query, key, value)]
    is_shared = bias is None or bias.ndim < 4 or bias.shape[0] < count
    biases = [bias] * len(parts[0]) if is_shared else blocks(bias, step)
    return joined([_attend_in_place(*part) for part in zip(*parts, biases, strict=True)])


def _bias(mask: Any, is_causal: bool, query: Tensor, key: Tensor) -> Any:
    """Return what to add to the scores, or None."""
    bias = None
    if mask is not None and mask.dtype != paddle.bool:
        bias = native.cast(mask, query.dtype)
    elif mask is not None and may_hold(native.bitwise_not(mask)):
        bias = select(mask, constant(0, query), constant(-math.inf, query))
    if not is_causal:
        return bias
    future = native.triu(constant(-math.inf, query, (query.shape[2], key.shape[2])), 1)
    return future if bias is None else native.add(bias, future)


def _product(x: Tensor, shared: Tensor, transposed: bool) -> Tensor:
    """Multiply each head of `x` by the head of `shared` that its group uses, without repeating that."""
    (count, heads, rows, columns), groups = x.shape, shared.shape[1]
    if groups == heads:
        return native.matmul(x, shared, False, transposed)
    product = native.matmul(native.reshape(x, [count, groups, -1, columns]), shared, False, transposed)
    return native.reshape(product, [count, heads, rows, -1])


def _are_moderate(*operands: Tensor) -> bool:
    flat = [native.reshape(x, [-1]) for x in operands]
    return all([native.matmul(x, x, False, False).item() < _MODERATE**2 for x in flat])


def _attend_unchecked(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    return _product(native.softmax(_product(query, key, True), -1), value, False)


def _attend_in_place(query: Tensor, key: Tensor, value: Tensor, bias: Any) -> Tensor:
    """Take the scores to be ordinary, and start again if they or the result show otherwise."""
    scores = _product(query, key, True)
    if bias is not None:
        native.add_(scores, stretched(bias, scores.shape))
    if native.sum(scores, [], None, False).item() < math.inf:
        weights = native.scale_(native.softmax(scores, -1), 1.0, -_LEAST_WEIGHT, True)
        result = _product(native.clip_(weights, 0.0, math.inf), value, False)
        if not math.isnan(native.sum(result, [], None, False).item()):
            return result
    return _product(_weights(scores), value, False)


def _attend(query: Tensor, key: Tensor, value: Tensor, bias: Any) -> Tensor:
    scores = _product(query, key, True)
    if bias is not None:
        # Stretching first is several times faster than letting `add` broadcast.
        scores = native.add(scores, stretched(bias, scores.shape))
    return _product(_weights(scores), value, False)


def _weights(scores: Tensor) -> Tensor:
    """Return the softmax of each row, with exact zeros for hidden keys and for rows that are all hidden."""
    infinity = constant(math.inf, scores)
    if not may_hold(native.bitwise_not(native.less_than(native.sum(scores, [], None, False), infinity))):
        weights = native.softmax(scores, -1)
        if not may_have_nan(weights):
            return native.relu(native.scale(weights, 1.0, -_LEAST_WEIGHT, True))
    zero = constant(0, scores)
    hidden = native.all(native.less_equal(scores, constant(-math.inf, scores)), [3], True)
    weights = native.softmax(select(hidden, zero, scores), -1)
    negligible = native.less_than(weights, constant(_LEAST_WEIGHT, scores))
    # Paddle's softmax may skip a NaN in a long row.
    sound = native.all(native.less_than(scores, infinity), [3], True)
    return select(
        sound, select(native.bitwise_or(negligible, hidden), zero, weights), constant(math.nan, scores)
    )
