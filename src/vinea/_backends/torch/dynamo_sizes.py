"""What Dynamo traces in place of Vinea's questions about sizes.

Python's `if` fails on a size that depends on values, as that of `x[mask]` does. These answer as they do
for Vinea's own symbolic sizes: a shortcut is not taken unless it is sure, and a demand becomes a check.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch.fx.experimental.symbolic_shapes import guard_or_false, guard_or_true

from vinea import _shapes
from vinea.errors import ShapeError, VineaError


def proved(condition: Any) -> Any:
    return guard_or_false(condition)


def same_size(a: Any, b: Any) -> Any:
    return guard_or_false(a == b)


def require(
    condition: Any, message: Callable[[], str], error: type[VineaError] = ShapeError, *, implied: Any = True
) -> None:
    if not guard_or_true(condition):
        raise error(message())
    if not guard_or_false(condition):
        torch._check(condition)


torch.compiler.substitute_in_graph(_shapes.proved)(proved)
torch.compiler.substitute_in_graph(_shapes.same_size)(same_size)
torch.compiler.substitute_in_graph(_shapes.require)(require)
