"""The standard's namespace for each backend: Vinea's functions, with creation bound to that backend."""

import functools
import inspect
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from vinea._core.backend import Backend, Framework
from vinea._core.entry import unconverted
from vinea._core.registry import get_backend
from vinea._core.scope import compiling
from vinea._ops.portable import use_backend
from vinea._version import API_VERSION
from vinea.errors import ArgumentError

# Each version of the standard extends the ones before it.
_API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", API_VERSION)


@unconverted
def namespace(name: str, /) -> ModuleType:
    """Return the Array API namespace that creates `vn.Array` objects on this backend.

    >>> vn.namespace("numpy").ones(2).backend
    'numpy'
    """
    return namespace_of(get_backend(name))


def namespace_of(backend: Backend, api_version: str | None = None) -> ModuleType:
    if api_version is not None and api_version not in _API_VERSIONS:
        raise ArgumentError(
            f"Vinea follows versions {', '.join(_API_VERSIONS)} of the standard, not {api_version!r}"
        )
    top = sys.modules["vinea"]
    # In a trace, and under torch.compile, Vinea's own functions already create in the right place.
    if compiling() or not isinstance(backend, Framework):
        return top
    name = f"{__name__}.{backend.name}"
    return sys.modules.get(name) or _bind_module(top, name, backend.name)


def _bind_module(source: ModuleType, name: str, backend: str) -> ModuleType:
    module = ModuleType(name, source.__doc__)
    for key in source.__all__:
        value = getattr(source, key)
        if isinstance(value, ModuleType):
            value = _bind_module(value, f"{name}.{key}", backend)
        elif inspect.isfunction(value):
            value = _bind_function(value, backend)
        setattr(module, key, value)
    module.__all__ = list(source.__all__)  # type: ignore[attr-defined]
    return sys.modules.setdefault(name, module)


def _bind_function(function: Callable[..., Any], backend: str) -> Callable[..., Any]:
    """Bind a function that takes `backend=`, and an op that has no operand to follow."""
    op = getattr(function, "op", None)
    takes_backend = "backend" in (function.__kwdefaults__ or {})
    if not takes_backend and (op is None or op.operands):
        return function

    @functools.wraps(function)
    def bound(*args: Any, **kwargs: Any) -> Any:
        if takes_backend:
            return function(*args, **{"backend": backend, **kwargs})
        with use_backend(backend):
            return function(*args, **kwargs)

    return unconverted(bound)
