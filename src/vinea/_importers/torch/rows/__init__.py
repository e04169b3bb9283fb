"""The rows: for each ATen operator, a function that makes the same result with Vinea's ops."""

from vinea._importers.torch.rows import (  # noqa: F401
    control,
    creation,
    elementwise,
    fourier,
    indexing,
    layers,
    linalg,
    memory,
    products,
    recurrent,
    reductions,
    scalars,
    sets,
    slicing,
    spatial,
    views,
)
from vinea._importers.torch.rows.table import find_row, is_in_place

__all__ = ["find_row", "is_in_place"]
