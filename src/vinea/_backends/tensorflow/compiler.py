"""Runs straight-line code as a graph, one for each set of sizes, with XLA where that is faster."""

import functools
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf
from tensorflow.python.eager import record

from vinea._backends.tensorflow.costs import convolutions_are_minor
from vinea._backends.tensorflow.execution import executing
from vinea._core.memory import heap_trimmed

# The runtime never frees the megabytes that it holds for a graph. So only the first few shapes get one at
# once. A later one runs op by op until it has been seen often enough, and there is a limit to them all.
FIRST_SHAPES, CALLS_TO_EARN, MOST_SHAPES = 8, 3, 32
_COUNTED_SHAPES = 1024
_REMEMBERED_GRAPHS = 64
# How XLA says that it has no kernel for an op, a dtype or an attribute.
_XLA_REFUSALS = (tf.errors.InvalidArgumentError, tf.errors.UnimplementedError, tf.errors.NotFoundError)


class CompiledFunction:
    """Calls `function`, whose first `static` arguments are Python integers and the rest tensors."""

    def __init__(self, function: Callable[..., Any], static: int, hints: frozenset[str]) -> None:
        self._function = function
        self._static = static
        # With convolutions, the graph for the first sizes tells.
        self._suits_xla_on_cpu: bool | None = None if "convolve" in hints else True
        self._has_control = not hints.isdisjoint(("cond", "scan", "while_loop"))
        self._xla_refused = False
        # Threads that miss at once each trace a graph, and one is kept.
        self._graph = functools.lru_cache(_REMEMBERED_GRAPHS)(self._trace)
        self._compiled: set[Any] = set()
        self._calls: Counter[Any] = Counter()

    def __call__(self, *args: Any) -> tuple[Any, ...]:
        sizes = args[: self._static]
        tensors = [x if isinstance(x, tf.Tensor) else tf.convert_to_tensor(x) for x in args[self._static :]]
        # With hundreds of weights, the public `shape` and `ConcreteFunction.__call__` take milliseconds.
        shapes = tuple([x._shape_tuple() for x in tensors])
        dtypes = tuple([x.dtype._type_enum for x in tensors])
        key = sizes, shapes
        if key in self._compiled or not tf.executing_eagerly():
            return self._run_graph(tensors, sizes, shapes, dtypes)
        if not self._has_earned_graph(key):
            with executing("passing"):
                return tuple(self._function(*sizes, *tensors))
        with heap_trimmed():
            results = self._run_graph(tensors, sizes, shapes, dtypes)
        self._compiled.add(key)
        return results

    def _has_earned_graph(self, key: Any) -> bool:
        # Threads may miscount, which changes only the speed.
        if len(self._compiled) < FIRST_SHAPES:
            return True
        if len(self._compiled) >= MOST_SHAPES:
            return False
        if len(self._calls) >= _COUNTED_SHAPES:
            self._calls.clear()
        self._calls[key] += 1
        return self._calls[key] >= CALLS_TO_EARN

    def _run_graph(
        self, tensors: list[Any], sizes: tuple[int, ...], shapes: tuple[Any, ...], dtypes: tuple[int, ...]
    ) -> tuple[Any, ...]:
        if self._wants_xla(tensors, sizes, shapes, dtypes):
            try:
                return _call(self._graph(sizes, shapes, dtypes, True, tf.executing_eagerly()), tensors)
            except _XLA_REFUSALS:
                results = _call(self._graph(sizes, shapes, dtypes, False, tf.executing_eagerly()), tensors)
                # Only now is it sure that XLA was at fault, and not the arguments.
                self._xla_refused = True
                return results
        return _call(self._graph(sizes, shapes, dtypes, False, tf.executing_eagerly()), tensors)

    def _wants_xla(
        self, tensors: Sequence[Any], sizes: tuple[int, ...], shapes: tuple[Any, ...], dtypes: tuple[int, ...]
    ) -> bool:
        if self._xla_refused:
            return False
        # What a branch or a loop keeps for its gradient cannot leave XLA, and a graph may yet be asked for one.
        if self._has_control and (not tf.executing_eagerly() or record.could_possibly_record()):
            return False
        if not tf.executing_eagerly() and any([shape is None or None in shape for shape in shapes]):
            return False
        if self._suits_xla_on_cpu or (tensors and "GPU" in tensors[0].device):
            return True
        if self._suits_xla_on_cpu is None:
            plain = self._graph(sizes, shapes, dtypes, False, tf.executing_eagerly())
            self._suits_xla_on_cpu = convolutions_are_minor(plain.graph)
        return self._suits_xla_on_cpu

    def _trace(
        self, sizes: tuple[int, ...], shapes: tuple[Any, ...], dtypes: tuple[int, ...], xla: bool, eager: bool
    ) -> Any:
        source = self._function

        def program(*tensors: Any) -> tuple[Any, ...]:
            with executing("xla" if xla else "plain"):
                return tuple(source(*sizes, *tensors))

        specs = [
            tf.TensorSpec(shape, tf.as_dtype(dtype)) for shape, dtype in zip(shapes, dtypes, strict=True)
        ]
        function = tf.function(program, autograph=False, jit_compile=xla or None)
        with tf.init_scope():
            graph = function.get_concrete_function(*specs)
            if xla and not eager:
                # Inside a caller's graph a refusal would come too late to catch, so ask for it now.
                try:
                    function.experimental_get_compiler_ir(*specs)(stage="hlo_serialized")
                except ValueError as error:
                    raise tf.errors.UnimplementedError(None, None, str(error)) from error
        return graph


def _call(graph: Any, tensors: list[Any]) -> tuple[Any, ...]:
    results = graph._call_flat(tensors, graph.captured_inputs)
    return tuple(results) if isinstance(results, (tuple, list)) else ()
