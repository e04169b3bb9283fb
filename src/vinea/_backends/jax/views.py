"""Kernels that read memory another way, and keep gradients where `view_dtype` would lose them."""

import jax
import jax.numpy as jnp
from jax import lax

from vinea._backends.jax.backend import kernel
from vinea._ops import reinterpreting


@kernel(reinterpreting.join_pairs)
def view_as_complex(x: jax.Array) -> jax.Array:
    return lax.complex(x[..., 0], x[..., 1])


@kernel(reinterpreting.split_pairs)
def view_as_real(x: jax.Array) -> jax.Array:
    return jnp.stack([lax.real(x), lax.imag(x)], axis=-1)
