"""A program's contents as JSON data and tensors."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from vinea._core.backend import NumpyArray
from vinea._core.op import map_operand
from vinea._graph.graph import Graph, Node, Value
from vinea._graph.passes.decomposition import decompose
from vinea._program.contents import Contents
from vinea._program.file import limits
from vinea._program.file.constants import write_constants
from vinea._program.file.tagged import write_spec, write_value
from vinea._program.file.vocabulary import is_built_in
from vinea._program.optimization import run_passes
from vinea._shapes import Guard, encode, roots
from vinea._version import __version__
from vinea.errors import FormatError


def write_program(contents: Contents) -> tuple[dict[str, Any], dict[str, NumpyArray]]:
    graph = contents.graph
    limits.NODES.check(sum(1 for _ in graph.walk()))
    if not all(is_built_in(node.op) for node in graph.walk()):
        graph = run_passes(contents, partial(decompose, keep=is_built_in))
    writer = _GraphWriter(contents.checks)
    dims, constants = contents.input_shapes.dims, list(dict.fromkeys([*contents.state, *graph.constants()]))
    known = {dim.name for dim in dims}
    records, tensors = write_constants(constants)
    signature = contents.signature
    program = {
        "written_by": __version__,
        "name": contents.name,
        "dims": [
            {
                "name": dim.name,
                "min": dim.min,
                "max": dim.max,
                "example": contents.example_sizes.get(dim.name),
            }
            for dim in dims
        ],
        "inputs": [
            writer.declare(value) | {"example_range": write_value(span)}
            for value, span in zip(graph.inputs, contents.example_ranges, strict=True)
        ],
        "constants": [
            {"id": writer.number(value), **record} for value, record in zip(constants, records, strict=True)
        ],
        "checks": writer.checks_within(known),
        **writer.block(graph, known),
        "signature": {
            "arguments": write_value(signature.templates),
            "passed_by_position": signature.passed_by_position,
            "positional": signature.positional,
        },
        "results": write_value(contents.results),
    }
    if writer.pending:
        raise FormatError(
            f"its check {writer.pending[0].condition} is on sizes that are never known together"
        )
    return program, tensors


class _GraphWriter:
    def __init__(self, checks: Sequence[Guard]) -> None:
        #: Each check is written where the last of its sizes becomes known.
        self.pending = list(checks)
        self._numbers: dict[Value, int] = {}

    def number(self, value: Value) -> int:
        return self._numbers.setdefault(value, len(self._numbers))

    def declare(self, value: Value) -> dict[str, Any]:
        return {"id": self.number(value), **write_spec(value.spec)}

    def block(self, graph: Graph, outer_sizes: set[str]) -> dict[str, Any]:
        known = set(outer_sizes)
        return {
            "nodes": [self._node(node, known) for node in graph.nodes],
            "outputs": [self.number(value) for value in graph.outputs],
        }

    def checks_within(self, known: set[str]) -> list[dict[str, Any]]:
        ready = dict.fromkeys(
            check for check in self.pending if all(root.name in known for root in roots(check.condition))
        )
        self.pending = [check for check in self.pending if check not in ready]
        return [
            {"condition": encode(check.condition), "reason": check.reason, "location": check.location}
            for check in ready
        ]

    def _node(self, node: Node, known: set[str]) -> dict[str, Any]:
        if not is_built_in(node.op):
            raise FormatError(
                f"the primitive {node.op.name!r} is not part of Vinea, and has no body to save in its place"
            )
        arguments = {}
        for parameter, value in zip(node.op.parameters, node.args, strict=True):
            if parameter.operand:
                numbers = map_operand(self.number, parameter, value)
                arguments[parameter.name] = list(numbers) if isinstance(numbers, tuple) else numbers
            elif isinstance(value, Graph):
                inputs = [self.number(item) for item in value.inputs]
                arguments[parameter.name] = {"region": {"inputs": inputs, **self.block(value, known)}}
            else:
                arguments[parameter.name] = write_value(value)
        record = {"op": node.op.name, "args": arguments, "results": list(map(self.declare, node.results))}
        if names := [size.name for size in node.new_sizes]:
            known.update(names)
            record |= {"new_sizes": names, "checks": self.checks_within(known)}
        return record | {key: text for key, text in node.location._asdict().items() if text is not None}
