"""Fourier transforms."""

import jax
import jax.numpy as jnp

from vinea._backends.jax.backend import kernel
from vinea._backends.jax.compiling import fused
from vinea._ops.fourier import primitives


@kernel(primitives.complex_transform)
@fused("axis", "norm", "inverse")
def complex_transform(x: jax.Array, axis: int, norm: str, inverse: bool) -> jax.Array:
    return (jnp.fft.ifft if inverse else jnp.fft.fft)(x, None, axis, norm)


@kernel(primitives.real_transform)
@fused("axis", "norm")
def real_transform(x: jax.Array, axis: int, norm: str) -> jax.Array:
    return jnp.fft.rfft(x, None, axis, norm)


@kernel(primitives.inverse_real_transform)
@fused("axis", "norm", "n")
def inverse_real_transform(x: jax.Array, axis: int, norm: str, n: int) -> jax.Array:
    return jnp.fft.irfft(x, n, axis, norm)
