"""A program's contents from JSON data and tensors. Whatever does not add up is refused."""

import math
from collections.abc import Mapping
from typing import Any

from vinea._core.backend import NumpyArray
from vinea._core.nest import leaves
from vinea._graph.printing import as_text
from vinea._graph.tracer import Builder
from vinea._program.contents import Contents
from vinea._program.file import limits
from vinea._program.file.constants import read_constants
from vinea._program.file.fields import field, invalid, listed, optional, shown
from vinea._program.file.graph_reader import Block, GraphReader
from vinea._program.file.inference import NamingEnv
from vinea._program.file.tagged import read_spec, read_value
from vinea._program.signature import Signature
from vinea._program.templates import Slot
from vinea._shapes import Dim, InputShapes


def read_program(program: dict[str, Any], tensors: Mapping[str, NumpyArray]) -> Contents:
    limits.NODES.check(len(field(program, "nodes", list)))
    dims, examples = _dims(listed(program, "dims", dict))
    inputs, constants = listed(program, "inputs", dict), listed(program, "constants", dict)
    limits.INPUTS.check(len(inputs))
    signature = _signature(field(program, "signature", dict), len(inputs), dims)
    specs = [read_spec(record, dims) for record in inputs]
    names = map(as_text, signature.input_names())
    shapes = InputShapes([(name, spec.shape) for name, spec in zip(names, specs, strict=True)])
    if len(shapes.dims) != len(dims):
        raise invalid("it has a dim that no input gives a value to")
    values = read_constants(constants, tensors)
    env = NamingEnv(examples, facts=shapes.facts, reserved=dims)
    with env, Builder() as builder:
        reader, block = GraphReader(env), Block(builder, dict(dims))
        for record, spec in zip(inputs, specs, strict=True):
            reader.define(field(record, "id", int), builder.input(spec))
        for record, constant in zip(constants, values, strict=True):
            reader.define(field(record, "id", int), constant)
        reader.read_checks(program, block)
        graph = reader.read_block(program, block)
    results = read_value(program.get("results", []), block.dims, template=True)
    if _slots(results) != list(range(len(graph.outputs))):
        raise invalid("its results do not hold each output once, in order")
    # What this release can neither prove nor refute is checked on each call, as it is after an export.
    checks = (*reader.checks, *env.checks)
    ranges = tuple(_example_range(record) for record in inputs)
    name, state = field(program, "name", str), tuple([value for value in values if value.names])
    return Contents(name, graph, signature, results, checks, examples, ranges, state=state)


def _dims(records: list[dict[str, Any]]) -> tuple[dict[str, Dim], dict[str, int]]:
    """Return the inputs' dims by name, and the example's sizes."""
    limits.DIMS.check(len(records))
    dims, examples = {}, {}
    for record in records:
        dim = Dim(field(record, "name", str), min=field(record, "min", int), max=optional(record, "max", int))
        if dim.name in dims:
            raise invalid(f"two dims are named {shown(dim.name)}")
        dims[dim.name] = dim
        example = optional(record, "example", int)
        if example is not None:
            if not dim.min <= example <= min(dim.bounds[1], 2**63):
                raise invalid(f"the example's {shown(dim.name)} is outside its range")
            examples[dim.name] = example
    return dims, examples


def _signature(record: dict[str, Any], inputs: int, dims: Mapping[str, Dim]) -> Signature:
    templates = read_value(record.get("arguments"), dims, template=True)
    if not isinstance(templates, dict) or not all(isinstance(name, str) for name in templates):
        raise invalid("its arguments are not a dict by name")
    if _slots(templates) != list(range(inputs)):
        raise invalid("its arguments do not hold each input once, in order")
    passed, positional = field(record, "passed_by_position", int), field(record, "positional", int)
    if not 0 <= passed <= positional <= len(templates):
        raise invalid("it takes more arguments by position than it has")
    return Signature(templates, passed, positional)


def _slots(template: Any) -> list[int]:
    return [leaf.index for leaf in leaves(template) if isinstance(leaf, Slot)]


def _example_range(record: dict[str, Any]) -> tuple[float, float] | None:
    match read_value(record.get("example_range"), {}):
        case None:
            return None
        case (float(low), float(high)) if -math.inf < low <= high < math.inf:
            return low, high
    raise invalid("an example's range is not two finite floats in order")
