"""Computes once what does not depend on the inputs."""

from typing import Any

from vinea._core.memory import release_pages
from vinea._core.op import map_results
from vinea._core.registry import get_backend
from vinea._core.scope import Scope
from vinea._core.wrapper import unwrap
from vinea._graph.graph import Constant, Graph, Node
from vinea._graph.rewriting import rewrite
from vinea._graph.tracer import current_builder
from vinea.errors import VineaError

# A result may have this many elements more than its operands. A larger one is cheaper made on each call.
_MOST_GROWTH = 1 << 16


def fold_constants(graph: Graph, *, keep_parameters: bool = False) -> Graph:
    """Replace nodes on constants by constants. With `keep_parameters`, named ones count as inputs."""
    numpy = get_backend("numpy")

    def rule(node: Node, args: tuple[Any, ...]) -> Any:
        operands = node.op.operand_values(args)
        if not all(
            isinstance(value, Constant) and not (keep_parameters and value.names) for value in operands
        ):
            return None
        if node.regions or node.op.data_dependent or node.sizes_used() or _grows(node, operands):
            return None
        try:
            with Scope(numpy), numpy.quiet():
                results = node.op.call(node.op.entry, node.op.map_operands(lambda value: value.array, args))
        except (VineaError, IndexError):
            # Such as an index out of range: the program raises it if it ever gets there.
            return None
        release_pages([value.array for value in operands])
        return map_results(lambda array: _constant(unwrap(array)), results)

    return rewrite(graph, rule)


def _grows(node: Node, operands: list[Constant]) -> bool:
    sizes = [value.spec.size for value in node.results]
    if not all(isinstance(size, int) for size in sizes):
        return True
    return bool(sum(sizes) > _MOST_GROWTH + sum(value.array.size for value in operands))


def _constant(array: Any) -> Constant:
    return current_builder().constant(array) if array.ndim == 0 else Constant(array)
