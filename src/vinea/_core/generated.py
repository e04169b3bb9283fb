"""Compiles the small functions that dispatch writes for each signature."""

from collections.abc import Callable
from types import CodeType
from typing import Any

_FACTORIES: dict[str, Callable[..., Any]] = {}
_WATCHERS: list[Callable[[CodeType], None]] = []


def factory(source: str) -> Callable[..., Any]:
    """Return the function `make` that `source` defines. Most ops share their source with many others."""
    if source not in _FACTORIES:
        namespace: dict[str, Any] = {}
        exec(compile(source, "<vinea route>", "exec"), globals(), namespace)
        _FACTORIES[source] = namespace["make"]
        for watcher in _WATCHERS:
            watcher(namespace["make"].__code__)
    return _FACTORIES[source]


def watch(watcher: Callable[[CodeType], None]) -> None:
    """Call `watcher` with the code of each factory, now and as more are compiled."""
    _WATCHERS.append(watcher)
    for made in list(_FACTORIES.values()):
        watcher(made.__code__)
