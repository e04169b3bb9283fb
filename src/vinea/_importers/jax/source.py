"""A JAX function, or a Flax, Equinox or Keras model, as a source."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from jax.interpreters import partial_eval

from vinea._core import dtypes
from vinea._core.nest import leaves, map_nest
from vinea._core.registry import backend_of, get_backend
from vinea._core.scope import Scope
from vinea._core.wrapper import Wrapper, unwrap
from vinea._graph.graph import Constant
from vinea._importers.jax.interpreter import Interpreter
from vinea._importers.jax.models import opened_model
from vinea._importers.jax.sizes import Sizes, traced_at
from vinea._importers.jax.weights import Weights
from vinea._importers.source import Source
from vinea._ops.casting import cast
from vinea.errors import ArgumentError


class JaxSource(Source):
    """A model written in JAX."""

    backend = "jax"

    def __init__(self, model: Any) -> None:
        if not callable(model):
            raise ArgumentError(f"the model must be a function or a module, not {type(model).__name__}")
        self.name = getattr(model, "__name__", type(model).__name__)
        self._callable = model
        self._model = opened_model(model)
        self._weights = Weights(self._model.weights, model)

    def signature(self) -> inspect.Signature | None:
        try:
            return inspect.signature(self._callable)
        except ValueError:
            return None

    def trace(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        given = [leaf for leaf in leaves((args, kwargs)) if isinstance(leaf, Wrapper)]
        arrays = [_as_jax_takes(x) for x in (*self._weights.own(), *given)]
        count = len(arrays) - len(given)

        def call(*tracers: Any) -> Any:
            remaining = iter(tracers[count:])
            own_args, own_kwargs = map_nest(
                lambda leaf: next(remaining) if isinstance(leaf, Wrapper) else leaf, (args, kwargs)
            )
            return self._model.rebuilt(tracers[:count])(*own_args, **own_kwargs)

        def capture(sizes: Sizes) -> tuple[Any, Any, list[Any]]:
            specs = [jax.ShapeDtypeStruct(sizes.for_jax(x.shape), dtypes.TO_NUMPY[x.dtype]) for x in arrays]
            return _captured(call, specs)

        sizes, (closed, tree, results) = traced_at([x.shape for x in given], capture)
        live, _ = partial_eval.dce_jaxpr(closed.jaxpr, [True] * len(closed.out_avals), instantiate=True)
        outputs = iter(Interpreter(sizes, self._weights.traced).run(live, closed.consts, arrays))
        return tree.unflatten([next(outputs) if leaf is None else sizes.for_vinea(leaf) for leaf in results])

    def run(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        args, kwargs = map_nest(
            lambda leaf: jax.numpy.asarray(unwrap(leaf)) if backend_of(unwrap(leaf)) else leaf, (args, kwargs)
        )
        model = self._model.rebuilt([weight.array for weight in self._model.weights])
        # An accelerator would otherwise round the reference's products to fewer bits.
        with jax.default_matmul_precision("highest"):
            results = model(*args, **kwargs)
        return jax.tree.map(lambda leaf: np.asarray(leaf) if _is_array(leaf) else leaf, results)

    def state(self) -> list[Constant]:
        return self._weights.state


def _is_array(leaf: Any) -> bool:
    return isinstance(leaf, (jax.Array, np.ndarray, np.generic))


def _as_jax_takes(x: Any) -> Any:
    """With its 64-bit switch off, JAX narrows what it is given."""
    return cast(x, dtypes.as_dtype(jax.dtypes.canonicalize_dtype(dtypes.TO_NUMPY[x.dtype])))


def _captured(function: Callable[..., Any], specs: Sequence[Any]) -> tuple[Any, Any, list[Any]]:
    """Return the jaxpr, the structure of the results, and their leaves with None for each array."""
    found: list[Any] = []

    def flat(*tracers: Any) -> list[Any]:
        results, tree = jax.tree.flatten(function(*tracers))
        found[:] = tree, [None if _is_array(leaf) else leaf for leaf in results]
        return [leaf for leaf in results if _is_array(leaf)]

    # The model may itself call Vinea, which must then compute with JAX and not add to the graph.
    with Scope(get_backend("jax")):
        return jax.make_jaxpr(flat)(*specs), found[0], found[1]
