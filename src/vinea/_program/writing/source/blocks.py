"""Finds the structure that a graph has lost: a block for each call of a module, and of an op with a body."""

import itertools
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from vinea._core.kernel import Kernel
from vinea._core.nest import leaves
from vinea._core.op import Op
from vinea._graph.graph import Constant, Graph, Node, Value
from vinea._graph.tracer import current_builder

# Beyond this, submodules are written out in place.
_DEEPEST = 12
# So many nodes from one file, between the calls of modules, become a function.
_LONG = 12


class Expansions:
    """A rule for the pass that resolves routes. It notes which node each new one stands for."""

    def __init__(self) -> None:
        self.calls: list[tuple[Op, tuple[Any, ...]]] = []

    def __call__(self, node: Node, args: tuple[Any, ...]) -> None:
        builder = current_builder()
        # Two calls of one op must expand alike, so the second cannot borrow from the first.
        builder.forget_calls()
        builder.location = node.location._replace(operator=str(len(self.calls)))
        self.calls.append((node.op, args))


@dataclass(eq=False)
class Step:
    """A call of a kernel."""

    node: Node
    kernel: Kernel
    regions: list["Block"]

    @property
    def reads(self) -> list[Value]:
        return self.node.uses()

    @property
    def outputs(self) -> Sequence[Value]:
        return self.node.results


@dataclass(eq=False)
class Block:
    """The model, a region, or a stretch of nodes that becomes a call of a function.

    Attributes:
        module: The path of the module that it is, or lies in.
        op: The op whose body it is, if any. It then takes its weights as inputs.
        file: The name of the file that it comes from, if that is all that holds it together.
        weights: Those that it looks up by name.
        names: The op's names for the inputs.
    """

    module: str
    statements: list["Step | Block"]
    inputs: list[Value]
    outputs: Sequence[Value]
    op: Op | None = None
    weights: list[Value] = field(default_factory=list)
    names: dict[Value, str] = field(default_factory=dict)
    file: str | None = None

    @property
    def reads(self) -> list[Value]:
        return [*self.inputs, *self.weights]

    def calls(self) -> Iterator["Block"]:
        """Yield the blocks within it that become calls, each before its own."""
        for statement in self.statements:
            if isinstance(statement, Block):
                yield statement
            for inner in [statement] if isinstance(statement, Block) else statement.regions:
                yield from inner.calls()


def is_scalar(value: Value) -> bool:
    """Whether a value is written as a number."""
    return isinstance(value, Constant) and value.ndim == 0 and not value.names


def within(path: str, module: str) -> str | None:
    """Return a dotted path from a module on, or None if it lies outside."""
    return path if not module else path[len(module) + 1 :] if path.startswith(f"{module}.") else None


def levels(module: str) -> tuple[str, ...]:
    """Split a module's path. A number stays with its list, which is no module that is called."""
    parts: list[str] = []
    for part in module.split(".") if module else ():
        if parts and part.isdecimal() and not parts[-1].rpartition(".")[2].isdecimal():
            parts[-1] += f".{part}"
        else:
            parts.append(part)
    return tuple(parts)


class Outliner:
    """Nests the nodes of a graph whose routes were resolved with `expansions`."""

    def __init__(
        self, expansions: Expansions, kernels: Mapping[Node, Kernel], names: Mapping[Value, str]
    ) -> None:
        self._calls = expansions.calls
        self._kernels = kernels
        self._weights = names
        self._paths = {node: levels(node.location.module or "")[:_DEEPEST] for node in kernels}
        self._modules: dict[str, set[tuple[str, ...]]] = {}
        for node, path in self._paths.items():
            self._modules.setdefault(_file_of(node), set()).add(path)
        self._users: dict[Value, list[Node | None]] = {}

    def outline(self, graph: Graph, path: tuple[str, ...] | None = (), module: str = "") -> Block:
        """`path` leads to the module around the graph, and is None inside an op's body."""
        for node in graph.nodes:
            for value in node.uses():
                if value.owner is graph:
                    self._users.setdefault(value, []).append(node)
        for value in graph.outputs:
            if value.owner is graph:
                self._users.setdefault(value, []).append(None)
        return Block(module, self._nest(graph.nodes, path, module), graph.inputs, graph.outputs)

    def _nest(self, nodes: Sequence[Node], path: tuple[str, ...] | None, module: str) -> list[Step | Block]:
        if path is None:
            return [self._step(node, None, module) for node in nodes]

        def child(node: Node) -> str | None:
            own = self._paths[node]
            return own[len(path)] if len(own) > len(path) and own[: len(path)] == path else None

        statements: list[Step | Block] = []
        for name, group in itertools.groupby(nodes, child):
            run = list(group)
            if name is None and len(run) < len(nodes):
                statements += self._by_file(run, path, module)
                continue
            own = run if name is None else self._shared(run, len(path))
            statements += self._expansions(own, path, module)
            if name is not None and (run := [node for node in run if node not in own]):
                inner = self._nest(run, (*path, name), ".".join([*path, name]))
                is_worth = len(inner) > 1 and not _finds_sizes(run)
                statements += [self._block(run, inner, ".".join([*path, name]))] if is_worth else inner
        return statements

    def _by_file(self, nodes: Sequence[Node], path: tuple[str, ...], module: str) -> list[Step | Block]:
        """Set apart what a module leaves to a file that no other uses, such as the making of a mask."""
        statements: list[Step | Block] = []
        for file, group in itertools.groupby(nodes, _file_of):
            inner = self._expansions(run := list(group), path, module)
            if file and len(self._modules[file]) == 1 and len(inner) >= _LONG and not _finds_sizes(run):
                inner = [replace(self._block(run, inner, module), file=file)]
            statements += inner
        return statements

    def _shared(self, run: Sequence[Node], depth: int) -> list[Node]:
        """Return the nodes that the first of several like modules computes for them all, such as a mask."""
        inside, shared = set(run), set[Node | None]()

        def role(user: Node) -> Hashable:
            return self._paths[user][depth + 1 :], user.op

        for node in reversed(run):
            users = [user for value in node.results for user in self._users.get(value, ()) if user]
            roles = {role(user) for user in users if user in inside}
            siblings = [user for user in users if user not in inside and len(self._paths[user]) > depth]
            is_check = bool(shared) and node.has_effect()
            if is_check or not shared.isdisjoint(users) or any(role(user) in roles for user in siblings):
                shared.add(node)
        return [] if _finds_sizes(run) else [node for node in run if node in shared]

    def _expansions(self, nodes: Sequence[Node], path: tuple[str, ...], module: str) -> list[Step | Block]:
        statements: list[Step | Block] = []
        for number, group in itertools.groupby(nodes, lambda node: node.location.operator):
            run = list(group)
            if number is None or len(run) == 1 or _finds_sizes(run):
                statements += [self._step(node, path, module) for node in run]
                continue
            op, args = self._calls[int(number)]
            own = run[0].location.module or ""
            block = self._block(run, self._nest(run, None, own), own, op)
            for parameter in op.operands:
                for value in leaves(args[parameter.position]):
                    block.names.setdefault(value, parameter.name)
            order = list(block.names)
            block.inputs.sort(key=lambda value: order.index(value) if value in order else len(order))
            statements.append(block)
        return statements

    def _step(self, node: Node, path: tuple[str, ...] | None, module: str) -> Step:
        return Step(
            node, self._kernels[node], [self.outline(region, path, module) for region in node.regions]
        )

    def _block(
        self, nodes: Sequence[Node], statements: list[Step | Block], module: str, op: Op | None = None
    ) -> Block:
        inside = set(nodes)
        used = dict.fromkeys(value for node in nodes for value in node.uses())
        outer = [value for value in used if value.node not in inside and not is_scalar(value)]
        weights = [
            value
            for value in outer
            if op is None and value in self._weights and within(self._weights[value], module) is not None
        ]
        outputs = [
            value
            for node in nodes
            for value in node.results
            if not inside.issuperset(self._users.get(value, ()))
        ]
        inputs = [value for value in outer if value not in set(weights)]
        return Block(module, statements, inputs, outputs, op, weights)


def _file_of(node: Node) -> str:
    return (node.location.line or "").partition(".")[0]


def _finds_sizes(nodes: Sequence[Node]) -> bool:
    """Such a size has a name for the whole graph, so its node stays in the model's own function."""
    inner = [part for node in nodes for region in node.regions for part in region.walk()]
    return any(node.op.data_dependent for node in (*nodes, *inner))


def alike(model: Block, weights: Mapping[Value, str]) -> list[list[Block]]:
    """Group the blocks that one function can stand for: they differ in attributes and scalars at most."""
    kinds: dict[Hashable, int] = {}
    kind_of: dict[Block, int] = {}

    def structure(block: Block, owner: Block, numbers: dict[Value, int]) -> Hashable:
        def key(value: Value | None) -> Hashable:
            if value is None or is_scalar(value):
                return value and value.dtype
            return numbers[value] if value in numbers else within(weights[value], owner.module)

        def define(values: Sequence[Value]) -> int:
            numbers.update({value: len(numbers) + place for place, value in enumerate(values)})
            return len(values)

        parts: list[Hashable] = [define(block.inputs)]
        for item in block.statements:
            if isinstance(item, Block):
                scope = within(f"{item.module}.", owner.module) if item.weights else None
                parts.append((kind_of[item], scope, tuple(map(key, item.inputs))))
            else:
                node = item.node
                operands = [tuple(map(key, leaves(node.args[each.position]))) for each in node.op.operands]
                regions = [structure(region, owner, numbers) for region in item.regions]
                parts.append((node.op, id(item.kernel.function), *operands, *regions))
            parts.append(define(item.outputs))
        return (*parts, tuple(map(key, block.outputs)))

    blocks = list(model.calls())
    for block in reversed(blocks):
        kind_of[block] = kinds.setdefault((block.op, structure(block, block, {})), len(kinds))
    groups: dict[int, list[Block]] = {}
    for block in blocks:
        groups.setdefault(kind_of[block], []).append(block)
    return list(groups.values())
