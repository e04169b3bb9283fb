"""Checks that a graph is well formed. Tests run it around each pass."""

from vinea._core import routes
from vinea._graph.graph import Constant, Graph, Node, Value
from vinea._ops.control_nodes import assuming, in_region, region_facts
from vinea._shapes import example_value, same_size


def verify_graph(graph: Graph, outer: frozenset[Value] = frozenset()) -> None:
    """Assert that each value is defined before its use, and has the spec that its op's rule gives."""
    defined = {*outer, *graph.inputs}
    for node in graph.nodes:
        for value in node.operands:
            assert isinstance(value, Constant) or value in defined, f"{node.op.name} reads an undefined value"
        for region, fact in zip(node.regions, region_facts(node.op, node.args), strict=False):
            with assuming(fact), in_region(region.own_sizes()):
                verify_graph(region, frozenset(defined))
        if not node.op.data_dependent:
            _verify_specs(node)
        assert all(value.owner is graph and value.node is node for value in node.results)
        defined.update(node.results)
    assert all(isinstance(value, Constant) or value in defined for value in graph.outputs), "undefined output"


def _verify_specs(node: Node) -> None:
    inferred = routes.infer(node.op, node.op.map_operands(lambda value: value.spec, node.args))
    for spec, value in zip(
        inferred if isinstance(inferred, tuple) else (inferred,), node.results, strict=True
    ):
        sizes = zip(spec.shape, value.shape, strict=True)
        agree = all(
            same_size(mine, theirs) or example_value(mine) == example_value(theirs) for mine, theirs in sizes
        )
        assert agree and spec.dtype is value.dtype, f"{node.op.name} gives {spec}, not {value.spec}"
