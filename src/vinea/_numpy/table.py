"""The table of NumPy functions that are covered, and how a call reaches its entry.

A call is bound to NumPy's own signature, so names and positions are NumPy's. An entry names the
arguments that it honours. Any other is refused unless it has NumPy's default.
"""

import contextlib
import inspect
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from vinea._core.nest import map_nest
from vinea._core.wrapper import Wrapper, wrap
from vinea._numpy.operands import Operands, uncovered, write_out
from vinea._numpy.signatures import signature_of
from vinea._ops.methods import numpy_dtype
from vinea.errors import ArgumentError

Function = TypeVar("Function", bound=Callable[..., Any])

_NOT_GIVEN = inspect.signature(np.sum).parameters["keepdims"].default
# These allow something or choose an algorithm, and never change a value.
_HINTS = frozenset({"subok", "overwrite_input", "optimize", "assume_unique", "stable", "kind", "like"})


@dataclass(frozen=True)
class Entry:
    function: Callable[..., Any]
    #: Whether its results may be its arguments, or views of them.
    views: bool


ENTRIES: dict[Callable[..., Any], Entry] = {}


def covers(*functions: Callable[..., Any], views: bool = False) -> Callable[[Function], Function]:
    """Declare what stands for these NumPy functions. The annotations of `operands` convert its arguments."""

    def decorate(function: Function) -> Function:
        ENTRIES.update(dict.fromkeys(functions, Entry(function, views)))
        return function

    return decorate


def if_present(*names: str) -> list[Callable[..., Any]]:
    """Return those of NumPy's functions that this version has. Many came with NumPy 2."""
    found: list[Callable[..., Any]] = []
    for name in names:
        with contextlib.suppress(AttributeError):
            found.append(operator.attrgetter(name)(np))
    return found


def run_function(array: Wrapper, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    name = f"{function.__module__}.{function.__name__}"
    entry = ENTRIES.get(function)
    if entry is None:
        raise uncovered(name)
    positional, named = _arguments(name, signature_of(function), args, kwargs)
    own = signature_of(entry.function)
    out = named.pop("out", None)
    takes_any = any([item.kind is item.VAR_KEYWORD for item in own.parameters.values()])
    for key in [key for key in named if key not in own.parameters and not takes_any]:
        value, parameter = named.pop(key), signature_of(function).parameters.get(key)
        if key not in _HINTS and not (parameter and _is_default(value, parameter.default)):
            raise uncovered(f"the argument {key} of {name}")
    scope = Operands((array, args, kwargs))
    with scope:
        bound = own.bind(*positional, **named)
        for key, value in bound.arguments.items():
            bound.arguments[key] = _prepared(own.parameters[key], value, scope)
        result = entry.function(*bound.args, **bound.kwargs)
        if out is not None:
            return write_out([result], out if isinstance(out, tuple) else [out])[0]
    return result if entry.views else map_nest(_unlinked, result)


def _arguments(
    name: str, signature: inspect.Signature, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[list[Any], dict[str, Any]]:
    """Split a call into its first and its nameless arguments, and the rest by NumPy's names."""
    try:
        given = signature.bind(*args, **kwargs).arguments
    except TypeError as error:
        raise ArgumentError(f"{name}: {error}") from None
    positional, named = [], {}
    for place, (key, value) in enumerate(given.items()):
        kind = signature.parameters[key].kind
        if kind is inspect.Parameter.VAR_POSITIONAL:
            positional.extend(value)
        elif kind is inspect.Parameter.VAR_KEYWORD:
            named.update(value)
        elif kind is inspect.Parameter.POSITIONAL_ONLY or place == 0:
            positional.append(value)
        elif value is not _NOT_GIVEN:
            named[key] = value
    return positional, named


def _is_default(value: Any, default: Any) -> bool:
    return value is default or (type(value) is type(default) and value == default)


def _prepared(parameter: inspect.Parameter, value: Any, scope: Operands) -> Any:
    if parameter.name == "dtype":
        return None if value is None else numpy_dtype(value)
    marks = getattr(parameter.annotation, "__metadata__", None)
    if marks is None:
        return value
    convert = getattr(scope, marks[0])
    return tuple(map(convert, value)) if parameter.kind is parameter.VAR_POSITIONAL else convert(value)


def _unlinked(result: Any) -> Any:
    return wrap(result.native) if isinstance(result, Wrapper) else result
