"""Calls a prepared graph's kernels once, for every size: each symbolic size reaches them as a tensor.

No kernel is shown the example's sizes, so none can be frozen in. One that needs a Python number fails.
"""

from collections import ChainMap
from collections.abc import MutableMapping, Sequence
from typing import Any

from vinea._backends.tensorflow.artefacts.sizes import Sizes
from vinea._backends.tensorflow.artefacts.target import Target, Untranslatable
from vinea._core.backend import Framework
from vinea._graph.graph import Graph, Node, Value
from vinea._graph.passes.decomposition import kernel_for
from vinea._program.contents import Contents
from vinea._program.templates import Slot
from vinea._shapes import Symbolic, roots

Values = MutableMapping[Value, Any]


class GraphWriter:
    """Builds the TensorFlow graph of `graph`, for every node of which `routing` has a kernel.

    Attributes:
        nodes: Every node, at the number that an `Untranslatable` blames it by.
    """

    def __init__(self, contents: Contents, graph: Graph, routing: Framework, target: Target) -> None:
        self._contents, self._graph, self._target = contents, graph, target
        self.nodes = list(graph.walk())
        self._numbers = {node: number for number, node in enumerate(self.nodes)}
        with contents.environment():
            self._kernels = {node: kernel_for(node.op, node.args, routing) for node in self.nodes}

    def trace(self, results: dict[str, Slot | Symbolic]) -> Any:
        """Return a function of the graph's constants and inputs, which gives these results by name."""
        target, graph = self._target, self._graph

        def run(weights: list[Any], inputs: list[Any]) -> dict[str, Any]:
            sizes = target.sizes()
            demands = sizes.solve(self._contents.input_shapes, [target.shape(x) for x in inputs])
            tokens = [target.check(*demand) for demand in demands] + self._checks(sizes, None)
            # First, so that an input of the wrong shape fails here and not in some kernel.
            inputs = self._after(tokens, inputs)
            dims, sizes = sizes.roots, target.sizes()
            sizes.roots.update(zip(dims, self._after(tokens, list(dims.values())), strict=True))
            values = dict(zip([*graph.constants(), *graph.inputs], [*weights, *inputs], strict=True))
            outputs = self._block(graph, values, sizes, tokens)
            found = [outputs[x.index] if isinstance(x, Slot) else sizes.value(x) for x in results.values()]
            return dict(zip(results, self._after(tokens, found), strict=True))

        return run

    def _block(self, graph: Graph, values: Values, sizes: Sizes, tokens: list[Any]) -> list[Any]:
        """Return a graph's outputs, and add the tokens of its checks to `tokens`."""
        for node in graph.nodes:
            number = self._numbers[node]
            try:
                with self._target.scope(number, node.op.name):
                    self._node(node, values, sizes, tokens)
            except (Untranslatable, MemoryError):
                raise
            except Exception as error:  # TensorFlow has many ways to say that it wanted a number.
                said = str(error).strip().partition("\n")[0][:200]
                need = "needs fixed sizes" if _is_dynamic(node) else "fails in a graph"
                raise Untranslatable(number, f"its kernel {need} ({type(error).__name__}: {said})") from error
        return [values[value] for value in graph.outputs]

    def _node(self, node: Node, values: Values, sizes: Sizes, tokens: list[Any]) -> None:
        args = [self._argument(value, values, sizes) for value in node.args]
        if node.op.name == "raise_if":
            tokens.append(self._target.refuse(args[0], args[1], args[3]))
            return
        if node.op.name == "fill" and isinstance(node.args[1], Symbolic):
            args[1] = sizes.value(node.args[1])  # An element, which need not fit where a size does.
        kernel = self._kernels[node]
        assert kernel is not None, f"{node.op.name} has no kernel in a prepared graph"
        returned = kernel.function(*args)
        results = returned if isinstance(node.returned, tuple) else (returned,)
        for value, result in zip(node.results, results, strict=True):
            self._target.declare(result, value.shape)
            values[value] = result
        for size, result in zip(node.new_sizes, results, strict=False):
            sizes.measure(size.name, result)
            tokens += self._checks(sizes, size.name)

    def _argument(self, value: Any, values: Values, sizes: Sizes) -> Any:
        if isinstance(value, Value):
            return values[value]
        if isinstance(value, Graph):
            return lambda *inputs: self._region(value, inputs, values, sizes.inner())
        if isinstance(value, tuple):
            return tuple([self._argument(item, values, sizes) for item in value])
        return sizes.attribute(value) if isinstance(value, Symbolic) else value

    def _region(self, graph: Graph, inputs: Sequence[Any], outer: Values, sizes: Sizes) -> tuple[Any, ...]:
        for value, x in zip(graph.inputs, inputs, strict=True):
            self._target.declare(x, value.shape)
        tokens: list[Any] = []
        values = ChainMap(dict(zip(graph.inputs, inputs, strict=True)), outer)
        return tuple(self._after(tokens, self._block(graph, values, sizes, tokens)))

    def _checks(self, sizes: Sizes, newest: str | None) -> list[Any]:
        """Check the conditions that the root `newest` completes, or with None those on the dims alone."""
        tokens = []
        for check in self._contents.checks:
            names = [root.name for root in roots(check.condition)]
            if sizes.roots.keys() >= set(names) and (newest is None or newest in names):
                found = [part for name in names for part in (f"{name} is", sizes.roots[name])]
                message = (f"the program needs {check.condition} ({check.reason}), but", *found)
                tokens.append(self._target.check(sizes.value(check.condition), message))
        return tokens

    def _after(self, tokens: Sequence[Any], tensors: list[Any]) -> list[Any]:
        return self._target.after(tokens, tensors) if tokens else tensors


def _is_dynamic(node: Node) -> bool:
    return bool(node.sizes_used()) or any(roots(size) for value in node.operands for size in value.shape)
