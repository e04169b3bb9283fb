"""Rebuilds a graph node by node. Every pass is a rule for this."""

from collections import Counter
from collections.abc import Callable
from typing import Any

from vinea._core.op import map_results
from vinea._core.wrapper import unwrap
from vinea._graph.graph import Graph, Node, Value
from vinea._graph.tracer import Builder, Policy
from vinea._ops.control_nodes import assuming, in_region, region_facts
from vinea._shapes import Condition

#: Takes a node and its arguments in the new graph. It returns the results, having called Vinea's ops
#: to make them, or None to keep the node. A new value's `node` is in the new graph, already rewritten.
Rule = Callable[[Node, tuple[Any, ...]], Any]


def rewrite(graph: Graph, rule: Rule | None = None, policy: Policy | None = None) -> Graph:
    """Return a new graph with `rule` applied to each node, in regions too. `policy` sees every new call."""
    return _rewrite(graph, rule, Builder(policy), {})


def substituted(graph: Graph, constants: dict[Value, Value]) -> Graph:
    """Return a new graph that reads other constants."""
    return _rewrite(graph, None, Builder(), dict(constants))


def use_counts(graph: Graph) -> Counter[Value]:
    """Count how often each value is an operand or an output."""
    counts = Counter(graph.outputs)
    for node in graph.walk():
        counts.update(node.operands)
        counts.update(value for region in node.regions for value in region.outputs)
    return counts


def _rewrite(graph: Graph, rule: Rule | None, builder: Builder, renamed: dict[Value, Value]) -> Graph:
    def current(value: Value) -> Value:
        return renamed.get(value, value)

    def region(inner: Graph, fact: Condition) -> Graph:
        with assuming(fact), in_region(inner.own_sizes()):
            return _rewrite(inner, rule, Builder(builder.policy, builder), renamed)

    with builder:
        renamed.update({value: builder.input(value.spec) for value in graph.inputs})
        for node in graph.nodes:
            builder.location = node.location
            facts = iter(region_facts(node.op, node.args))
            args = tuple(
                region(value, next(facts)) if isinstance(value, Graph) else value
                for value in node.op.map_operands(current, node.args)
            )
            results = None if rule is None else rule(node, args)
            if results is None:
                results = builder.call(node.op, args, map_results(lambda value: value.spec, node.returned))
            results = results if isinstance(results, tuple) else (results,)
            renamed.update(zip(node.results, map(unwrap, results), strict=True))
        return builder.finish([current(value) for value in graph.outputs])
