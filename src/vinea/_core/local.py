"""Values that hold for the length of a `with` block, in one thread or task."""

from contextvars import ContextVar
from typing import Any, Generic, TypeVar

from vinea._core.scope import compiling

Value = TypeVar("Value")


class Local(Generic[Value]):
    """A ContextVar that `torch.compile` can follow. Dynamo only simulates the writes to `_compiled`."""

    def __init__(self, name: str, default: Value) -> None:
        self._variable = ContextVar(name, default=default)
        self._compiled = default

    def get(self) -> Value:
        return self._compiled if compiling() else self._variable.get()

    def holding(self, value: Value) -> "_Holding":
        return _Holding(self, value)

    def _set(self, value: Value) -> None:
        if compiling():
            self._compiled = value
        else:
            self._variable.set(value)


class _Holding:
    def __init__(self, local: Local[Any], value: Any) -> None:
        self._local, self._value = local, value

    def __enter__(self) -> None:
        self._outer = self._local.get()
        self._local._set(self._value)

    def __exit__(self, *_error: object) -> None:
        self._local._set(self._outer)


#: How many branches and loop bodies the running code is inside.
CONTROL_DEPTH = Local("vinea_control_depth", 0)
