"""Lets TensorFlow's own functions and operators take a `vn.Array`."""

import functools
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from vinea._backends.tensorflow.backend import BACKEND
from vinea._core.dispatch import adopt, common_backend
from vinea._core.tree import Tree
from vinea._core.wrapper import Wrapper

_OPERATORS = (
    *("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul"),
    *("and", "or", "xor", "eq", "ne", "lt", "le", "gt", "ge"),
)


def _to_tensor(value: Wrapper, dtype: Any = None, name: str | None = None, as_ref: bool = False) -> Any:
    """Hand over the tensor itself. TensorFlow would read it through NumPy, which loses gradients."""
    if common_backend([value.native]) is not BACKEND:
        # This refuses another framework's array, as an op would.
        common_backend([tf.constant(0), value.native])
    return tf.convert_to_tensor(adopt(value.native, BACKEND, None), dtype, name=name)


def _deferring(method: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """Make an operator leave a `vn.Array` to its reflected method, and change nothing else.

    TensorFlow has no `__array_priority__`, and its dispatchers miss cases: a boolean tensor times
    anything is cast to bool before they are asked.
    """

    @functools.wraps(method)
    def operator(tensor: Any, other: Any) -> Any:
        return NotImplemented if isinstance(other, (Wrapper, Tree)) else method(tensor, other)

    return operator


tf.register_tensor_conversion_function(Wrapper, _to_tensor, priority=0)
for _owner in (tf.Tensor, tf.Variable):
    for _name in _OPERATORS:
        setattr(_owner, f"__{_name}__", _deferring(getattr(_owner, f"__{_name}__")))
