"""Writes a prepared graph as straight-line Python that calls one backend's kernels.

No text from a model or a file enters the code. Names are made up here, numbers are written as
literals, and every other attribute is handed over as an object.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from vinea._core.backend import Framework
from vinea._core.kernel import Kernel
from vinea._graph.batching import Split, depends, split_at_tail
from vinea._graph.graph import Graph, Node, Value
from vinea._graph.passes.decomposition import kernel_for
from vinea._program.halves import Halves
from vinea._shapes import Dim, Guard, Symbolic, describe_sizes, roots, to_source
from vinea.errors import InputError

#: The name of a generated function, and the sizes that it takes before its arrays.
Stage = tuple[str, list[str]]


class Writer:
    """Builds `run(*sizes, *arrays)`, which returns the outputs and then the sizes that data decided.

    For a backend that compiles, each stretch of nodes that it can compile becomes a function of its
    own. Checks on data and sizes that depend on data stay between those, in Python.

    Args:
        literals: Constants that are part of the code, as arrays of the backend.
        checks: Each is written where the last of its sizes becomes known.
        stand_ins: What to call instead of these nodes' kernels.
        batch: The dim along which compiled code, or code with stand-ins, may run in halves.
    """

    def __init__(
        self,
        backend: Framework,
        device: str | None,
        literals: Mapping[Value, Any],
        checks: Sequence[Guard],
        stand_ins: Mapping[Node, Callable[..., Any]] | None = None,
        batch: Dim | None = None,
    ) -> None:
        self._batch = batch
        self._stand_ins = stand_ins or {}
        self._backend = backend
        self._device = device
        self._pending = list(checks)
        # With no `__name__`, since Dynamo would look these globals up in the module of that name.
        self._globals: dict[str, Any] = {}
        self._bound: dict[int, str] = {}
        self._values = {value: self._bind(array, "c") for value, array in literals.items()}
        self._literals = set(literals)
        self._sizes: dict[str, str] = {}
        self._kernels: dict[Node, Kernel] = {}
        self._stages: list[tuple[str, int, frozenset[str]]] = []
        self._definitions: list[str] = []
        self._functions = 0

    def build(
        self,
        graph: Graph,
        dims: Sequence[Dim],
        weights: Sequence[Value],
        returned_sizes: Sequence[str],
        finish: Callable[[Any], Any] | None = None,
    ) -> Callable[..., tuple[Any, ...]]:
        """Write and compile the function. It returns each output as `finish` does, if that is given."""
        parameters = [self._size(dim.name) for dim in dims] + self._names([*weights, *graph.inputs])
        known = {dim.name for dim in dims}
        body = self._checks(known) + self._body(graph, known)
        results = self._names(graph.outputs)
        if finish is not None:
            results = [f"{self._bind(finish, 'k')}({name})" for name in results]
        results += [self._size(name) for name in returned_sizes]
        source = "\n".join([*self._definitions, *_function("run", parameters, body, results)])
        exec(compile(source, "<vinea program>", "exec"), self._globals)
        for name, static, hints in self._stages:
            self._globals[name] = self._backend.compile(self._globals[name], static, hints)
        return self._globals["run"]  # type: ignore[no-any-return]

    def _body(self, graph: Graph, known: set[str]) -> list[str]:
        compiles = self._backend.compiles
        split = None if compiles or not self._stand_ins else self._split(graph.nodes, graph.outputs)
        if split is None:
            return self._block(graph.nodes, graph.outputs, known, compiles)
        # Both halves would write over a value that has no items.
        shared = {node for node in split.tail if not depends(node.results[0], split.batch)}
        self._stand_ins = {node: function for node, function in self._stand_ins.items() if node not in shared}
        lines = self._block(split.head, split.passed, known, False)
        stage = self._stage(split.tail, split.results, known)
        inputs = self._read(split.tail)
        whole = self._call(stage, inputs, split.results)
        return lines + self._either(split, stage, inputs, [], whole)

    def _block(
        self, nodes: Sequence[Node], outputs: Sequence[Value], known: set[str], staged: bool
    ) -> list[str]:
        """Write nodes in order, and free each result after its last use."""
        groups = self._group(nodes) if staged else [[node] for node in nodes]
        uses = [list(dict.fromkeys(value for node in group for value in node.uses())) for group in groups]
        last_use = {value: place for place, used in enumerate(uses) for value in used}
        last_use.update(dict.fromkeys(outputs, len(groups)))
        alive: set[Value] = set()
        lines: list[str] = []
        for place, group in enumerate(groups):
            results = [value for node in group for value in node.results]
            if staged and self._is_compilable(group[0]):
                results = [value for value in results if last_use.get(value, place) > place]
                lines += self._stretch(group, results, known)
            else:
                lines += self._node(group[0], known, staged)
            alive.update(results)
            if finished := [value for value in uses[place] if value in alive and last_use[value] == place]:
                lines.append(f"del {', '.join(self._names(finished))}")
        return lines

    def _group(self, nodes: Sequence[Node]) -> list[list[Node]]:
        """Gather compilable nodes. A check has no results, so it can wait until their stretch is over."""
        groups: list[list[Node]] = []
        stretch: list[Node] = []
        waiting: list[list[Node]] = []
        for node in nodes:
            if self._is_compilable(node):
                stretch.append(node)
            elif not node.results:
                waiting.append([node])
            else:
                groups += [stretch, *waiting, [node]]
                stretch, waiting = [], []
        return [group for group in (*groups, stretch, *waiting) if group]

    def _stretch(self, nodes: Sequence[Node], outputs: Sequence[Value], known: set[str]) -> list[str]:
        """Write the call of a compiled stretch, and where its tail allows that, another in halves."""
        inputs = self._read(nodes)
        whole = self._call(self._stage(nodes, outputs, known), inputs, outputs)
        split = self._split(nodes, outputs)
        if split is None:
            return [whole]
        head = self._call(self._stage(split.head, split.passed, known), self._read(split.head), split.passed)
        tail = self._stage(split.tail, split.results, known)
        return self._either(split, tail, inputs, [head] if split.passed else [], whole)

    def _split(self, nodes: Sequence[Node], outputs: Sequence[Value]) -> Split | None:
        if self._backend.halves_only_convolutions and not any("convolve" in node.op.name for node in nodes):
            return None
        split = None if self._batch is None else split_at_tail(nodes, outputs, self._batch)
        # A user's kernel may look at the whole batch, or keep state.
        return split if split and all(self._kernel(node).origin is None for node in split.tail) else None

    def _either(
        self, split: Split, stage: Stage, read: list[Value], head: list[str], whole: str
    ) -> list[str]:
        """Write `head` and then the tail's `stage` in halves, for the calls where that pays, and else `whole`."""
        (name, sizes), inputs, batch = stage, self._read(split.tail), self._size(split.batch)
        flags = [[depends(value, split.batch) for value in values] for values in (inputs, split.results)]
        halves = self._bind(Halves(self._backend, split.least, split.weights, *flags), "k")
        halved = _tuple([f"{size} // 2" if size == batch else size for size in sizes])
        call = f"{halves}.run({name}, {halved}, {', '.join(self._names(inputs))})"
        return [
            f"if {halves}.pay({', '.join([batch, self._argument(split.work), *self._names(read)])}):",
            *[f"    {line}" for line in (*head, f"{_tuple(self._names(split.results))} = {call}")],
            "else:",
            f"    {whole}",
        ]

    def _call(self, stage: Stage, inputs: Sequence[Value], outputs: Sequence[Value]) -> str:
        name, sizes = stage
        return f"{_tuple(self._names(outputs))} = {name}({', '.join(sizes + self._names(inputs))})"

    def _read(self, nodes: Sequence[Node]) -> list[Value]:
        """Return the values that `nodes` take from outside, but for literals."""
        own = self._literals.union(*[node.results for node in nodes])
        return list(dict.fromkeys(value for node in nodes for value in node.uses() if value not in own))

    def _stage(self, nodes: Sequence[Node], outputs: Sequence[Value], known: set[str]) -> Stage:
        name = self._function_name()
        sizes = [self._size(size) for size in sorted(set().union(*[node.sizes_used() for node in nodes]))]
        parameters = sizes + self._names(self._read(nodes))
        self._definitions += _function(
            name, parameters, self._block(nodes, outputs, known, False), self._names(outputs)
        )
        inner = [inner for node in nodes for region in node.regions for inner in region.walk()]
        self._stages.append((name, len(sizes), frozenset(node.op.name for node in (*nodes, *inner))))
        return name, sizes

    def _node(self, node: Node, known: set[str], staged: bool) -> list[str]:
        lines: list[str] = []
        arguments = []
        for position, value in enumerate(node.args):
            if isinstance(value, Graph):
                arguments.append(self._function_name())
                body = self._block(value.nodes, value.outputs, set(known), staged)
                lines += _function(arguments[-1], self._names(value.inputs), body, self._names(value.outputs))
            else:
                arguments.append(
                    self._argument(self._device if position == node.op.device_position else value)
                )
        function = self._stand_ins.get(node) or self._kernel(node).function
        call = f"{self._bind(function, 'k')}({', '.join(arguments)})"
        names = self._names(node.results)
        target = _tuple(names) if isinstance(node.returned, tuple) else names[0]
        lines.append(f"{target} = {call}" if names else call)
        for size, name in zip(node.new_sizes, names, strict=False):
            lines.append(f"{self._size(size.name)} = {self._bind(self._backend.shape_of, 'k')}({name})[0]")
            known.add(size.name)
        return lines + (self._checks(known) if node.new_sizes else [])

    def _checks(self, known: set[str]) -> list[str]:
        lines = []
        for check in list(self._pending):
            names = [root.name for root in roots(check.condition)]
            if known.issuperset(names):
                self._pending.remove(check)
                sizes = ", ".join(map(self._size, names))
                failure = self._bind(_failure(check, names), "k")
                lines.append(f"if not ({self._argument(check.condition)}): raise {failure}({sizes})")
        return lines

    def _argument(self, value: Any) -> str:
        if isinstance(value, Value):
            return self._names([value])[0]
        if isinstance(value, tuple):
            return _tuple([self._argument(item) for item in value])
        if isinstance(value, Symbolic):
            return to_source(value, {root.name: self._size(root.name) for root in roots(value)})
        return repr(value) if value is None or type(value) in (bool, int) else self._bind(value, "a")

    def _kernel(self, node: Node) -> Kernel:
        if node not in self._kernels:
            kernel = kernel_for(node.op, node.args, self._backend)
            assert kernel is not None, f"{node.op.name} has no kernel in a prepared graph"
            self._kernels[node] = kernel
        return self._kernels[node]

    def _is_compilable(self, node: Node) -> bool:
        inner = [inner for region in node.regions for inner in region.nodes]
        return (
            self._kernel(node).compilable
            and not node.op.data_dependent
            and all(map(self._is_compilable, inner))
        )

    def _names(self, values: Iterable[Value]) -> list[str]:
        return [self._values.setdefault(value, f"v{len(self._values)}") for value in values]

    def _size(self, name: str) -> str:
        return self._sizes.setdefault(name, f"s{len(self._sizes)}")

    def _function_name(self) -> str:
        self._functions += 1
        return f"part{self._functions}"

    def _bind(self, value: Any, prefix: str) -> str:
        name = self._bound.setdefault(id(value), f"{prefix}{len(self._bound)}")
        self._globals[name] = value
        return name


def _function(name: str, parameters: Sequence[str], body: Sequence[str], results: Sequence[str]) -> list[str]:
    return [
        f"def {name}({', '.join(parameters)}):",
        *[f"    {line}" for line in (*body, f"return {_tuple(results)}")],
    ]


def _tuple(items: Sequence[str]) -> str:
    return f"({''.join(f'{item}, ' for item in items)})"


def _failure(check: Guard, names: Sequence[str]) -> Callable[..., InputError]:
    def make(*sizes: int) -> InputError:
        found = describe_sizes(dict(zip(names, sizes, strict=True)))
        place = f" (at {check.location!r})" if check.location else ""
        return InputError(f"the program needs {check.condition}, but {found}: {check.reason!r}{place}")

    return make
