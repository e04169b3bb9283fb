"""Turns a program into a SavedModel or a TensorFlow Lite model, or says which op stands in the way."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from vinea._backends.tensorflow.artefacts.target import Target, Untranslatable
from vinea._core.backend import Framework
from vinea._core.text import distinct, printable
from vinea._graph.graph import Graph, Node
from vinea._program.contents import Contents
from vinea._program.lowering import judging_limits
from vinea._program.optimization import portable_passes, run_passes
from vinea._program.writing.artefact import input_identifiers, named_results
from vinea._program.writing.tensorflow_graph import GraphWriter
from vinea._program.writing.trial import try_artefact
from vinea.errors import UnsupportedError


def translate(contents: Contents, target: Target) -> tuple[Callable[[Path], None], Graph]:
    """Return a function that saves the artefact and tries it, and the graph that it was made from."""
    named = named_results(contents)
    if not named:
        raise UnsupportedError(f"{target.name} needs an array or a size among the results, and there is none")
    results = dict(zip(distinct(name for name, _ in named), [leaf for _, leaf in named], strict=True))
    names = input_identifiers(contents)
    by_body: frozenset[str] = frozenset()
    while True:
        routing = target.routing(by_body)
        graph = _prepared(contents, routing, target)
        writer = GraphWriter(contents, graph, routing, target)
        inputs = {name: value.spec for name, value in zip(names, graph.inputs, strict=True)}
        weights = [value.array for value in graph.constants()]
        try:
            write = target.finish(target.module(writer.trace(results), weights, inputs))
            break
        except Untranslatable as error:
            node = None if error.number is None else writer.nodes[error.number]
            if node is None or node.op.is_primitive or node.op.key in by_body:
                raise _refusal(contents, target, node, str(error)) from error
            # What a kernel cannot do here, the op's body may.
            by_body |= {node.op.key}

    def save(path: Path) -> None:
        write(path)
        try_artefact(contents, target.name, partial(target.load, path), names, list(results), "tensorflow")

    return save, graph


def _prepared(contents: Contents, routing: Framework, target: Target) -> Graph:
    with judging_limits(contents, routing, ["cpu"]):
        graph = run_passes(contents, *portable_passes(routing))
    for node in graph.walk():
        if node.op.name in target.refused:
            raise _refusal(contents, target, node, target.refused[node.op.name])
        for value in (*node.operands, *node.results):
            if value.dtype not in target.dtypes:
                raise _refusal(contents, target, node, f"the format has no {value.dtype}")
    return graph


def _refusal(contents: Contents, target: Target, node: Node | None, reason: str) -> UnsupportedError:
    if node is None:
        return UnsupportedError(printable(f"{target.name} cannot hold this program: {reason}"))
    # Passes hand a location on, so it leads back to the op that the user called.
    callers = {other.op.name for other in contents.graph.walk() if other.location is node.location}
    caller = node.location.operator or (callers.pop() if len(callers) == 1 else node.op.name)
    subject = node.op.name if caller == node.op.name else f"{node.op.name}, which {caller} needs"
    place = f" (at {node.location.line})" if node.location.line else ""
    return UnsupportedError(printable(f"{target.name} cannot compute {subject}{place}: {reason}"))
