"""Folds a batch norm with fixed statistics into the convolution before it."""

from typing import Any

from vinea._core import dtypes
from vinea._core.backend import Framework
from vinea._core.op import OPS
from vinea._core.wrapper import wrap
from vinea._graph.graph import Constant, Graph, Node
from vinea._graph.passes.decomposition import decompose
from vinea._graph.passes.matching import calls_any
from vinea._graph.passes.simplification import produced_by
from vinea._graph.rewriting import rewrite, use_counts
from vinea._ops.shaping import along
from vinea._ops.transcendental import sqrt


def fold_batch_norms(graph: Graph) -> Graph:
    """Scale the convolution's weights instead of its results. Constant folding then does the arithmetic."""
    counts = use_counts(graph)

    def rule(node: Node, args: tuple[Any, ...]) -> Any:
        # In half precision, rounding the scaled weights would cost accuracy.
        if node.op.name != "batch_norm" or counts[node.args[0]] != 1 or args[0].dtype in dtypes.HALF:
            return None
        norm = {parameter.name: value for parameter, value in zip(node.op.parameters, args, strict=True)}
        convolution = produced_by(args[0], "convolve")
        if convolution is None or norm["training"]:
            return None
        x, weight, bias, *options, channels_last = convolution
        known = [weight, bias, *node.op.operand_values(args)[1:]]
        if channels_last or not all(value is None or isinstance(value, Constant) for value in known):
            return None
        scale = (1 if norm["weight"] is None else wrap(norm["weight"])) / sqrt(
            wrap(norm["running_var"]) + norm["eps"]
        )
        shift = ((0 if bias is None else wrap(bias)) - wrap(norm["running_mean"])) * scale
        shift = shift if norm["bias"] is None else shift + norm["bias"]
        return OPS["convolve"].entry(x, along(scale, 0, weight.ndim) * weight, shift, *options, False)

    return rewrite(graph, rule) if calls_any(graph, "batch_norm") else graph


def inline_batch_norms(graph: Graph, backend: Framework) -> Graph:
    """Take apart those that are left and have no kernel, so that channels can stay last through their steps."""
    if backend.kernels.of(OPS["batch_norm"]) or not calls_any(graph, "batch_norm"):
        return graph
    return decompose(graph, keep=lambda op: op.name not in ("batch_norm", "standardize"))
