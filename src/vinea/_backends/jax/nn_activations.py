"""Activations, each compiled as one piece."""

import math

import jax
import jax.numpy as jnp
from jax import lax

from vinea._backends.jax.backend import kernel
from vinea._backends.jax.compiling import fused
from vinea._backends.jax.elementwise import rounded_once
from vinea._backends.jax.precision import widened
from vinea._core.dtypes import REAL_FLOATING, float64
from vinea._ops.nn import activations, rectifiers

kernel(activations.sigmoid)(rounded_once(jax.nn.sigmoid))
kernel(activations.silu)(rounded_once(jax.nn.silu))


@kernel(rectifiers.relu)
@fused()
def relu(x: jax.Array) -> jax.Array:
    # A maximum loses NaN when XLA fuses it with a large reduction.
    return jnp.where(x <= 0, 0, x)


@kernel(activations.gelu, dtypes=REAL_FLOATING - {float64})
@fused("approximate")
def gelu(x: jax.Array, approximate: str) -> jax.Array:
    wide = widened(x)
    if approximate == "tanh":
        share = jax.nn.sigmoid(math.sqrt(8 / math.pi) * wide * (1 + 0.044715 * wide * wide))
    else:
        # `jax.nn.gelu` goes through erfc, which takes several times as long.
        share = 0.5 + 0.5 * lax.erf(wide * math.sqrt(0.5))
    return jnp.astype(wide * share, x.dtype)
