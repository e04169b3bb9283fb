"""The TensorFlow backend. Importing a module of kernels registers them."""

from vinea._backends.tensorflow import (  # noqa: F401
    arithmetic,
    elementwise,
    gathering,
    movement,
    nn_convolution,
    nn_pooling,
    products,
    reductions,
    sorting,
)
from vinea._backends.tensorflow.backend import BACKEND

__all__ = ["BACKEND"]
