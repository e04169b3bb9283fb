"""Runs convolutions and pooling with channels on the last axis, and keeps that layout between them."""

from typing import Any

from vinea._core.op import Op, map_results
from vinea._core.wrapper import unwrap
from vinea._graph.graph import Graph, Node, Value
from vinea._graph.passes.simplification import produced_by
from vinea._graph.rewriting import rewrite
from vinea._ops.shaping import permuted, with_shape

#: The ops that have a `channels_last` option, which the passes before this one must leave whole.
SPATIAL = frozenset(
    {"convolve", "window_max", "window_sum", "window_argmax"}
    | {"convolve_input_gradient", "convolve_weight_gradient", "window_max_gradient"}
)
# Ops that keep the rank, and whose only attribute that knows the layout is `axis`.
_ALONG_AXES = frozenset({"concatenate", "slice_axis", "flip", "sum", "mean", "var", "max", "min"})


def move_channels_last(graph: Graph) -> Graph:
    """Put transposes around each spatial op, and push each later one on until it meets its inverse."""
    # Not the source's own transposes: one that turns patches into tokens would be pushed through every layer.
    moved: set[Value] = set()

    def rule(node: Node, args: tuple[Any, ...]) -> Any:
        results = _moved(node, args, moved)
        if results is not None:
            moved.update(map(unwrap, results if isinstance(results, tuple) else (results,)))
        return results

    return rewrite(graph, rule)


def _moved(node: Node, args: tuple[Any, ...], moved: set[Value]) -> Any:
    op = node.op
    named = {parameter.name: value for parameter, value in zip(op.parameters, args, strict=True)}
    operands = op.operand_values(args)
    if op.name in SPATIAL and not named["channels_last"]:
        return _spatial(op, named, operands[0].ndim)
    if op.name == "sum" and not named["keepdims"] and operands[0].ndim >= 3 and _was_last(operands[0]):
        # The gradient of a bias. Of the axes that stay, only the channels would change their place.
        rank, axes = operands[0].ndim, named["axis"]
        if 1 in axes or set(axes) >= set(range(2, rank)):
            named.update(x=_last(operands[0], rank), axis=tuple(map(_to_last(rank).index, axes)))
            return op.call(op.entry, tuple(named.values()))
    if isinstance(node.returned, tuple) or node.returned.ndim < 3:
        return None
    rank = node.returned.ndim
    if not any(value.ndim == rank and value in moved and _was_last(value) for value in operands):
        return None
    if op.name in _ALONG_AXES and operands[0].ndim == rank:
        place, axis = _to_last(rank).index, named["axis"]
        named["axis"] = tuple(map(place, axis)) if isinstance(axis, tuple) else place(axis)
    elif op.name == "pad_constant":
        named["widths"] = tuple(named["widths"][axis] for axis in _to_last(rank))
    elif not op.elementwise:
        return None
    return _call(op, op.map_operands(lambda value: _last(value, rank), tuple(named.values())), rank)


def _spatial(op: Op, named: dict[str, Any], rank: int) -> Any:
    filters = [*range(2, rank), 1, 0]
    named.update({name: _last(named[name], rank) for name in ("x", "g", "places") if name in named})
    named.update(
        {"weight": permuted(named["weight"], filters)} if "weight" in named else {}, channels_last=True
    )
    order = (
        [filters.index(axis) for axis in range(rank)]
        if op.name == "convolve_weight_gradient"
        else _to_first(rank)
    )
    return map_results(lambda result: permuted(result, order), op.call(op.entry, tuple(named.values())))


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
