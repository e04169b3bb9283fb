"""The TensorFlow backend. Importing a module of kernels registers them."""

from vinea._backends.tensorflow import (  # noqa: F401
    arithmetic,
    bypasses,
    control,
    elementwise,
    extras,
    fft,
    gathering,
    gradients,
    interop,
    linalg,
    movement,
    nn_activations,
    nn_convolution,
    nn_dense,
    nn_normalization,
    nn_pooling,
    products,
    random,
    reductions,
    sorting,
    transcendental,
    views,
)
from vinea._backends.tensorflow.backend import BACKEND

__all__ = ["BACKEND"]
