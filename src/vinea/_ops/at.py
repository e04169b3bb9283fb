"""`vn.at`: updates that return a new array, for every framework's arrays."""

from typing import Any

from vinea._core.entry import unconverted
from vinea._core.parameters import ArrayT
from vinea._core.registry import backend_of
from vinea._core.wrapper import Wrapper, unwrap, wrap
from vinea._ops.indexing import get_item, updated
from vinea.errors import DTypeError, IndexingError

_NO_INDEX = object()


class at:
    """Update an array at an index without changing it: `vn.at(x)[index].add(value)`.

    Every duplicate index takes part, and for `set` the last one wins.

    >>> vn.at(vn.zeros(3))[[0, 0, 2]].add(1).tolist()
    [2.0, 0.0, 1.0]
    """

    __slots__ = ("_index", "_x")

    @unconverted
    def __init__(self, x: ArrayT, index: Any = _NO_INDEX, /) -> None:
        if backend_of(unwrap(x)) is None:
            raise DTypeError(f"at needs an array, not {type(x).__name__}; convert it with vn.asarray")
        self._x = x
        self._index = index

    def __getitem__(self, index: Any) -> "at":
        if self._index is not _NO_INDEX:
            raise IndexingError("at takes one index; write at(x)[i, j] rather than at(x)[i][j]")
        return at(self._x, index)

    @unconverted
    def get(self) -> ArrayT:
        """Return the elements at the index, by NumPy's rules whatever the framework."""
        return self._like_input(get_item(self._array(), self._index))

    @unconverted
    def set(self, value: ArrayT, /) -> ArrayT:
        """Replace the elements at the index."""
        return self._update(value, "set")

    @unconverted
    def add(self, value: ArrayT, /) -> ArrayT:
        """Add to the elements at the index."""
        return self._update(value, "add")

    @unconverted
    def multiply(self, value: ArrayT, /) -> ArrayT:
        """Multiply the elements at the index."""
        return self._update(value, "multiply")

    @unconverted
    def min(self, value: ArrayT, /) -> ArrayT:
        """Lower the elements at the index to at most `value`."""
        return self._update(value, "min")

    @unconverted
    def max(self, value: ArrayT, /) -> ArrayT:
        """Raise the elements at the index to at least `value`."""
        return self._update(value, "max")

    def _array(self) -> Any:
        if self._index is _NO_INDEX:
            raise IndexingError("at needs an index; write at(x)[index]")
        return wrap(unwrap(self._x))

    def _update(self, value: Any, mode: str) -> Any:
        return self._like_input(updated(self._array(), self._index, value, mode))

    def _like_input(self, result: Any) -> Any:
        is_bare = (
            not isinstance(self._x, Wrapper) and result._backend.priority < 2 and not result._backend.tracks
        )
        return result.native if is_bare else wrap(result.native)
