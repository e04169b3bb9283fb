"""What a backend needs to build a graph of its own framework that serves every size."""

import contextlib
import copy
import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from vinea._core.backend import Framework, NumpyArray
from vinea._core.kernel import Kernel, KernelTable
from vinea._core.nest import leaves, map_together
from vinea._core.op import OPS, Op
from vinea._core.spec import Spec
from vinea._ops import gradients
from vinea._shapes import Condition, Size, Symbolic
from vinea._shapes.opening import OpenShapes
from vinea._shapes.spelling import spell

Arrays = tuple[Any, ...]


class Stage(ABC):
    """A framework's graph while it is built. It turns Vinea's sizes into the framework's."""

    def __init__(self) -> None:
        #: The roots by name, and the sizes that have been made of them.
        self.known: dict[str, Any] = {}

    @abstractmethod
    def combine(self, kind: str, left: Any, right: Any) -> Any:
        """Return the `add`, `mul`, `floordiv`, `mod`, `min` or `max` of two sizes."""

    @abstractmethod
    def require(self, condition: Condition, text: str) -> None:
        """Make the graph fail unless a condition on sizes holds."""

    @abstractmethod
    def apply(self, call: "Call", kernel: Callable[..., Any], args: Sequence[Any]) -> Arrays:
        """Add `kernel(call, *args)` to the graph, and return its results."""

    def size_of(self, x: Any, axis: int) -> Any:
        return x.shape[axis]

    def found_size(self, x: Any) -> Any:
        """Return the length of a result whose first axis depends on data."""
        return self.size_of(x, 0)

    def output(self, x: Any, spec: Spec) -> Any:
        """Return an output of the program as its caller gets it."""
        return x

    def size(self, size: Size) -> Any:
        return spell(size, self.known, self.combine)

    def sizes(self, shape: Sequence[Size]) -> list[Any]:
        return [self.size(size) for size in shape]

    @contextlib.contextmanager
    def scope(self, known: Mapping[str, Any] | None = None) -> Iterator[None]:
        """Build a branch or a loop's body, whose sizes cannot be used outside it."""
        outer, self.known = self.known, dict(self.known if known is None else known)
        try:
            yield
        finally:
            self.known = outer


class Call(NamedTuple):
    """What a staged kernel is given first. Its other arguments keep Vinea's symbolic sizes.

    A kernel reads shapes from here and asks Vinea's prover about them, never the framework's.

    Attributes:
        operands: The spec of each array among the arguments, in order.
    """

    stage: Any
    op: Op
    operands: Sequence[Spec]
    results: Sequence[Spec]

    @property
    def shape(self) -> tuple[Size, ...]:
        """The shape of the first result."""
        return self.results[0].shape


@dataclass(frozen=True, eq=False)
class Block:
    """A branch or a loop's body. `run(inputs, captured)` takes stand-ins for the outer arrays that it reads."""

    captured: Arrays
    run: Callable[[Sequence[Any], Sequence[Any]], Arrays]

    def __call__(self, *inputs: Any) -> Arrays:
        return self.run(inputs, self.captured)


@dataclass(frozen=True)
class Staged:
    """A program, as a backend receives it in order to build an artefact.

    Attributes:
        inputs: By name, with the shapes of `shapes`.
        conditions: All that the inputs' sizes must meet, each with its wording. `run` requires them.
        example: For each dim of `shapes`, a size at which the program runs, and which is not a special case.
        trainable: The names of the weights that are the source's parameters.
        aliases: Further names for tied weights, each mapped to its name in `weights`.
        run: Takes a stage, the weights and the inputs, and returns the outputs.
        nest: Puts the outputs in plain tuples, lists and dicts, as the source nests its results.
    """

    inputs: Mapping[str, Spec]
    shapes: OpenShapes
    conditions: Sequence[tuple[Condition, str]]
    example: Mapping[str, int]
    weights: Mapping[str, NumpyArray]
    trainable: frozenset[str]
    aliases: Mapping[str, str]
    outputs: Mapping[str, Spec]
    op_names: frozenset[str]
    run: Callable[[Stage, Sequence[Any], Sequence[Any]], Arrays]
    nest: Callable[[Sequence[Any]], Any]

    def flattened(self, nest: Any) -> list[Any]:
        """Undo `nest`, whatever has become of the order of its dicts."""
        found: dict[int, Any] = {}
        map_together(
            lambda _, *pair: found.setdefault(*pair), [self.nest(range(len(self.outputs))), nest], "outputs"
        )
        return [found[place] for place in range(len(self.outputs))]


class StagedKernels(KernelTable):
    """The kernels that are right at every size of a symbolic graph. Each takes a `Call` first."""

    def __init__(self, backend: Framework) -> None:
        super().__init__(backend.version)
        self._backend = backend
        for op in (gradients.stop_gradient, gradients.refuse_gradient):
            self.register(op)(lambda _call, x, *_options: x)

    def borrow(self, wanted: Callable[[Op], bool]) -> None:
        """Take the backend's own kernels for the `wanted` ops that have none here, for fixed attributes."""
        for op in OPS.values():
            if wanted(op) and not self.of(op):
                # What a user's kernel does with a size is unknown.
                own = [kernel for kernel in self._backend.kernels.of(op) if kernel.origin is None]
                self.replace(op, [_borrowed(kernel) for kernel in own if kernel.when_values is None])

    def routing(self) -> Framework:
        """Return a stand-in for the backend that chooses among these kernels."""
        view = copy.copy(self._backend)
        view.kernels = self
        return view


def plain(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return the staged form of a kernel that has no use for the `Call`."""
    return lambda _call, *args: function(*args)


def _borrowed(kernel: Kernel) -> Kernel:
    def applies(*args: Any) -> Any:
        is_fixed = not any([isinstance(leaf, Symbolic) for leaf in leaves(args)])
        return is_fixed and (kernel.when is None or kernel.when(*args))

    return dataclasses.replace(kernel, function=plain(kernel.function), when=applies)
