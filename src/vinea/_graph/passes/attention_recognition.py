"""Finds attention where it is spelled out as a product, a scale, a mask, a softmax and a product."""

import math
from typing import Any

import numpy as np

from vinea._core import dtypes
from vinea._core.backend import Framework
from vinea._graph.graph import Graph, Node, Value
from vinea._graph.passes.matching import FUSIBLE, beside_number, calls_any, either_way, if_native, number_of
from vinea._graph.passes.simplification import produced_by
from vinea._graph.rewriting import rewrite, use_counts
from vinea._ops.bitwise import logical_not
from vinea._ops.nn.fused import fused_attention
from vinea._ops.shaping import has_shape, permuted


def recognize_attention(graph: Graph, backend: Framework) -> Graph:
    if not calls_any(graph, "softmax"):
        return graph
    counts = use_counts(graph)

    def rule(node: Node, args: tuple[Any, ...]) -> Any:
        # Weights that are also returned would be computed twice.
        if node.op.name != "matmul" or node.returned.dtype not in FUSIBLE or counts[node.args[0]] != 1:
            return None
        weights, value = args
        softmax = produced_by(weights, "softmax")
        if softmax is None or softmax[1] != weights.ndim - 1 or value.ndim < 2:
            return None
        for scores, mask, hidden in _unmasked(softmax[0]):
            scores, scale = _unscaled(scores)
            product = produced_by(scores, "matmul")
            if product is None or scores.dtype is not weights.dtype or not has_shape(scores, weights.shape):
                continue
            query, key = product
            if query.ndim >= 2 and key.ndim >= 2 and 0 < scale < math.inf:
                key = permuted(key, [*range(key.ndim - 2), key.ndim - 1, key.ndim - 2])
                return if_native(fused_attention(query, key, value, mask, scale, hidden), backend)
        return None

    return rewrite(graph, rule)


def _unmasked(value: Value) -> list[tuple[Value, Any, float]]:
    """Return each way to read `value` as scores, a mask, and the score that a bool mask hides with."""
    if args := produced_by(value, "where"):
        condition, kept, other = args
        lowest = np.finfo(dtypes.TO_NUMPY[value.dtype]).min if value.dtype in FUSIBLE else -math.inf
        if (hidden := number_of(other)) is not None and hidden <= lowest:
            return [(kept, condition, hidden)]
        if (hidden := number_of(kept)) is not None and hidden <= lowest:
            return [(other, logical_not(condition), hidden)]
    sums = either_way(produced_by(value, "add"))
    return [(scores, mask, -math.inf) for scores, mask in sums] or [(value, None, -math.inf)]


def _unscaled(value: Value) -> tuple[Value, Any]:
    if (args := produced_by(value, "divide")) and (divisor := number_of(args[1])):
        return args[0], 1 / divisor
    return beside_number(value, "multiply") or (value, 1.0)
