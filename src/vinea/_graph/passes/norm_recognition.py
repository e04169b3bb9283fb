"""Finds RMS norm and layer norm over the last axis where they are spelled out."""

from typing import Any

from vinea._core.backend import Framework
from vinea._graph.graph import Graph, Node, Value
from vinea._graph.passes.matching import FUSIBLE, beside_number, calls_any, either_way, if_native, number_of
from vinea._graph.passes.simplification import produced_by
from vinea._graph.rewriting import rewrite, use_counts
from vinea._ops.nn.normalization import layer_norm, rms_norm
from vinea._ops.shaping import has_shape


def recognize_norms(graph: Graph, backend: Framework) -> Graph:
    if not calls_any(graph, "mean"):
        return graph
    counts = use_counts(graph)

    def rule(node: Node, args: tuple[Any, ...]) -> Any:
        name = node.op.name
        if name not in ("add", "multiply", "divide") or node.returned.dtype not in FUSIBLE:
            return None
        found = None
        if name == "divide":
            found = _normalized(args[0], _under_root(args[1]))
        else:
            for (first, second), (before, _) in zip(either_way(args), either_way(node.args), strict=True):
                if found is None and name == "multiply":
                    found = _normalized(first, _under_inverse_root(second))
                if found is None and counts[before] == 1:
                    found = _with_affine(first, second, name)
        return None if found is None else if_native(found, backend)

    return rewrite(graph, rule)


def _normalized(x: Value, radicand: Value | None) -> Any:
    """Return the norm that is `x / sqrt(radicand)`, if there is one."""
    parts = None if radicand is None else beside_number(radicand, "add")
    squares = None if parts is None else _averaged(parts[0])
    if parts is None or squares is None or _squared(squares) is not x or not parts[1] > 0:
        return None
    if not isinstance(x.shape[-1], int) or x.shape[-1] == 0:
        return None
    difference = produced_by(x, "subtract")
    if difference is not None and _averaged(difference[1]) is difference[0]:
        return layer_norm(difference[0], x.shape[-1:], eps=parts[1])
    return rms_norm(x, x.shape[-1:], eps=parts[1])


def _with_affine(norm: Value, vector: Value, name: str) -> Any:
    """Return the norm that takes `vector` as its weight or its bias, if it has room for that."""
    if (args := produced_by(norm, "rms_norm")) and has_shape(vector, args[1]):
        x, shape, weight, eps = args
        return rms_norm(x, shape, vector, eps) if name == "multiply" and weight is None else None
    if (args := produced_by(norm, "layer_norm")) and has_shape(vector, args[1]) and args[3] is None:
        x, shape, weight, _, eps = args
        if name == "add":
            return layer_norm(x, shape, weight, vector, eps)
        return layer_norm(x, shape, vector, None, eps) if weight is None else None
    return None


def _under_root(value: Value) -> Value | None:
    args = produced_by(value, "sqrt")
    return None if args is None else args[0]


def _under_inverse_root(value: Value) -> Value | None:
    if (args := produced_by(value, "divide")) and number_of(args[0]) == 1:
        return _under_root(args[1])
    if args := produced_by(value, "reciprocal"):
        return _under_root(args[0])
    args = produced_by(value, "pow")
    return args[0] if args and number_of(args[1]) == -0.5 else None


def _averaged(value: Value) -> Value | None:
    """Return the array that `value` is the mean of, along its last axis, which is kept."""
    args = produced_by(value, "mean")
    return args[0] if args and args[1] == (args[0].ndim - 1,) and args[2] else None


def _squared(value: Value) -> Value | None:
    if (args := produced_by(value, "multiply")) and args[0] is args[1]:
        return args[0]  # type: ignore[no-any-return]
    if (args := produced_by(value, "pow")) and number_of(args[1]) == 2:
        return args[0]  # type: ignore[no-any-return]
    args = produced_by(value, "square")
    return None if args is None else args[0]
