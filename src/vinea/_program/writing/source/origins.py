"""Finds where a name or an object in a backend's code comes from, and what stands in for it outside Vinea."""

import ast
import contextlib
import functools
import importlib
import importlib.util
import sys
from collections.abc import Sequence
from types import ModuleType
from typing import Any, NamedTuple

from vinea._core.backend import Backend, Framework
from vinea._core.kernel import KernelTable
from vinea._program.writing.source.parsing import Import, Parsed, chain_of, parsed
from vinea.errors import UnsupportedError

_SHARED = [f"vinea._backends.standalone.{name}" for name in ("arrays", "weights", "checks", "control")]
# Kernels may use plain functions and constants from these. The rest of Vinea is its machinery.
_COPIED = ("vinea._backends.", "vinea._ops.", "vinea._core.dtypes", "vinea._core.text", "vinea._core.backend")


class Foreign(NamedTuple):
    """Something outside Vinea: an import, or else a built-in, and the attributes that lead on from it."""

    source: Import | None
    attributes: tuple[str, ...] = ()


class Defined(NamedTuple):
    """A top-level definition of Vinea's."""

    module: Parsed
    name: str


Origin = Foreign | Defined


class Origins:
    """The look-ups for one backend."""

    def __init__(self, backend: Framework) -> None:
        self._package = type(backend).__module__.rpartition(".")[0]
        own = f"{self._package}.standalone"
        if not own.startswith("vinea._backends.") or importlib.util.find_spec(own) is None:
            raise UnsupportedError(
                f"the backend {backend.name!r} is not Vinea's own, so it has no source form"
            )
        self.settings = importlib.import_module(own)
        self._supports = [parsed(importlib.import_module(name).__name__) for name in (own, *_SHARED)]

    def has_support(self, name: str) -> bool:
        return any(name in module.definitions for module in self._supports)

    def support(self, name: str) -> Origin:
        """Return the definition that the backend has for written models, or else the shared one."""
        for module in self._supports:
            if name in module.definitions:
                return self._followed(module, name)
        raise UnsupportedError(f"it uses {name}, which has nothing to stand in for it")

    def of_names(self, module: Parsed, names: Sequence[str]) -> tuple[Origin, int]:
        """Return what `a.b.c` refers to in a module, and how many of those names that takes."""
        name, value = names[0], module.values.get(names[0])
        if name in module.imports and not module.imports[name].is_own:
            return Foreign(module.imports[name]), 1
        if isinstance(value, ModuleType) and name in module.imports and len(names) > 1:
            origin, count = self.of_names(parsed(value.__name__), names[1:])
            return origin, count + 1
        if isinstance(value, Backend) and len(names) > 1:
            return self.support(names[1]), 2
        if name in self.settings.REPLACES or (module in self._supports and name in module.definitions):
            return self.support(name), 1
        if name in module.imports and not isinstance(value, ModuleType):
            source = module.imports[name]
            if source.module == "vinea.errors":
                return _plain_error(value), 1
            return self.of_names(parsed(source.module), [source.name or name, *names[1:]])
        is_machinery = (
            isinstance(value, Backend) or hasattr(value, "op") or not module.name.startswith(_COPIED)
        )
        if name not in module.definitions or is_machinery:
            raise UnsupportedError(f"it uses {'.'.join(names)} of {module.name}, which needs Vinea to run")
        return self._followed(module, name), 1

    def of_object(self, value: Any) -> Origin | None:
        """Return how the backend's code spells an object, if it has a name there."""
        return self._spellings.get(id(value), (None, None))[1]

    def is_dropped(self, module: Parsed, node: ast.AST) -> bool:
        """Whether `node` makes a decorator that registers a kernel, or that written code does without."""
        maker = module.values.get(getattr(node.func, "id", "")) if isinstance(node, ast.Call) else None
        return isinstance(getattr(maker, "__self__", None), KernelTable) or self.drops(maker)

    def drops(self, maker: Any) -> bool:
        return any(maker is dropped for dropped in self.settings.DROPPED)

    def _followed(self, module: Parsed, name: str) -> Origin:
        """See through another name for a module or a function, such as `raw = tf.raw_ops`."""
        statement, value = module.definitions[name], module.values[name]
        chain = chain_of(statement.value) if isinstance(statement, ast.Assign) else None
        if chain is None or not (callable(value) or isinstance(value, ModuleType)):
            return Defined(module, name)
        origin, count = self.of_names(module, chain.names)
        if isinstance(origin, Foreign):
            return Foreign(origin.source, (*origin.attributes, *chain.names[count:]))
        return origin if count == len(chain.names) else Defined(module, name)

    @functools.cached_property
    def _spellings(self) -> dict[int, tuple[Any, Origin]]:
        names = sorted(name for name in sys.modules if name.startswith(f"{self._package}."))
        modules = [parsed(name) for name in names if name != self.settings.__name__]
        found: dict[int, tuple[Any, Origin]] = {}
        for module in modules:
            for value, origin in self._mentioned(module):
                found.setdefault(id(value), (value, origin))
        for module in modules:
            for name in module.definitions:
                if callable(value := module.values.get(name)):
                    found.setdefault(id(value), (value, Defined(module, name)))
        return found

    def _mentioned(self, module: Parsed) -> list[tuple[Any, Origin]]:
        """Return the framework's functions that a module passes around, as in a table of kernels."""
        found: list[tuple[Any, Origin]] = []
        stack: list[ast.AST] = [node for node in module.tree.body if not isinstance(node, ast.ClassDef)]
        while stack:
            chain = chain_of(node := stack.pop())
            if chain is None:
                called = node.func if isinstance(node, ast.Call) and chain_of(node.func) else None
                stack += [child for child in ast.iter_child_nodes(node) if child is not called]
            elif chain.names[0] in module.values:
                with contextlib.suppress(AttributeError, UnsupportedError):
                    origin, count = self.of_names(module, chain.names)
                    if isinstance(origin, Foreign):
                        value = functools.reduce(getattr, chain.names[1:], module.values[chain.names[0]])
                        spelled = Foreign(origin.source, (*origin.attributes, *chain.names[count:]))
                        found += [(value, spelled)] if callable(value) else []
        return found


origins_of = functools.cache(Origins)


def _plain_error(error: Any) -> Foreign:
    """Return the class that a user would catch in place of one of Vinea's."""
    base = next(kind for kind in error.__mro__ if not kind.__module__.startswith("vinea"))
    if base.__module__ == "builtins":
        return Foreign(None, (base.__name__,))
    return Foreign(Import("numpy", None, "np"), ("linalg", base.__name__))
