"""The Paddle backend. Importing a module of kernels registers them."""

# First, so that Paddle is imported there and nowhere else.
from vinea._backends.paddle import process  # noqa: F401

# isort: split
from vinea._backends.paddle import (  # noqa: F401
    bypasses,
    complex_functions,
    elementwise,
    extras,
    fft,
    gathering,
    gradients,
    integers,
    linalg,
    movement,
    nn_activations,
    nn_attention,
    nn_convolution,
    nn_fused,
    nn_normalization,
    nn_pooling,
    nn_resizing,
    operators,
    products,
    reductions,
    shortcuts,
    transcendental,
    views,
)

# isort: split
# Last, since it changes the kernels above.
from vinea._backends.paddle import version_3_0  # noqa: F401
from vinea._backends.paddle.backend import BACKEND

__all__ = ["BACKEND"]
