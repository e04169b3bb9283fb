"""A functional graph. Composite ops stay single nodes until lowering."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from vinea._core.backend import NumpyArray
from vinea._core.nest import leaves
from vinea._core.op import Op
from vinea._core.region import Region
from vinea._core.spec import Spec
from vinea._shapes import Dim, roots


class Value:
    """An array in a graph: an input, a constant or a node's result. Values compare by identity."""

    __slots__ = ("dtype", "node", "owner", "shape", "spec")

    def __init__(self, spec: Spec, owner: "Graph | None", node: "Node | None" = None) -> None:
        self.spec = spec
        self.shape = spec.shape
        self.dtype = spec.dtype
        #: The graph that defines it. A constant belongs to none, and any graph may use it.
        self.owner = owner
        self.node = node

    @property
    def ndim(self) -> int:
        return len(self.shape)


class Constant(Value):
    """An array whose values are known. Its memory is never written to.

    Attributes:
        names: The source's names for it, several if weights are tied, or none.
        trainable: Whether it is a parameter that the source trains.
        frozen: Whether it is a parameter that the source does not train. A buffer is neither.
    """

    __slots__ = ("array", "frozen", "names", "trainable")

    def __init__(
        self, array: NumpyArray, names: Sequence[str] = (), trainable: bool = False, frozen: bool = False
    ) -> None:
        super().__init__(Spec(array.shape, array.dtype), None)
        self.array = array
        self.names = tuple(names)
        self.trainable = trainable
        self.frozen = frozen


class Location(NamedTuple):
    """Where a node came from: `file.py:12`, the path of the source's module, and the source's own operator."""

    line: str | None = None
    module: str | None = None
    operator: str | None = None


@dataclass(eq=False)
class Node:
    """One call of an op, with every argument in the order declared and in canonical form."""

    op: Op
    args: tuple[Any, ...]
    location: Location
    #: A value, or a tuple of them, as the op returns it.
    returned: Any = ()

    @property
    def results(self) -> tuple[Value, ...]:
        return tuple(self.returned) if isinstance(self.returned, tuple) else (self.returned,)

    @property
    def operands(self) -> list[Value]:
        return self.op.operand_values(self.args)

    @property
    def regions(self) -> list["Graph"]:
        return [value for value in self.args if isinstance(value, Graph)]

    @property
    def new_sizes(self) -> tuple[Dim, ...]:
        """The sizes that depend on data and that this node defines. Each is the first axis of a result."""
        return tuple(roots(result.shape[0])[0] for result in self.results) if self.op.data_dependent else ()

    def uses(self) -> list[Value]:
        """Return the values from outside that it reads, those that its regions read included."""
        return self.operands + [value for region in self.regions for value in region.captures()]

    def sizes_used(self) -> set[str]:
        """Return the names of the roots in its attributes, and in those of its regions' nodes."""
        attributes = leaves([self.args[parameter.position] for parameter in self.op.attributes])
        names = {root.name for value in attributes for root in roots(value)}
        return names.union(*[node.sizes_used() for region in self.regions for node in region.nodes])

    def has_effect(self) -> bool:
        return self.op.has_effect or any(
            node.has_effect() for region in self.regions for node in region.nodes
        )


class Graph(Region):
    """Nodes in the order that they run. As a region, it may read the values of the graphs around it."""

    def __init__(self) -> None:
        super().__init__()
        self.inputs: list[Value] = []
        self.nodes: list[Node] = []
        self.outputs: list[Value] = []

    def finish(self, outputs: Sequence[Value]) -> "Graph":
        self.outputs = list(outputs)
        self.result_specs = tuple(value.spec for value in outputs)
        return self

    def walk(self) -> Iterator[Node]:
        """Yield every node, those in regions included."""
        for node in self.nodes:
            for region in node.regions:
                yield from region.walk()
            yield node

    def own_sizes(self) -> list[str]:
        """Return the names of the sizes that its nodes find in data, in order, without its regions'."""
        return [size.name for node in self.nodes for size in node.new_sizes]

    def captures(self) -> list[Value]:
        """Return the constants and the outer values that it reads, each once."""
        used = [value for node in self.nodes for value in node.uses()] + self.outputs
        return list(dict.fromkeys(value for value in used if value.owner is not self))

    def constants(self) -> list[Constant]:
        return [value for value in self.captures() if isinstance(value, Constant)]
