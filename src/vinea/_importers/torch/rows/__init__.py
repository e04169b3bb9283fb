"""The rows: for each ATen operator, a function that makes the same result with Vinea's ops."""

from vinea._importers.torch.rows import (  # noqa: F401
    bessel,
    control,
    creation,
    elementwise,
    factors,
    fourier,
    grouped,
    indexing,
    layers,
    linalg,
    losses,
    memory,
    products,
    quantization,
    recurrent,
    reductions,
    scalars,
    sets,
    slicing,
    spatial,
    special,
    statistics,
    views,
)
from vinea._importers.torch.rows.table import find_row, is_in_place

__all__ = ["find_row", "is_in_place"]
