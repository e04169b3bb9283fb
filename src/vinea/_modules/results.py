"""Keeps what a call returns from changing when the module's own weights come back."""

import copy
import functools
import gc
import inspect
from collections.abc import Iterable, Mapping
from types import FunctionType, GeneratorType, MemberDescriptorType, MethodType, ModuleType
from typing import Any

from vinea._core.nest import map_nest
from vinea._core.registry import backend_of
from vinea._core.wrapper import Wrapper, wrap
from vinea._modules.calls import CALLS
from vinea.errors import UnsupportedError

_PLAIN = (type(None), int, float, complex, str, type, ModuleType)


def settled(output: Any, around: tuple[Any, ...] = ()) -> Any:
    """Cut each array loose from a weight that it may be or be a slice of, as the innermost call ends.

    An object that holds such an array is copied.
    """
    if isinstance(output, Wrapper):
        return wrap(output.native)
    if isinstance(output, (Mapping, tuple, list)):
        return map_nest(lambda leaf: settled(leaf, around), output)
    if any([output is outer for outer in around]) or not _reaches_a_stand_in(output):
        return output
    held = {name: value for name, value in _attributes(output).items() if _reaches_a_stand_in(value)}
    if not held or callable(output):
        raise UnsupportedError(
            f"forward returned a {type(output).__name__} that would read the module's weights after the call, "
            "when they are its own again; return the arrays, in tuples, lists, dicts or dataclasses"
        )
    copied = copy.copy(output)
    for name, value in held.items():
        object.__setattr__(copied, name, settled(value, (*around, output)))
    return copied


def _reaches_a_stand_in(root: Any) -> bool:
    waiting, seen = [root], {}
    while waiting:
        value = waiting.pop()
        if isinstance(value, Wrapper):
            whole = value if value._view is None else value._links()[-1][1].parent
            if id(whole) in CALLS.get()[0].values:
                return True
        elif not isinstance(value, _PLAIN) and backend_of(value) is None and id(value) not in seen:
            seen[id(value)] = value
            waiting += _parts(value)
    return False


def _parts(value: Any) -> Iterable[Any]:
    if isinstance(value, (Mapping, tuple, list)):
        return value.values() if isinstance(value, Mapping) else value
    if isinstance(value, FunctionType):
        return [*gc.get_referents(*value.__closure__ or ()), value.__defaults__]
    if isinstance(value, MethodType):
        return [value.__self__]
    if isinstance(value, functools.partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, GeneratorType):
        return inspect.getgeneratorlocals(value).values()
    return _attributes(value).values()


def _attributes(value: Any) -> dict[str, Any]:
    found = dict(getattr(value, "__dict__", {}))
    for kind in type(value).__mro__:
        if hasattr(kind, "__slots__"):
            slots = [name for name, item in vars(kind).items() if isinstance(item, MemberDescriptorType)]
            found.update({name: getattr(value, name) for name in slots if hasattr(value, name)})
    return found
