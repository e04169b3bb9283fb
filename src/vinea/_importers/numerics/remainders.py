"""C's remainder of floats."""

from typing import Any

from vinea._ops.arithmetic import copysign
from vinea._ops.creation import ones_like
from vinea._ops.gradients import stop_gradient


def truncated_remainder(x: Any, y: Any) -> Any:
    """Return the remainder that has the sign of `x`. Its gradient in `x` is 1, at zero too."""
    signs = copysign(ones_like(x), stop_gradient(x))
    return (x * signs) % abs(y) * signs
