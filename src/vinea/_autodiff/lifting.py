"""Graphs that are traced only to be run again op by op, on arrays that a tape may track."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from vinea._core.backend import SymbolicBackend
from vinea._core.dispatch import adopt
from vinea._core.dtypes import ALL
from vinea._core.op import Op
from vinea._core.parameters import AnyArrays
from vinea._core.registry import creation_backend
from vinea._core.spec import Spec
from vinea._core.tracking import current, owner_of, recording_tapes
from vinea._core.wrapper import unwrap
from vinea._graph.graph import Constant, Graph, Value
from vinea._graph.tracer import TRACER, Builder, current_builder
from vinea._ops import control
from vinea._ops.control_nodes import in_region
from vinea.errors import UnsupportedError

Flat = Callable[..., Sequence[Any]]


def _call(arrays: AnyArrays, /, function: Flat) -> None:
    """Stands for `function(*arrays)` in a lifted graph."""


_CALL = Op("call", _call, True, ALL, None, ())


class Lifted:
    """A function as a graph, which takes the arrays that it read from outside after its own arguments.

    Attributes:
        captured: Those arrays: the tracked ones, and those of a framework.
    """

    def __init__(self, function: Flat, specs: Sequence[Spec]) -> None:
        parent = current_builder() if creation_backend() is TRACER else None
        builder = Builder(None, parent)
        self.captured: list[Any] = []
        values: dict[int, Value] = {}

        def capture(x: Any) -> Value:
            if id(x) not in values:
                self.captured.append(x)
                values[id(x)] = builder.input(Spec(owner_of(x).shape_of(x), owner_of(x).dtype_of(x)))
            return values[id(x)]

        builder.capture, builder.is_lifted = parent.capture if parent else capture, True
        tapes = recording_tapes()
        try:
            for tape in tapes:
                tape.stand_in = capture
            with in_region(), builder:
                results = function(*[builder.input(spec) for spec in specs])
                self.graph = builder.finish([adopt(unwrap(x), TRACER, None) for x in results])
        finally:
            for tape in tapes:
                tape.stand_in = None
        if any(node.op.data_dependent for node in self.graph.walk()):
            raise UnsupportedError(
                "a traced branch or loop body that finds a size in data cannot be differentiated; "
                "use vn.where instead of a mask, or select outside it"
            )

    def __call__(self, *arrays: Any) -> tuple[Any, ...]:
        return replay(self.graph, {}, *arrays)


def deferred(function: Flat, plain: Flat, arrays: Sequence[Any]) -> Sequence[Any] | None:
    """In a lifted graph, note a call of `function` to be made at each run. `plain` gives the same values.

    Returns None anywhere else, and if `plain` reads a traced array that is not among `arrays`.
    """
    if creation_backend() is not TRACER or not current_builder().is_lifted:
        return None
    graph = Lifted(plain, [x.spec for x in arrays]).graph
    if len(graph.inputs) > len(arrays) or len(graph.captures()) > len(graph.constants()):
        return None
    return current_builder().record(_CALL, (tuple(arrays), function), graph.result_specs)  # type: ignore[no-any-return]


def replay(graph: Graph, outer: Mapping[Value, Any], *arrays: Any) -> tuple[Any, ...]:
    """Call the ops of `graph` on bare arrays. `outer` has those for the values that it reads from outside."""
    known = {**outer, **dict(zip(graph.inputs, arrays, strict=True))}
    backend = creation_backend()

    def read(value: Value) -> Any:
        if value in known:
            return current(known[value])
        if isinstance(value, Constant) and not isinstance(backend, SymbolicBackend):
            return backend.from_numpy(value.array)
        return adopt(value, backend, None)

    for node in graph.nodes:
        args = node.op.map_operands(read, node.args)
        if node.op is _CALL:
            results = args[1](*args[0])
        elif node.regions:
            functions = [partial(replay, item, known) if isinstance(item, Graph) else item for item in args]
            results = control.run(node.op.entry, functions)
        else:
            results = node.op.call(node.op.entry, args)
        results = results if isinstance(results, (tuple, list)) else (results,)
        known.update(zip(node.results, map(unwrap, results), strict=True))
    return tuple([read(value) for value in graph.outputs])
