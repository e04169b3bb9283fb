"""The JAX backend. Importing a module of kernels registers them."""

from vinea._backends.jax import (  # noqa: F401
    arithmetic,
    bypasses,
    complex_functions,
    control,
    elementwise,
    extras,
    fft,
    gathering,
    gradients,
    linalg,
    movement,
    nn_activations,
    nn_backward,
    nn_convolution,
    nn_dense,
    nn_normalization,
    nn_pooling,
    random,
    reductions,
    views,
)
from vinea._backends.jax.backend import BACKEND

__all__ = ["BACKEND"]
