"""Removes data movement that changes nothing, and merges chains of it."""

from typing import Any

from vinea._graph.graph import Graph, Node, Value
from vinea._graph.rewriting import rewrite
from vinea._ops.shaping import has_shape, permuted, reshaped

_NOTHING_IF_SAME_SHAPE = frozenset({"reshape", "broadcast_to", "slice_axis", "pad_constant"})


def simplify(graph: Graph) -> Graph:
    return rewrite(graph, _rule)


def produced_by(value: Value, name: str) -> tuple[Any, ...] | None:
    """Return the arguments of the node that made `value`, if that is a call of the op `name`."""
    return value.node.args if value.node is not None and value.node.op.name == name else None


def _rule(node: Node, args: tuple[Any, ...]) -> Any:
    name = node.op.name
    if name == "copy" or (name == "astype" and args[0].dtype is args[1]):
        return args[0]
    if name == "concatenate" and len(args[0]) == 1:
        return args[0][0]
    if name == "permute_dims":
        earlier = produced_by(args[0], name)
        return (
            permuted(*args)
            if earlier is None
            else permuted(earlier[0], [earlier[1][axis] for axis in args[1]])
        )
    if name in _NOTHING_IF_SAME_SHAPE:
        earlier = produced_by(args[0], name) if name == "reshape" else None
        source, shape = (earlier or args)[0], node.returned.shape
        if has_shape(source, shape):
            return source
        if name == "reshape":
            return reshaped(source, shape)
    return None
