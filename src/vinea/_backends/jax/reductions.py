"""Kernels that combine elements: reductions, running totals, sorting and the matrix product."""

import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from vinea._backends.jax.arithmetic import quotient
from vinea._backends.jax.backend import kernel
from vinea._backends.jax.compiling import fused
from vinea._backends.jax.precision import index_dtype, is_float, widened
from vinea._core.dtypes import REAL_FLOATING, DType
from vinea._ops import products, reductions, sorting

_RUNNING = {"add": lax.cumsum, "multiply": lax.cumprod, "min": lax.cummin, "max": lax.cummax}


@kernel(reductions.sum, validates=True)
@fused("axis", "dtype", "keepdims")
def sum(x: jax.Array, axis: tuple[int, ...], dtype: DType, keepdims: bool) -> jax.Array:
    return jnp.sum(widened(x), axis, keepdims=keepdims, promote_integers=False).astype(x.dtype)


@kernel(reductions.prod, validates=True)
@fused("axis", "dtype", "keepdims")
def prod(x: jax.Array, axis: tuple[int, ...], dtype: DType, keepdims: bool) -> jax.Array:
    return jnp.prod(widened(x), axis, keepdims=keepdims, promote_integers=False).astype(x.dtype)


@kernel(reductions.mean, dtypes=REAL_FLOATING)
@fused("axis", "keepdims")
def mean(x: jax.Array, axis: tuple[int, ...], keepdims: bool) -> jax.Array:
    total = jnp.sum(widened(x), axis, keepdims=keepdims)
    count = jnp.asarray(math.prod([x.shape[position] for position in axis]), total.dtype)
    return quotient(total, count).astype(x.dtype)


def _extreme(reduce: Callable[..., Any], x: jax.Array, axis: tuple[int, ...], keepdims: bool) -> jax.Array:
    """XLA hands large reductions to a library that drops NaN, so NaN is looked for separately."""
    found = reduce(x, axis, keepdims=keepdims)
    if not is_float(x):
        return found
    # Squares cannot cancel as infinities would, and that library adds them quicker than XLA searches a mask.
    squares = jnp.square(widened(lax.stop_gradient(x)))
    return jnp.where(jnp.isnan(squares.sum(axis, keepdims=keepdims)), jnp.nan, found)


@kernel(reductions.max, validates=True)
@fused("axis", "keepdims")
def max(x: jax.Array, axis: tuple[int, ...], keepdims: bool) -> jax.Array:
    return _extreme(jnp.max, x, axis, keepdims)


@kernel(reductions.min, validates=True)
@fused("axis", "keepdims")
def min(x: jax.Array, axis: tuple[int, ...], keepdims: bool) -> jax.Array:
    return _extreme(jnp.min, x, axis, keepdims)


@kernel(reductions.any, validates=True)
@fused("axis", "keepdims")
def any(x: jax.Array, axis: tuple[int, ...], keepdims: bool) -> jax.Array:
    return jnp.any(x, axis, keepdims=keepdims)


@kernel(reductions.all)
@fused("axis", "keepdims")
def all(x: jax.Array, axis: tuple[int, ...], keepdims: bool) -> jax.Array:
    return jnp.all(x, axis, keepdims=keepdims)


@kernel(reductions.arg_extreme, validates=True)
@fused("axis", "largest")
def arg_extreme(x: jax.Array, axis: int, largest: bool) -> jax.Array:
    if is_float(x):
        # Which of several NaNs JAX finds depends on the order in which XLA reduces.
        return lax.argmax(_ordered_integers(x if largest else -x), axis, index_dtype())
    return (lax.argmax if largest else lax.argmin)(x, axis, index_dtype())


def _ordered_integers(x: jax.Array) -> jax.Array:
    """Return integers in the order of the floats. Both zeros are equal, and every NaN is largest."""
    x = widened(lax.stop_gradient(x))
    bits = lax.bitcast_convert_type(x, f"int{8 * x.dtype.itemsize}")
    limits = jnp.iinfo(bits.dtype)
    # The bits of a negative number are the lowest integer plus those of its magnitude.
    return jnp.where(jnp.isnan(x), limits.max, jnp.where(bits < 0, limits.min - bits, bits))


@kernel(reductions.accumulate)
@fused("axis", "mode")
def accumulate(x: jax.Array, axis: int, mode: str) -> jax.Array:
    return _RUNNING[mode](widened(x), axis).astype(x.dtype)


@kernel(sorting.ascending_order, validates=True)
@fused("axis")
def ascending_order(x: jax.Array, axis: int) -> jax.Array:
    return jnp.argsort(x, axis, stable=True).astype(index_dtype())


@kernel(sorting.sort)
@fused("axis", "descending", "stable")
def sort(x: jax.Array, axis: int, descending: bool, stable: bool) -> jax.Array:
    # Reversing on both sides of a stable sort keeps 0.0 and -0.0 in their order.
    return jnp.flip(jnp.sort(jnp.flip(x, axis), axis), axis) if descending else jnp.sort(x, axis)


@kernel(products.matmul, validates=True)
@fused()
def matmul(x1: jax.Array, x2: jax.Array) -> jax.Array:
    # By default a GPU rounds float32 operands to ten bits.
    total = jnp.float32 if x1.dtype in (jnp.float16, jnp.bfloat16) else x1.dtype
    return jnp.matmul(x1, x2, precision=lax.Precision.HIGHEST, preferred_element_type=total).astype(x1.dtype)
