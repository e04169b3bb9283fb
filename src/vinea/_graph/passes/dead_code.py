"""Removes nodes whose results nothing needs."""

from collections.abc import Set

from vinea._graph.graph import Graph, Value


def remove_dead_code(graph: Graph, sizes: Set[str] = frozenset()) -> Graph:
    """Prune `graph` in place. `sizes` names the roots that checks or outputs need, whose nodes stay."""
    live: set[Value] = set(graph.outputs)
    needed = set(sizes)
    kept = []
    for node in reversed(graph.nodes):
        defines = any(size.name in needed for size in node.new_sizes)
        if defines or node.has_effect() or not live.isdisjoint(node.results):
            for region in node.regions:
                remove_dead_code(region, sizes)
            live.update(node.uses())
            needed |= node.sizes_used()
            kept.append(node)
    graph.nodes = kept[::-1]
    return graph
