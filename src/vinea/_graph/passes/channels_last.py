"""Runs convolutions and pooling with channels on the last axis, and keeps that layout between them."""

from typing import Any

from vinea._core.op import Op
from vinea._graph.graph import Graph, Node, Value
from vinea._graph.passes.simplification import produced_by
from vinea._graph.rewriting import rewrite
from vinea._ops.shaping import permuted, with_shape

_SPATIAL = frozenset({"convolve", "window_max", "window_sum"})
# Ops that keep the rank, and whose only attribute that knows the layout is `axis`.
_ALONG_AXES = frozenset({"concatenate", "slice_axis", "flip", "sum", "mean", "max", "min"})


def move_channels_last(graph: Graph) -> Graph:
    """Put transposes around each spatial op, and push each later one on until it meets its inverse."""
    return rewrite(graph, _rule)


def _rule(node: Node, args: tuple[Any, ...]) -> Any:
    op = node.op
    named = {parameter.name: value for parameter, value in zip(op.parameters, args, strict=True)}
    operands = op.operand_values(args)
    if isinstance(node.returned, tuple) or node.returned.ndim < 3:
        return None
    rank = node.returned.ndim
    if op.name in _SPATIAL and not named["channels_last"]:
        named.update(x=_last(named["x"], rank), channels_last=True)
        if op.name == "convolve":
            named["weight"] = permuted(named["weight"], [*range(2, rank), 1, 0])
        return _call(op, tuple(named.values()), rank)
    if not any(value.ndim == rank and _was_last(value) for value in operands):
        return None
    if op.name in _ALONG_AXES and operands[0].ndim == rank:
        place, axis = _to_last(rank).index, named["axis"]
        named["axis"] = tuple(map(place, axis)) if isinstance(axis, tuple) else place(axis)
    elif op.name == "pad_constant":
        named["widths"] = tuple(named["widths"][axis] for axis in _to_last(rank))
    elif not op.elementwise:
        return None
    return _call(op, op.map_operands(lambda value: _last(value, rank), tuple(named.values())), rank)


def _call(op: Op, args: tuple[Any, ...], rank: int) -> Any:
    return permuted(op.call(op.entry, args), _to_first(rank))


def _to_last(rank: int) -> tuple[int, ...]:
    return (0, *range(2, rank), 1)


def _to_first(rank: int) -> tuple[int, ...]:
    return (0, rank - 1, *range(1, rank - 1))


def _was_last(value: Value) -> bool:
    transpose = produced_by(value, "permute_dims")
    return transpose is not None and transpose[1] == _to_first(value.ndim)


def _last(value: Value, rank: int) -> Any:
    """Return an operand that broadcasts against channels-last arrays of this rank."""
    if value.ndim == 0:
        return value
    if value.ndim == rank and value.node is not None and _was_last(value):
        return value.node.args[0]
    return permuted(with_shape(value, (*[1] * (rank - value.ndim), *value.shape)), _to_last(rank))
