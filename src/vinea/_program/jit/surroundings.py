"""What a function reads besides its arguments, so that a trace is not used after that has changed."""

import operator
import weakref
from collections.abc import Sequence
from typing import Any

from vinea._core.backend import Framework
from vinea._core.nest import leaves
from vinea._core.wrapper import unwrap
from vinea._graph.graph import Value
from vinea._program.file.container import stored_bytes
from vinea._program.jit.search import Place, Search, owner_of
from vinea.errors import TracingError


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
        self._roots, self._shared = [function, *objects], snapshots
        #: An array that the function itself changes, as a later call with this trace would not.
        self._written: str | None = None
        search = Search(self._roots)
        self._arrays = [(array, backend) for array, backend, _ in search.arrays if backend.priority > 0]
        self._watch(search)

    def _watch(self, search: Search) -> None:
        self._places, self._collections = search.places, search.collections
        self._snapshots = [
            (self._shared.of(array, backend), name)
            for array, backend, name in search.arrays
            if isinstance(backend, Framework) and backend.is_mutable(array) and backend.is_concrete(array)
        ]

    def changed(self) -> str | None:
        """Return the name of something that is no longer as it was, or None."""
        if self._written is not None:
            return self._written
        for read, value, name, _, _ in self._places:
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
        """Deal with what the function itself has changed while it was traced.

        What it has filled in is watched from now on, and what it has replaced, such as a counter, no longer.
        If it has changed an array, the trace serves this call alone.
        """
        places = [place for place in self._places if place.read() is not place.value]
        collections = [entry for entry in self._collections if not _has_items(*entry[:2])]
        _refuse_traced(places, collections)
        written = [name for snapshot, name in self._snapshots if not snapshot.holds()]
        written += [place.name for place in places if _is_renewed(place.value, place.read())]
        written += [name for now, items, name in collections if any(map(_is_renewed, items, now))]
        if written:
            self._written = written[0]
        elif places or collections:
            self._watch_again(places, {id(entry[0]) for entry in collections})

    def _watch_again(self, changed: list[Place], grown: set[int]) -> None:
        replaced = {place.where for place in changed if not place.was_empty}
        same = {place.where for place in self._places} - {place.where for place in changed}
        self._watch(search := Search(self._roots))
        self._arrays += [(x, owner) for x, owner, _ in search.arrays if isinstance(owner, Framework)]
        # A new integer may be a counter, which each other trace would move on.
        self._places = [
            place
            for place in self._places
            if place.where in same or (place.where not in replaced and type(place.value) is not int)
        ]
        self._collections = [entry for entry in self._collections if id(entry[0]) not in grown]


def _refuse_traced(places: list[Place], collections: list[tuple[Any, tuple[Any, ...], str]]) -> None:
    """Raise if a traced value has taken the place of an array, having put the array back."""
    lost = [place for place in places if _is_replaced(place.value, place.read())]
    for place in lost:
        if place.write is not None:
            place.write(place.value)
    names = [place.name for place in lost]
    for collection, items, name in collections:
        if isinstance(collection, list) and any(map(_is_replaced, items, collection)):
            collection[:] = items
            names.append(name)
    if names:
        raise TracingError(
            f"a jitted function assigned an array to {names[0]!r}, which later calls would not do; "
            "pass it as an argument and return its next value"
        )


def _has_items(collection: Any, items: tuple[Any, ...]) -> bool:
    return len(collection) == len(items) and all(map(operator.is_, collection, items))


def _is_replaced(old: Any, new: Any) -> bool:
    """Whether a traced value has taken the place of a real array."""
    return bool(_real_arrays(old)) and any([isinstance(unwrap(leaf), Value) for leaf in leaves(new)])


def _is_renewed(old: Any, new: Any) -> bool:
    """Whether one real array has taken the place of another."""
    before, after = _real_arrays(old), _real_arrays(new)
    return bool(before - after) and bool(after - before)


def _real_arrays(nest: Any) -> set[int]:
    return {id(x) for x in map(unwrap, leaves(nest)) if owner_of(x) is not None and not isinstance(x, Value)}
