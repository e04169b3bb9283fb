"""Times each node of a program on one backend."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from vinea._core.backend import Framework, NumpyArray
from vinea._core.nest import leaves
from vinea._graph.graph import Node
from vinea._program.contents import Contents
from vinea._program.lowering import generate
from vinea._program.uploading import upload


class OpTime(NamedTuple):
    """What the nodes of one op take in one call of a program, and the slowest of them."""

    op: str
    nodes: int
    seconds: float
    slowest: Node


def time_ops(
    contents: Contents,
    backend: Framework,
    device: str | None,
    inputs: Sequence[NumpyArray],
    *,
    optimize: bool,
    calls: int,
) -> list[OpTime]:
    """Return the ops, slowest first.

    Each node runs alone and uncompiled, a loop or a branch as one, and counts its quickest call.
    """
    spent: dict[Node, float] = {}

    def timed(node: Node, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*args: Any) -> Any:
            start = time.perf_counter()
            results = function(*args)
            for array in leaves(results):
                backend.wait_for(array)
            spent[node] = time.perf_counter() - start
            return results

        return call

    code = generate(contents, backend, device, trainable=False, optimize=optimize, around=timed)
    sizes = contents.input_shapes.solve([array.shape for array in inputs])
    arguments = [
        *[sizes[dim.name] for dim in contents.input_shapes.dims],
        *[upload(weight, backend, device) for weight in code.weights],
        *[backend.from_numpy(array, device) for array in inputs],
    ]
    best: dict[Node, float] = {}
    for _ in range(calls):
        with backend.quiet():
            code.run(*arguments)
        best.update({node: min(seconds, best.get(node, seconds)) for node, seconds in spent.items()})
    times = []
    for op, count in Counter(node.op for node in best).items():
        own = {node: seconds for node, seconds in best.items() if node.op is op}
        times.append(OpTime(op.name, count, sum(own.values()), max(own, key=own.__getitem__)))
    return sorted(times, key=lambda found: -found.seconds)
