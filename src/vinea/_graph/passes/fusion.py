"""Moves a residual add and an activation into the product or convolution before them."""

from collections.abc import Callable
from typing import Any

from vinea._core.backend import Framework
from vinea._core.op import op_of
from vinea._graph.graph import Graph, Node, Value
from vinea._graph.passes.matching import FUSIBLE, calls_any, if_native
from vinea._graph.rewriting import rewrite, use_counts
from vinea._ops.nn.fused import ACTIVATIONS, fused_convolve, fused_linear
from vinea._ops.shaping import has_shape, with_shape

_PRODUCTS: dict[str, Callable[..., Any]] = {
    "fused_linear": fused_linear,
    "fused_convolve": fused_convolve,
    "convolve": fused_convolve,
}


def fuse_epilogues(graph: Graph, backend: Framework) -> Graph:
    """Fuse step by step, for as long as `backend` has a kernel for the call."""
    if not calls_any(graph, *[name for name, fused in _PRODUCTS.items() if backend.kernels.of(op_of(fused))]):
        return graph
    counts = use_counts(graph)

    def product_behind(before: Value, value: Value, node: Node) -> Node | None:
        """Return the new graph's node that made `value`, or made it in another shape, for `node` alone."""
        # From outside a loop's body, it would be computed at every turn.
        if counts[before] != 1 or before.owner is not node.returned.owner:
            return None
        if before.node is not None and before.node.op.name == "reshape":
            source = before.node.args[0]
            if counts[source] != 1 or source.owner is not before.owner:
                return None
        if value.node is not None and value.node.op.name == "reshape":
            value = value.node.args[0]
        return value.node if value.node is not None and value.node.op.name in _PRODUCTS else None

    def rule(node: Node, args: tuple[Any, ...]) -> Any:
        activation = _activation_of(node)
        if (activation is None and node.op.name != "add") or node.returned.dtype not in FUSIBLE:
            return None
        for at in (0,) if activation else (0, 1):
            product = product_behind(node.args[at], args[at], node)
            if product is None or not (activation or has_shape(args[1 - at], args[at].shape)):
                continue
            fused = _extended(product, None if activation else args[1 - at], activation or "none")
            if fused is not None and if_native(fused, backend):
                return with_shape(fused, node.returned.shape)
        return None

    return rewrite(graph, rule)


def _activation_of(node: Node) -> str | None:
    name = node.op.name
    if name == "gelu" and node.args[1] == "tanh":
        return "gelu_tanh"
    if name == "hardtanh" and node.args[1:] == (0, 6):
        return "relu6"
    return name if name in ACTIVATIONS and node.op.user_key is None else None


def _extended(product: Node, residual: Value | None, activation: str) -> Any:
    """Return the product with one more step, or None if it already has that step or a later one."""
    x, weight, bias, *options = product.args
    added, applied = None, "none"
    if product.op.name != "convolve":
        added, applied, *options = options
    if applied != "none" or (added is not None and residual is not None):
        return None
    if residual is not None:
        added = with_shape(residual, product.returned.shape)
    return _PRODUCTS[product.op.name](x, weight, bias, added, activation, *options)
