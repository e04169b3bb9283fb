"""The JAX backend. Importing a module of kernels registers them."""

from vinea._backends.jax import arithmetic, elementwise, gathering, movement, reductions  # noqa: F401
from vinea._backends.jax.backend import BACKEND

__all__ = ["BACKEND"]
