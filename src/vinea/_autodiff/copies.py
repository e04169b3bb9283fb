"""Copies of the arrays that a caller could write to before their gradient is taken."""

from typing import Any

from vinea._core.backend import Framework
from vinea._core.registry import backend_of
from vinea._core.tracking import current
from vinea._core.wrapper import unwrap, wrap
from vinea._ops import casting, reductions

# Up to this many elements, another copy costs less than comparing with the last.
_SMALL = 4096


def private(payload: Any) -> Any:
    """Return a bare array's values in memory that nobody else can write to."""
    payload = current(payload)
    return unwrap(casting.copy(payload)) if _mutable_owner(payload) else payload


class Constants:
    """Keeps the operands that a tape does not follow, such as a mask that a loop fills in step by step."""

    def __init__(self) -> None:
        self._last: dict[int, Any] = {}

    def kept(self, payload: Any) -> Any:
        """Return it as it is now. A large one that is used again unchanged, as a weight is, has one copy."""
        backend = _mutable_owner(payload)
        # A framework's autodiff has guards of its own, and tells apart arrays that are equal.
        if backend is None or backend.is_tracked(payload):
            return payload
        if wrap(payload).size <= _SMALL:
            return private(payload)
        if id(payload) not in self._last or not _are_equal(wrap(payload), wrap(self._last[id(payload)])):
            self._last[id(payload)] = private(payload)
        return self._last[id(payload)]


def _mutable_owner(payload: Any) -> Framework | None:
    backend = backend_of(payload)
    return backend if isinstance(backend, Framework) and backend.is_mutable(payload) else None


def _are_equal(x: Any, y: Any) -> bool:
    return (x.shape, x.dtype, x.device) == (y.shape, y.dtype, y.device) and bool(reductions.all(x == y))
