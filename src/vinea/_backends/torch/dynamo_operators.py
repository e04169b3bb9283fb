"""Sends the operators of `vn.Array` and `vn.Container` that Dynamo does not trace to their methods.

Dynamo has no rule for `@` or `~` on a class of ours, and takes any operator with a tensor or a symbolic
size on one side for that side's. It has no hook for this, so its handler is wrapped.
Operators on anything else are left to it.
This module is imported only once Dynamo is running, which is slow to load.
"""

import operator
from typing import Any

from torch._dynamo.symbolic_convert import compare_op_handlers
from torch._dynamo.variables import BuiltinVariable, LazyVariableTracker, UserDefinedObjectVariable

from vinea._backends.torch import dynamo_sizes  # noqa: F401
from vinea._backends.torch.backend import BACKEND
from vinea._core.registry import get_backend
from vinea._ops.array import Array
from vinea._ops.container import Container

__all__ = ["BACKEND"]

_BINARY = "add sub mul truediv floordiv mod pow matmul and or xor lshift rshift".split()  # noqa: SIM905
#: For each operator, the method of an array on its left, and that of an array on its right.
_METHODS = {
    getattr(operator, f"__{prefix}{name}__"): (f"__{prefix}{name}__", f"__r{name}__")
    for name in _BINARY
    for prefix in ("", "i")
}
_COMPARISONS = {
    "<": ("lt", "gt"),
    "<=": ("le", "ge"),
    ">": ("gt", "lt"),
    ">=": ("ge", "le"),
    "==": ("eq", "eq"),
    "!=": ("ne", "ne"),
}
_OURS = (Array, Container)
_call_builtin = BuiltinVariable.call_function


def _is_ours(variable: Any) -> bool:
    # Realising a lazy variable would add guards to code that has nothing to do with Vinea.
    if issubclass(type(variable), LazyVariableTracker) and not variable.is_realized():
        return issubclass(variable.peek_type(), _OURS)
    variable = variable.unwrap()
    return isinstance(variable, UserDefinedObjectVariable) and issubclass(type(variable.value), _OURS)


def _call_function(self: Any, tx: Any, args: Any, kwargs: Any) -> Any:
    if self.fn is operator.invert and len(args) == 1 and _is_ours(args[0]):
        return args[0].call_method(tx, "__invert__", [], {})
    if self.fn in _METHODS and len(args) == 2:
        for method, (array, other) in zip(_METHODS[self.fn], (args, args[::-1]), strict=True):
            if _is_ours(array):
                result = array.call_method(tx, method, [other], {})
                if not (result.is_python_constant() and result.as_python_constant() is NotImplemented):
                    return result
    return _call_builtin(self, tx, args, kwargs)


def _install() -> None:
    BuiltinVariable.call_function = _call_function
    # Comparisons go through a table of methods that were bound before the line above.
    for symbol, (name, mirrored) in _COMPARISONS.items():
        _METHODS[getattr(operator, name)] = (f"__{name}__", f"__{mirrored}__")
        compare_op_handlers[symbol] = BuiltinVariable(getattr(operator, name)).call_function


_install()
# This may be the backend's first use, and users' kernels may be waiting for it.
get_backend("torch")
