"""Brings a captured program to a form that the rows can read: functional, and with no other operators."""

import functools
from collections.abc import Iterator, Sequence, Set
from typing import Any

import torch
from torch.export._remove_effect_tokens_pass import _remove_effect_tokens
from torch.export.graph_signature import InputKind

from vinea._importers.torch import autocast, refusals
from vinea._importers.torch.aliasing import Memory
from vinea._importers.torch.custom import is_convertible, is_custom
from vinea._importers.torch.rows import is_in_place
from vinea._importers.torch.rows.table import calls_in, storage_of

_COPY_IF_NEEDED = ("contiguous", "flatten", "ravel", "reshape", "reshape_as")
# These read the memory behind their operand, and so see a write to any tensor that lies there.
_READ_MEMORY = ("as_strided", "as_strided_copy")


def prepared(program: Any, input_names: Sequence[str]) -> Any:
    """Return the program ready to interpret, or refuse it."""
    refusals.refuse_training(program)
    refusals.refuse_custom_writes(program)
    # Rewriting costs as much as the capture, and most models need none.
    memory = Memory(program)
    if not _is_readable(program, memory):
        split = memory.declare_views()
        with autocast.reaching_into_composites(program):
            captured, program = program, _without_tokens(_rewritten(program, split))
        if autocast.devices_under_autocast(captured):
            autocast.refuse_lost_casts(captured, program)
    refusals.refuse_mutation(program, input_names)
    refusals.refuse_missing_operators(program)
    return program


def writes_to_a_possible_view(program: Any) -> bool:
    """Say whether a write reaches either side of an operator that copied, and at other sizes may not."""
    nodes = [
        node for node in calls_in(program.graph_module) if isinstance(node.target, torch._ops.OpOverload)
    ]
    written: set[int | None] = set()
    for node in reversed(nodes):
        if not node.args or not isinstance(node.args[0], torch.fx.Node):
            continue
        source, result = storage_of(node.args[0].meta.get("val")), storage_of(node.meta.get("val"))
        if node.target._schema.is_mutable:
            written.add(source)
        has_copied = node.target.overloadpacket.__name__ in _COPY_IF_NEEDED and source != result
        if has_copied and written & {source, result}:
            return True
    return False


def _rewritten(program: Any, split: Set[Any]) -> Any:
    tables = list(_decompositions(program, split))
    for table in tables[:-1]:
        try:
            return program.run_decompositions(dict(table))
        except Exception:
            # Some decompositions fail on free sizes. A smaller table leaves their operators to be named.
            continue
    return program.run_decompositions(dict(tables[-1]))


def _without_tokens(program: Any) -> Any:
    """Unwrap the checks that PyTorch threads a token through to keep their order, as Vinea does anyway."""
    has_tokens = any(spec.kind is InputKind.TOKEN for spec in program.graph_signature.input_specs)
    return _remove_effect_tokens(program) if has_tokens else program


@functools.cache
def _known_decompositions() -> tuple[dict[Any, Any], dict[Any, Any]]:
    others = {
        operator: function
        for operator, function in torch._decomp.decomposition_table.items()
        if isinstance(operator, torch._ops.OpOverload) and not operator._schema.is_mutable
    }
    return torch.export.default_decompositions().materialize(), others


def _decompositions(program: Any, split: Set[Any]) -> Iterator[dict[Any, Any]]:
    """Yield PyTorch's decompositions for the operators without a row: all, the usual ones, and none.

    Each table also has those for the operators in `split`.
    """
    usual, others = _known_decompositions()
    if any(
        is_custom(node.target) and node.target._can_decompose() for node in calls_in(program.graph_module)
    ):
        # It is written in other operators, and may be newer than the known tables.
        usual = torch.export.default_decompositions().materialize()
    needed = {operator: usual[operator] for operator in split if operator in usual}
    for table in (others | usual, usual, {}):
        yield {operator: item for operator, item in table.items() if not is_convertible(operator)} | needed


def _is_readable(program: Any, memory: Memory) -> bool:
    """Say whether each operator has a row, and each write in place can be read as making a new tensor."""
    nodes = list(program.graph.nodes)
    order = {node: position for position, node in enumerate(nodes)}
    sharing: dict[Any, list[Any]] = {}
    for node in nodes:
        value = node.meta.get("val")
        for item in value if isinstance(value, (tuple, list)) else [value]:
            sharing.setdefault(memory.of(item), []).append(node)

    def is_last_use(write: Any) -> bool:
        if write not in order:
            return False
        together = sharing[memory.of(write.meta.get("val"))]
        if any(_reads_memory(user) and order[user] > order[write] for x in together for user in x.users):
            return False
        earlier = [node for node in together if order[node] < order[write]]
        return write.args[0] in earlier and all(
            node.op != "placeholder" and all(order[user] <= order[write] for user in node.users)
            for node in earlier
        )

    return all(
        is_convertible(node.target) and (not is_in_place(node.target) or is_last_use(node))
        for node in calls_in(program.graph_module)
    )


def _reads_memory(node: Any) -> bool:
    return (
        isinstance(node.target, torch._ops.OpOverload) and node.target.overloadpacket.__name__ in _READ_MEMORY
    )
