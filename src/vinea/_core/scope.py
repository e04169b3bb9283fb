"""Where arrays are created when no operand says: the innermost `use_backend`, body or trace decides."""

import sys
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from vinea._core.backend import Backend

_MODULES = sys.modules


def compiling() -> bool:
    """Whether `torch.compile` is tracing this code. It cannot follow ContextVars, and guards on caches."""
    torch = _MODULES.get("torch")
    return torch is not None and torch.compiler.is_dynamo_compiling()


class Scope:
    """A context manager that makes creation follow `backend`, on the device of the array `like`."""

    def __init__(self, backend: "Backend", like: Any = None, device: str | None = None) -> None:
        self.backend = backend.base if backend.tracks else backend
        self.like = backend.untracked(like) if backend.tracks else like
        self.device = device
        self._outer: Any = None

    def creation_device(self) -> str | None:
        return self.device if self.like is None else self.backend.creation_device(self.like)

    def __enter__(self) -> None:
        if compiling():
            self._outer = _COMPILED.scope
            _COMPILED.scope = self
        else:
            self._outer = _CURRENT.set(self)

    def __exit__(self, *_error: object) -> None:
        if compiling():
            _COMPILED.scope = self._outer
        else:
            _CURRENT.reset(self._outer)


class _Compiled:
    """The scope as Dynamo sees it. Dynamo only simulates the writes, so threads do not share them."""

    def __init__(self) -> None:
        self.scope: Scope | None = None


_COMPILED = _Compiled()
_CURRENT: ContextVar[Scope | None] = ContextVar("vinea_scope", default=None)

#: One item for each trace in progress on any thread. While it is empty, no size can be symbolic.
ACTIVE_TRACES: list[object] = []


def current_scope() -> Scope | None:
    return _COMPILED.scope if compiling() else _CURRENT.get()
