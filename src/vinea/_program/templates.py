"""Templates: the nests of a program's arguments and results, with a `Slot` where each array goes."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from vinea._core.dtypes import DType
from vinea._core.nest import join, like_mapping, map_nest
from vinea._core.registry import backend_of
from vinea._core.spec import Spec
from vinea._core.tree import like_sequence
from vinea._core.wrapper import unwrap
from vinea._shapes import Symbolic, evaluate
from vinea.errors import UnsupportedError

#: The leaves that are fixed at export. Results may also hold symbolic sizes.
STATIC_TYPES = (type(None), bool, int, float, complex, str, DType)


@dataclass(frozen=True)
class Slot:
    """The place of the program's input or output with this number."""

    index: int


def is_array(leaf: Any) -> bool:
    return isinstance(leaf, Spec) or backend_of(unwrap(leaf)) is not None


def make_template(nest: Any, path: str, found: list[tuple[str, Any]]) -> Any:
    """Return the template of `nest`, and append each array to `found` with its dotted path."""
    if is_array(nest):
        found.append((path, nest))
        return Slot(len(found) - 1)
    if isinstance(nest, (*STATIC_TYPES, Symbolic)):
        return nest.item() if isinstance(nest, np.generic) else nest
    items = children(nest)
    if items is None:
        raise UnsupportedError(
            f"{path or 'the result'} is a {type(nest).__name__}, which a program cannot hold; "
            "use arrays, numbers, strings and None, in tuples, lists and dicts"
        )
    if not all(isinstance(key, (str, int)) for key in items):
        raise UnsupportedError(f"the keys of {path or 'the result'} must be strings or integers")
    made = {key: make_template(item, join(path, key), found) for key, item in items.items()}
    if isinstance(nest, (tuple, list)):
        return like_sequence(nest, list(made.values()))
    return like_mapping(nest, made)


def children(nest: Any) -> dict[Any, Any] | None:
    """Return a container's items by position or key, or None for a leaf. A dataclass counts as a dict."""
    if isinstance(nest, (tuple, list)):
        return dict(enumerate(nest))
    if isinstance(nest, Mapping):
        return dict(nest.items())
    if dataclasses.is_dataclass(nest) and not isinstance(nest, (type, Slot)):
        return {field.name: getattr(nest, field.name) for field in dataclasses.fields(nest)}
    return None


def named_leaves(nest: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each leaf with its dotted path."""
    items = children(nest)
    if items is None:
        yield path, nest
        return
    for key, item in items.items():
        yield from named_leaves(item, join(path, key))


def fill_template(template: Any, arrays: Sequence[Any], sizes: Mapping[str, int] | None = None) -> Any:
    """Put arrays in the slots, and with `sizes`, numbers in place of symbolic sizes."""

    def fill(leaf: Any) -> Any:
        if isinstance(leaf, Slot):
            return arrays[leaf.index]
        return evaluate(leaf, sizes) if sizes is not None and isinstance(leaf, Symbolic) else leaf

    return map_nest(fill, template)


def map_slots(function: Callable[[int], Any], template: Any) -> Any:
    """Return a nest with `function` of each slot's number, and None for each other leaf."""
    return map_nest(lambda leaf: function(leaf.index) if isinstance(leaf, Slot) else None, template)
