"""The NumPy backend. Importing a module of kernels registers them."""

from vinea._backends.numpy import (  # noqa: F401
    bypasses,
    elementwise,
    extras,
    fft,
    gradients,
    linalg,
    movement,
    nn_activations,
    nn_attention,
    nn_convolution,
    nn_dense,
    nn_fused,
    nn_normalization,
    nn_pooling,
    random,
    reductions,
    shortcuts,
    views,
)
from vinea._backends.numpy.backend import BACKEND

__all__ = ["BACKEND"]
