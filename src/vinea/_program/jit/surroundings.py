"""What a function reads besides its arguments, so that a trace is not used after that has changed.

The search starts from its closure, its defaults and the globals that it names. It goes on through
functions, nests and attributes, and stops at the code of Python, Vinea and the frameworks.
"""

import functools
import operator
import sys
import weakref
from collections.abc import Callable, Iterator, Sequence
from types import CellType, CodeType, FunctionType, MemberDescriptorType, MethodType, ModuleType
from typing import Any, NamedTuple

from vinea._core.backend import Backend, Framework
from vinea._core.nest import leaves
from vinea._core.op import Op
from vinea._core.registry import BACKEND_NAMES, backend_of
from vinea._core.tree import Tree
from vinea._core.wrapper import Wrapper, unwrap
from vinea._graph.graph import Value
from vinea._program.file.container import stored_bytes
from vinea._program.jit.nests import CONSTANT_TYPES
from vinea.errors import DTypeError, TracingError

_LIBRARIES = frozenset({*sys.stdlib_module_names, *BACKEND_NAMES, "jaxlib", "scipy", "vinea"})
_MISSING = object()


class _Place(NamedTuple):
    """A variable, an attribute or an item, and what it held."""

    read: Callable[[], Any]
    value: Any
    name: str
    write: Callable[[Any], None] | None


class _Snapshot:
    """The contents of an array that can be written to."""

    def __init__(self, array: Any, backend: Framework) -> None:
        self._array, self._backend = array, backend
        values = backend.to_numpy(array)
        self._type, self._bytes = (values.shape, values.dtype), stored_bytes(values).tobytes()

    def holds(self) -> bool:
        values = self._backend.to_numpy(self._array)
        # `startswith` compares with a buffer, without copying it.
        return (values.shape, values.dtype) == self._type and self._bytes.startswith(
            stored_bytes(values).data
        )


class Snapshots:
    """Lets the traces of one function share their copy of an array."""

    def __init__(self) -> None:
        self._taken: weakref.WeakValueDictionary[int, _Snapshot] = weakref.WeakValueDictionary()

    def of(self, array: Any, backend: Framework) -> _Snapshot:
        found = self._taken.get(id(array))
        if found is None or not found.holds():
            found = self._taken[id(array)] = _Snapshot(array, backend)
        return found


class Surroundings:
    """The state of all that a function and its opaque arguments reach, taken before it is traced."""

    def __init__(self, function: Any, objects: Sequence[Any], snapshots: Snapshots) -> None:
        search = _Search([function, *objects])
        self._places = search.places
        self._collections = search.collections
        self._arrays = [(array, backend) for array, backend, _ in search.arrays if backend.priority > 0]
        self._snapshots = [
            (snapshots.of(array, backend), name)
            for array, backend, name in search.arrays
            if isinstance(backend, Framework) and backend.is_mutable(array) and backend.is_concrete(array)
        ]

    def changed(self) -> str | None:
        """Return the name of something that is no longer as it was, or None."""
        for read, value, name, _ in self._places:
            if read() is not value:
                return name
        for collection, items, name in self._collections:
            if not _has_items(collection, items):
                return name
        if self._snapshots and self.is_tracked():
            return None  # The trace will not be used, and the arrays may have no values to compare.
        for snapshot, name in self._snapshots:
            if not snapshot.holds():
                return name
        return None

    def is_tracked(self) -> bool:
        """Whether an autodiff or a compiler follows one of the arrays, which a constant would hide from it."""
        return any([not isinstance(owner, Framework) or owner.is_tracked(x) for x, owner in self._arrays])

    def settle(self) -> None:
        """After the trace, stop watching what the function itself changes. It may not replace arrays."""
        changed = [place for place in self._places if place.read() is not place.value]
        lost = [place for place in changed if _is_replaced(place.value, place.read())]
        for place in lost:
            if place.write is not None:
                place.write(place.value)
        names = [place.name for place in lost]
        for collection, items, name in self._collections:
            if isinstance(collection, list) and any(map(_is_replaced, items, collection)):
                collection[:] = items
                names.append(name)
        if names:
            raise TracingError(
                f"a jitted function assigned an array to {names[0]!r}, which later calls would not do; "
                "pass it as an argument and return its next value"
            )
        self._places = [place for place in self._places if place.read() is place.value]
        self._collections = [entry for entry in self._collections if _has_items(*entry[:2])]
        self._snapshots = [entry for entry in self._snapshots if entry[0].holds()]


def _has_items(collection: Any, items: tuple[Any, ...]) -> bool:
    return len(collection) == len(items) and all(map(operator.is_, collection, items))


def _is_replaced(old: Any, new: Any) -> bool:
    """Whether a traced value has taken the place of a real array."""

    def kinds(nest: Any) -> set[bool]:
        return {isinstance(x, Value) for x in map(unwrap, leaves(nest)) if _owner(x) is not None}

    return False in kinds(old) and True in kinds(new)


class _Search:
    """Finds the places. Of an object, it follows the attributes that some code that it has met names."""

    def __init__(self, roots: Sequence[Any]) -> None:
        self.places: list[_Place] = []
        #: Lists, sets and dicts, each with what iterating over it gave.
        self.collections: list[tuple[Any, tuple[Any, ...], str]] = []
        self.arrays: list[tuple[Any, Backend, str]] = []
        self._seen: dict[int, Any] = {}
        self._names = {"__call__", "__init__"}
        self._holders: list[tuple[Any, set[str]]] = []
        self._waiting = [(root, "an argument") for root in roots]
        while self._waiting:
            while self._waiting:
                self._visit(*self._waiting.pop())
            for holder, followed in self._holders:
                for name in self._names - followed:
                    self._attribute(holder, name)
                followed |= self._names

    def _visit(self, value: Any, name: str) -> None:
        if isinstance(value, CONSTANT_TYPES) or value is _MISSING or id(value) in self._seen:
            return
        self._seen[id(value)] = value
        if (backend := _owner(value)) is not None:
            self.arrays.append((value, backend, name))
        elif isinstance(value, Wrapper):
            self._place(functools.partial(unwrap, value), name, value._rebind)
        elif isinstance(value, (Tree, dict)):
            self._items(value._items if isinstance(value, Tree) else value, name)
        elif isinstance(value, (tuple, list, set, frozenset)):
            if isinstance(value, (list, set)):
                self.collections.append((value, tuple(value), name))
            self._follow(name, *value)
        elif isinstance(value, FunctionType):
            self._function(value)
        elif isinstance(value, MethodType):
            self._follow(name, value.__func__, value.__self__)
        elif isinstance(value, functools.partial):
            self._follow(name, value.func, value.args, value.keywords)
        elif isinstance(value, (property, staticmethod, classmethod)):
            self._follow(name, value.fget if isinstance(value, property) else value.__func__)
        elif isinstance(value, (ModuleType, type)):
            self._namespace(value)
        else:
            self._object(value, name)

    def _function(self, function: FunctionType) -> None:
        if isinstance(op := getattr(function, "op", None), Op):
            self._follow(op.name, op.function)
            return
        cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        if _is_library(function.__globals__.get("__name__")):
            # Such as what `vn.grad` returns. Only what it wraps matters.
            for name, cell in cells:
                self._follow(name, *filter(callable, [_content(cell)]))
            return
        for name, cell in cells:
            self._place(
                functools.partial(_content, cell), name, functools.partial(setattr, cell, "cell_contents")
            )
        self._follow("a default", function.__defaults__, function.__kwdefaults__)
        names = set(_names_in(function.__code__))
        self._names |= names
        for name in names & function.__globals__.keys():
            self._item(function.__globals__, name, name)

    def _namespace(self, value: Any) -> None:
        """Follow a module or a class of the user's."""
        if not _is_library(value.__module__ if isinstance(value, type) else vars(value).get("__name__")):
            self._holders.append((value, set()))
            self._follow("a class", *(value.__bases__ if isinstance(value, type) else ()))

    def _object(self, value: Any, name: str) -> None:
        kind = type(value)
        if str(kind.__module__).startswith("vinea._program."):
            return
        self._follow(name, kind)
        is_frozen = getattr(getattr(kind, "__dataclass_params__", None), "frozen", False)
        if (callable(value) or is_frozen) and isinstance(getattr(value, "__dict__", None), dict):
            # A model or an optimiser: a library reads its attributes, and calls its methods, by its own names.
            self._items(vars(value), name)
            self._names.add("forward")
        else:
            self._holders.append((value, set()))

    def _attribute(self, holder: Any, name: str) -> None:
        if name in getattr(holder, "__dict__", ()):
            self._place(
                functools.partial(vars(holder).get, name, _MISSING),
                name,
                functools.partial(setattr, holder, name),
            )
        elif isinstance(getattr(type(holder), name, None), MemberDescriptorType):
            self._place(
                functools.partial(getattr, holder, name, _MISSING),
                name,
                functools.partial(setattr, holder, name),
            )
        elif hasattr(holder, "__dict__") and hasattr(type(holder), name) and not name.startswith("__"):
            # It may come to hide the attribute of its class.
            self._item(vars(holder), name, name)

    def _items(self, mapping: dict[Any, Any], name: str) -> None:
        self.collections.append((mapping, tuple(mapping), name))
        for key in list(mapping):
            self._item(mapping, key, key if isinstance(key, str) else name)

    def _item(self, mapping: Any, key: Any, name: str) -> None:
        write = functools.partial(operator.setitem, mapping, key)
        self._place(functools.partial(mapping.get, key, _MISSING), name, write)

    def _place(self, read: Callable[[], Any], name: str, write: Callable[[Any], None]) -> None:
        self.places.append(_Place(read, read(), name, write))
        self._follow(name, self.places[-1].value)

    def _follow(self, name: str, *values: Any) -> None:
        self._waiting += [(value, name) for value in values]


def _owner(value: Any) -> Backend | None:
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


def _is_library(module: Any) -> bool:
    return str(module).partition(".")[0] in _LIBRARIES


def _names_in(code: CodeType) -> Iterator[str]:
    """Yield the globals and attributes that some code names, as text for `getattr` too."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)
        elif isinstance(constant, str) and constant.isidentifier():
            yield constant
