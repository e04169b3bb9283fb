"""Gives each output memory of its own, for frameworks whose arrays a caller can write to."""

from vinea._core.op import op_of
from vinea._graph.graph import Graph, Location, Node, Value
from vinea._ops import casting
from vinea._shapes import proved

# Ops whose kernels may return a view of their first operand.
_VIEWS = frozenset(
    {
        "as_strided",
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
        "swapaxes",
        "view_as_complex",
        "view_as_real",
        "view_dtype",
    }
)
_REDUCTIONS = frozenset({"all", "any", "max", "mean", "min", "prod", "sum"})
# Views that may show an element more than once.
_REPEATING = frozenset({"as_strided", "broadcast_to", "sliding_windows"})


def copy_shared_outputs(graph: Graph) -> Graph:
    """Copy, in place, each output that a write could reach a weight, an input or another output through."""
    seen: set[Value] = set()
    outputs = []
    for value in graph.outputs:
        base, repeats = value, False
        while base.node is not None and may_return_view(base.node):
            repeats |= base.node.op.name in _REPEATING
            base = base.node.operands[0]
        if base.node is None or base.node.regions or base in seen or repeats:
            node = Node(op_of(casting.copy), (value,), Location())
            node.returned = value = Value(value.spec, graph, node)
            graph.nodes.append(node)
        seen.add(base)
        outputs.append(value)
    return graph.finish(outputs)


def may_return_view(node: Node) -> bool:
    """Whether some backend's kernel may answer with its first operand's memory."""
    name = node.op.name
    if name == "astype":
        return node.args[0].dtype is node.returned.dtype
    if name == "einsum":
        return len(node.operands) == 1
    if name == "scatter":
        return not proved(node.args[2].spec.size > 0)
    return name in _VIEWS or (name in _REDUCTIONS and not node.args[1])
