"""Turns a model's arrays into a program's constants, under the model's names."""

import functools
import inspect
from collections.abc import Iterator, Mapping, Sequence
from types import CodeType
from typing import Any

import jax
import numpy as np

from vinea._backends.functional import FunctionalModel
from vinea._core import dtypes
from vinea._core.wrapper import wrap
from vinea._graph.graph import Constant
from vinea._graph.tracer import current_builder
from vinea._importers.jax.locations import folders
from vinea._importers.jax.models import Weight, opened
from vinea._importers.source import is_instance

_MODULES = (("flax.linen", "Module"), ("flax.nnx", "Module"), ("equinox", "Module"), ("keras", "Layer"))


class Weights:
    """The weights that a model holds, and those of the modules and dicts that a function reads from outside.

    Attributes:
        state: The model's own. The others are known by identity, and kept only if the trace uses them.
    """

    def __init__(self, own: Sequence[Weight], model: Any) -> None:
        self._taken: set[str] = set()
        self.state = [self._constant(weight) for weight in own]
        holders = {name: opened(holder).weights for name, holder in _holders(model, "model", set())}
        holders = {name: weights for name, weights in holders.items() if weights}
        self._outside = {
            id(weight.array): weight._replace(name=f"{name}.{weight.name}") if len(holders) > 1 else weight
            for name, weights in holders.items()
            for weight in weights
        }
        self._used: dict[int, Constant] = {}

    def own(self) -> list[Any]:
        return [wrap(constant) for constant in self.state]

    def traced(self, value: Any, dtype: Any) -> Any:
        """Return a constant of a jaxpr as one of the graph that is being built."""
        weight = self._outside.get(id(value))
        if weight is None or weight.array.dtype != dtype:
            return wrap(current_builder().constant(np.asarray(value).astype(dtype, copy=False)))
        if id(value) not in self._used:
            self._used[id(value)] = self._constant(weight)
        return wrap(self._used[id(value)])

    def _constant(self, weight: Weight) -> Constant:
        array = np.array(weight.array, jax.dtypes.canonicalize_dtype(weight.array.dtype), order="C")
        array.flags.writeable = False
        # Keras lets two layers have one name.
        name = weight.name
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        learns = weight.is_parameter and dtypes.as_dtype(array.dtype) in dtypes.FLOATING
        return Constant(array, [name], trainable=learns)


def _holders(value: Any, name: str, seen: set[int]) -> Iterator[tuple[str, Any]]:
    """Yield the modules and nests that a callable refers to, with the names of their variables."""
    if id(value) in seen:
        return
    seen.add(id(value))
    is_module = isinstance(value, FunctionalModel) or any(is_instance(value, *kind) for kind in _MODULES)
    if is_module or _is_nest_of_arrays(value):
        yield name, value
    elif callable(value) and not isinstance(value, type):
        for inner_name, inner in _read_by(value, name):
            yield from _holders(inner, inner_name, seen)


def _is_nest_of_arrays(value: Any) -> bool:
    if isinstance(value, Mapping):
        items = list(value.values()) if all(isinstance(key, str) for key in value) else []
    else:
        items = list(value) if isinstance(value, (tuple, list)) else []
    return bool(items) and all(
        isinstance(item, jax.Array)
        or is_instance(item, "flax.linen", "Partitioned")
        or _is_nest_of_arrays(item)
        for item in items
    )


def _read_by(function: Any, name: str) -> list[tuple[str, Any]]:
    if isinstance(function, functools.partial):
        return [
            (name, function.func),
            *[(f"arg{place}", item) for place, item in enumerate(function.args)],
            *function.keywords.items(),
        ]
    if inspect.ismethod(function):
        return [(name, function.__self__)]
    if hasattr(function, "__wrapped__"):
        return [(name, function.__wrapped__)]
    if not inspect.isfunction(function) or function.__code__.co_filename.startswith(
        folders("jax", "flax", "vinea")
    ):
        return []
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    found = [(variable, cell.cell_contents) for variable, cell in cells if _is_filled(cell)]
    return found + [
        (key, function.__globals__[key]) for key in _names(function.__code__) if key in function.__globals__
    ]


def _is_filled(cell: Any) -> bool:
    try:
        return cell.cell_contents is not None
    except ValueError:
        return False


def _names(code: CodeType) -> list[str]:
    return [
        *code.co_names,
        *[name for inner in code.co_consts if isinstance(inner, CodeType) for name in _names(inner)],
    ]
