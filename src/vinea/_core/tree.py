"""The part of `vn.Container` that nests and dispatch need: a nested mapping with dotted paths."""

from collections.abc import ItemsView, Iterator, KeysView, Mapping, MutableMapping
from typing import Any, Self

from vinea.errors import ArgumentError


class Tree(MutableMapping[str, Any]):
    """Keys are text without dots, since a dot leads to the next level. An integer stands for its digits."""

    __slots__ = ("__weakref__", "_items")
    _items: dict[str, Any]

    def __init__(self, items: Any = (), /, **named: Any) -> None:
        object.__setattr__(self, "_items", {})
        try:
            pairs = list(items.items()) if hasattr(items, "items") else [(key, item) for key, item in items]
        except (TypeError, ValueError):
            raise ArgumentError(
                f"a Container is made from a mapping or from pairs, not from this {type(items).__name__}"
            ) from None
        for key, item in [*pairs, *named.items()]:
            self._merge(_parts(key), item)

    @classmethod
    def _of(cls, items: dict[str, Any]) -> Self:
        """Return a tree around `items`, whose keys are valid and whose values are not looked at."""
        tree = object.__new__(cls)
        object.__setattr__(tree, "_items", items)
        return tree

    def __getitem__(self, path: Any) -> Any:
        if type(path) is str and path in self._items:
            return self._items[path]
        holder, key = self._find(path)
        return holder[key]

    def __setitem__(self, path: Any, value: Any) -> None:
        *outer, last = _parts(path)
        holder: Any = self._items
        for depth, part in enumerate(outer):
            if isinstance(holder, dict) and part not in holder:
                holder[part] = self._of({})
            key = _key_in(holder, part)
            if key is None:
                raise _blocked([*outer, last], depth)
            holder = _opened(holder[key])
        key = last if isinstance(holder, dict) else _key_in(holder, last)
        if key is None or isinstance(holder, tuple):
            raise _blocked([*outer, last], len(outer))
        holder[key] = value if isinstance(value, Tree) else self._owned(value)

    def __delitem__(self, path: Any) -> None:
        holder, key = self._find(path)
        del holder[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def keys(self) -> KeysView[str]:
        return self._items.keys()

    def items(self) -> ItemsView[str, Any]:
        return self._items.items()

    def setdefault(self, key: Any, default: Any = None) -> Any:
        if key not in self:
            self[key] = default
        return self[key]

    def __getattr__(self, name: str) -> Any:
        if _is_attribute(name) and name in self._items:
            return self._items[name]
        raise AttributeError(f"this Container has no attribute {name!r}")

    def __setattr__(self, name: str, value: Any) -> None:
        if not _is_attribute(name) or hasattr(type(self), name):
            raise ArgumentError(f"{name!r} cannot be an attribute of a Container; set container[{name!r}]")
        self[name] = value

    def __delattr__(self, name: str) -> None:
        if name not in self._items:
            raise AttributeError(f"this Container has no attribute {name!r}")
        del self._items[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *[key for key in self._items if key.isidentifier()]]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._items,)

    def _find(self, path: Any) -> tuple[Any, Any]:
        """Return the dict, list or tuple that holds the item at `path`, and its key there."""
        try:
            parts = _parts(path)
        except ArgumentError as error:
            raise KeyError(str(error)) from None
        item: Any = self
        for depth, part in enumerate(parts):
            holder = _opened(item)
            key = _key_in(holder, part)
            if key is None:
                known = f", which has {list(holder)}" if isinstance(holder, dict) else ""
                raise KeyError(f"{part!r} is not in {'.'.join(parts[:depth]) or 'the Container'}{known}")
            item = holder[key]
        return holder, key

    def _merge(self, parts: list[str], value: Any) -> None:
        """Add an item, beside those that other paths have put under the same keys."""
        path = ".".join(parts)
        if len(parts) == 1 and path not in self._items:
            self._items[path] = self._owned(value)
        elif path not in self:
            self[path] = self._owned(value)
        elif isinstance(value, Mapping) and isinstance(self[path], Tree):
            for key, item in value.items():
                self._merge([*parts, *_parts(key)], item)
        else:
            raise ArgumentError(f"{path!r} is given twice")

    def _owned(self, value: Any) -> Any:
        """Return a copy of a nest with the same leaves, in which each mapping is a tree."""
        if isinstance(value, Mapping):
            return type(self)(value)
        if isinstance(value, (tuple, list)):
            return like_sequence(value, [self._owned(item) for item in value])
        return value


def like_sequence(sequence: Any, items: list[Any]) -> Any:
    """Return `items` as the list, tuple or named tuple that `sequence` is."""
    if isinstance(sequence, list):
        return items
    return type(sequence)(*items) if hasattr(sequence, "_fields") else tuple(items)


def _is_attribute(name: str) -> bool:
    # Dispatch hashes the `dtype` of whatever it is given.
    return not name.startswith("_") and name != "dtype"


def _parts(path: Any) -> list[str]:
    if isinstance(path, tuple) and path:
        return [part for key in path for part in _parts(key)]
    parts = str(path).split(".") if isinstance(path, str) or type(path) is int else [""]
    if "" in parts:
        raise ArgumentError(f"a Container's key is a name, an integer or a path such as 'a.b', not {path!r}")
    return parts


def _opened(item: Any) -> Any:
    return item._items if isinstance(item, Tree) else item


def _key_in(holder: Any, part: str) -> Any:
    if isinstance(holder, dict):
        return part if part in holder else None
    is_position = isinstance(holder, (tuple, list)) and part.isdecimal() and int(part) < len(holder)
    return int(part) if is_position else None


def _blocked(parts: list[str], depth: int) -> ArgumentError:
    return ArgumentError(
        f"cannot set {'.'.join(parts)!r}: {'.'.join(parts[:depth])!r} is a leaf, a tuple or too short a list"
    )
