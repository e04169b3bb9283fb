"""Nests: tuples, lists and mappings of anything. Plain Python, so that `torch.compile` can trace it."""

from collections.abc import Callable, Mapping
from typing import Any


def map_nest(function: Callable[[Any], Any], nest: Any) -> Any:
    """Apply `function` to each leaf. Named tuples keep their class, and mappings become dicts."""
    if isinstance(nest, tuple):
        items = [map_nest(function, item) for item in nest]
        return type(nest)(*items) if hasattr(nest, "_fields") else tuple(items)
    if isinstance(nest, list):
        return [map_nest(function, item) for item in nest]
    if isinstance(nest, Mapping):
        return {key: map_nest(function, item) for key, item in nest.items()}
    return function(nest)


def leaves(nest: Any) -> list[Any]:
    """Return the leaves in the order that `map_nest` visits them."""
    found: list[Any] = []
    map_nest(found.append, nest)
    return found
