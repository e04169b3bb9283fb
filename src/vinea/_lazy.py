"""Loads each of a package's exports when it is first used."""

import ast
import importlib
import sys
import threading
from typing import Any


class Exports:
    """The names that a package imports under an `if` that holds only for type checkers."""

    def __init__(self, package: str) -> None:
        self._package = sys.modules[package]
        loader: Any = self._package.__loader__
        self._sources = {
            alias.asname or alias.name: (statement.module, alias.name)
            for block in ast.parse(loader.get_source(package)).body
            if isinstance(block, ast.If)
            for statement in block.body
            if isinstance(statement, ast.ImportFrom) and statement.module is not None
            for alias in statement.names
        }
        # Two threads that enter a package by different modules could each see it half loaded.
        self._lock = threading.RLock()

    def names(self) -> list[str]:
        """Return all that the package has, loaded or not."""
        return sorted({*vars(self._package), *self._sources})

    def load(self, name: str) -> Any:
        package = self._package
        if name not in self._sources:
            raise AttributeError(
                f"module {package.__name__!r} has no attribute {name!r}", name=name, obj=package
            )
        module, member = self._sources[name]
        with self._lock:
            if module == package.__name__:
                value = importlib.import_module(f"{module}.{member}")
            else:
                value = getattr(importlib.import_module(module), member)
        setattr(package, name, value)
        return value

    def load_all(self) -> None:
        for name in self._sources:
            self.load(name)
