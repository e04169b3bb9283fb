"""Undoes what a model does to the Python objects that it holds, so that a capture leaves no fake tensor there."""

import sys
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from types import FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import torch

from vinea._core.nest import join
from vinea._core.registry import BACKEND_NAMES

_LIBRARIES = frozenset({*sys.stdlib_module_names, *BACKEND_NAMES, "sympy", "vinea"})
# PyTorch's tables, and the lists in which a recurrent layer repeats its weights.
_BOOKKEEPING = frozenset([*vars(torch.nn.Module()), "_flat_weights", "_flat_weight_refs"])
_PLAIN = (type(None), int, float, str, torch.Tensor, type, ModuleType)
_MISSING = object()


@contextmanager
def attributes_restored(model: Any, changed: set[str]) -> Iterator[None]:
    """Undo what a block does to all that `model` holds, at any depth, and add those names to `changed`."""
    snapshot = _Snapshot(model)
    try:
        yield
    finally:
        for restore in snapshot.restorers:
            changed.update(restore())


class _Snapshot:
    """Follows attributes, containers, and a function's closure and globals.

    Attributes:
        restorers: Each puts one object back as it was, and returns the dotted names of what had changed.
    """

    def __init__(self, model: Any) -> None:
        self.restorers: list[Callable[[], list[str]]] = []
        self._waiting = deque([("", model)])
        seen: dict[int, Any] = {}
        while self._waiting:
            path, value = self._waiting.popleft()
            if not isinstance(value, _PLAIN) and id(value) not in seen:
                seen[id(value)] = value
                self._visit(path, value)

    def _visit(self, path: str, value: Any) -> None:
        if isinstance(value, torch.nn.Module):
            self._table(path, vars(value), lambda name: name not in _BOOKKEEPING)
            self._table(path, value._buffers)
            self._table(path, value._parameters)
            # A model may add a hook at its first call, and note in an attribute that it has.
            for name in ("_forward_hooks", "_forward_pre_hooks"):
                self._table(join(path, name), getattr(value, name))
            self._waiting += [(join(path, name), part) for name, part in value._modules.items()]
        elif isinstance(value, dict):
            self._table(path, value)
        elif isinstance(value, (tuple, list, set, deque)):
            self._waiting += [(path, item) for item in value]
            if not isinstance(value, tuple):
                self.restorers.append(partial(_refill, path, value, list(value)))
        elif isinstance(value, FunctionType):
            self._function(path, value)
        elif isinstance(value, MethodType):
            self._waiting.append((path, value.__self__))
        elif isinstance(value, partial):
            self._waiting += [(path, part) for part in (value.func, value.args, value.keywords)]
        elif isinstance(value, SimpleNamespace) or not _is_library(type(value).__module__):
            self._table(path, getattr(value, "__dict__", {}))

    def _table(self, path: str, table: Any, is_watched: Callable[[Any], bool] = lambda _: True) -> None:
        before = {key: item for key, item in table.items() if is_watched(key)}
        self._waiting += [(join(path, key), x) for key, x in before.items() if not isinstance(x, _PLAIN)]
        self.restorers.append(partial(_put_back, path, table, before, is_watched))

    def _function(self, path: str, function: FunctionType) -> None:
        if hasattr(function, "__wrapped__"):
            self._waiting.append((path, function.__wrapped__))
        if _is_library(function.__globals__.get("__name__")):
            return
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # The cell is still empty.
                self._waiting.append((name, cell.cell_contents))
                self.restorers.append(partial(_rebind, name, cell, cell.cell_contents))
        self._table("", function.__globals__, set(function.__code__.co_names).__contains__)


def _is_library(module: Any) -> bool:
    return str(module).partition(".")[0] in _LIBRARIES


def _put_back(path: str, table: Any, before: dict[Any, Any], is_watched: Callable[[Any], bool]) -> list[str]:
    keys = [key for key in list(table) if key not in before and is_watched(key)]
    for key in keys:
        del table[key]
    for key, item in before.items():
        if table.get(key, _MISSING) is not item:
            table[key] = item
            keys.append(key)
    return [join(path, key) for key in keys]


def _refill(path: str, items: Any, before: list[Any]) -> list[str]:
    if list(map(id, items)) == list(map(id, before)):
        return []
    items.clear()
    (items.update if isinstance(items, set) else items.extend)(before)
    return [path]


def _rebind(name: str, cell: Any, before: Any) -> list[str]:
    has_changed, cell.cell_contents = cell.cell_contents is not before, before
    return [name] * has_changed
