"""Runs a function of arrays on each leaf of the Containers among its arguments."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from vinea._core.nest import map_together
from vinea._core.scope import compiling
from vinea._core.tree import Tree, like_sequence
from vinea.errors import ConstraintError, ShapeError, VineaError


def first_tree(values: Sequence[Any]) -> Tree | None:
    """Return the first Container among `values`, or in a list or tuple among them."""
    for value in values:
        for item in value if isinstance(value, (tuple, list)) else (value,):
            if isinstance(item, Tree):
                return item
    return None


def map_call(function: Callable[..., Any], args: Sequence[Any]) -> Any:
    """Call `function` at each path, with each Container replaced by its leaf. A dict counts as one.

    A path at which each has None stays None. Several results come as several Containers.
    """
    tree = first_tree(args)
    assert tree is not None
    trees: list[Any] = []

    def note(mapping: Any) -> None:
        trees.append(mapping if isinstance(mapping, Tree) else type(tree)(mapping))

    _replaced(note, args)
    results: dict[str, Any] = {}

    def at(path: str, *found: Any) -> None:
        if all([leaf is None for leaf in found]):
            return
        remaining = list(reversed(found))
        try:
            results[path] = function(*_replaced(lambda _: remaining.pop(), args))
        except VineaError as error:
            if not compiling() and not isinstance(error, ConstraintError):
                error.args = (f"at {path!r}, {error}",)
                vars(error).pop("_reason", None)
            raise

    map_together(at, trees, "the Containers")
    return _gathered(trees[0], results)


def _replaced(function: Callable[[Any], Any], args: Sequence[Any]) -> list[Any]:
    def replace(value: Any) -> Any:
        return function(value) if isinstance(value, Mapping) else value

    return [
        like_sequence(value, [replace(item) for item in value])
        if isinstance(value, (tuple, list))
        else replace(value)
        for value in args
    ]


def _gathered(tree: Tree, results: dict[str, Any]) -> Any:
    def filled(found: dict[str, Any]) -> Any:
        return map_together(lambda path, _: found.get(path), [tree], "")

    counts = {path: len(item) if isinstance(item, (tuple, list)) else None for path, item in results.items()}
    if all([count is None for count in counts.values()]):
        return filled(results)
    first = next(iter(results))
    for path, count in counts.items():
        if count != counts[first]:
            raise ShapeError(
                f"there are {counts[first]} results at {first!r} and {count} at {path!r}; "
                "use Container.map to keep each leaf's results together"
            )
    columns = zip(*results.values(), strict=True)
    return like_sequence(
        results[first], [filled(dict(zip(results, items, strict=True))) for items in columns]
    )
