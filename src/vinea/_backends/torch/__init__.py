"""The PyTorch backend. Importing a module of kernels registers them."""

from vinea._backends.torch import (  # noqa: F401  # noqa: F401
    division,
    elementwise,
    indexing,
    movement,
    nn_activations,
    nn_convolution,
    nn_dense,
    nn_normalization,
    nn_pooling,
    reductions,
    unsigned,
)
from vinea._backends.torch.backend import BACKEND

__all__ = ["BACKEND"]
