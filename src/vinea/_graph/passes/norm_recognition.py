"""Finds RMS norm and layer norm over the last axis where they are spelled out."""

from typing import Any

from vinea._core.backend import Framework
from vinea._core.wrapper import unwrap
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
            found = _quotient(args[0], _under_root(args[1]))
        else:
            for (first, second), (before, _) in zip(either_way(args), either_way(node.args), strict=True):
                if found is None and name == "multiply":
                    found = _normalized(first, _under_inverse_root(second))
                if found is None and counts[before] == 1:
                    found = _with_affine(first, second, name)
        return None if found is None else if_native(found, backend)

    return rewrite(graph, rule)


def _quotient(x: Value, radicand: Value | None) -> Any:
    """As `_normalized`, but `x` may have been multiplied by the weight first."""
    for bare, weight in either_way(produced_by(x, "multiply")):
        if (norm := _normalized(bare, radicand)) is not None:
            return _with_affine(unwrap(norm), weight, "multiply")
    return _normalized(x, radicand)


def _normalized(x: Value, radicand: Value | None) -> Any:
    """Return the norm that is `x / sqrt(radicand)`, if there is one."""
    parts = None if radicand is None else beside_number(radicand, "add")
    if (
        parts is None
        or not parts[1] > 0
        or x.ndim == 0
        or not isinstance(x.shape[-1], int)
        or not x.shape[-1]
    ):
        return None
    spread, eps = parts
    squares, uncentred = _averaged(spread), _before_centring(x)
    is_mean_square = squares is not None and _squared(squares) is x
    if uncentred is not None and (is_mean_square or _is_variance(spread, uncentred)):
        return layer_norm(uncentred, x.shape[-1:], eps=eps)
    return rms_norm(x, x.shape[-1:], eps=eps) if is_mean_square else None


def _before_centring(value: Value) -> Value | None:
    args = produced_by(value, "subtract")
    return args[0] if args and _averaged(args[1]) is args[0] else None


def _is_variance(value: Value, x: Value) -> bool:
    args = produced_by(value, "var")
    if args is None or not isinstance(args[2], (int, float)):
        return False
    source, axes, correction, keepdims = args
    return source is x and axes == (x.ndim - 1,) and correction == 0 and bool(keepdims)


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
    return _base(value, 0.5) if args is None else args[0]


def _under_inverse_root(value: Value) -> Value | None:
    if (args := produced_by(value, "divide")) and number_of(args[0]) == 1:
        return _under_root(args[1])
    if args := produced_by(value, "reciprocal"):
        return _under_root(args[0])
    return _base(value, -0.5)


def _base(value: Value, exponent: float) -> Value | None:
    args = produced_by(value, "pow")
    return args[0] if args and number_of(args[1]) == exponent else None


def _averaged(value: Value) -> Value | None:
    """Return the array that `value` is the mean of, along its last axis, which is kept."""
    args = produced_by(value, "mean")
    return args[0] if args and args[1] == (args[0].ndim - 1,) and args[2] else None


def _squared(value: Value) -> Value | None:
    if (args := produced_by(value, "multiply")) and args[0] is args[1]:
        return args[0]  # type: ignore[no-any-return]
    args = produced_by(value, "square")
    return _base(value, 2) if args is None else args[0]
