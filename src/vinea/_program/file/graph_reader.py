"""Rebuilds a graph from JSON data, by calling each op again."""

import dataclasses
import inspect
from collections.abc import Sequence
from typing import Any

from vinea._core.op import Op, Parameter, map_results
from vinea._core.spec import Spec
from vinea._graph.graph import Graph, Location, Value
from vinea._graph.tracer import Builder
from vinea._program.file import limits
from vinea._program.file.fields import expect, field, invalid, listed, newer, optional, shown, to_json
from vinea._program.file.inference import (
    NamingEnv,
    infer_results,
    is_region,
    region_context,
    require_declared,
)
from vinea._program.file.tagged import read_spec, read_value
from vinea._program.file.vocabulary import op_named
from vinea._shapes import Condition, Dim, Guard, decode, describe_sizes
from vinea.errors import DTypeError, FormatError


@dataclasses.dataclass
class Block:
    """The program, or one region, while it is being read.

    Attributes:
        dims: The sizes that are known so far. Those that a region defines end with it.
        inferred: Results' specs by call. Layers repeat, and a body is slow to trace.
    """

    builder: Builder
    dims: dict[str, Dim]
    depth: int = 0
    inferred: dict[Any, Any] = dataclasses.field(default_factory=dict)


class GraphReader:
    """Reads nodes inside `env`, which collects what their ops demand of sizes."""

    def __init__(self, env: NamingEnv) -> None:
        self.checks: list[Guard] = []
        self._env = env
        self._values: dict[int, Value] = {}
        self._nodes = 0
        self._regions = 0

    def define(self, number: int, value: Value) -> None:
        if self._values.setdefault(number, value) is not value:
            raise invalid(f"the value {shown(number)} is defined twice")

    def read_checks(self, holder: object, block: Block) -> None:
        """Read the checks that run at this point. What follows may rely on them."""
        records = listed(holder, "checks", dict)
        limits.CHECKS.check(len(self.checks) + len(records))
        for record in records:
            condition = decode(record.get("condition"), block.dims)
            if not isinstance(condition, Condition):
                raise invalid(f"the check {shown(condition)} is not a condition")
            self.checks.append(
                Guard(condition, field(record, "reason", str), optional(record, "location", str))
            )
            self._env.facts += [] if condition is True else [condition]

    def read_block(self, record: object, block: Block) -> Graph:
        nodes = field(record, "nodes", list)
        self._nodes += len(nodes)
        limits.NODES.check(self._nodes)
        for place, node in enumerate(nodes):
            op = op_named(field(node, "op", str))
            try:
                self._node(op, node, block)
            except FormatError:
                raise
            except Exception as error:
                # Bodies and rules are not written for arguments of any type at all, so they may raise anything.
                raise invalid(f"node {place}, {op.name}, is refused: {error}") from error
            for guard in self._env.violations:
                sizes = describe_sizes(guard.counterexample or {})
                raise invalid(f"node {place}, {op.name}, needs {guard.condition}, which fails at {sizes}")
        return block.builder.finish([self._value(number) for number in field(record, "outputs", list)])

    def _node(self, op: Op, record: dict[str, Any], block: Block) -> None:
        builder = block.builder
        args = self._canonical(op, self._arguments(op, field(record, "args", dict), block), builder)
        inferred = self._infer(op, args, record, block)
        results = field(record, "results", list)
        declared = [read_spec(result, block.dims) for result in results]
        if op.data_dependent and [result["shape"][:1] for result in results] != [
            [name] for name in record["new_sizes"]
        ]:
            raise invalid(f"the length of a result of {op.name} must be the size that it defines")
        require_declared(inferred if isinstance(inferred, tuple) else (inferred,), declared)
        builder.location = Location(*[optional(record, key, str) for key in Location._fields])
        remaining = iter(declared)
        returned = builder.record(op, args, map_results(lambda _: next(remaining), inferred))
        for result, value in zip(
            results, returned if isinstance(returned, tuple) else (returned,), strict=True
        ):
            self.define(field(result, "id", int), value)
        self.read_checks(record, block)

    def _arguments(self, op: Op, given: dict[str, Any], block: Block) -> list[Any]:
        if unknown := sorted(given.keys() - op.signature.parameters.keys()):
            raise newer(f"it gives {op.name} the parameter {shown(unknown[0])}")
        regions = [parameter for parameter in op.attributes if is_region(op, parameter)]
        args = [
            None if parameter in regions else self._argument(op, parameter, given, block)
            for parameter in op.parameters
        ]
        if regions:
            inputs, facts = region_context(op, args)
            for parameter, fact in zip(regions, facts, strict=False):
                with self._env.assuming(fact), self._env.region():
                    record = field(given.get(parameter.name), "region", dict)
                    args[parameter.position] = self._region(record, inputs, block)
        return args

    def _argument(self, op: Op, parameter: Parameter, given: dict[str, Any], block: Block) -> Any:
        if parameter.name not in given:
            # The file may be older than the parameter.
            preset = op.signature.parameters[parameter.name].default
            if preset is inspect.Parameter.empty:
                raise invalid(f"{op.name} is not given its {parameter.name}")
            return preset
        data = given[parameter.name]
        if parameter.operand is None:
            return read_value(data, block.dims)
        if data is None and parameter.optional:
            return None
        if parameter.operand.sequence:
            return tuple([self._value(number) for number in expect(data, list, parameter.name)])
        return self._value(data)

    def _region(self, record: object, inputs: Sequence[Spec], outer: Block) -> Graph:
        self._regions += 1
        limits.REGIONS.check(self._regions)
        limits.REGION_DEPTH.check(outer.depth + 1)
        numbers = listed(record, "inputs", int)
        if len(numbers) != len(inputs):
            raise invalid(f"a region takes {len(numbers)} arrays, but is given {len(inputs)}")
        with Builder(parent=outer.builder) as builder:
            for number, spec in zip(numbers, inputs, strict=True):
                self.define(number, builder.input(spec))
            return self.read_block(record, Block(builder, dict(outer.dims), outer.depth + 1))

    def _canonical(self, op: Op, args: Sequence[Any], builder: Builder) -> tuple[Any, ...]:
        """Return the arguments as dispatch hands them on, with dtypes checked and attributes normalised."""
        seen: list[tuple[Any, ...]] = []

        def intercept(called: Op, canonical: tuple[Any, ...]) -> tuple[()]:
            if called is not op or seen:
                raise DTypeError("its operands do not have the dtype that it computes in")
            seen.append(canonical)
            return ()

        builder.policy = intercept
        try:
            op.call(op.entry, args)
        finally:
            builder.policy = None
        return seen[-1]

    def _infer(self, op: Op, args: tuple[Any, ...], record: dict[str, Any], block: Block) -> Any:
        env, names = self._env, listed(record, "new_sizes", str)
        if op.is_primitive:
            return self._infer_naming(op, args, names, block)
        if names:
            raise invalid(f"{op.name} defines no sizes")
        operands = [args[parameter.position] for parameter in op.operands]
        key = (
            op,
            to_json([record["args"].get(parameter.name, []) for parameter in op.attributes]),
            tuple([len(value) if isinstance(value, tuple) else value is None for value in operands]),
            tuple([value.spec for value in op.operand_values(args)]),
        )
        if key not in block.inferred:
            env.next_names = ()
            block.inferred[key] = infer_results(op, args)
        return block.inferred[key]

    def _infer_naming(self, op: Op, args: tuple[Any, ...], names: list[str], block: Block) -> Any:
        env, earlier = self._env, len(self._env.data_dependent)
        if names:
            limits.DIMS.check(earlier + len(names))
            taken = {*block.dims, *(dim.name for dim in env.data_dependent)}
            if not taken.isdisjoint(names) or len(set(names)) != len(names):
                raise invalid("two sizes have one name")
        env.next_names = names
        inferred = infer_results(op, args)
        if env.next_names:
            raise invalid(f"{op.name} does not define the size {shown(env.next_names[0])}")
        block.dims.update({dim.name: dim for dim in env.data_dependent[earlier:]})
        return inferred

    def _value(self, number: object) -> Value:
        value = self._values.get(expect(number, int, "an operand"))
        if value is None:
            raise invalid(f"the value {shown(number)} is used before it is defined")
        return value
