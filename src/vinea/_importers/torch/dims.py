"""`torch.export.Dim` objects as Vinea's sizes."""

from typing import Any

import torch
from torch.export.dynamic_shapes import _DimHint

from vinea._shapes import Dim
from vinea.errors import ArgumentError


def as_size(dim: Any) -> Any:
    """Translate one of PyTorch's dims. Anything else comes back as it is."""
    if isinstance(dim, _DimHint):
        if dim.min is not None or dim.max is not None:
            raise ArgumentError(
                f"a hint cannot have limits, as {dim} has; write vn.Dim('name', min=..., max=...) instead"
            )
        return None if dim.type.name == "STATIC" else Dim.AUTO
    if not isinstance(dim, torch.export.Dim):
        return dim
    if hasattr(dim, "root"):
        return dim.fn(as_size(dim.root))
    return ranged(dim.__name__, dim.min, dim.max)


def ranged(name: str, low: Any, high: Any) -> Dim:
    """Return a dim with a range of PyTorch's, in which a minimum of 0 means that none was stated."""
    return Dim(name, min=max(int(low), 1), max=int(high) if high < 2**62 else None)
