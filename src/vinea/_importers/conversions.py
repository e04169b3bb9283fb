"""`vn.conversion`: users' own conversions of PyTorch's operators. Nothing here imports PyTorch."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from vinea.errors import ArgumentError

Function = TypeVar("Function", bound=Callable[..., Any])

_NAME = re.compile(r"(?:torch\.ops\.)?(\w+)(?:::|\.)(\w+)(?:\.(\w+))?")


class Conversion(NamedTuple):
    function: Callable[..., Any]
    same_gradient: bool


#: By an operator's `namespace::name` and its overload, which is None for all of them.
_CONVERSIONS: dict[tuple[str, str | None], Conversion] = {}


def conversion(operator: Any, /, *, same_gradient: bool = False) -> Callable[[Function], Function]:
    """Register a function written with Vinea that export puts in the place of a PyTorch operator.

    It receives the arguments of the operator's schema, defaults included, with a `vn.Array` for each
    tensor. It must return the shapes and dtypes that the operator does. The newest conversion wins,
    also over Vinea's own.

    Args:
        operator: What `torch.library.custom_op` made, `torch.ops.namespace.name` or one of its
            overloads, or a name such as "namespace::name".
        same_gradient: Whether the function's derivative may stand for a backward that is registered
            for the operator. Otherwise differentiating through the operator raises.

    >>> @vn.conversion("mylib::scaled_tanh")
    ... def scaled_tanh(x, scale):
    ...     return vn.tanh(x) * scale
    """
    key = _key_of(operator)

    def decorate(function: Function) -> Function:
        if not callable(function):
            raise ArgumentError(f"the conversion of {key[0]} must be a function, not {function!r}")
        if key[1] is None:
            for older in [other for other in _CONVERSIONS if other[0] == key[0]]:
                del _CONVERSIONS[older]
        _CONVERSIONS[key] = Conversion(function, same_gradient)
        return function

    return decorate


def find_conversion(name: str, overload: str) -> Conversion | None:
    return _CONVERSIONS.get((name, overload)) or _CONVERSIONS.get((name, None))


def _key_of(operator: Any) -> tuple[str, str | None]:
    kinds = {kind.__name__ for kind in type(operator).__mro__ if kind.__module__.startswith("torch.")}
    if "CustomOpDef" in kinds:
        return operator._opoverload._schema.name, None
    if "OpOverloadPacket" in kinds:
        return operator._qualified_op_name, None
    if "OpOverload" in kinds:
        return operator._schema.name, operator._overloadname
    match = _NAME.fullmatch(operator) if isinstance(operator, str) else None
    if match is None or match[1] == "torch":
        raise ArgumentError(
            f"{operator!r} is not a PyTorch operator. Write @vn.conversion(operator) with what "
            'torch.library.custom_op made, torch.ops.namespace.name, or "namespace::name"'
        )
    return f"{match[1]}::{match[2]}", match[3]
