"""Removes nodes whose results nothing needs."""

from collections.abc import Set

from vinea._graph.graph import Graph, Node, Value


def remove_dead_code(graph: Graph, sizes: Set[str] = frozenset()) -> Graph:
    """Prune `graph` in place. `sizes` names the roots that checks or outputs need, whose nodes stay."""
    live: set[Value] = set(graph.outputs)
    needed = set(sizes)
    # Collecting sizes is most of the work, and matters only if a node defines one.
    finds_sizes = any(node.op.data_dependent for node in graph.walk())
    kept = []
    for node in reversed(graph.nodes):
        defines = finds_sizes and _defines(node, needed)
        if defines or node.has_effect() or not live.isdisjoint(node.results):
            for region in node.regions:
                remove_dead_code(region, sizes)
            live.update(node.uses())
            needed.update(node.sizes_used() if finds_sizes else ())
            kept.append(node)
    graph.nodes = kept[::-1]
    return graph


def _defines(node: Node, sizes: Set[str]) -> bool:
    """Whether a node finds one of these sizes, itself or in a region."""
    within = [inner for region in node.regions for inner in region.walk()]
    return any(size.name in sizes for part in (node, *within) for size in part.new_sizes)
