"""Finds backends by name and by array, and imports a framework only when it is asked for."""

import importlib
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from vinea._core import plugins
from vinea._core.backend import Backend, Framework, SymbolicBackend
from vinea._core.scope import compiling, current_scope
from vinea.errors import BackendError, DTypeError

#: Each backend's name, which is also its framework's import name, and the distribution to install.
DISTRIBUTIONS = {
    "numpy": "numpy",
    "torch": "torch",
    "jax": "jax",
    "tensorflow": "tensorflow",
    "paddle": "paddlepaddle",
}
BACKEND_NAMES = tuple(DISTRIBUTIONS)

_LOADED: dict[str, Framework] = {}
_WAITING: dict[str, list[Callable[[Framework], None]]] = {}
_BY_TYPE: dict[type, Backend | None] = {}
# Packages that define each framework's array classes.
_HOMES = {
    "numpy": "numpy",
    "torch": "torch",
    "jax": "jax",
    "jaxlib": "jax",
    "tensorflow": "tensorflow",
    "paddle": "paddle",
}


def get_backend(name: str) -> Framework:
    """Return a backend by name, importing its framework if need be."""
    if name == "torch" and compiling():
        return _compiled_backend()
    if check_backend_name(name) not in _LOADED:
        backend = _built_in(name) if name in DISTRIBUTIONS else plugins.load(plugins.entry_points()[name])
        # Another thread may have got there first, and importing a plugin may itself ask for it.
        backend = _LOADED.setdefault(name, backend)
        for action in _WAITING.pop(name, []):
            action(backend)
        if name not in DISTRIBUTIONS:
            for kind in [kind for kind, owner in list(_BY_TYPE.items()) if owner is None]:
                _BY_TYPE.pop(kind, None)
    return _LOADED[name]


def backend_names() -> tuple[str, ...]:
    """Return the names of Vinea's backends, and then of those that installed packages provide."""
    return tuple(dict.fromkeys([*BACKEND_NAMES, *_LOADED, *sorted(plugins.entry_points())]))


def check_backend_name(name: str) -> str:
    if isinstance(name, str) and (name in DISTRIBUTIONS or name in _LOADED):
        return name
    names = backend_names() if isinstance(name, str) else BACKEND_NAMES
    if not isinstance(name, str) or name not in names:
        raise BackendError(f"there is no backend named {name!r}; use one of {', '.join(names)}")
    return name


def when_loaded(name: str, action: Callable[[Framework], None]) -> None:
    """Call `action` on a backend: now if it is in use, and otherwise when something first needs it."""
    if check_backend_name(name) in _LOADED:
        action(_LOADED[name])
    else:
        _WAITING.setdefault(name, []).append(action)


def _built_in(name: str) -> Framework:
    try:
        backend: Framework = importlib.import_module(f"vinea._backends.{name}").BACKEND
    except ImportError as error:
        missing = isinstance(error, ModuleNotFoundError) and (error.name or "").partition(".")[0] == name
        state = "is not installed" if missing else f"cannot be imported ({error})"
        raise BackendError(
            f"the {name} backend needs {name}, which {state}. Install it with: pip install {DISTRIBUTIONS[name]}"
        ) from error
    return backend


def register_array_type(array_class: type, backend: Backend) -> None:
    _BY_TYPE[array_class] = backend


def backend_of(x: Any) -> Backend | None:
    """Return the backend that a bare array belongs to, or None if `x` is not one."""
    if compiling():
        return _compiled_backend() if isinstance(x, (sys.modules["torch"].Tensor, np.ndarray)) else None
    try:
        return _BY_TYPE[type(x)]
    except KeyError:
        backend = _BY_TYPE[type(x)] = _find_owner(x)
        return backend


def creation_backend(name: str | None = None) -> Backend:
    """Return the backend to create on: a trace in progress, else the one named, the scope's, or NumPy."""
    scope = current_scope()
    if scope is not None and (name is None or isinstance(scope.backend, SymbolicBackend)):
        return scope.backend
    return get_backend(name or ("torch" if compiling() else "numpy"))


def _find_owner(x: object) -> Framework | None:
    if isinstance(x, float):
        return None
    # Before the frameworks, since a plugin's arrays may derive from theirs.
    if (plugin := _find_plugin(x)) is not None:
        return plugin
    for base in type(x).__mro__:
        if base.__name__ == "MaskedArray":
            raise DTypeError("a masked array would lose its mask; pass x.filled(value) instead")
        name = _HOMES.get(str(base.__module__).partition(".")[0])
        if name is not None and get_backend(name).owns(x):
            return get_backend(name)
    return None


def _find_plugin(x: object) -> Framework | None:
    """Ask the plugins in use, and any that is named after the package of `x` or lives in it."""
    package = str(type(x).__module__).partition(".")[0]
    names = [name for name in list(_LOADED) if name not in DISTRIBUTIONS]
    if package not in (*_HOMES, "vinea", "builtins") and hasattr(x, "shape"):
        for name, point in plugins.entry_points().items():
            if name not in DISTRIBUTIONS and package in (name, point.module.partition(".")[0]):
                names.append(name)
    return next((backend for backend in map(get_backend, names) if backend.owns(x)), None)


def _compiled_backend() -> Framework:
    # Under torch.compile every array is a tensor. Dynamo runs an import statement but not importlib.
    from vinea._backends.torch.dynamo_operators import BACKEND

    return BACKEND
