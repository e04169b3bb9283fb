"""Brings products with weights to one form, and lays weights out once as the backend's kernels read them."""

from typing import Any

import numpy as np

from vinea._core.backend import Framework
from vinea._graph.graph import Constant, Graph, Node, Value
from vinea._graph.passes.matching import FUSIBLE, calls_any, if_native
from vinea._graph.passes.simplification import produced_by
from vinea._graph.rewriting import rewrite, use_counts
from vinea._ops.nn.dense import is_plain_layer
from vinea._ops.nn.fused import fused_linear
from vinea._ops.shaping import has_shape, permuted


def lay_out_products(graph: Graph, backend: Framework) -> Graph:
    """Turn products with a constant matrix into `fused_linear`, which multiplies in two dimensions.

    `linear` is turned only for a backend with a kernel for that, since folding then transposes its weight.
    """
    if not calls_any(graph, "matmul", "linear"):
        return graph
    counts = use_counts(graph)
    # A transposed copy of a table that is also looked up in would hold it twice.
    read_otherwise = {value for node in graph.walk() if node.op.name != "linear" for value in node.operands}

    def rule(node: Node, args: tuple[Any, ...]) -> Any:
        name = node.op.name
        if name not in ("matmul", "linear", "add") or node.returned.dtype not in FUSIBLE:
            return None
        if name == "add":
            at = int(isinstance(args[0], Constant))
            return _with_bias(args[at], args[1 - at]) if counts[node.args[at]] == 1 else None
        x, weight = args[:2]
        if not isinstance(weight, Constant) or weight.ndim != 2:
            return None
        if name == "matmul":
            return fused_linear(x, weight, None, None, "none")
        if weight in read_otherwise or not is_plain_layer(*args):
            return None
        return if_native(fused_linear(x, permuted(weight, (1, 0)), args[2], None, "none"), backend)

    return rewrite(graph, rule)


def _with_bias(product: Value, bias: Value) -> Any:
    args = produced_by(product, "fused_linear")
    if args is None or args[2:] != (None, None, "none") or not isinstance(bias, Constant):
        return None
    return fused_linear(args[0], args[1], bias, None, "none") if has_shape(bias, product.shape[-1:]) else None


def lay_out_filters(graph: Graph, backend: Framework) -> Graph:
    """Store each convolution's filters in the backend's order of axes, and give the kernel a view of that.

    No folding may follow, as it would undo this.
    """
    stored: dict[tuple[Constant, tuple[int, ...]], Constant] = {}

    def rule(node: Node, args: tuple[Any, ...]) -> Any:
        if node.op.name not in ("convolve", "fused_convolve") or not isinstance(args[1], Constant):
            return None
        x, weight, *rest, groups, channels_last = args
        order = None if channels_last else backend.filter_order(weight.spec, groups)
        if order is None:
            return None
        constant = stored.setdefault((weight, order), Constant(weight.array.transpose(order)))
        return node.op.entry(x, permuted(constant, np.argsort(order).tolist()), *rest, groups, channels_last)

    return rewrite(graph, rule) if calls_any(graph, "convolve", "fused_convolve") else graph
