"""Finds the nodes that treat each item of a batch by itself, so that they can run on a part of it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from vinea._core.spec import product
from vinea._graph.graph import Constant, Node, Value
from vinea._shapes import Dim, Size, roots, same_size

# These work within each item of their first operand, unless an `axis` says otherwise.
_ON_FIRST = frozenset(
    {"linear", "convolve", "convolve_transposed", "window_max", "window_sum", "layer_norm", "rms_norm"}
    | {"softmax", "log_softmax", "sum", "mean", "max", "min", "slice_axis", "pad_constant", "permute_dims"}
    | {f"{kind}_pool{rank}d" for kind in ("max", "avg", "adaptive_avg") for rank in (1, 2, 3)}
)
# The same, with a residual for each item.
_FUSED = frozenset({"fused_linear", "fused_convolve"})
_LAYERS = _FUSED | {"linear", "matmul", "convolve"}
_OF_MATRICES = frozenset({"matmul", "scaled_dot_product_attention", "fused_attention"})


class Split(NamedTuple):
    """A run of nodes, cut before a tail in which the items along `batch` never meet.

    Attributes:
        least: The smallest size of `batch`.
        passed: What the head makes for the tail, or for later.
        results: What the tail makes for later.
        work: How many multiplications the tail's layers make.
        weights: How many constant elements those read.
    """

    head: Sequence[Node]
    tail: Sequence[Node]
    batch: str
    least: int
    passed: list[Value]
    results: list[Value]
    work: Size
    weights: int


def split_at_tail(nodes: Sequence[Node], outputs: Sequence[Value], batch: Dim) -> Split | None:
    """Cut before the longest such tail, if that has most of the layers."""
    start = len(nodes)
    while start and _is_itemwise(nodes[start - 1], batch):
        start -= 1
    head, tail = nodes[:start], nodes[start:]
    layers = [node for node in tail if node.op.name in _LAYERS and depends(node.results[0], batch.name)]
    made, read = {node.results[0] for node in tail}, {value for node in tail for value in node.operands}
    results = [value for value in dict.fromkeys(outputs) if value in made]
    has_items = [any(depends(value, batch.name) for value in values) for values in (read - made, results)]
    if len(layers) <= sum(node.op.name in _LAYERS for node in head) or not all(has_items):
        return None
    needed = read.union(outputs)
    passed = [value for node in head for value in node.results if value in needed]
    weights = sum(node.args[1].array.size for node in layers if isinstance(node.args[1], Constant))
    return Split(
        head, tail, batch.name, batch.min, passed, results, sum(map(_multiplications, layers)), weights
    )


def depends(value: Value, name: str) -> bool:
    """Whether the shape of `value` depends on a dim."""
    return _mentions(value.shape, name)


def _mentions(item: Any, name: str) -> bool:
    if isinstance(item, tuple):
        return any(_mentions(part, name) for part in item)
    return not isinstance(item, Value) and any(root.name == name for root in roots(item))


def _is_in_items(value: Value, batch: Dim) -> bool:
    """Whether the first axis has a whole number of rows for each item, and no other axis counts items."""
    if not value.shape or _mentions(value.shape[1:], batch.name):
        return False
    rows = value.shape[0] // batch
    return not _mentions(rows, batch.name) and same_size(rows * batch, value.shape[0])


def _is_itemwise(node: Node, batch: Dim) -> bool:
    if node.regions or node.op.data_dependent or node.op.user_key is not None or len(node.results) != 1:
        return False
    result, name = node.results[0], node.op.name
    split = [value for value in node.operands if depends(value, batch.name)]
    reads_size = _mentions(tuple(node.args), batch.name)
    if not split and not reads_size:
        return not depends(result, batch.name)
    if not all(_is_in_items(value, batch) for value in (*split, result)):
        return False
    if name == "reshape":
        return bool(split)
    if (reads_size and name != "broadcast_to") or not all(
        same_size(x.shape[0], result.shape[0]) for x in split
    ):
        return False
    if node.op.elementwise or name == "broadcast_to" or (name in _OF_MATRICES and result.ndim > 2):
        return all(_broadcasts(value, result, batch.name, name in _OF_MATRICES) for value in node.operands)
    options = {parameter.name: node.args[parameter.position] for parameter in node.op.parameters}
    axis = options.get("axis", ())
    spares_items = axis is not None and 0 not in (axis if isinstance(axis, tuple) else (axis,))
    if name == "concatenate":
        return spares_items
    if name in _FUSED:
        x, _, _, residual, *_ = node.args
        return x.ndim > 1 and set(split) == {x, residual} - {None}
    if name == "gather" and split == [node.args[1]]:
        return not spares_items and not depends(node.args[0], batch.name)
    if [depends(value, batch.name) for value in node.operands] != [True] + [False] * (len(node.operands) - 1):
        return False
    if node.args[0].ndim < 2 or not spares_items:
        return False
    if name == "permute_dims":
        return bool(node.args[1][0] == 0)
    if name == "pad_constant":
        return all(same_size(width, 0) for width in node.args[1][0])
    return name in _ON_FIRST or name in ("gather", "matmul")


def _broadcasts(value: Value, result: Value, name: str, has_matrices: bool) -> bool:
    """Whether an operand's items line up with those of the result, or it is the same for all."""
    if has_matrices and value.ndim < 2:
        return False
    if depends(value, name):
        return value.ndim == result.ndim
    return value.ndim < result.ndim or same_size(value.shape[0], 1)


def _multiplications(node: Node) -> Size:
    x, weight = node.args[:2]
    if not node.op.name.endswith("convolve"):
        return product((*node.returned.shape, x.shape[-1]))
    channels_last = node.args[-1]
    return product((*node.returned.shape, *(weight.shape[:-1] if channels_last else weight.shape[1:])))
