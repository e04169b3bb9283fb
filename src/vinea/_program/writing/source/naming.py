"""Names for the functions and variables of a written model."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence, Set

from vinea._core.dtypes import BOOL, FLOATING
from vinea._graph.graph import Value
from vinea._graph.tracer import call_key
from vinea._program.writing.source.blocks import Block, Step, levels
from vinea._program.writing.source.text import identifier, unused

# What these ops give is a new thing, and not their operand changed.
_NEW = {
    "scaled_dot_product_attention": "attended",
    "matmul": "product",
    "any": "found",
    "iota": "positions",
    "sin": "sin",
    "cos": "cos",
}
_RESULTS = {
    "add": "total",
    "sum": "total",
    "subtract": "difference",
    "multiply": "product",
    "divide": "ratio",
    "max": "peak",
    "min": "least",
    "arange": "positions",
    "astype": "converted",
    "fill": "filled",
    "full": "filled",
    "stop_gradient": "detached",
    "gather": "picked",
    "gather_along": "picked",
    "where": "chosen",
    "slice_axis": "part",
    "concatenate": "joined",
    "reshape": "reshaped",
    "permute_dims": "transposed",
    "broadcast_to": "expanded",
}


def module_words(module: str) -> list[str]:
    """Return a name for each level of a module's path. An item of `layers` is a `layer`."""
    words = []
    for level in levels(module):
        name, _, number = level.partition(".")
        word = "block" if name.isdecimal() else identifier(name, "block")
        words.append(re.sub(r"(?<=[a-z]{2}[^su])s$", "", word) if number else word)
    return words or ["block"]


def function_names(groups: Sequence[Sequence[Block]], taken: Set[str]) -> list[str]:
    """Name each group after most of its blocks, and after their parents too if that name is not enough."""
    paths = [Counter(map(_words, group)).most_common(1)[0][0] for group in groups]
    meanings = Counter(path[-1] for path in set(paths))
    names: list[str] = []
    for path in paths:
        is_enough = meanings[path[-1]] == 1 and path[-1] not in taken
        names.append(unused(path[-1] if is_enough else "_".join(dict.fromkeys(path)), taken, names))
    return names


def _words(block: Block) -> tuple[str, ...]:
    if block.op is not None or block.file is not None:
        return (identifier(block.op.name if block.op else block.file or "", "part"),)
    return tuple(module_words(block.module)[-2:])


class Variables:
    """The variables of one function or region. A name is used again once its value is finished with.

    Args:
        reserved: Names that mean something else in the function.
        wanted: Names that some values should have.
    """

    def __init__(
        self, reserved: Set[str], wanted: Mapping[Value, str], outer: "Variables | None" = None
    ) -> None:
        self._reserved = reserved
        self.wanted = dict(wanted)
        #: The values that have a variable now, those of the functions around it included.
        self.names: dict[Value, str] = dict(outer.names) if outer else {}
        self._own: set[Value] = set()
        #: Every name that it has given out.
        self.used: set[str] = outer.used if outer else set()

    def define(self, value: Value, name: str, *, is_lasting: bool = False) -> str:
        name = f"{name}_out" if name in self._reserved else name
        self.names[value] = name = unused(name, self._reserved, self.names.values())
        self.used.add(name)
        if not is_lasting:
            self._own.add(value)
        return name

    def assign(
        self, statement: Step | Block, module: str, finished: Set[Value], uses: Mapping[Value, int]
    ) -> list[str]:
        """Name a statement's results. `finished` has the values that it is the last to read."""
        ending = [
            value for value in dict.fromkeys(statement.reads) if value in finished and value in self._own
        ]
        freed = {value: self.names.pop(value) for value in ending}
        label, is_new = _label(statement, module)
        targets = []
        for result in statement.outputs:
            heirs = [value for value in freed if _continues(result, value, statement)]
            heirs.sort(key=lambda value: (not _same_shape(value, result), _is_vague(freed[value])))
            is_layer = is_new or (is_new is None and bool(heirs) and uses[heirs[0]] > 1)
            inherited = freed[heirs[0]] if heirs and not is_layer else None
            if not uses.get(result) and len(statement.outputs) > 1:
                targets.append("_")
                continue
            if result in self.wanted:
                name = self.wanted[result]
            elif "hidden" not in self.names.values() and _is_hidden(
                result, statement, [freed[x] for x in heirs]
            ):
                name = "hidden"
            elif inherited and not (_is_module(statement) and inherited.endswith("_out")):
                name = freed.pop(heirs[0])
            else:
                name = "mask" if result.dtype in BOOL and not is_new else label
            targets.append(self.define(result, name))
        return targets


def _is_module(statement: Step | Block) -> bool:
    return isinstance(statement, Block) and statement.op is None


def _is_vague(name: str) -> bool:
    return name.rstrip("_0123456789") in _RESULTS.values()


def _same_shape(first: Value, second: Value) -> bool:
    return bool(call_key(first.shape) == call_key(second.shape))


def _is_hidden(result: Value, statement: Step | Block, ending: Sequence[str]) -> bool:
    """Whether it is what passes from layer to layer: a module's result, or the sum of several."""
    if result.dtype not in FLOATING:
        return False
    if _is_module(statement):
        return len(statement.outputs) == 1 or bool(ending)
    is_sum = isinstance(statement, Step) and statement.node.op.name == "add"
    return is_sum and len(ending) > 1 and not any(map(_is_vague, ending))


def _continues(result: Value, operand: Value, statement: Step | Block) -> bool:
    if operand.dtype is not result.dtype:
        return False
    return operand is statement.reads[0] or _same_shape(operand, result)


def _label(statement: Step | Block, module: str) -> tuple[str, bool | None]:
    """Return a name for a statement's results, and whether they are new: None if it is one of several layers."""
    if isinstance(statement, Block):
        op, own = statement.op, statement.module
    else:
        op, own = statement.node.op, statement.node.location.module or ""
    if op is None:
        assert isinstance(statement, Block)
        return f"{_words(statement)[-1]}_out", False
    if own != module and any(getattr(value, "names", ()) for value in statement.reads):
        return module_words(own)[-1], None
    return _NEW.get(op.name) or _RESULTS.get(op.name) or identifier(op.name, "result"), op.name in _NEW
