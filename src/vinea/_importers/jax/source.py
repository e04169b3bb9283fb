"""A JAX function, or a Flax, Equinox or Keras model, as a source."""

import inspect
from collections.abc import Callable, Iterable
from typing import Any

import jax
import numpy as np
from jax.interpreters import partial_eval

from vinea._core import dtypes
from vinea._core.nest import leaves, map_nest
from vinea._core.registry import backend_of, get_backend
from vinea._core.scope import Scope
from vinea._core.wrapper import unwrap
from vinea._graph.graph import Constant
from vinea._importers.jax.interpreter import Interpreter
from vinea._importers.jax.models import Model, opened_model
from vinea._importers.jax.sizes import Sizes, traced_at
from vinea._importers.jax.weights import Weights
from vinea._importers.source import Source
from vinea._ops.casting import cast
from vinea.errors import ArgumentError, UnsupportedError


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
        call = _Call(self._model, args, kwargs)
        arrays = [_as_jax_takes(x) for x in (*self._weights.own(), *call.arrays)]

        def capture(sizes: Sizes) -> Any:
            specs = [jax.ShapeDtypeStruct(sizes.for_jax(x.shape), dtypes.TO_NUMPY[x.dtype]) for x in arrays]
            # The model may itself call Vinea, which must then compute with JAX and not add to the graph.
            with Scope(get_backend("jax")):
                return jax.make_jaxpr(call)(*specs)

        sizes, closed = traced_at([x.shape for x in call.arrays], capture)
        live, _ = partial_eval.dce_jaxpr(closed.jaxpr, [True] * len(closed.out_avals), instantiate=True)
        outputs = Interpreter(sizes, self._weights.traced).run(live, closed.consts, arrays)
        if any(output is None for output in outputs):
            raise UnsupportedError("the model returns a random key, which a program cannot hold")
        return call.nested(outputs, sizes.for_vinea)

    def run(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        arrays = [weight.array for weight in self._model.weights]
        call = _Call(self._model, args, kwargs)
        # An accelerator would otherwise round the reference's products to fewer bits.
        with jax.default_matmul_precision("highest"):
            outputs = jax.jit(call)(*arrays, *map(unwrap, call.arrays))
        return call.nested(map(np.asarray, outputs), lambda leaf: leaf)

    def state(self) -> list[Constant]:
        return self._weights.state


def _is_array(leaf: Any) -> bool:
    return isinstance(leaf, (jax.Array, np.ndarray, np.generic))


def _as_jax_takes(x: Any) -> Any:
    """With its 64-bit switch off, JAX narrows what it is given."""
    return cast(x, dtypes.as_dtype(jax.dtypes.canonicalize_dtype(dtypes.TO_NUMPY[x.dtype])))


class _Call:
    """A call of a model as a function from its weights and array arguments to a list of arrays."""

    def __init__(self, model: Model, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self._model, self._arguments = model, (args, kwargs)
        self.arrays = [leaf for leaf in leaves(self._arguments) if backend_of(unwrap(leaf))]

    def __call__(self, *tracers: Any) -> list[Any]:
        count = len(self._model.weights)
        given = iter(tracers[count:])
        args, kwargs = map_nest(
            lambda leaf: next(given) if backend_of(unwrap(leaf)) else leaf, self._arguments
        )
        results, self._tree = jax.tree.flatten(self._model.rebuilt(tracers[:count])(*args, **kwargs))
        self._results = [None if _is_array(leaf) else leaf for leaf in results]
        return [leaf for leaf in results if _is_array(leaf)]

    def nested(self, outputs: Iterable[Any], translate: Callable[[Any], Any]) -> Any:
        """Put arrays where the model returned them. `translate` is given each other leaf."""
        remaining = iter(outputs)
        return self._tree.unflatten(
            [next(remaining) if leaf is None else translate(leaf) for leaf in self._results]
        )
