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
from vinea._program.jit.search import Search, owner_of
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
        search = Search([function, *objects])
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
        return {isinstance(x, Value) for x in map(unwrap, leaves(nest)) if owner_of(x) is not None}

    return False in kinds(old) and True in kinds(new)
