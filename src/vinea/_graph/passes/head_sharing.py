"""Lets attention share heads of keys and values, where the source copies each for its queries."""

from typing import Any

from vinea._core.backend import Framework
from vinea._graph.graph import Graph, Node, Value
from vinea._graph.passes.matching import calls_any, if_native
from vinea._graph.passes.simplification import produced_by
from vinea._graph.rewriting import rewrite
from vinea._ops.shaping import has_shape, with_shape
from vinea._shapes import same_size

_ATTENTION = "scaled_dot_product_attention"


def share_heads(graph: Graph, backend: Framework) -> Graph:
    def rule(node: Node, args: tuple[Any, ...]) -> Any:
        if node.op.name != _ATTENTION or any(x.ndim != 4 for x in args[:3]):
            return None
        query, key, value, *options, _ = args
        if not all(same_size(x.shape[1], query.shape[1]) for x in (key, value)):
            return None
        key, value = _before_repeating(key), _before_repeating(value)
        if key is None or value is None:
            return None
        return if_native(node.op.entry(query, key, value, *options, True), backend)

    return (
        rewrite(graph, rule) if calls_any(graph, _ATTENTION) and calls_any(graph, "broadcast_to") else graph
    )


def _before_repeating(x: Value) -> Any:
    """Return the heads that `x` has several neighbouring copies of, or None."""
    merged = produced_by(x, "reshape")
    spread = merged and produced_by(merged[0], "broadcast_to")
    if not merged or not spread or merged[0].ndim != 5:
        return None
    batch, heads, copies, length, features = merged[0].shape
    if not (isinstance(heads, int) and heads > 0 and has_shape(x, (batch, heads * copies, length, features))):
        return None
    if not has_shape(spread[0], (batch, heads, 1, length, features)):
        return None
    return with_shape(spread[0], (batch, heads, length, features))
