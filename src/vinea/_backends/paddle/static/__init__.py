"""Paddle's static graph, with sizes that are known only when it runs. Importing a module of kernels registers them."""

from vinea._backends.paddle.static import control, layers, movement, reductions  # noqa: F401
from vinea._backends.paddle.static.stage import KERNELS

# The eager kernels that ask for no size, and for no value unless they can read it.
_BORROWED = frozenset(["convolve", "gelu", "relu", "sigmoid", "silu"])

# oneDNN's relu6 turns NaN into 0.
KERNELS.borrow(lambda op: (op.elementwise or op.name in _BORROWED) and op.name != "relu6")

__all__ = ["KERNELS"]
