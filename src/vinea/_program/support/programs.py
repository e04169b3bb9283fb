"""Answers about a program, which follow from lowering it."""

from typing import Any

from vinea._core import dtypes, routes
from vinea._core.backend import Framework
from vinea._core.dtypes import DTypes
from vinea._core.limits import judged_by, kind_of
from vinea._core.op import Op
from vinea._graph.graph import Graph, Value
from vinea._graph.passes.decomposition import kernel_for
from vinea._graph.rewriting import rewrite
from vinea._graph.tracer import TRACER
from vinea._program.contents import Contents
from vinea._program.lowered import Lowered
from vinea._program.lowering import runnable_graph
from vinea._program.support.examples import leading_dtypes
from vinea._program.support.steps import PRIMARY, Step, step_of
from vinea._program.support.subjects import Subject, Support
from vinea._program.support.target import Target
from vinea._program.support.watching import Flow, flow_through
from vinea.errors import DTypeError, UnsupportedError


class ProgramSubject(Subject):
    """A program takes the dtypes that it was exported with, wherever it can be lowered."""

    def __init__(self, contents: Contents, lowered: Lowered | None = None) -> None:
        self._contents = contents
        self._lowered = lowered
        #: Why it did not run on the last target that was asked about.
        self.refusal: str | None = None

    def support(self, target: Target, route: str, recurse: bool) -> Support:
        self.refusal, lowered = None, self._lowered
        if route == PRIMARY or not target.stored:
            return Support()
        if lowered is not None and (
            lowered.backend != target.framework.name
            or kind_of(lowered.device or target.device) != target.device
        ):
            return Support()
        try:
            taken = self._taken(target.routing)
            passes = (not recurse or self._lower(target) is Flow.GRADIENT) and target.framework.has_gradients
        except (DTypeError, UnsupportedError) as error:
            self.refusal = str(error)
            return Support()
        return Support(taken, taken & dtypes.FLOATING if passes else frozenset())

    def _taken(self, backend: Framework) -> DTypes:
        graph = self._contents.graph
        found = [value.dtype for value in graph.inputs or graph.outputs]
        stand_ins = {dtype: backend.narrow(dtype) for dtype in found}
        return frozenset([item for dtype in leading_dtypes(found) for item in (dtype, stand_ins[dtype])])

    def _lower(self, target: Target) -> Flow:
        """Raise what lowering would, or return the flow from the inputs to the outputs."""
        backend = target.routing
        graph, on_gradients = runnable_graph(
            self._contents, backend, [target.device], optimize=True, trainable=False
        )
        for value in graph.constants():
            if backend.narrow(value.dtype) is not value.dtype:
                # Its values must fit the dtype that stands in.
                target.framework.from_numpy(value.array)
        with self._contents.environment():
            return Flow.BROKEN if on_gradients else _flow_of(graph, backend, {})


def steps_of(contents: Contents, target: Target) -> list[Step]:
    """Return the route of each of a program's nodes, and of the calls in the bodies that it takes."""
    backend = target.routing
    runnable_graph(contents, backend, [target.device], optimize=True, trainable=False)
    steps: list[Step] = []
    depth = 0

    def policy(op: Op, args: tuple[Any, ...]) -> Any:
        nonlocal depth
        kernel, dtype = kernel_for(op, args, backend), routes.dtype_of_call(op, args, TRACER)
        specs = op.map_operands(lambda value: value.spec, args)
        steps.append(step_of(op, specs, dtype, kernel, backend, depth, in_graph=True))
        if kernel is not None:
            return None
        depth += 1
        try:
            return routes.run_body(op, args, TRACER)
        finally:
            depth -= 1

    with contents.environment(), judged_by(lambda *_call: None):
        rewrite(contents.graph, policy=policy)
    return steps


def _flow_of(graph: Graph, backend: Framework, flows: dict[Value, Flow]) -> Flow:
    """Return the flow that reaches a prepared graph's outputs from its floating inputs."""
    flows.update({value: Flow.GRADIENT for value in graph.inputs if value.dtype in dtypes.FLOATING})
    for node in graph.nodes:
        kernel = kernel_for(node.op, node.args, backend)
        assert kernel is not None, f"{node.op.name} has no kernel in a prepared graph"
        entering = [flows.get(value, Flow.NOTHING) for value in node.operands]
        entering += [_flow_of(region, backend, flows) for region in node.regions]
        flows.update({value: flow_through(node.op, kernel, entering, value.dtype) for value in node.results})
    return max([flows.get(value, Flow.NOTHING) for value in graph.outputs], default=Flow.NOTHING)
