"""Brings a captured program to a form that the rows can read: functional, and with no other operators."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any

import torch

from vinea._importers.torch import refusals
from vinea._importers.torch.rows import find_row, is_in_place
from vinea._importers.torch.rows.table import calls_in, storage_of


def prepared(program: Any, input_names: Sequence[str]) -> Any:
    """Return the program ready to interpret, or refuse it."""
    refusals.refuse_training(program)
    # Rewriting costs as much as the capture, and most models need none.
    if not _is_readable(program):
        program = _rewritten(program)
    refusals.refuse_mutation(program, input_names)
    refusals.refuse_missing_operators(program)
    return program


def _rewritten(program: Any) -> Any:
    tables = list(_decompositions())
    for table in tables[:-1]:
        try:
            return program.run_decompositions(dict(table))
        except Exception:
            # Some decompositions fail on free sizes. A smaller table leaves their operators to be named.
            continue
    return program.run_decompositions(dict(tables[-1]))


@functools.cache
def _known_decompositions() -> tuple[dict[Any, Any], dict[Any, Any]]:
    others = {
        operator: function
        for operator, function in torch._decomp.decomposition_table.items()
        if isinstance(operator, torch._ops.OpOverload) and not operator._schema.is_mutable
    }
    return torch.export.default_decompositions().materialize(), others


def _decompositions() -> Iterator[dict[Any, Any]]:
    """Yield PyTorch's decompositions for the operators without a row: all, the usual ones, and none."""
    usual, others = _known_decompositions()
    for table in (others | usual, usual, {}):
        yield {operator: function for operator, function in table.items() if find_row(operator) is None}


def _is_readable(program: Any) -> bool:
    """Say whether each operator has a row, and each write in place can be read as making a new tensor."""
    nodes = list(program.graph.nodes)
    order = {node: position for position, node in enumerate(nodes)}
    sharing: dict[Any, list[Any]] = {}
    for node in nodes:
        value = node.meta.get("val")
        for item in value if isinstance(value, (tuple, list)) else [value]:
            sharing.setdefault(storage_of(item), []).append(node)

    def is_last_use(write: Any) -> bool:
        if write not in order:
            return False
        earlier = [node for node in sharing[storage_of(write.meta.get("val"))] if order[node] < order[write]]
        return write.args[0] in earlier and all(
            node.op != "placeholder" and all(order[user] <= order[write] for user in node.users)
            for node in earlier
        )

    return all(
        find_row(node.target) is not None and (not is_in_place(node.target) or is_last_use(node))
        for node in calls_in(program.graph_module)
    )
