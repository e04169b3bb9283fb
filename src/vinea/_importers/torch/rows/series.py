"""The working precision of the special functions."""

from collections.abc import Callable
from typing import Any

from vinea._core import dtypes
from vinea._importers.torch.rows.promotion import floating_type, promoted
from vinea._ops.casting import cast
from vinea._ops.rules import broadcast_shapes
from vinea._ops.shaping import stretched


def in_floats(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return a row that gives `function` floats of one shape, in single precision at least."""

    def computed(*operands: Any) -> Any:
        dtype = floating_type(*operands)
        arrays = promoted(*operands, dtype=dtypes.promote(dtype, dtypes.float32))
        shape = broadcast_shapes(*[x.shape for x in arrays])
        return cast(function(*[stretched(x, shape) for x in arrays]), dtype)

    return computed
