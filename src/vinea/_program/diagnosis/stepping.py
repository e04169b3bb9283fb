"""Runs a graph one node at a time, with every value held as a NumPy array."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from vinea._core import dtypes
from vinea._core.backend import Framework, NumpyArray
from vinea._core.nest import map_nest
from vinea._core.registry import get_backend
from vinea._core.scope import Scope
from vinea._core.wrapper import unwrap
from vinea._graph.graph import Constant, Graph, Node, Value
from vinea._shapes import Symbolic, evaluate

Arrays = tuple[NumpyArray, ...]
Values = dict[Value, NumpyArray]
#: Returns a node's results, given its arguments with arrays and numbers filled in.
Compute = Callable[[Node, tuple[Any, ...]], Arrays]

# Their results follow from how a float is stored.
_OF_BITS = frozenset({"view_dtype", "nextafter"})


def run_graph(
    graph: Graph, inputs: Sequence[NumpyArray], sizes: Mapping[str, int], compute: Compute
) -> Values:
    """Return every value of a graph, its constants included. In a loop, each has that of the last turn."""
    values: Values = {constant: constant.array for constant in graph.constants()}
    known = dict(sizes)

    def run(part: Graph, given: Sequence[NumpyArray]) -> Arrays:
        values.update(zip(part.inputs, given, strict=True))
        for node in part.nodes:
            args = tuple([map_nest(fill, argument) for argument in node.args])
            results = _drive(node, args) if node.regions else compute(node, args)
            values.update(zip(node.results, results, strict=True))
            known.update({size.name: len(x) for size, x in zip(node.new_sizes, results, strict=False)})
        return tuple([values[value] for value in part.outputs])

    def fill(leaf: Any) -> Any:
        if isinstance(leaf, Graph):
            return lambda *given: run(leaf, given)
        if isinstance(leaf, Value):
            return leaf.array if isinstance(leaf, Constant) else values[leaf]
        return evaluate(leaf, known) if isinstance(leaf, Symbolic) else leaf

    run(graph, inputs)
    return values


def on_backend(backend: Framework, node: Node, args: tuple[Any, ...]) -> Arrays:
    """Compute a node as an eager call on `backend` would."""
    operands = node.op.map_operands(lambda x: backend.from_numpy(np.array(x, order="C")), args)
    with Scope(backend), backend.quiet():
        results = node.op.call(node.op.entry, operands)
    results = results if isinstance(results, tuple) else () if results is None else (results,)
    return tuple([np.asarray(backend.to_numpy(unwrap(array))) for array in results])


def in_float64(node: Node, args: tuple[Any, ...]) -> Arrays:
    """Compute a node on NumPy, with every float widened."""
    if node.op.name in _OF_BITS:
        declared = iter(node.operands)
        args = node.op.map_operands(lambda x: x.astype(dtypes.TO_NUMPY[next(declared).dtype]), args)
    else:
        args = map_nest(widened, args)
    return tuple(map(widened, on_backend(get_backend("numpy"), node, args)))


def widened(value: Any) -> Any:
    """Return a floating array or dtype in double precision, and anything else as it is."""
    if isinstance(value, np.ndarray):
        return value.astype(dtypes.TO_NUMPY[widened(dtypes.as_dtype(value.dtype))], copy=False)
    if isinstance(value, dtypes.DType) and value in dtypes.FLOATING:
        return dtypes.complex128 if value in dtypes.COMPLEX else dtypes.float64
    return value


def _drive(node: Node, args: tuple[Any, ...]) -> Arrays:
    """Take a branch or turn a loop in Python, so that the nodes inside are computed like any other."""
    return tuple(map(np.asarray, get_backend("numpy").kernels.of(node.op)[0].function(*args)))
