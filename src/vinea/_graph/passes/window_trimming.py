"""Cuts down pooling windows that may be far longer than their input, whose size is known only when it runs."""

from typing import Any

from vinea._graph.graph import Graph, Node
from vinea._graph.passes.matching import calls_any
from vinea._graph.rewriting import rewrite
from vinea._ops.nn.fixed_pooling import Window
from vinea._ops.nn.spatial import spatial_axes
from vinea._shapes import proved

_POOLS = ("window_max", "window_sum")
# A shorter overhang than this costs little, and a window of a fixed size suits more kernels.
_FAR = 32


def trim_windows(graph: Graph) -> Graph:
    def rule(node: Node, args: tuple[Any, ...]) -> Any:
        if node.op.name not in _POOLS:
            return None
        x, *options, channels_last = args
        window = Window(*options)
        if not any(proved(after - before >= _FAR) for before, after in window.padding):
            return None
        lengths = [x.shape[axis] for axis in spatial_axes(x, channels_last)]
        return node.op.entry(x, *window.trimmed(lengths, symbolically=True), channels_last)

    return rewrite(graph, rule) if calls_any(graph, *_POOLS) else graph
