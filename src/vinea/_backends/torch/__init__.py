"""The PyTorch backend. Importing a module of kernels registers them."""

from vinea._backends.torch import (  # noqa: F401
    division,
    elementwise,
    indexing,
    movement,
    reductions,
    unsigned,
)
from vinea._backends.torch.backend import BACKEND

__all__ = ["BACKEND"]
