"""Puts other values, such as trained ones, in place of a program's named weights."""

import dataclasses
import difflib
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from vinea._core.backend import Backend, NumpyArray, aligned_copy
from vinea._core.dtypes import TO_NUMPY, DType
from vinea._core.nest import by_path
from vinea._core.registry import backend_of
from vinea._core.spec import show_shape
from vinea._core.wrapper import unwrap
from vinea._graph.graph import Constant, Value
from vinea._graph.rewriting import substituted
from vinea._program.contents import Contents
from vinea._program.lowered import lowered_of
from vinea.errors import ArgumentError, DTypeError, ShapeError

_MOST_SHOWN = 5


def with_weights(contents: Contents, weights: Any) -> Contents:
    """Return the same program with copies of `weights`, a lowered model or a mapping by name."""
    by_name = {name: constant for constant in contents.constants() for name in constant.names}
    given = _named_arrays(weights)
    if unknown := [name for name in given if name not in by_name]:
        raise _unknown_names(unknown, list(by_name))
    found: dict[Constant, tuple[str, NumpyArray]] = {}
    for name, value in given.items():
        array = _snapshot(name, value, by_name[name])
        first, earlier = found.setdefault(by_name[name], (name, array))
        if earlier is not array and earlier.tobytes() != array.tobytes():
            raise ArgumentError(
                f"{first!r} and {name!r} are one tied weight, but were given different values; give one of them"
            )
    new = {old: Constant(array, old.names, old.trainable, old.frozen) for old, (_, array) in found.items()}
    with contents.environment():
        graph = substituted(contents.graph, dict[Value, Value](new.items()))
    return dataclasses.replace(
        contents, graph=graph, state=tuple(new.get(old, old) for old in contents.state)
    )


def _named_arrays(weights: Any) -> dict[str, Any]:
    if isinstance(weights, Mapping):
        return by_path(weights)
    lowered = lowered_of(weights)
    if lowered is None or not hasattr(weights, "_vinea_weights"):
        raise ArgumentError(
            "the weights must be a model from Program.to or a mapping from names to arrays, not a "
            f"{type(weights).__name__}; pass its state_dict(), or the converted model that it wraps"
        )
    if lowered.state is None:
        raise ArgumentError(
            "this model's weights are folded, and no longer the source's; lower it with trainable=True"
        )
    held = weights._vinea_weights()
    return {name: held[name] for name in lowered.state}


def _snapshot(name: str, value: Any, constant: Constant) -> NumpyArray:
    value = unwrap(value)
    value = np.asarray(value) if isinstance(value, np.generic) else value
    backend = backend_of(value)
    if backend is None:
        raise ArgumentError(f"the weight {name!r} must be an array, not a {type(value).__name__}")
    dtype, shape = backend.dtype_of(value), backend.shape_of(value)
    if shape != constant.shape:
        raise ShapeError(
            f"the weight {name!r} must have the shape {show_shape(constant.shape)}, but has {show_shape(shape)}"
        )
    if dtype is not constant.dtype and not _stands_in(backend, dtype, constant):
        raise DTypeError(f"the weight {name!r} must be {constant.dtype}, but is {dtype}; convert it first")
    array = aligned_copy(np.asarray(backend.to_numpy(value), TO_NUMPY[constant.dtype]))
    array.flags.writeable = False
    return array


def _stands_in(backend: Backend, dtype: DType, constant: Constant) -> bool:
    """Whether `backend` holds the constant's dtype as `dtype`, as JAX holds int64 with its switch off."""
    try:
        return backend.narrow(constant.dtype) is dtype
    except DTypeError:
        return False


def _unknown_names(unknown: list[str], names: list[str]) -> ArgumentError:
    close = difflib.get_close_matches(unknown[0], names, 1)
    if close:
        remedy = f"did you mean {close[0]!r}?"
    else:
        remedy = f"it has {_listed(names)}" if names else "it has no named weights"
    return ArgumentError(f"the program has no weight named {_listed(unknown)}; {remedy}")


def _listed(names: Iterable[str]) -> str:
    shown = [repr(name) for name in names]
    rest = len(shown) - _MOST_SHOWN
    return ", ".join(shown[:_MOST_SHOWN]) + (f" and {rest} more" if rest > 0 else "")
