"""Hands a program to a backend that builds its framework's graph with symbolic sizes."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from vinea._backends.staging import Arrays, Block, Call, Stage, Staged
from vinea._core.backend import Framework
from vinea._core.spec import Spec
from vinea._core.text import distinct
from vinea._graph.graph import Graph, Node, Value
from vinea._graph.passes.decomposition import kernel_for
from vinea._ops.control_nodes import assuming, in_region, region_facts
from vinea._program.contents import Contents
from vinea._program.lowering import weight_names
from vinea._program.templates import Slot, children
from vinea._program.writing.artefact import input_identifiers, named_results
from vinea._program.writing.staged_graph import refusal
from vinea._program.writing.trial import try_artefact
from vinea._shapes import Condition, Guard, Symbolic, SymInt, evaluate, roots
from vinea._shapes.opening import OpenShapes, opened
from vinea.errors import UnsupportedError

_EXAMPLES_TRIED = 6


def staged(contents: Contents, graph: Graph, name: str, routing: Framework) -> Staged:
    """Return the program as its backend takes it, given its `staged_graph`."""
    shapes = opened(contents.input_shapes)
    dims = {dim.name for dim in contents.input_shapes.dims}
    early = [check for check in contents.checks if _roots_of(check) <= dims]
    conditions = [*shapes.conditions, *[(check.condition, _wording(check)) for check in early]]
    weights = graph.constants()
    names = weight_names(weights)
    output_names = distinct([key for key, _ in named_results(contents)])
    example = _ordinary_sizes(contents, graph)

    def run(stage: Stage, arrays: Sequence[Any], inputs: Sequence[Any]) -> Arrays:
        with contents.environment():
            _read_roots(stage, shapes, inputs)
            for condition, text in conditions:
                stage.require(condition, text)
            builder = _Builder(name, routing, stage, [x for x in contents.checks if x not in early])
            outputs = builder.block(
                graph, dict(zip([*graph.inputs, *weights], [*inputs, *arrays], strict=True))
            )
            return tuple(
                [stage.output(x, value.spec) for x, value in zip(outputs, graph.outputs, strict=True)]
            )

    declared = zip(input_identifiers(contents), shapes.shapes, graph.inputs, strict=True)
    return Staged(
        inputs={key: Spec(shape, value.dtype) for key, shape, value in declared},
        shapes=shapes,
        conditions=conditions,
        example={key: evaluate(size, example) for key, size in shapes.meanings.items()},
        weights={key: value.array for key, value in zip(names, weights, strict=True)},
        trainable=frozenset(value.names[0] for value in weights if value.names and value.trainable),
        aliases={alias: value.names[0] for value in weights for alias in value.names[1:]},
        outputs={key: value.spec for key, value in zip(output_names, graph.outputs, strict=True)},
        op_names=frozenset(node.op.name for node in graph.walk()),
        run=run,
        nest=lambda outputs: _plain_nest(contents.results, iter(outputs)),
    )


def try_staged(
    contents: Contents, program: Staged, name: str, load: Callable[[], Callable[..., Any]], reference: str
) -> None:
    """Try an artefact, which `load` gives as a function from NumPy inputs to a list of NumPy outputs."""

    def by_name() -> Callable[..., Any]:
        run = load()
        return lambda inputs: dict(zip(program.outputs, run(*inputs.values()), strict=True))

    try_artefact(contents, name, by_name, list(program.inputs), list(program.outputs), reference)


class _Builder:
    """Calls each node's kernel on a stage.

    Args:
        pending: The checks on sizes that depend on data. Each is made when its last size is known.
    """

    def __init__(self, name: str, routing: Framework, stage: Stage, pending: list[Guard]) -> None:
        self._name, self._routing, self._stage, self._pending = name, routing, stage, pending

    def block(self, graph: Graph, values: dict[Value, Any]) -> Arrays:
        for node in graph.nodes:
            values.update(zip(node.results, self._node(node, values), strict=True))
        return tuple([values[value] for value in graph.outputs])

    def _region(
        self, region: Graph, fact: Condition, inputs: Sequence[Any], captured: Sequence[Any]
    ) -> Arrays:
        values = dict(zip([*region.inputs, *region.captures()], [*inputs, *captured], strict=True))
        with assuming(fact), in_region(region.own_sizes()), self._stage.scope():
            return self.block(region, values)

    def _node(self, node: Node, values: Mapping[Value, Any]) -> Arrays:
        facts = iter(region_facts(node.op, node.args))
        args = [
            Block(tuple([values[x] for x in arg.captures()]), partial(self._region, arg, next(facts)))
            if isinstance(arg, Graph)
            else arg
            for arg in node.op.map_operands(values.__getitem__, node.args)
        ]
        kernel = kernel_for(node.op, node.args, self._routing)
        assert kernel is not None, f"{node.op.name} has no kernel in a staged graph"
        call = Call(self._stage, node.op, [x.spec for x in node.operands], [x.spec for x in node.results])
        try:
            results = self._stage.apply(call, kernel.function, args)
        except (UnsupportedError, MemoryError):
            raise
        except Exception as error:
            reason = str(error).strip().partition("\n")[0]
            raise refusal(self._name, node.op, node.location, f"for these sizes, {reason}") from error
        for size, result in zip(node.new_sizes, results, strict=False):
            self._stage.known[size.name] = self._stage.found_size(result)
            for check in self._pending:
                if size.name in _roots_of(check) <= self._stage.known.keys():
                    self._stage.require(check.condition, _wording(check))
        return results


def _read_roots(stage: Stage, shapes: OpenShapes, inputs: Sequence[Any]) -> None:
    for shape, x in zip(shapes.shapes, inputs, strict=True):
        for axis, size in enumerate(shape):
            for dim in roots(size):
                if dim.name not in stage.known:
                    stage.known[dim.name] = stage.size_of(x, axis)
    for name, size in shapes.derived.items():
        stage.known[name] = stage.size(size)


def _roots_of(check: Guard) -> set[str]:
    return {root.name for root in roots(check.condition)}


def _wording(check: Guard) -> str:
    return str(check.condition)


def _ordinary_sizes(contents: Contents, graph: Graph) -> dict[str, int]:
    """Return valid sizes at which as few axes as possible are 0 or 1, which tracers take for constants."""
    shapes, example = contents.input_shapes, contents.example_sizes
    names = {dim.name for dim in shapes.dims}
    candidates = [example] if names <= example.keys() else []
    candidates += shapes.sample_sizes(example, contents.checks, _EXAMPLES_TRIED) if names else []
    if not candidates:
        raise UnsupportedError(
            "no sizes were found that pass this program's checks; export it with an example"
        )
    values = [*graph.inputs, *[value for node in graph.nodes for value in node.results]]
    sizes = {size.key: size for value in values for size in value.shape if isinstance(size, SymInt)}
    free = [size for size in sizes.values() if {root.name for root in roots(size)} <= names]
    return min(candidates, key=lambda at: sum([evaluate(size, at) < 2 for size in free]))


def _plain_nest(template: Any, outputs: Any) -> Any:
    """Return containers that a framework can store, with None for what is fixed."""
    items = children(template)
    if items is None:
        return next(outputs) if isinstance(template, (Slot, Symbolic)) else None
    made = {str(key): _plain_nest(item, outputs) for key, item in items.items()}
    if isinstance(template, (tuple, list)):
        return (list if isinstance(template, list) else tuple)(made.values())
    return made
