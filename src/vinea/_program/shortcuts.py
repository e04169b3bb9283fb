"""Chooses a backend's shortcuts for a prepared graph, and decides at each call whether to take them."""

import functools
from collections.abc import Callable
from typing import Any

from vinea._core.backend import Framework
from vinea._graph.buffers import spare_operands
from vinea._graph.graph import Graph, Node
from vinea._graph.passes.decomposition import kernel_for

Run = Callable[..., tuple[Any, ...]]


def choose_shortcuts(graph: Graph, backend: Framework) -> dict[Node, Callable[..., Any]]:
    """Return the function to call instead of its kernel, for each node that has one."""
    table = backend.shortcuts
    if table is None:
        return {}

    @functools.cache
    def is_own(node: Node) -> bool:
        if all(kernel.origin is None for kernel in backend.kernels.of(node.op)):
            return True
        kernel = kernel_for(node.op, node.args, backend)
        return kernel is not None and kernel.origin is None

    spare = spare_operands(graph, is_own)
    found = {
        node: table.find(node.op, node.results[0].dtype, spare.get(node, set()))
        for node in graph.walk()
        if node.results and is_own(node)
    }
    return {node: function for node, function in found.items() if function is not None}


def either(general: Run, quick: Run, backend: Framework, sizes: int) -> Run:
    """Return a function that runs `quick` where the backend allows. Its first `sizes` arguments are no arrays."""

    def run(*args: Any) -> tuple[Any, ...]:
        return quick(*args) if backend.allows_shortcuts(args[sizes:]) else general(*args)

    return run
