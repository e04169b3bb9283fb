"""Computes the products of one input with several weights as one, such as a query, a key and a value."""

from collections import Counter, defaultdict
from typing import Any

import numpy as np

from vinea._core.backend import aligned_empty
from vinea._core.memory import release_pages
from vinea._graph.graph import Constant, Graph, Node, Value
from vinea._graph.rewriting import rewrite, use_counts
from vinea._ops.nn.dense import is_plain_layer
from vinea._ops.slicing import narrow

# The axis of each op's weight that counts its outputs.
_OUTPUTS = {"linear": 0, "fused_linear": 1}


def merge_products(graph: Graph) -> Graph:
    """Join constant weights and biases, and slice the one result."""
    counts = use_counts(graph)
    groups: dict[Any, list[Node]] = defaultdict(list)
    for node in graph.walk():
        if node.op.name in _OUTPUTS and _is_mergeable(node, counts):
            groups[node.op, node.args[0], node.returned.owner].append(node)
    group_of = {node: group for group in groups.values() if len(group) > 1 for node in group}
    merged: dict[Node, Value] = {}

    def rule(node: Node, args: tuple[Any, ...]) -> Any:
        if node not in group_of:
            return None
        group, axis = group_of[node], _OUTPUTS[node.op.name]
        widths = [member.args[1].shape[axis] for member in group]
        if node is group[0]:
            weight = _joined([member.args[1].array for member in group], axis)
            merged[node] = node.op.entry(args[0], weight, _joined_biases(group, widths), *args[3:])
        whole, place = merged[group[0]], group.index(node)
        return narrow(whole, whole.ndim - 1, sum(widths[:place]), sum(widths[: place + 1]))

    return rewrite(graph, rule) if group_of else graph


def _is_mergeable(node: Node, counts: Counter[Value]) -> bool:
    _, weight, bias, *rest = node.args
    if not isinstance(weight, Constant) or not (bias is None or isinstance(bias, Constant)):
        return False
    # A weight with another use would be held twice.
    is_plain = is_plain_layer(*node.args) if node.op.name == "linear" else rest == [None, "none"]
    return is_plain and counts[weight] == 1


def _joined_biases(group: list[Node], widths: list[int]) -> Constant | None:
    biases, dtype = [member.args[2] for member in group], group[0].args[1].array.dtype
    if all(bias is None for bias in biases):
        return None
    # Adding -0.0 changes no number, where 0.0 would change -0.0.
    arrays = [
        (-np.zeros(width)).astype(dtype) if bias is None else bias.array
        for bias, width in zip(biases, widths, strict=True)
    ]
    return _joined(arrays, 0)


def _joined(arrays: list[Any], axis: int) -> Constant:
    """Join straight into the layout that a backend takes without another copy."""
    shape = list(arrays[0].shape)
    shape[axis] = sum(array.shape[axis] for array in arrays)
    joined = np.concatenate(arrays, axis, out=aligned_empty(shape, arrays[0].dtype))
    release_pages(arrays)
    return Constant(joined)
