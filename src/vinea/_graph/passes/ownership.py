"""Gives each output memory of its own, for frameworks whose arrays a caller can write to."""

from vinea._core.op import op_of
from vinea._graph.graph import Graph, Location, Node, Value
from vinea._ops import casting

# Ops whose kernels may return a view of their first operand.
_VIEWS = frozenset(
    {
        "as_strided",
        "astype",
        "broadcast_to",
        "flip",
        "imag_part",
        "permute_dims",
        "real_part",
        "refuse_gradient",
        "reshape",
        "slice_axis",
        "sliding_windows",
        "stop_gradient",
        "view_as_complex",
        "view_as_real",
        "view_dtype",
    }
)


def copy_shared_outputs(graph: Graph) -> Graph:
    """Copy, in place, each output that a write could reach a weight, an input or another output through."""
    seen: set[Value] = set()
    outputs = []
    for value in graph.outputs:
        base, repeats = value, False
        while base.node is not None and base.node.op.name in _VIEWS and not _converts(base.node):
            repeats |= base.node.op.name in ("broadcast_to", "sliding_windows", "as_strided")
            base = base.node.args[0]
        if base.node is None or base.node.regions or base in seen or repeats:
            node = Node(op_of(casting.copy), (value,), Location())
            node.returned = value = Value(value.spec, graph, node)
            graph.nodes.append(node)
        seen.add(base)
        outputs.append(value)
    return graph.finish(outputs)


def _converts(node: Node) -> bool:
    return node.op.name == "astype" and node.args[0].dtype is not node.returned.dtype
