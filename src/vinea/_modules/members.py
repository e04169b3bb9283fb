"""Finding the modules and weights that a module holds, and matching arrays to them by name."""

import difflib
from collections.abc import Collection, Mapping
from typing import Any

from vinea._core.nest import join
from vinea._core.registry import backend_of
from vinea._core.spec import show_shape
from vinea._core.wrapper import unwrap, wrap
from vinea._modules.weights import Weight
from vinea._ops.conversion import asarray
from vinea._shapes import require
from vinea.errors import ArgumentError, DTypeError


def named_items(nest: Any, path: str = "") -> list[tuple[str, Any]]:
    """Return each leaf of a nest with its dotted path."""
    if not isinstance(nest, (Mapping, tuple, list)):
        return [(path, nest)]
    items = nest.items() if isinstance(nest, Mapping) else enumerate(nest)
    return [pair for key, item in items for pair in named_items(item, join(path, key))]


def distinct(named: Mapping[str, Any], kind: type) -> dict[str, Any]:
    """Return the items of one class, each under the first of its names."""
    found: dict[int, tuple[str, Any]] = {}
    for name, item in named.items():
        if isinstance(item, kind) and id(item) not in found:
            found[id(item)] = (name, item)
    return dict(found.values())


def matched(
    what: str, given: Any, weights: Mapping[str, Weight], *, complete: bool
) -> list[tuple[Weight, Any]]:
    """Pair each array of a nested or flat mapping with the weight of its name, having checked them all."""
    if not isinstance(given, Mapping):
        raise ArgumentError(f"{what} must be a vn.Container or a dict of arrays, not {type(given).__name__}")
    arrays = dict(named_items(given))
    if unknown := [name for name in arrays if name not in weights]:
        close = difflib.get_close_matches(unknown[0], weights, 1)
        hint = f"did you mean {close[0]!r}?" if close else f"it has {_listed(weights)}"
        raise ArgumentError(f"{what} has {_listed(unknown)}, which the module's {what} lacks; {hint}")
    if complete and (missing := [name for name in weights if name not in arrays]):
        raise ArgumentError(f"{what} lacks {_listed(missing)}")
    return [(weights[name], fitted(name, array, weights[name])) for name, array in arrays.items()]


def fitted(name: str, array: Any, weight: Weight) -> Any:
    """Return a bare array that has the shape of `weight`."""
    require_array(name, array)
    found, wanted = asarray(array), wrap(weight._own).shape

    def mismatch() -> str:
        return f"{name!r} must have shape {show_shape(wanted)}, but has {show_shape(found.shape)}"

    require(found.ndim == len(wanted), mismatch)
    for size, wanted_size in zip(found.shape, wanted, strict=True):
        require(size == wanted_size, mismatch)
    return found.native


def require_array(name: str, value: Any) -> None:
    if backend_of(unwrap(value)) is None:
        raise DTypeError(f"{name!r} must be an array, not {type(value).__name__}")


def _listed(names: Collection[str], most: int = 5) -> str:
    shown = ", ".join([repr(name) for name in list(names)[:most]]) or "nothing"
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"
