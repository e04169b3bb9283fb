"""Finds an `autograd.Function` that PyTorch has already replaced by its forward, by the nodes' source lines.

That happens in an `ExportedProgram`, and inside branches and loop bodies.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import torch

from vinea._importers.torch.locations import Line, frames_of, is_users


def forward_lines() -> dict[Line, str]:
    """Return each line of the forward of each `autograd.Function` that is imported, with the class's name."""
    found: dict[Line, str] = {}
    for function in _subclasses(torch.autograd.Function):
        code = getattr(function.forward, "__code__", None)
        if code is not None and is_users(code.co_filename):
            numbers = {number for _, _, number in code.co_lines() if number}
            found |= {Line(code.co_filename, number): function.__name__ for number in numbers}
    return found


def function_of(node: Any, lines: dict[Line, str]) -> str | None:
    """Return the name of the `autograd.Function` in whose forward a node was made."""
    return next((lines[line] for line, _ in frames_of(node) if line in lines), None) if lines else None


def function_among(arguments: Sequence[Any]) -> str | None:
    """Return the name of an `autograd.Function` in any of the graphs that a branch or a loop is given."""
    lines = forward_lines()
    modules = [
        part for item in arguments if isinstance(item, torch.fx.GraphModule) for part in item.modules()
    ]
    nodes = [node for part in modules if isinstance(part, torch.fx.GraphModule) for node in part.graph.nodes]
    return next(filter(None, [function_of(node, lines) for node in nodes]), None)


def _subclasses(kind: Any) -> Iterator[Any]:
    for child in kind.__subclasses__():
        yield child
        yield from _subclasses(child)
