"""The NumPy backend. Importing a module of kernels registers them."""

from vinea._backends.numpy import elementwise, movement, reductions  # noqa: F401
from vinea._backends.numpy.backend import BACKEND

__all__ = ["BACKEND"]
