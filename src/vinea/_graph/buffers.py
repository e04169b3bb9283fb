"""Finds the operands whose memory a node may write its result to, since nothing reads it afterwards."""

from collections import defaultdict
from collections.abc import Callable

from vinea._graph.graph import Graph, Node, Value
from vinea._ops.shaping import has_shape

#: Ops whose own kernels, on every backend, return new memory and keep no hold on their operands.
_FRESH = frozenset(
    {"add", "subtract", "multiply", "divide", "negative", "square", "sqrt", "exp", "tanh", "where"}
    | {"relu", "relu6", "leaky_relu", "hardtanh", "hardsigmoid", "hardswish", "gelu", "silu", "sigmoid"}
    | {"softmax", "layer_norm", "rms_norm", "batch_norm", "group_norm"}
    | {"matmul", "linear", "convolve", "scaled_dot_product_attention"}
    | {"fused_linear", "fused_convolve", "fused_attention"}
)
# Views that show each element once.
_REARRANGING = frozenset({"reshape", "permute_dims"})


def spare_operands(graph: Graph, is_own: Callable[[Node], bool]) -> dict[Node, set[int]]:
    """Return, for each node outside regions, the positions of the operands that it may overwrite.

    Each has the result's shape and dtype, and any strides. `is_own` says whether a node's kernel is
    Vinea's: a user's may return an array that it keeps, or keep one that it is given.
    """
    # The new memory that each value may lie in. Any other op's result may be a view of its operands.
    within: dict[Value, frozenset[Value]] = defaultdict(frozenset)
    whole: dict[Value, Value] = {}
    last_read: dict[Value, int] = {}
    kept: set[Value] = set()
    for place, node in enumerate(graph.nodes):
        read = frozenset().union(*[within[value] for value in node.uses()])
        last_read.update(dict.fromkeys(read, place))
        if not all(map(is_own, [node, *[inner for region in node.regions for inner in region.walk()]])):
            kept |= read
        elif node.op.name in _FRESH and node.returned.ndim > 0:
            within[node.returned], whole[node.returned] = frozenset({node.returned}), node.returned
        else:
            within.update(dict.fromkeys(node.results, read))
            if node.op.name in _REARRANGING and node.args[0] in whole:
                whole[node.returned] = whole[node.args[0]]
    kept.update(*[within[value] for value in graph.outputs])

    def is_spare(value: Value, node: Node, place: int) -> bool:
        memory = whole.get(value)
        if memory is None or memory in kept or last_read[memory] != place:
            return False
        is_alone = sum(memory in within[other] for other in node.operands) == 1
        return is_alone and value.dtype is node.returned.dtype and has_shape(value, node.returned.shape)

    return {
        node: {
            at
            for at, value in enumerate(node.args)
            if isinstance(value, Value) and is_spare(value, node, place)
        }
        for place, node in enumerate(graph.nodes)
        if node.op.name in _FRESH and node.returned in whole
    }
