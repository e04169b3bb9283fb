"""Nests: tuples, lists and mappings of anything. Plain Python, so that `torch.compile` can trace it."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from vinea._core.tree import Tree, like_sequence
from vinea.errors import ShapeError


def map_nest(function: Callable[[Any], Any], nest: Any) -> Any:
    """Apply `function` to each leaf. Named tuples and Containers keep their class; other mappings become dicts."""
    if isinstance(nest, (tuple, list)):
        return like_sequence(nest, [map_nest(function, item) for item in nest])
    if isinstance(nest, Mapping):
        return like_mapping(nest, {key: map_nest(function, item) for key, item in nest.items()})
    return function(nest)


def leaves(nest: Any) -> list[Any]:
    """Return the leaves in the order that `map_nest` visits them."""
    found: list[Any] = []
    map_nest(found.append, nest)
    return found


def like_mapping(mapping: Any, items: dict[Any, Any]) -> Any:
    """Return `items` as a Container if `mapping` is one."""
    return mapping._of(items) if isinstance(mapping, Tree) else items


def map_together(function: Callable[..., Any], nests: Sequence[Any], who: str, path: str = "") -> Any:
    """Return a nest like the first, of `function(path, *leaves)` for the leaves that share each dotted path.

    Keys are matched by name, in any order. If the nests differ, the error says that `who` do.
    """
    first = nests[0]
    keys = _keys(first)
    for other in nests[1:]:
        if _keys(other) != keys:
            raise ShapeError(f"{who} differ in structure{_difference(first, other, path)}")
    if keys is None:
        return function(path, *nests)
    items = {
        key: map_together(function, [nest[key] for nest in nests], who, join(path, key))
        for key in (first if isinstance(first, Mapping) else range(len(first)))
    }
    if isinstance(first, Mapping):
        return like_mapping(first, items)
    return like_sequence(first, list(items.values()))


def by_path(nest: Any) -> dict[str, Any]:
    """Return the leaves by their dotted paths."""
    found: dict[str, Any] = {}

    def note(path: str, leaf: Any) -> None:
        if path in found:
            raise ShapeError(f"two leaves have the path {path!r}")
        found[path] = leaf

    map_together(note, [nest], "")
    return found


def join(path: str, key: object) -> str:
    return f"{path}.{key}" if path else str(key)


def _keys(nest: Any) -> set[Any] | int | None:
    if isinstance(nest, (tuple, list)):
        return len(nest)
    return set(nest.keys()) if isinstance(nest, Mapping) else None


def _difference(first: Any, other: Any, path: str) -> str:
    if isinstance(first, Mapping) and isinstance(other, Mapping):
        parts = [
            f"only {which} has {', '.join(names)}"
            for which, has, lacks in (("the first", first, other), ("the other", other, first))
            if (names := [repr(join(path, key)) for key in has if key not in set(lacks)])
        ]
        return f": {', and '.join(parts)}"
    return f"{f' at {path!r}' if path else ''}: the first has {_kind(first)}, and the other {_kind(other)}"


def _kind(nest: Any) -> str:
    if isinstance(nest, Mapping):
        return f"the keys {list(nest)}"
    return f"a sequence of {len(nest)}" if isinstance(nest, (tuple, list)) else "a leaf"
