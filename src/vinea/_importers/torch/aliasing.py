"""Finds the memory that a captured graph shares and writes to, also where no operator's schema says so."""

from typing import Any

import torch

from vinea._core.nest import leaves
from vinea._importers.torch.rows.table import calls_in, storage_of, written_by

aten = torch.ops.aten

# Autograd is not told that these give views, and so neither is the rewriting of writes.
_SAFE_TWINS = {
    aten.unsafe_chunk.default: aten.chunk.default,
    aten.unsafe_split.Tensor: aten.split.Tensor,
    aten.unsafe_split_with_sizes.default: aten.split_with_sizes.default,
    aten._unsafe_view.default: aten.view.default,
}


class Memory:
    """Which of a program's tensors share memory when PyTorch runs it. Active dropout has been refused."""

    def __init__(self, program: Any) -> None:
        self._nodes = [
            x for x in calls_in(program.graph_module) if isinstance(x.target, torch._ops.OpOverload)
        ]
        self._same: dict[int | None, int | None] = {}
        for node in self._nodes:
            if node.target is aten.dropout.default:
                # It gives back its operand, but is traced as a copy.
                self._same[storage_of(node.meta.get("val"))] = self.of(node.args[0].meta.get("val"))
        self._written = self._held_by([item for node in self._nodes for item in written_by(node)])

    def of(self, value: Any) -> int | None:
        """Return a number that tensors share exactly when they share memory."""
        return self._same.get(storage_of(value), storage_of(value))

    def declare_views(self) -> set[Any]:
        """Put a declared view in the place of each hidden one that a write reaches, where there is such a view.

        Return the operators of the others, such as `einsum`. Only their parts say that they give views.
        """
        composites = set()
        for node in filter(self._is_hidden_view, self._nodes if self._written else []):
            if node.target is aten.dropout.default:
                node.target, node.args, node.kwargs = aten.alias.default, node.args[:1], {}
            elif node.target in _SAFE_TWINS:
                node.target = _SAFE_TWINS[node.target]
            else:
                composites.add(node.target)
        return composites

    def _is_hidden_view(self, node: Any) -> bool:
        if any(result.alias_info for result in node.target._schema.returns):
            return False
        return bool(self._held_by([node]) & self._held_by(node.all_input_nodes) & self._written)

    def _held_by(self, nodes: list[Any]) -> set[int | None]:
        return {self.of(value) for value in leaves([node.meta.get("val") for node in nodes])} - {None}
