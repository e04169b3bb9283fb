"""Settles comparisons of positions whose ranges the sizes give, and drops the checks and masks they feed.

Constant folding cannot: `arange(n) < n` is no constant when `n` is symbolic.
"""

from collections.abc import Callable
from typing import Any

from vinea._core.dtypes import COMPLEX, bool_, int64
from vinea._graph.graph import Graph, Node, Value
from vinea._graph.passes.matching import calls_any, either_way, number_of
from vinea._graph.passes.simplification import produced_by
from vinea._graph.rewriting import rewrite
from vinea._ops.creation import fill
from vinea._ops.shaping import stretched
from vinea._shapes import SymBool, proved

_MOVES = frozenset({"reshape", "broadcast_to", "permute_dims", "slice_axis"})
# Whether each comparison's operands are exchanged, and the least that the second then exceeds the first by.
_ORDERS = {"less": (False, 1), "less_equal": (False, 0), "greater": (True, 1), "greater_equal": (True, 0)}
# Beyond this a sum or a product may wrap around, where int64 is held in 32 bits.
_LARGEST = 2**31
_DEEPEST = 8


def settle_known_ranges(graph: Graph) -> Graph:
    def rule(node: Node, args: tuple[Any, ...]) -> Any:
        settle = _RULES.get(node.op.name)
        return None if settle is None else settle(node, args)

    return rewrite(graph, rule) if calls_any(graph, "iota", "fill") else graph


def _comparison(node: Node, args: tuple[Any, ...]) -> Any:
    exchanged, gap = _ORDERS[node.op.name]
    low, high = [_bounds(value, _DEEPEST) for value in (args[::-1] if exchanged else args)]
    if low is None or high is None:
        return None
    if proved(high[0] - low[1] >= gap):
        return _filled(node, True)
    return _filled(node, False) if proved(high[1] - low[0] < gap) else None


def _connective(node: Node, args: tuple[Any, ...]) -> Any:
    deciding = node.op.name == "bitwise_or"
    for known, other in either_way(args):
        if (truth := _truth(known)) is not None:
            return _filled(node, truth) if truth is deciding else stretched(other, node.returned.shape)
    return None


def _arithmetic(node: Node, args: tuple[Any, ...]) -> Any:
    # Adding 0.0 changes -0.0, and a complex 1 spoils an infinite part.
    dtype, neutral = node.returned.dtype, int(node.op.name == "multiply")
    if dtype in COMPLEX or (neutral == 0 and dtype is not int64):
        return None
    kept = [other for known, other in either_way(args) if number_of(known) == neutral]
    return kept[0] if kept else None


def _choice(node: Node, args: tuple[Any, ...]) -> Any:
    truth = _truth(args[0])
    return None if truth is None else stretched(args[1 if truth else 2], node.returned.shape)


def _attention(node: Node, args: tuple[Any, ...]) -> Any:
    """Drop a mask that hides nothing, and leave one that is broadcast as small as it was."""
    mask = args[3]
    if mask is not None and _truth(mask):
        return node.op.entry(*args[:3], None, *args[4:])
    spread = None if mask is None else produced_by(mask, "broadcast_to")
    return None if spread is None else node.op.entry(*args[:3], spread[0], *args[4:])


def _filled(node: Node, truth: bool) -> Any:
    return stretched(fill((), truth, bool_, None), node.returned.shape)


def _truth(value: Value) -> bool | None:
    """Return what every element of a bool array is, if that is known."""
    value = _unmoved(value)
    known = value.node.args[1] if value.node and value.node.op.name == "fill" else number_of(value)
    return bool(known) if value.dtype is bool_ and isinstance(known, int) else None


def _bounds(value: Value, depth: int) -> tuple[Any, Any] | None:
    """Return sizes that every element lies between, both included."""
    found = _unchecked_bounds(_unmoved(value), depth) if value.dtype is int64 and depth else None
    if found is None or any(isinstance(end, (bool, SymBool)) for end in found):
        return None
    ends = [end for size in found for end in ((size,) if isinstance(size, int) else size.bounds)]
    # A size without a limit is still one that fits in memory.
    return None if any(_LARGEST <= abs(end) < float("inf") for end in ends) else found


def _unchecked_bounds(value: Value, depth: int) -> tuple[Any, Any] | None:
    if value.node is None:
        return None if (number := number_of(value)) is None else (number, number)
    name, args = value.node.op.name, value.node.args
    if name in ("fill", "iota"):
        return (args[1], args[1]) if name == "fill" else (0, args[0] - 1)
    if name != "add" or (first := _bounds(args[0], depth - 1)) is None:
        return None
    second = _bounds(args[1], depth - 1)
    return None if second is None else (first[0] + second[0], first[1] + second[1])


def _unmoved(value: Value) -> Value:
    while value.node is not None and value.node.op.name in _MOVES:
        value = value.node.args[0]
    return value


_RULES: dict[str, Callable[[Node, tuple[Any, ...]], Any]] = {
    **dict.fromkeys(_ORDERS, _comparison),
    **dict.fromkeys(("bitwise_and", "bitwise_or"), _connective),
    **dict.fromkeys(("add", "multiply"), _arithmetic),
    "where": _choice,
    "any": lambda node, args: _filled(node, False) if _truth(args[0]) is False else None,
    "raise_if": lambda node, args: () if _truth(args[0]) is False else None,
    "scaled_dot_product_attention": _attention,
}
