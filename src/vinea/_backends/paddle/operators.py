"""Makes a tensor's operators leave a `vn.Array` or a `vn.Container` to its reflected method.

Most of Paddle's arithmetic already does. The operators listed here raise, or answer a plain False.
"""

import functools
from collections.abc import Callable
from typing import Any

import paddle

from vinea._core.tree import Tree
from vinea._core.wrapper import Wrapper

_OPERATORS = ("eq", "ne", "lt", "le", "gt", "ge", "and", "or", "xor", "lshift", "rshift", "truediv")


def _deferring(method: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(method)
    def operator(self: Any, other: Any, /) -> Any:
        return NotImplemented if isinstance(other, (Wrapper, Tree)) else method(self, other)

    return operator


for _name in _OPERATORS:
    setattr(paddle.Tensor, f"__{_name}__", _deferring(getattr(paddle.Tensor, f"__{_name}__")))
