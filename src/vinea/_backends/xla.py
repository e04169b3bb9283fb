"""What the backends that compile with XLA know about it."""

from typing import Any

_FEW_ROWS, _MANY_WEIGHTS = 32, 1 << 16


def swaps_sides(rows: Any, depth: Any, width: Any) -> bool:
    """Whether a layer's weight goes on the left of its product, since XLA repacks the right at each call.

    The width must be even: the result is transposed in halves, or XLA would fold that and swap them back.
    """
    if not all([isinstance(size, int) for size in (rows, depth, width)]):
        return False
    return bool(1 < rows <= _FEW_ROWS and depth * width >= _MANY_WEIGHTS and width % 2 == 0)
