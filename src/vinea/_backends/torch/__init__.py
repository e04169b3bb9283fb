"""The PyTorch backend. Importing a module of kernels registers them."""

from vinea._backends.torch import (  # noqa: F401
    adam,
    bypasses,
    division,
    elementwise,
    extras,
    fft,
    gradients,
    indexing,
    linalg,
    movement,
    nn_activations,
    nn_backward,
    nn_convolution,
    nn_dense,
    nn_fused,
    nn_normalization,
    nn_pooling,
    nn_recurrent,
    nn_resizing,
    random,
    reductions,
    shortcuts,
    unsigned,
    views,
)
from vinea._backends.torch.backend import BACKEND
from vinea._backends.torch.dynamo import keep_calls_whole

__all__ = ["BACKEND"]

keep_calls_whole()
