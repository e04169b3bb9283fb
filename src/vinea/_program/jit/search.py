"""Finds the variables, attributes and arrays that a function can read.

It starts from the function's closure, its defaults and the globals that it names. It goes on through
functions, nests and attributes, and stops at the code of Python, Vinea and the frameworks.
"""

import dis
import enum
import functools
import operator
import sys
import weakref
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from types import (
    BuiltinMethodType,
    CellType,
    CodeType,
    FunctionType,
    MappingProxyType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
)
from typing import Any, NamedTuple

from vinea._core.backend import Backend
from vinea._core.op import Op
from vinea._core.registry import BACKEND_NAMES, backend_of
from vinea._core.tree import Tree
from vinea._core.wrapper import Wrapper, unwrap
from vinea._program.jit.nests import CONSTANT_TYPES
from vinea.errors import DTypeError

_LIBRARIES = frozenset({*sys.stdlib_module_names, *BACKEND_NAMES, "jaxlib", "scipy", "vinea"})
_CONSTRUCTORS = ("__init__", "__post_init__")
# These name every attribute, such as a log that grows at each step, and computing does not call them.
_UPKEEP = frozenset({*_CONSTRUCTORS, "__repr__", "__str__", "__eq__", "__getstate__", "__setstate__"})
# Code that names one of these reads an object's attributes without naming them.
_READ_ALL = frozenset({"vars", "__dict__", "asdict", "astuple"})
_MISSING = object()


class Place(NamedTuple):
    """A variable, an attribute or an item, and what it held. `where` is equal for it in any search."""

    read: Callable[[], Any]
    value: Any
    name: str
    write: Callable[[Any], None] | None
    where: Any = None

    @property
    def was_empty(self) -> bool:
        return self.value is None or self.value is _MISSING or self.where is None


class Search:
    """Finds the places. Of an object, it follows the attributes that some code that it has met names."""

    def __init__(self, roots: Sequence[Any]) -> None:
        self.places: list[Place] = []
        #: Lists, sets and dicts, each with what iterating over it gave.
        self.collections: list[tuple[Any, tuple[Any, ...], str]] = []
        self.arrays: list[tuple[Any, Backend, str]] = []
        self._seen: dict[int, Any] = {}
        self._names = {"forward"}
        self._holders: list[tuple[Any, set[str]]] = []
        self._waiting = [(root, "an argument") for root in roots]
        while self._waiting:
            while self._waiting:
                self._visit(*self._waiting.pop())
            for holder, followed in self._holders:
                names = self._names | _own_names(holder) if self._names & _READ_ALL else self._names
                for name in names - followed:
                    self._attribute(holder, name)
                followed |= names
        for holder, _ in self._holders:
            self._absent(holder)

    def _visit(self, value: Any, name: str) -> None:
        is_users = not _is_library(type(value).__module__)
        is_constant = isinstance(value, CONSTANT_TYPES) and not (is_users and isinstance(value, enum.Enum))
        if is_constant or value is _MISSING or id(value) in self._seen:
            return
        self._seen[id(value)] = value
        if (backend := owner_of(value)) is not None:
            self.arrays.append((value, backend, name))
        elif isinstance(value, Wrapper):
            self._place(functools.partial(unwrap, value), name, value._rebind, id(value))
        elif isinstance(value, (Tree, dict, MappingProxyType, tuple, frozenset, list, set, deque)):
            self._collection(value, name)
            if is_users:
                self._object(value, name)
        elif isinstance(value, weakref.ref):
            self._follow(name, value())
        elif isinstance(value, FunctionType):
            self._function(value)
        elif isinstance(value, MethodType):
            self._follow(name, value.__func__, value.__self__)
        elif isinstance(value, BuiltinMethodType):
            self._follow(name, value.__self__)
        elif isinstance(value, functools.partial):
            self._follow(name, value.func, value.args, value.keywords)
        elif isinstance(value, (property, staticmethod, classmethod)):
            self._follow(name, value.fget if isinstance(value, property) else value.__func__)
        elif isinstance(value, (ModuleType, type)):
            self._namespace(value)
        else:
            self._object(value, name)

    def _collection(self, value: Any, name: str) -> None:
        if isinstance(value, Mapping):
            self._items(value._items if isinstance(value, Tree) else value, name)
            return
        if not isinstance(value, (tuple, frozenset)):
            self.collections.append((value, tuple(value), name))
        self._follow(name, *value)

    def _function(self, function: FunctionType) -> None:
        if isinstance(op := getattr(function, "op", None), Op):
            self._follow(op.name, op.function)
            return
        cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        if _is_library(function.__globals__.get("__name__")):
            # Such as what `vn.grad` returns. Only what it wraps matters.
            for name, cell in cells:
                held = _content(cell)
                self._follow(name, *filter(callable, held.values() if type(held) is dict else [held]))
            return
        for name, cell in cells:
            write = functools.partial(setattr, cell, "cell_contents")
            self._place(functools.partial(_content, cell), name, write, id(cell))
        if vars(function):
            self._holders.append((function, set()))
        self._follow("a default", function.__defaults__, function.__kwdefaults__)
        # Without a `getattr`, a tuple of names is the keywords of a call.
        names = set(_names_in(function.__code__, "getattr" in _names_in(function.__code__)))
        self._names |= names
        # Not every name: an attribute or a key may be called as a loop's variable is.
        read = names if "globals" in names else set(_globals_in(function.__code__))
        for name in read & function.__globals__.keys():
            self._item(function.__globals__, name, name)

    def _namespace(self, value: Any) -> None:
        """Follow a module or a class of the user's."""
        if not _is_library(value.__module__ if isinstance(value, type) else vars(value).get("__name__")):
            self._holders.append((value, set()))
            if isinstance(value, type):
                self._follow("a class", *value.__bases__)
                # Python calls these by its own names.
                special = {key for key, item in vars(value).items() if key[:2] == "__" and callable(item)}
                self._names |= special - _UPKEEP

    def _object(self, value: Any, name: str) -> None:
        kind = type(value)
        if str(kind.__module__).startswith("vinea._program."):
            return
        self._follow(name, kind)
        is_frozen = getattr(getattr(kind, "__dataclass_params__", None), "frozen", False)
        is_whole = callable(value) or is_frozen or isinstance(value, Mapping)
        if is_whole and isinstance(getattr(value, "__dict__", None), dict):
            # Such as a model or an optimiser, whose attributes a library reads by its own names.
            self._items(vars(value), name)
        else:
            self._holders.append((value, set()))

    def _attribute(self, holder: Any, name: str) -> None:
        if name in getattr(holder, "__dict__", ()):
            read = functools.partial(vars(holder).get, name, _MISSING)
        elif isinstance(getattr(type(holder), name, None), MemberDescriptorType):
            read = functools.partial(getattr, holder, name, _MISSING)
        else:
            return
        self._place(read, name, functools.partial(setattr, holder, name), (id(holder), name))

    def _absent(self, holder: Any) -> None:
        """Watch for a new attribute, which may hide one of a class or the default of a `getattr`."""
        if isinstance(getattr(holder, "__dict__", None), Mapping):
            present = vars(holder).keys()
            absent = {name for name in self._names - present if name[:2] != "__"}
            read = functools.partial(present.isdisjoint, absent)
            self.places.append(Place(read, True, f"the attributes of a {type(holder).__name__}", None))

    def _items(self, mapping: Mapping[Any, Any], name: str) -> None:
        self.collections.append((mapping, tuple(mapping), name))
        for key in list(mapping):
            self._item(mapping, key, key if isinstance(key, str) else name)

    def _item(self, mapping: Any, key: Any, name: str) -> None:
        write = functools.partial(operator.setitem, mapping, key)
        self._place(functools.partial(mapping.get, key, _MISSING), name, write, (id(mapping), key))

    def _place(self, read: Callable[[], Any], name: str, write: Callable[[Any], None], where: Any) -> None:
        self.places.append(Place(read, read(), name, write, where))
        value = self.places[-1].value
        self._follow(name, value)
        if isinstance(value, type) and not _is_library(value.__module__):
            # A class that code names may be called.
            self._follow(name, *[vars(base).get(key) for base in value.__mro__ for key in _CONSTRUCTORS])

    def _follow(self, name: str, *values: Any) -> None:
        self._waiting += [(value, name) for value in values]


def owner_of(value: Any) -> Backend | None:
    try:
        backend = backend_of(value)
        return backend if backend is not None and backend.dtype_of(value) else None
    except DTypeError:  # An array that no op would take.
        return None


def _content(cell: CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return _MISSING


def _own_names(holder: Any) -> set[str]:
    if isinstance(holder, (type, ModuleType)):
        return set()
    return {*getattr(holder, "__dict__", ()), *getattr(type(holder), "__dataclass_fields__", ())}


def _is_library(module: Any) -> bool:
    return str(module).partition(".")[0] in _LIBRARIES


def _names_in(code: CodeType, in_tuples: bool = False) -> Iterator[str]:
    """Yield the globals and attributes that some code names, as text for `getattr` too."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant, in_tuples)
        for item in constant if in_tuples and isinstance(constant, tuple) else (constant,):
            if isinstance(item, str) and item.isidentifier():
                yield item


def _globals_in(code: CodeType) -> Iterator[str]:
    for step in dis.get_instructions(code):
        if step.opname.endswith(("_GLOBAL", "_GLOBALS", "LOAD_NAME")):
            yield step.argval
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _globals_in(constant)
