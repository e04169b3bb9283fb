"""`vn.explain`: the route that each op of a call takes, and why."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, overload

from vinea._core.backend import Framework
from vinea._core.nest import leaves, map_nest
from vinea._core.registry import backend_of
from vinea._core.scope import Scope
from vinea._core.spec import Spec
from vinea._core.wrapper import unwrap, wrap
from vinea._ops.conversion import to_backend
from vinea._program.export import export
from vinea._program.lowered import lowered_of
from vinea._program.program import Program
from vinea._program.support.programs import steps_of
from vinea._program.support.queries import place_of
from vinea._program.support.steps import Step
from vinea._program.support.subjects import is_torch_module
from vinea._program.support.target import Target, target_for
from vinea._program.support.watching import StandIn, Watch
from vinea._program.templates import is_array
from vinea.errors import ArgumentError, BackendError


@dataclass(frozen=True, repr=False)
class Explanation(Sequence[Step]):
    """The calls of ops in the order that they start. It prints as a tree, with a body's calls under their op."""

    backend: str
    version: str
    steps: tuple[Step, ...]

    @overload
    def __getitem__(self, index: int) -> Step: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Step]: ...
    def __getitem__(self, index: int | slice) -> Step | Sequence[Step]:
        return self.steps[index]

    def __len__(self) -> int:
        return len(self.steps)

    def __iter__(self) -> Iterator[Step]:
        return iter(self.steps)

    def __contains__(self, item: object) -> bool:
        return item in repr(self) if isinstance(item, str) else item in self.steps

    def __repr__(self) -> str:
        lines = [f"  {step}" for step in self.steps] or ["  no op of Vinea's is called"]
        return "\n".join([f"on {self.backend} {self.version}:", *lines])


def explain(fn: Any, /, *args: Any, backend: str | None = None, **kwargs: Any) -> Explanation:
    """Return the route that each op takes in the call `fn(*args, **kwargs)`, and the reason.

    A function is really run, on its arguments' backend unless `backend` names another. With a `vn.Spec`
    among the arguments nothing is computed. A program is not run either, and needs no arguments.

    The result prints as a tree, and is a sequence of steps with `op`, `operands`, `route`, `kernel`,
    `reason` and `depth`.

    >>> steps = vn.explain(vn.nn.linear, np.ones((2, 3)), np.ones((4, 3)))
    >>> steps[0].op, steps[0].route, steps[0].reason
    ('linear', 'primary', 'its predicate holds')
    """
    framework, device = place_of(fn, backend, (args, kwargs))
    target, lowered = target_for(framework, None, device), lowered_of(fn)
    if lowered is not None and lowered.backend != framework.name:
        raise BackendError(
            f"this model was lowered to {lowered.backend}; explain its program for {framework.name}"
        )
    if lowered is not None:
        steps = steps_of(lowered.contents, target)
    elif isinstance(fn, Program) or is_torch_module(fn):
        steps = steps_of((fn if isinstance(fn, Program) else export(fn, args, kwargs))._contents, target)
    elif callable(fn):
        steps = _watched(fn, args, kwargs, target)
    else:
        raise ArgumentError(f"explain takes a function or a vn.Program, not {type(fn).__name__}")
    return Explanation(framework.name, framework.version, tuple(steps))


def _watched(fn: Any, args: Any, kwargs: Any, target: Target) -> list[Step]:
    watch, framework = Watch(target, explains=True), target.framework
    rehearses = any(isinstance(leaf, Spec) for leaf in leaves((args, kwargs)))

    def place(leaf: Any) -> Any:
        owner = backend_of(unwrap(leaf))
        if owner is None:
            return leaf
        if rehearses:
            spec = owner.spec_of(unwrap(leaf))
            return wrap(StandIn(spec.shape, target.received(spec.dtype)))
        return (
            to_backend(leaf, framework.name)
            if isinstance(owner, Framework) and owner is not framework
            else leaf
        )

    def argument(value: Any) -> Any:
        return map_nest(place, value) if any(map(is_array, leaves(value))) else value

    args, kwargs = (
        [argument(value) for value in args],
        {name: argument(value) for name, value in kwargs.items()},
    )
    with Scope(framework), watch.rehearsing() if rehearses else watch.running():
        fn(*args, **kwargs)
    return watch.steps
