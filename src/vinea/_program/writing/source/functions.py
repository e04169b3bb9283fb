"""Writes blocks as Python functions, one for each group of like blocks."""

import itertools
import re
from collections import Counter
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from vinea._core.dtypes import FLOATING
from vinea._graph.graph import Graph, Value
from vinea._program.writing.source.blocks import Block, Step, is_scalar, within
from vinea._program.writing.source.calls import Calls
from vinea._program.writing.source.naming import Variables
from vinea._program.writing.source.settings import Settings
from vinea._program.writing.source.text import as_tuple, identifier, indented, literal, unused
from vinea._shapes import Guard, roots

#: The variable for the weights, and that of a loop over layers.
WEIGHTS, INDEX = "p", "index"
# An argument with any other name would mislead if it were given a later value.
_GENERIC = ("hidden", "x")


@dataclass
class Context:
    """What the functions of one model share.

    Attributes:
        weights: Each weight's name.
        dims: Each dim's variable.
        pending: The checks on sizes that are not written yet.
        groups: For each block, its function's name and all the blocks that it stands for.
        written: The functions so far, each before those that it calls.
    """

    calls: Calls
    weights: Mapping[Value, str]
    dims: Mapping[str, str]
    reserved: Set[str]
    pending: list[Guard]
    groups: Mapping[Block, tuple[str, Sequence[Block]]]
    written: dict[str, "Function"] = field(default_factory=dict)

    def checks(self, known: Set[str]) -> list[Guard]:
        """Take the checks whose sizes are all known."""
        ready = [check for check in self.pending if known >= {dim.name for dim in roots(check.condition)}]
        self.pending = [check for check in self.pending if not any(check is other for other in ready)]
        return ready

    def requirement(self, check: Guard, condition: str) -> str:
        sizes = ", ".join([f"{literal(dim.name)}: {self.dims[dim.name]}" for dim in roots(check.condition)])
        need = literal(f"{check.condition} ({check.reason!r})")
        return f"{self.calls.support('require')}({condition}, {need}, {{{sizes}}})"


class _Line(NamedTuple):
    """A line of code. If it calls the layer `number` of a list, `looped` is that line for any layer."""

    text: str
    looped: str | None = None
    number: int = 0


class Function:
    """Writes the function for some like blocks. It walks them side by side, to see where attributes differ.

    Args:
        inputs: Names to suggest for the arrays that it takes.
        wanted: Names for values within it.
        known: For the model's own function, the dims of the inputs.
    """

    def __init__(
        self,
        context: Context,
        name: str,
        blocks: Sequence[Block],
        inputs: Sequence[str],
        wanted: Mapping[Value, str] | None = None,
        known: Set[str] | None = None,
    ) -> None:
        context.written[name] = self
        self._context, self._name, self._blocks = context, name, blocks
        self._reserved = set(context.reserved)
        self._is_model = known is not None
        self._variables = Variables(self._reserved, wanted or {})
        self._inputs = [
            self._variables.define(value, given, is_lasting=self._is_model or given not in _GENERIC)
            for value, given in zip(blocks[0].inputs, inputs, strict=True)
        ]
        self.settings = Settings(blocks, self._inputs, context.dims, self._reserved, self._variables.used)
        self._body = self._statements(blocks, self._variables, set(known or ()))
        self._results = [self._value(column, self._variables) for column in _columns(blocks, "outputs")]

    def text(self, sizes: Sequence[str] = ()) -> list[str]:
        """Return its lines. It returns the variables `sizes` after its arrays."""
        first, keywords, results = self._blocks[0], list(self.settings.parameters), self._results
        parameters = [WEIGHTS] * (self._is_model or bool(first.weights)) + self._inputs
        lines = [*self._summary(), *self.settings.prologue(), *self._body]
        returned = ", ".join([*results, *sizes])
        if len(results) == 1 and lines and lines[-1].startswith(f"{returned} = "):
            lines[-1] = "return" + lines[-1].removeprefix(f"{returned} =")
        elif returned or self._is_model:
            lines.append(f"return {returned or '()'}")
        return [
            f"def {self._name}({', '.join(parameters + ['*'] * bool(keywords) + keywords)}):",
            *indented(lines),
        ]

    def _summary(self) -> list[str]:
        paths = list(dict.fromkeys(block.module for block in self._blocks))
        if self._blocks[0].op or self._blocks[0].file or not re.fullmatch(r"[\w.]+", paths[0], re.ASCII):
            return []
        return [
            f'"""The module `{paths[0]}`{f", and {len(paths) - 1} more like it" if len(paths) > 1 else ""}."""'
        ]

    def _statements(self, blocks: Sequence[Block], variables: Variables, known: set[str]) -> list[str]:
        first = blocks[0]
        last_use = {value: item for item in first.statements for value in item.reads}
        uses = Counter([*first.outputs, *[value for item in first.statements for value in set(item.reads)]])
        for value, item in last_use.items():
            # With one name before and after each layer, a list of them can be written as a loop.
            is_layer = isinstance(item, Block) and item.op is None and item.module[-1:].isdecimal()
            if is_layer and value is item.reads[0] and value.dtype in FLOATING:
                variables.wanted.setdefault(value, "hidden")
        lines: list[_Line] = []
        for column in _columns(blocks, "statements"):
            item = column[0]
            if isinstance(item, Block):
                call = self._call(column, variables)
            else:
                definitions, text = self._step(column, variables, known)
                lines += map(_Line, definitions)
                call = _Line(text)
            finished = {
                value for value in item.reads if last_use[value] is item and value not in first.outputs
            }
            targets = variables.assign(item, self._blocks[0].module, finished, uses | Counter(_sized(item)))
            is_tuple = isinstance(item, Step) and isinstance(item.node.returned, tuple)
            start = (
                f"{as_tuple(targets) if is_tuple and len(targets) == 1 else ', '.join(targets)} = "
                * bool(targets)
            )
            lines.append(_Line(start + call.text, call.looped and start + call.looped, call.number))
            if _sized(item):
                lines += map(_Line, self._sizes_found(item, targets, known))
        return _rolled(lines)

    def _sizes_found(self, step: Step, targets: Sequence[str], known: set[str]) -> list[str]:
        lines = []
        for size, target in zip(step.node.new_sizes, targets, strict=True):
            lines.append(f"{self.settings.found(size)} = {target}.shape[0]")
            known.add(size.name)
        for check in self._context.checks(known):
            lines.append(self._context.requirement(check, self.settings.write([check.condition], "holds")))
        return lines

    def _step(self, steps: Sequence[Step], variables: Variables, known: set[str]) -> tuple[list[str], str]:
        """Return the definitions of a node's regions, and its call."""
        op, definitions, arguments = steps[0].node.op, [], []
        regions = iter(_columns(steps, "regions"))
        for parameter in op.parameters:
            column = [step.node.args[parameter.position] for step in steps]
            if isinstance(column[0], Graph):
                arguments.append(unused(parameter.name, self._reserved, variables.used))
                self._reserved.add(arguments[-1])
                definitions += self._region(arguments[-1], next(regions), variables, set(known))
            elif parameter.operand:
                arguments.append(self._value(column, variables))
            else:
                arguments.append(self.settings.write(column, parameter.name))
        return definitions, self._context.calls.of(op, steps[0].kernel.function)(arguments)

    def _region(self, name: str, blocks: Sequence[Block], outer: Variables, known: set[str]) -> list[str]:
        variables = Variables(self._reserved, {}, outer)
        parameters = [variables.define(value, "state") for value in blocks[0].inputs]
        lines = self._statements(blocks, variables, known)
        results = [self._value(column, variables) for column in _columns(blocks, "outputs")]
        return [f"def {name}({', '.join(parameters)}):", *indented([*lines, f"return {as_tuple(results)}"])]

    def _call(self, blocks: Sequence[Block], variables: Variables) -> _Line:
        first, context = blocks[0], self._context
        name, group = context.groups[first]
        callee = context.written.get(name) or Function(
            context,
            name,
            [first, *[block for block in group if block is not first]],
            self._names(first, variables),
        )
        arguments = [self._value(column, variables) for column in _columns(blocks, "inputs")]
        if len(first.outputs) > 1:
            variables.wanted = dict(zip(first.outputs, callee._results, strict=True)) | variables.wanted
        for keyword, values in callee.settings.parameters.items():
            arguments.append(f"{keyword}={self.settings.write([values[block] for block in blocks], keyword)}")

        def call(*weights: str) -> str:
            return f"{name}({', '.join([*weights, *arguments])})"

        if not first.weights:
            return _Line(call())
        path = within(first.module, self._blocks[0].module) or ""
        if first.module == self._blocks[0].module:
            return _Line(call(WEIGHTS))
        whole = call(f"{WEIGHTS}.within({literal(path)})")
        if numbered := re.fullmatch(r"(?:(.*)\.)?(0|[1-9][0-9]{0,8})", path):
            parts = [INDEX] if numbered[1] is None else [literal(numbered[1]), INDEX]
            return _Line(whole, call(f"{WEIGHTS}.within({', '.join(parts)})"), int(numbered[2]))
        return _Line(whole)

    def _names(self, block: Block, variables: Variables) -> list[str]:
        """Suggest names for the inputs of the function for `block`."""
        is_shared, names = block.op is None and len(self._context.groups[block][1]) > 1, []
        for value in block.inputs:
            given = block.names.get(value) or variables.names.get(value) or self._context.weights[value]
            name = identifier(re.sub(r"_[0-9]+$", "", given).rpartition(".")[2], "x")
            is_main = value.dtype in FLOATING and "hidden" not in names and value.node is not None
            is_first = value is block.inputs[0] and value.dtype in FLOATING
            names.append(
                "hidden" if (is_shared and is_first) or (is_main and name.endswith("_out")) else name
            )
        return names

    def _value(self, column: Sequence[Any], variables: Variables) -> str:
        first = column[0]
        if isinstance(first, tuple):
            return as_tuple([self._value(items, variables) for items in zip(*column, strict=True)])
        if first is None or first in variables.names:
            return "None" if first is None else variables.names[first]
        if is_scalar(first):
            number = self.settings.write([_number(value.array) for value in column], "value")
            return f"{self._context.calls.support('scalar')}({number}, {literal(first.dtype)})"
        return f"{WEIGHTS}[{literal(within(self._context.weights[first], self._blocks[0].module))}]"


def _columns(items: Sequence[Any], attribute: str) -> list[tuple[Any, ...]]:
    return list(zip(*[getattr(item, attribute) for item in items], strict=True))


def _sized(item: Step | Block) -> Sequence[Value]:
    """Return the results whose sizes are found in data."""
    return item.outputs if isinstance(item, Step) and item.node.op.data_dependent else ()


def _number(array: Any) -> Any:
    """Return the shortest Python number that gives a 0-d array's value."""
    # The shortest form of the largest float lies beyond it, where PyTorch refuses it.
    if array.dtype.kind != "f" or not abs(array) < np.finfo(array.dtype).max:
        return array.item()
    short = float(np.format_float_scientific(array[()]))
    return short if np.array(short, array.dtype) == array else array.item()


def _rolled(lines: Sequence[_Line]) -> list[str]:
    """Write as a loop the lines that differ only by counting through a list of layers."""
    result = []
    for (looped, _), group in itertools.groupby(
        enumerate(lines), lambda at: (at[1].looped, at[1].number - at[0])
    ):
        run = [line for _, line in group]
        if looped is None or len(run) == 1:
            result += [line.text for line in run]
        else:
            start = f"{run[0].number}, " if run[0].number else ""
            result += [f"for {INDEX} in range({start}{run[-1].number + 1}):", f"    {looped}"]
    return result
