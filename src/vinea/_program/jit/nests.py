"""Takes a call apart into its arrays and a key for all the rest, and puts nests together again."""

import dataclasses
import enum
import operator
from collections.abc import Callable, Mapping, Sequence
from types import MethodType
from typing import Any

import numpy as np

from vinea._core.backend import Backend, Framework
from vinea._core.registry import backend_of
from vinea._core.tree import Tree
from vinea._core.wrapper import Wrapper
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

    __slots__ = ("_backends", "_parts", "args", "arrays", "key", "kwargs", "objects", "wrappers")

    def __init__(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self.args, self.kwargs = args, kwargs
        self.arrays: list[Any] = []
        self.wrappers: dict[int, Wrapper] = {}
        self.objects: list[Any] = []
        self._backends: dict[Backend, None] = {}
        self._parts: list[Any] = [len(args), *kwargs]
        self._visit(args)
        self._visit(kwargs.values())
        modes = [backend.mode() for backend in self._backends if isinstance(backend, Framework)]
        self.key = (*self._parts, *modes) if modes and len(modes) == len(self._backends) else None

    def _visit(self, values: Any) -> None:
        # This runs for every leaf of every call, so each type's handler is looked up and not worked out.
        parts = self._parts
        for value in values:
            kind = type(value)
            handler = _HANDLERS.get(kind) or _HANDLERS.setdefault(kind, _handler_for(value))
            parts.append(kind)
            handler(self, value)

    def _wrapper(self, value: Wrapper) -> None:
        self.wrappers[len(self.arrays)] = value
        self._visit((value.native,))

    def _sequence(self, value: Any) -> None:
        self._parts.append(len(value))
        self._visit(value)

    def _tree(self, value: Tree) -> None:
        items = value._items
        self._parts.append(tuple(items))
        self._visit(items.values())

    def _mapping(self, value: Any) -> None:
        self._parts.append(tuple([key if type(key) is str else (key, repr(key)) for key in value]))
        self._visit(value.values())

    def _record(self, value: Any) -> None:
        self._mapping(_fields(value))

    def _by_value(self, value: Any) -> None:
        self._parts.append(value)

    def _by_text(self, value: Any) -> None:
        self._parts.append(repr(value))

    def _by_identity(self, value: Any) -> None:
        self.objects.append(value)
        # A method is a new object each time that it is looked up.
        is_method = isinstance(value, MethodType)
        self._parts.append((id(value.__func__), id(value.__self__)) if is_method else id(value))


_HANDLERS: dict[type, Callable[[Call, Any], None]] = {}


def _handler_for(value: Any) -> Callable[[Call, Any], None]:
    backend = backend_of(value)
    if backend is not None:
        return _array_handler(backend)
    for kinds, handler in (
        (Wrapper, Call._wrapper),
        ((tuple, list), Call._sequence),
        (Tree, Call._tree),
        (Mapping, Call._mapping),
        (_BY_VALUE, Call._by_value),
        (_BY_TEXT, Call._by_text),
    ):
        if isinstance(value, kinds):
            return handler
    return Call._record if _is_record(value) else Call._by_identity


def _array_handler(backend: Backend) -> Callable[[Call, Any], None]:
    signature_of = backend.signature_of if isinstance(backend, Framework) else id

    def handler(call: Call, array: Any) -> None:
        call.arrays.append(array)
        call._backends[backend] = None
        call._parts.append(signature_of(array))

    return handler


def builder_of(nest: Any, found: list[Any], on_object: Callable[[Any], None] = lambda _: None) -> Builder:
    """Return what makes `nest` again around other arrays, and append its own to `found`.

    Symbolic sizes count as arrays. `on_object` is shown each leaf that is neither one nor a constant.
    """
    if is_array(nest) or isinstance(nest, Symbolic):
        found.append(nest)
        return operator.itemgetter(len(found) - 1)
    kind = type(nest)
    if isinstance(nest, (tuple, list)):
        parts = [builder_of(item, found, on_object) for item in nest]
        make = list if isinstance(nest, list) else getattr(kind, "_make", tuple)
        return lambda values: make([part(values) for part in parts])
    if not isinstance(nest, Mapping) and not _is_record(nest):
        if not isinstance(nest, CONSTANT_TYPES):
            on_object(nest)
        return lambda _: nest
    items = nest if isinstance(nest, Mapping) else _fields(nest)
    named = [(key, builder_of(item, found, on_object)) for key, item in items.items()]
    finish = kind._of if isinstance(nest, Tree) else dict if items is nest else _record_maker(kind)
    return lambda values: finish({key: part(values) for key, part in named})


def _is_record(value: Any) -> bool:
    return dataclasses.is_dataclass(value) and not isinstance(value, type)


def _fields(record: Any) -> dict[str, Any]:
    declared = {field.name: getattr(record, field.name) for field in dataclasses.fields(record)}
    return declared | getattr(record, "__dict__", {})


def _record_maker(kind: type) -> Callable[[dict[str, Any]], Any]:
    def make(fields: dict[str, Any]) -> Any:
        # Its `__post_init__` has already run on these values.
        record: Any = object.__new__(kind)
        for name, value in fields.items():
            object.__setattr__(record, name, value)
        return record

    return make
