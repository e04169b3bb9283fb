"""The rows for JAX's primitives, a family to a file."""

from vinea._importers.jax.rows import (  # noqa: F401
    bits,
    control,
    elementwise,
    indexing,
    linalg,
    movement,
    products,
    reductions,
    special,
    windows,
)
from vinea._importers.jax.rows.table import find_row

__all__ = ["find_row"]
