"""Replaces composite ops by their bodies."""

from collections.abc import Callable, Sequence
from typing import Any

from vinea._core import routes
from vinea._core.backend import Framework
from vinea._core.kernel import Kernel
from vinea._core.op import Op
from vinea._graph.graph import Graph
from vinea._graph.rewriting import Rule, rewrite
from vinea._graph.tracer import TRACER, Policy
from vinea._shapes import ShapeEnv, current_env, proved


def decompose(graph: Graph, keep: Callable[[Op], bool] = lambda op: False) -> Graph:
    """Return a graph of primitives, and of the composites that `keep` accepts."""
    return rewrite(
        graph,
        policy=lambda op, args: None if op.is_primitive or keep(op) else routes.run_body(op, args, TRACER),
    )


def resolve_routes(graph: Graph, backend: Framework, rule: Rule | None = None) -> Graph:
    """Return a graph in which `backend` has a kernel for every node, in the node's own dtype.

    `rule` sees each node first.
    """
    return rewrite(graph, rule, routing_policy(backend))


def routing_policy(backend: Framework) -> Policy:
    """Return the policy that keeps a call for which `backend` has a kernel, and takes any other apart."""

    def policy(op: Op, args: tuple[Any, ...]) -> Any:
        kernel = kernel_for(op, args, backend)
        if kernel is None:
            return routes.run_body(op, args, TRACER)
        dtype = routes.dtype_of_call(op, args, TRACER)
        if dtype in kernel.dtypes:
            return None
        return routes.run_via(op, args, dtype, kernel, TRACER, lambda *widened: TRACER.apply(op, widened))

    return policy


def kernel_for(op: Op, args: Sequence[Any], backend: Framework) -> Kernel | None:
    """Return the kernel that is right for a node at every size, or None for the op's body."""
    if not op.is_primitive and routes.bodies_forced():
        return None
    kernels = routes.candidates(op, routes.dtype_of_call(op, args, TRACER), backend)
    if not kernels or kernels[0].when is None:
        return kernels[0] if kernels else None
    # Without the example's sizes, a predicate that branches on a size fails rather than follow them.
    outer = current_env()
    with ShapeEnv(facts=outer.facts if outer else ()):
        vouched = [
            kernel
            for kernel in kernels
            if kernel.when_values is None or (kernel.when_traced and proved(kernel.when_traced(*args)))
        ]
        return routes.choose(op, vouched, op.map_operands(lambda value: value.spec, args), values=True)
