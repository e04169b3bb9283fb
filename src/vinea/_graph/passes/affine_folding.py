"""Folds a constant scale or shift of each channel into the convolution before it.

That is how a frozen batch norm arrives, and a bias or a batch norm from JAX.
"""

from typing import Any

import numpy as np

from vinea._core.backend import NumpyArray
from vinea._graph.graph import Constant, Graph, Node, Value
from vinea._graph.passes.matching import FUSIBLE, calls_any
from vinea._graph.rewriting import rewrite, use_counts

_STEPS: dict[str, np.ufunc] = {
    "add": np.add,
    "subtract": np.subtract,
    "multiply": np.multiply,
    "divide": np.divide,
}


def fold_affine_steps(graph: Graph) -> Graph:
    """Change the filters and the bias instead of the results. It takes the weights to be frozen."""
    if not calls_any(graph, "convolve"):
        return graph
    counts = use_counts(graph)

    def rule(node: Node, args: tuple[Any, ...]) -> Any:
        name = node.op.name
        if name not in _STEPS or node.returned.dtype not in FUSIBLE:
            return None
        at = int(name in ("add", "multiply") and isinstance(args[0], Constant))
        convolution = args[at].node
        if convolution is None or convolution.op.name != "convolve":
            return None
        # From outside a loop's body, it would be computed at every turn.
        if counts[node.args[at]] != 1 or node.args[at].owner is not node.returned.owner:
            return None
        return _folded(convolution, name, args[1 - at])

    return rewrite(graph, rule)


def _folded(convolution: Node, name: str, operand: Value) -> Any:
    x, weight, bias, *options, channels_last = convolution.args
    vector = _per_channel(operand, convolution.returned, x.ndim - 1 if channels_last else 1)
    if vector is None or not all(value is None or isinstance(value, Constant) for value in (weight, bias)):
        return None
    step, filters, shift = _STEPS[name], weight.array, None if bias is None else bias.array
    is_scale = name in ("multiply", "divide")
    with np.errstate(all="ignore"):
        if is_scale:
            filters = step(filters, vector if channels_last else vector.reshape(-1, *[1] * (x.ndim - 1)))
        if shift is not None or not is_scale:
            shift = step(np.zeros_like(vector) if shift is None else shift, vector)
    # Infinite filters of both signs would add up to NaN, where the steps give an infinity.
    if is_scale and not (np.isfinite(filters).all() and (shift is None or np.isfinite(shift).all())):
        return None
    weight, bias = Constant(filters) if is_scale else weight, None if shift is None else Constant(shift)
    return convolution.op.entry(x, weight, bias, *options, channels_last)


def _per_channel(value: Value, result: Value, axis: int) -> NumpyArray | None:
    """Return the vector that `value` is, if it is a constant with one number for each channel of `result`."""
    if not isinstance(value, Constant) or value.ndim == 0 or not isinstance(result.shape[axis], int):
        return None
    wanted = tuple(size if place == axis else 1 for place, size in enumerate(result.shape))
    return value.array.reshape(-1) if (*[1] * (result.ndim - value.ndim), *value.shape) == wanted else None
