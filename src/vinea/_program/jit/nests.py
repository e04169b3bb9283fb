"""Takes a call apart into its arrays and a key for all the rest, and puts nests together again."""

import dataclasses
import enum
from collections.abc import Callable, Mapping, Sequence
from types import MethodType
from typing import Any

import numpy as np

from vinea._core.backend import Backend, Framework
from vinea._core.registry import backend_of
from vinea._core.tree import Tree
from vinea._core.wrapper import Wrapper
from vinea._modules.module import Module
from vinea._program.templates import is_array
from vinea._shapes import Symbolic

#: Makes a nest around the values that it is given.
Builder = Callable[[Sequence[Any]], Any]

_BY_VALUE = (type(None), int, str, bytes, enum.Enum, type(Ellipsis))
# Equality would take -0.0 for 0.0, and never match a NaN.
_BY_TEXT = (float, complex, range, slice, np.dtype)
#: The leaves that nothing can change.
CONSTANT_TYPES = (*_BY_VALUE, *_BY_TEXT)


class Call:
    """The arguments of one call.

    Attributes:
        arrays: The bare arrays, in order.
        wrappers: Those that came as a `vn.Array`, by position.
        objects: The leaves that count by identity.
        key: Equal for calls that one trace serves, or None if there is nothing to compile.
    """

    __slots__ = ("args", "arrays", "key", "kwargs", "objects", "wrappers")

    def __init__(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self.args, self.kwargs = args, kwargs
        arrays: list[Any] = []
        self.arrays = arrays
        self.wrappers: dict[int, Wrapper] = {}
        self.objects: list[Any] = []
        backends: dict[Backend, None] = {}
        parts: list[Any] = [len(args), *kwargs]
        # This runs for every leaf of every call, so it is one loop, and the usual cases call no Python.
        waiting = [*args, *kwargs.values()][::-1]
        while waiting:
            value = waiting.pop()
            kind = type(value)
            role, backend, describe = _ROLES.get(kind) or _ROLES.setdefault(kind, _role_of(value))
            if backend is not None:
                arrays.append(value)
                backends[backend] = None
            elif role is Tree:
                value = value._items
                waiting += reversed(value.values())
            elif role is Sequence:
                waiting += reversed(value)
            elif role is Mapping:
                value = value if isinstance(value, Mapping) else _fields(value)
                waiting += list(value.values())[::-1]
            elif role is Wrapper:
                self.wrappers[len(arrays)] = value
                waiting.append(value.native)
            elif role is object:
                self.objects.append(value)
            parts += kind, describe(value)
        modes = [backend.mode() for backend in backends if isinstance(backend, Framework)]
        self.key = (*parts, *modes) if modes and len(modes) == len(backends) else None

    def roots(self) -> list[Any]:
        """Return what leads to code or state that the key says nothing of: the objects, and the others' classes."""
        return [*self.objects, *[part for part in self.key or () if isinstance(part, (type, enum.Enum))]]


#: How a type is taken apart, its backend if it is an array, and what gives a value's part of the key.
_Role = tuple[Any, Backend | None, Callable[[Any], Any]]
_ROLES: dict[type, _Role] = {}


def _role_of(value: Any) -> _Role:
    backend = backend_of(value)
    if backend is not None:
        return None, backend, backend.signature_of if isinstance(backend, Framework) else id
    if isinstance(value, Wrapper):
        return Wrapper, None, type
    if isinstance(value, (tuple, list)):
        return Sequence, None, len
    if isinstance(value, Tree):
        return Tree, None, tuple
    if isinstance(value, CONSTANT_TYPES):
        return None, None, (lambda same: same) if isinstance(value, _BY_VALUE) else repr
    if isinstance(value, Mapping) or _is_record(value):
        return Mapping, None, _keys_of
    # A method is a new object each time that it is looked up.
    return object, None, (lambda x: (id(x.__func__), id(x.__self__))) if isinstance(value, MethodType) else id


def _keys_of(mapping: Any) -> tuple[Any, ...]:
    return tuple([key if type(key) is str else (key, repr(key)) for key in mapping])


def builder_of(nest: Any, found: list[Any], on_object: Callable[[Any], None] = lambda _: None) -> Builder:
    """Return what makes `nest` again around other arrays, and append its own to `found`.

    Symbolic sizes count as arrays. `on_object` is shown each leaf that is neither one nor a constant.
    """
    bound: dict[str, Any] = {}

    def name(value: Any) -> str:
        # No text of the user's enters the code.
        bound[made := f"c{len(bound)}"] = value
        return made

    def write(item: Any) -> str:
        if is_array(item) or isinstance(item, Symbolic):
            found.append(item)
            return f"values[{len(found) - 1}]"
        if isinstance(item, (tuple, list)):
            parts = "".join([f"{write(part)}, " for part in item])
            kind = name(type(item)) if hasattr(item, "_fields") else ""
            return f"[{parts}]" if isinstance(item, list) else f"{kind}({parts})"
        if isinstance(item, Mapping):
            pairs = ", ".join([f"{name(key)}: {write(part)}" for key, part in item.items()])
            return f"{name(item._of) if isinstance(item, Tree) else ''}({{{pairs}}})"
        if _is_record(item):
            return f"{name(_record)}({name(type(item))}, {write(_fields(item))})"
        if not isinstance(item, CONSTANT_TYPES):
            on_object(item)
        return name(item)

    builder: Builder = eval(compile(f"lambda values: {write(nest)}", "<vinea nest>", "eval"), bound)
    return builder


def _is_record(value: Any) -> bool:
    return dataclasses.is_dataclass(value) and not isinstance(value, (type, Module))


def _fields(record: Any) -> dict[str, Any]:
    declared = {field.name: getattr(record, field.name) for field in dataclasses.fields(record)}
    return declared | getattr(record, "__dict__", {})


def _record(kind: type, fields: dict[str, Any]) -> Any:
    # Its `__post_init__` has already run on these values.
    record: Any = object.__new__(kind)
    for name, value in fields.items():
        object.__setattr__(record, name, value)
    return record
