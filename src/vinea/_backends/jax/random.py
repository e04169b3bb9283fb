"""The random generator, unrolled. On a CPU, JAX's own is a loop that XLA cannot fuse with what follows."""

import jax
import jax.numpy as jnp

from vinea._backends.jax.backend import kernel
from vinea._backends.jax.compiling import fused
from vinea._ops.random import keys


@kernel(keys.threefry)
@fused()
def threefry(key: jax.Array, counters: jax.Array) -> jax.Array:
    first, second = key.astype(jnp.uint32)
    schedule = (first, second, first ^ second ^ keys.PARITY)
    left, right = first, counters.astype(jnp.uint32)[:, None] + second
    for group, distances in enumerate(keys.ROTATIONS, 1):
        for distance in distances:
            left = left + right
            right = (right << distance | right >> (32 - distance)) ^ left
        left, right = left + schedule[group % 3], right + (schedule[(group + 1) % 3] + group)
    return jnp.where(jnp.arange(2) == 0, left, right).astype(jnp.int32)
