"""A call as data, and the making of it on one backend.

A call is a dict of `args` and `kwargs`, with NumPy arrays in them. For a method it also has `init`, the
constructor's arguments, `method`, and `weights`, the arrays that the instance is to hold.
"""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from vinea._core import dtypes
from vinea._core.backend import Framework, NumpyArray
from vinea._core.nest import join, leaves, map_nest
from vinea._core.tree import Tree
from vinea._core.wrapper import Wrapper, unwrap, wrap
from vinea._ops.conversion import to_backend
from vinea._program.templates import is_array, named_leaves
from vinea.errors import ArgumentError

Call = dict[str, Any]

_PARTS = ("args", "kwargs", "weights")
# Paddle slices no further.
_MOST_STRIDED_AXES = 5


def arrays_of(call: Call) -> dict[str, NumpyArray]:
    """Return the arrays that a call's results are a function of, by their paths."""
    found = named_leaves({part: call.get(part) for part in _PARTS})
    return {path: leaf for path, leaf in found if isinstance(leaf, np.ndarray)}


def with_arrays(call: Call, arrays: Sequence[Any]) -> Call:
    """Return the call with others in place of `arrays_of(call)`."""
    remaining = list(arrays)[::-1]
    changed = {part: swap_arrays(lambda _x: remaining.pop(), call.get(part)) for part in _PARTS}
    return call | changed


def swap_arrays(function: Callable[[NumpyArray], Any], nest: Any) -> Any:
    return map_nest(lambda leaf: function(leaf) if isinstance(leaf, np.ndarray) else leaf, nest)


def is_floating(value: Any) -> bool:
    return isinstance(value, np.ndarray) and dtypes.as_dtype(value.dtype) in dtypes.FLOATING


def widened(array: NumpyArray) -> NumpyArray:
    return array.astype(np.complex128 if array.dtype.kind == "c" else np.float64)


def strided(array: NumpyArray, backend: str) -> Any:
    """Return the values on `backend` as a view with gaps and an offset, where it has such views."""
    if array.ndim == 0 or array.ndim > _MOST_STRIDED_AXES or backend not in ("numpy", "torch", "paddle"):
        return to_backend(array, backend, copy=True)
    spread = np.zeros((*array.shape[:-1], 2 * array.shape[-1] + 1), array.dtype)
    spread[..., 1::2] = array
    return to_backend(spread, backend)[..., 1::2]


def construct(kind: Any, call: Call, framework: Framework) -> Any:
    args, kwargs = swap_arrays(lambda x: wrap(to_backend(x, framework.name, copy=True)), call["init"])
    return kind(*args, **kwargs)


def bound(fn: Any, call: Call, framework: Framework) -> Callable[..., Any]:
    """Return the function, or the method of a new instance that holds the call's weights."""
    if call.get("init") is None:
        return fn  # type: ignore[no-any-return]
    instance, weights = construct(fn, call, framework), call.get("weights")
    if weights is not None:
        if (own := list(held_arrays(instance))) != list(weights):
            raise ArgumentError(
                f"here an instance holds the arrays {own}, and on the reference {list(weights)}"
            )
        _visit(instance, "", lambda path, old: _in_form_of(old, weights[path]), {})
    return getattr(instance, call["method"])  # type: ignore[no-any-return]


def held_arrays(instance: Any) -> dict[str, Any]:
    """Return the arrays in an object's attributes, at any depth. One that is held twice is listed once."""
    found: dict[str, Any] = {}
    _visit(instance, "", found.setdefault, {})
    return found


def _in_form_of(old: Any, new: Any) -> Any:
    return wrap(unwrap(new)) if isinstance(old, Wrapper) else new


def _visit(value: Any, path: str, change: Callable[[str, Any], Any], seen: dict[int, Any]) -> Any:
    if id(value) in seen:
        return seen[id(value)][1]
    if is_array(value) and not isinstance(value, np.generic):
        # The old value is kept too, so that its id stays its own.
        seen[id(value)] = (value, change(path, value))
        return seen[id(value)][1]
    if isinstance(value, tuple):
        items = [_visit(item, join(path, at), change, seen) for at, item in enumerate(value)]
        if all(new is old for new, old in zip(items, value, strict=True)):
            return value
        return type(value)(*items) if hasattr(value, "_fields") else tuple(items)
    seen[id(value)] = (value, value)
    if isinstance(value, (list, dict, Tree)):
        keys: list[Any] = list(range(len(value)) if isinstance(value, list) else value)
        for key in keys:
            value[key] = _visit(value[key], join(path, key), change, seen)
    elif not (inspect.isclass(value) or inspect.ismodule(value) or inspect.isroutine(value)):
        # With slots, the state is a pair of dicts.
        state = object.__getstate__(value)
        for part in state if isinstance(state, tuple) else [state]:
            for name, item in list(part.items()) if isinstance(part, dict) else ():
                if (new := _visit(item, join(path, name), change, seen)) is not item:
                    object.__setattr__(value, name, new)
    return value


def size_of(call: Call) -> int:
    return sum(leaf.size + leaf.ndim for leaf in leaves(call) if isinstance(leaf, np.ndarray))
