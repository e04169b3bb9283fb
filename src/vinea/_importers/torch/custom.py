"""Calls the conversions that users register, and tells them how to write one that is missing."""

import inspect
import keyword
from typing import Any

import torch

from vinea._core.dtypes import FLOATING
from vinea._core.nest import leaves, map_nest
from vinea._core.registry import backend_of
from vinea._core.scalars import scalar_dtype
from vinea._core.wrapper import Wrapper, unwrap
from vinea._importers.conversions import Conversion, find_conversion
from vinea._importers.torch.locations import failing_line
from vinea._importers.torch.rows import find_row
from vinea._ops.conversion import asarray
from vinea._ops.gradients import refuse_gradient
from vinea.errors import ArgumentError, TracingError, VineaError

_BUILT_IN = ("aten", "prims", "vinea")


def conversion_of(target: Any) -> Conversion | None:
    """Return the user's conversion of an operator. One that writes to an argument can have none."""
    if not isinstance(target, torch._ops.OpOverload) or target._schema.is_mutable:
        return None
    return find_conversion(target._schema.name, target._overloadname)


def is_convertible(target: Any) -> bool:
    return conversion_of(target) is not None or find_row(target) is not None


def is_custom(target: Any) -> bool:
    return isinstance(target, torch._ops.OpOverload) and target.namespace not in _BUILT_IN


def call_conversion(conversion: Conversion, node: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    """Call a conversion, and return its results nested as the node's."""
    who = f"the conversion of {node.target._schema.name}"
    try:
        inspect.signature(conversion.function).bind(*args, **kwargs)
    except TypeError:
        raise ArgumentError(
            f"{who} must take the operator's arguments: ({_parameters(node.target)})"
        ) from None
    except ValueError:
        pass  # A built-in may not tell.
    try:
        results = conversion.function(*args, **kwargs)
    except VineaError:
        raise
    except Exception as error:
        line, cause = failing_line(error), str(error).strip().partition("\n")[0]
        raise TracingError(
            f"{who} raised {type(error).__name__}: {cause}\n"
            + (f"  at {line}\n" if line else "")
            + "It is given vn.Array values, and must compute with Vinea's functions."
        ) from error
    results = _checked(results, node.meta.get("val"), who)
    if conversion.same_gradient or not _has_backward(node.target):
        return results
    reason = (
        f"{node.target._schema.name} has a backward of its own. If the derivative of its conversion "
        "is the same, register that with same_gradient=True"
    )
    sources = list(filter(_is_floating, leaves([args, kwargs])))
    return map_nest(lambda x: refuse_gradient(x, sources, reason) if _is_floating(x) else x, results)


def snippet(operator: Any) -> str:
    """Return the outline of a conversion for an operator."""
    name, overload = operator._schema.name, operator._schema.overload_name
    return (
        f'  @vn.conversion("{name}{"." + overload if overload else ""}")\n'
        f"  def {_identifier(name.partition('::')[2])}({_parameters(operator)}):\n"
        "      return ...  # the same result, from Vinea's functions"
    )


def _has_backward(operator: Any) -> bool:
    name = operator.name()
    # `custom_op` gives each of its operators an autograd kernel, with a backward or without.
    if (definition := torch._library.custom_ops.OPDEFS.get(name)) is not None:
        return definition._backward_fn is not None
    keys = ("Autograd", "AutogradCPU", "AutogradCUDA")
    return is_custom(operator) and any(
        torch._C._dispatch_has_kernel_for_dispatch_key(name, key) for key in keys
    )


def _is_floating(value: Any) -> bool:
    array: Any = value
    return isinstance(value, Wrapper) and array.dtype in FLOATING


def _checked(results: Any, expected: Any, who: str) -> Any:
    """Check the kinds of the results. The interpreter compares shapes and dtypes, as for any row."""
    found = f"{len(results)} results" if isinstance(results, (tuple, list)) else type(results).__name__
    if expected is None:
        return None
    if isinstance(expected, (tuple, list)):
        if not isinstance(results, (tuple, list)) or len(results) != len(expected):
            found = "one array" if isinstance(results, Wrapper) else found
            raise ArgumentError(f"{who} must return a tuple of {len(expected)} results, not {found}")
        return tuple([_checked(*pair, who) for pair in zip(results, expected, strict=True)])
    if not isinstance(expected, torch.Tensor):
        if not isinstance(results, Wrapper) and scalar_dtype(results) is None:
            raise ArgumentError(f"{who} must return a number, not {found}")
        return results
    owner = backend_of(unwrap(results))
    if owner is None or owner.name == "torch":
        raise ArgumentError(f"{who} must return a vn.Array, not {found}")
    return results if isinstance(results, Wrapper) else asarray(results)


def _parameters(operator: Any) -> str:
    arguments = operator._schema.arguments
    named = [_identifier(argument.name) for argument in arguments if argument.kwarg_only]
    positional = [_identifier(argument.name) for argument in arguments if not argument.kwarg_only]
    return ", ".join([*positional, *(["*", *named] if named else [])])


def _identifier(name: str) -> str:
    return f"{name}_" if keyword.iskeyword(name) else name
