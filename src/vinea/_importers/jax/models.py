"""Takes the models of JAX's libraries apart into named weights, and puts them together with other arrays."""

import functools
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from vinea._backends.functional import FunctionalModel
from vinea._importers.source import is_instance
from vinea.errors import ArgumentError, UnsupportedError


class Weight(NamedTuple):
    name: str
    array: Any
    is_parameter: bool


class Model(NamedTuple):
    weights: list[Weight]
    #: Returns the model with these arrays for its weights.
    rebuilt: Callable[[Sequence[Any]], Any]


def opened_model(model: Any) -> Model:
    """Return the weights that a callable holds itself. A plain function has none."""
    if is_instance(model, "flax.linen", "Module") and model.scope is None:
        raise ArgumentError(
            "a Flax linen module holds no weights; export model.bind(variables), "
            "or functools.partial(model.apply, variables) with source='jax'"
        )
    if isinstance(model, functools.partial) and model.args and isinstance(model.args[0], Mapping):
        first = opened(model.args[0])
        rest, keywords = model.args[1:], model.keywords
        return Model(
            first.weights,
            lambda arrays: functools.partial(model.func, first.rebuilt(arrays), *rest, **keywords),
        )
    return opened(model)


def opened(holder: Any) -> Model:
    """Return the weights of a module, or of any pytree."""
    if is_instance(holder, "keras", "Layer"):
        return _keras(holder)
    if is_instance(holder, "flax.nnx", "Module"):
        return _nnx(holder)
    if is_instance(holder, "flax.linen", "Module") and holder.scope is not None:
        variables, module = _pytree(holder.variables), holder.clone()
        return Model(
            variables.weights, lambda arrays: functools.partial(module.apply, variables.rebuilt(arrays))
        )
    if isinstance(holder, FunctionalModel):
        weights = [Weight(name, array, True) for name, array in holder.params.items()]
        return Model(
            weights,
            lambda arrays: functools.partial(holder.apply, dict(zip(holder.params, arrays, strict=True))),
        )
    return _pytree(holder)


def _is_weight(leaf: Any) -> bool:
    return isinstance(leaf, (jax.Array, np.ndarray)) and not jax.dtypes.issubdtype(
        leaf.dtype, jax.dtypes.extended
    )


def _name(path: Sequence[Any]) -> str:
    parts = [
        next((getattr(key, field) for field in ("key", "name", "idx") if hasattr(key, field)), key)
        for key in path
    ]
    return ".".join(map(str, parts))


def _pytree(tree: Any) -> Model:
    pairs, structure = jax.tree_util.tree_flatten_with_path(tree)
    # Among Flax's collections, only one is trained.
    prefix = "params." if isinstance(tree, Mapping) and isinstance(tree.get("params"), Mapping) else ""
    weights = [
        Weight(_name(path), leaf, _name(path).startswith(prefix)) for path, leaf in pairs if _is_weight(leaf)
    ]

    def rebuilt(arrays: Sequence[Any]) -> Any:
        remaining = iter(arrays)
        return structure.unflatten([next(remaining) if _is_weight(leaf) else leaf for _, leaf in pairs])

    return Model(weights, rebuilt if weights else lambda arrays: tree)


def _nnx(module: Any) -> Model:
    nnx = sys.modules["flax.nnx"]
    graph, streams, *parts = nnx.split(module, nnx.RngState, nnx.Param, ...)
    parameters, others = map(_pytree, parts)
    weights = [
        Weight(weight.name.removesuffix(".value"), weight.array, part is parameters)
        for part in (parameters, others)
        for weight in part.weights
    ]
    count = len(parameters.weights)

    def call(arrays: Sequence[Any], /, *args: Any, **kwargs: Any) -> Any:
        fresh = jax.tree.map(
            lambda leaf: leaf, (streams, parameters.rebuilt(arrays[:count]), others.rebuilt(arrays[count:]))
        )
        copy = nnx.merge(graph, *fresh)
        results = copy(*args, **kwargs)
        after = {weight.name: weight.array for weight in _nnx(copy).weights}
        for weight, array in zip(weights, arrays, strict=True):
            if isinstance(array, jax.core.Tracer) and after.get(weight.name) is not array:
                raise _changed(weight.name, "call model.eval() first")
        return results

    return Model(weights, lambda arrays: functools.partial(call, arrays))


def _keras(layer: Any) -> Model:
    variables = layer.weights
    weights = [Weight(variable.path, variable.value, variable.trainable) for variable in variables]

    def call(arrays: Sequence[Any], /, *args: Any, **kwargs: Any) -> Any:
        with sys.modules["keras"].StatelessScope(list(zip(variables, arrays, strict=True))) as scope:
            before = [scope.get_current_value(variable) for variable in variables]
            results = layer(*args, **kwargs)
        for variable, value in zip(variables, before, strict=True):
            if scope.get_current_value(variable) is not value:
                raise _changed(variable.path, "call it with training=False")
        return results

    return Model(weights, lambda arrays: functools.partial(call, arrays))


def _changed(name: str, remedy: str) -> UnsupportedError:
    return UnsupportedError(
        f"the model changes {name!r} when it is called, and a program keeps no state between calls; "
        f"{remedy}, or take the state as an argument and return it"
    )
