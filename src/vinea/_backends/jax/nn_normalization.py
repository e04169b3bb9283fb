"""Kernels that normalise rows: softmax, the norms and attention.

XLA's `max` may drop a NaN. Here that is harmless, since the NaN still reaches the row's sum.
"""

import math
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from vinea._backends.jax.backend import kernel
from vinea._backends.jax.compiling import fused
from vinea._backends.jax.precision import widened
from vinea._backends.jax.reductions import matmul
from vinea._core.dtypes import DType
from vinea._ops.nn import attention, normalization, softmax


@kernel(softmax.softmax)
@fused("axis", "dtype")
def exponentials(x: jax.Array, axis: int, dtype: DType) -> jax.Array:
    return jax.nn.softmax(widened(x), axis if x.ndim else ()).astype(x.dtype)


@kernel(softmax.log_softmax)
@fused("axis", "dtype")
def log_softmax(x: jax.Array, axis: int, dtype: DType) -> jax.Array:
    return jnp.astype(jax.nn.log_softmax(widened(x), axis if x.ndim else ()), x.dtype)


def _normalized(
    x: jax.Array, count: int, centred: bool, weight: Any, bias: Any, eps: float | None
) -> jax.Array:
    rows, axes = widened(x), tuple(range(x.ndim - count, x.ndim))
    if centred:
        rows = rows - rows.mean(axes, keepdims=True)
    eps = float(jnp.finfo(rows.dtype).eps) if eps is None else eps
    rows = rows * lax.rsqrt((rows * rows).mean(axes, keepdims=True) + eps)
    rows = rows if weight is None else rows * lax.broadcast_to_rank(widened(weight), x.ndim)
    rows = rows if bias is None else rows + lax.broadcast_to_rank(widened(bias), x.ndim)
    return rows.astype(x.dtype)


@kernel(normalization.layer_norm)
@fused("shape", "eps")
def layer_norm(x: jax.Array, shape: tuple[int, ...], weight: Any, bias: Any, eps: float) -> jax.Array:
    return _normalized(x, len(shape), True, weight, bias, eps)


@kernel(normalization.rms_norm)
@fused("shape", "eps")
def rms_norm(x: jax.Array, shape: tuple[int, ...], weight: Any, eps: float | None) -> jax.Array:
    return _normalized(x, len(shape), False, weight, None, eps)


@kernel(attention.scaled_dot_product_attention, when=attention.has_grouped_heads)
@fused("dropout_p", "is_causal", "scale", "enable_gqa")
def scaled_dot_product_attention(
    query: jax.Array,
    key: jax.Array,
    value: jax.Array,
    mask: Any,
    dropout_p: float,
    is_causal: bool,
    scale: float | None,
    enable_gqa: bool,
) -> jax.Array:
    scale = 1 / math.sqrt(query.shape[-1]) if scale is None else scale
    scores = _by_groups(widened(query) * scale, widened(key).mT)
    if mask is not None:
        bias = jnp.where(mask, 0, -jnp.inf) if mask.dtype == jnp.bool_ else mask
        scores = scores + lax.broadcast_to_rank(bias.astype(scores.dtype), 4)
    if is_causal:
        scores = jnp.where(jnp.tri(*scores.shape[2:], dtype=jnp.bool_), scores, -jnp.inf)
    peaks = lax.stop_gradient(scores.max(-1, keepdims=True))
    hidden = peaks == -jnp.inf
    weights = jnp.exp(scores - jnp.where(hidden, 0, peaks))
    totals = jnp.where(hidden, 1, weights.sum(-1, keepdims=True))
    return jnp.astype(_by_groups(weights, widened(value)) / totals, query.dtype)


def _by_groups(x: jax.Array, shared: jax.Array) -> jax.Array:
    """Multiply each head of `x` by the head of `shared` that its group uses, without repeating that."""
    (count, heads, rows, columns), groups = x.shape, shared.shape[1]
    product: jax.Array = matmul(x.reshape(count, groups, heads // groups * rows, columns), shared)
    return product.reshape(count, heads, rows, shared.shape[3])
