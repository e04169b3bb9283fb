"""Kernels for composite ops whose bodies are much slower than JAX's own functions."""

import jax
import jax.numpy as jnp
from jax import lax

from vinea._backends.jax.backend import kernel
from vinea._backends.jax.compiling import fused
from vinea._backends.jax.precision import index_dtype, widened
from vinea._core.dtypes import HALF, float32
from vinea._ops import divisors, ranking, searching


@kernel(searching.searchsorted, when=lambda x1, x2, side, sorter: sorter is None)
@fused("side")
def searchsorted(x1: jax.Array, x2: jax.Array, side: str, sorter: None) -> jax.Array:
    return jnp.searchsorted(x1, x2, side=side).astype(index_dtype())


# XLA's quick selection is for float32 alone.
@kernel(ranking.top_k, dtypes=HALF | {float32})
@fused("k", "axis", "largest")
def top_k(x: jax.Array, k: int, axis: int, largest: bool) -> tuple[jax.Array, jax.Array]:
    # It goes by the bits, so all zeros and all NaNs are given the same ones first.
    values = jnp.moveaxis(lax.stop_gradient(widened(x)), axis, -1)
    bits = lax.bitcast_convert_type(values, jnp.int32)
    bits = jnp.where(jnp.isnan(values), 0x7FC00000, jnp.where(values == 0, 0, bits))
    keys = lax.bitcast_convert_type(bits if largest else bits ^ -(2**31), jnp.float32)
    indices = jnp.moveaxis(lax.top_k(keys, k)[1], -1, axis).astype(index_dtype())
    return jnp.take_along_axis(x, indices, axis), indices


@kernel(divisors.gcd)
@fused()
def gcd(x1: jax.Array, x2: jax.Array) -> jax.Array:
    # The magnitude of the most negative integer fits only the unsigned dtype.
    unsigned = f"uint{8 * x1.dtype.itemsize}"
    return jnp.gcd(jnp.abs(x1).astype(unsigned), jnp.abs(x2).astype(unsigned)).astype(x1.dtype)
