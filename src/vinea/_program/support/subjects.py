"""What a query is about, and the dtypes that it takes on a target."""

import functools
import inspect
import itertools
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from vinea._core import dtypes
from vinea._core.backend import Framework
from vinea._core.dtypes import DType, DTypes
from vinea._core.limits import Limit
from vinea._core.op import Op
from vinea._core.registry import get_backend
from vinea._core.samples import Sample
from vinea._core.wrapper import Wrapper
from vinea._extending.limits import name_of, own_limits, without_limits
from vinea._program.support.attempts import Attempt, attempt
from vinea._program.support.examples import KNOWN_CALLS, guesses, sample_of, samples_of, split_example
from vinea._program.support.steps import COMPOSITIONAL, PRIMARY
from vinea._program.support.target import Target, target_for
from vinea._program.support.watching import NotTaken
from vinea.errors import ArgumentError, DTypeError

# The order in which guesses try the dtypes.
_LIKELY = tuple(dict.fromkeys([dtypes.float32, dtypes.int32, dtypes.complex64, dtypes.bool_, *DType]))
_MOST_OVERFLOWS = 3


class Support(NamedTuple):
    """The dtypes in which something runs, and those in which the framework's autodiff passes through it."""

    runs: DTypes = frozenset()
    gradients: DTypes = frozenset()

    def union(self, other: "Support") -> "Support":
        return Support(self.runs | other.runs, self.gradients | other.gradients)


class Subject(ABC):
    #: The op that it is, or stands in front of.
    op: Op | None = None

    def function_type(self, framework: Framework, version: str | None) -> str:
        return (
            COMPOSITIONAL
            if self.op is None
            else _any_device(framework, version).kernels.function_type(self.op)
        )

    @abstractmethod
    def support(self, target: Target, route: str, recurse: bool) -> Support:
        """Answer for the route "any", "primary" or "compositional"."""


class FunctionSubject(Subject):
    """An op, or any other callable that is written with Vinea."""

    def __init__(self, function: Any, example: Any = None) -> None:
        function = function.fget if isinstance(function, property) else function
        if not callable(function) or inspect.isclass(function):
            raise ArgumentError(
                f"expected a function, a method, a callable object or a vn.Program, not {_describe(function)}"
            )
        self.name = name_of(function)
        self.op = _op_behind(function)
        self._limits = own_limits(function) + own_limits(type(function).__call__)
        self._given = None if example is None else split_example(example)
        # The array that a method is bound to takes each dtype in turn, like any other argument.
        self._bound = None
        if inspect.ismethod(function) and isinstance(function.__self__, Wrapper):
            self._bound, function = function.__self__, function.__func__
        self._is_built_in = self.op is not None and self.op.user_key is None and example is None
        #: What the samples are for: a function in front of an op may have other parameters.
        self.function: Callable[..., Any] = self.op.entry if self.op and self._is_built_in else function
        self._samples: list[Sample] | None = None

    def support(self, target: Target, route: str, recurse: bool) -> Support:
        key = (self.op, route, recurse)
        found: Support | None = target.memo.get(key) if self._is_built_in else None
        if found is None:
            # The primitives behind control flow take regions, which no example could give.
            traces = recurse and not (self._is_built_in and self.op and not self.op.samples)
            found = self._traced(target, route) if traces else self._declared(target, route)
            if self._is_built_in:
                target.memo[key] = found
        return _within(found, self._limits, target)

    def samples(self, target: Target, dtype: DType) -> list[Sample]:
        """Return the example calls for `dtype`, the plainest first."""
        if self._samples is None:
            self._samples = self._known_samples() or [self._guess(target)]
        return [sample for sample in self._samples if dtype in sample.dtypes] or self._samples

    def deciding(self, target: Target, route: str, dtype: DType) -> tuple[Sample, Attempt]:
        """Return the call that the answer for one dtype and route follows from, and what came of it."""
        steered = None if route == "any" else route
        for sample in self.samples(target, dtype):
            found = attempt(self.function, sample, dtype, target, self.op, steered)
            if not isinstance(found.error, NotTaken):
                break
        return sample, found

    def _traced(self, target: Target, route: str) -> Support:
        op = self.op
        has_kernels = op is not None and bool(target.routing.kernels.of(op))
        if (route == PRIMARY and not has_kernels) or (route == COMPOSITIONAL and op and op.is_primitive):
            return Support()
        if not target.stored or not _within(Support(target.stored), self._limits, target).runs:
            return Support()
        route = route if has_kernels and op and not op.is_primitive else "any"
        found = {dtype: self.deciding(target, route, dtype)[1] for dtype in _LIKELY}
        if self._given is not None:
            self._require_valid(found)
        elif route == PRIMARY and not any(item.ran for item in found.values()):
            # No simple call meets the predicate, so it says nothing about dtypes.
            return self._declared(target, PRIMARY)
        support = Support(
            frozenset([dtype for dtype, item in found.items() if item.ran]),
            frozenset([dtype for dtype, item in found.items() if item.has_gradient]),
        )
        if route == "any" and self._given is None and op and op.user_key is not None and has_kernels:
            # A user's kernel may take a dtype that the body does not, on other arguments than these.
            return support.union(self._traced(target, PRIMARY))
        return support

    def _declared(self, target: Target, route: str) -> Support:
        """Answer from the function's own declarations, as if its body could do anything."""
        op, stored = self.op, target.stored
        floating = stored & dtypes.FLOATING if target.framework.has_gradients else frozenset()
        if op is None:
            return Support() if route == PRIMARY else Support(stored, floating)
        taken, by_kernel, differentiable = set(), set(), set()
        for dtype in stored:
            computed = op.lift(dtype) if op.lift else dtype
            if computed in op.dtypes and _can_compute(target, computed):
                taken.add(dtype)
                if kernels := target.routing.kernels.candidates(op, computed):
                    by_kernel.add(dtype)
                    differentiable |= {dtype} if kernels[0].differentiable else set()
        primary = Support(frozenset(by_kernel), floating & differentiable)
        body = _within(Support(frozenset(taken), floating & taken), own_limits(op.function), target)
        body = Support() if op.is_primitive else body
        if route != "any":
            return primary if route == PRIMARY else body
        return Support(primary.runs | body.runs, primary.gradients | (body.gradients - primary.runs))

    def _known_samples(self) -> list[Sample]:
        if self._given is not None:
            args, kwargs = self._given
            is_entry = self.op is not None and self.op.entry is without_limits(self.function)
            bound = () if self._bound is None else (self._bound,)
            return [sample_of((*bound, *args), kwargs, self.op if is_entry else None)]
        if self.op is not None:
            return samples_of(self.op)
        return [sample for known, sample in KNOWN_CALLS.items() if known is self.function]

    def _guess(self, target: Target) -> Sample:
        """Find a simple call that runs: on the target, or else on NumPy with no limits."""
        first: Exception | None = None
        overflows = 0
        for place, lifts_limits in ((target, False), (target_for(get_backend("numpy")), True)):
            for lists, dtype in itertools.product((False, True), _LIKELY):
                for sample in guesses(self.function, self._bound, lists=lists):
                    found = attempt(self.function, sample, dtype, place, lifts_limits=lifts_limits)
                    if found.ran:
                        return sample
                    first = first or found.error
                    overflows += isinstance(found.error, RecursionError)
                    if overflows > _MOST_OVERFLOWS:
                        raise self._no_example(found.error)
        raise self._no_example(first)

    def _no_example(self, error: Exception | None) -> ArgumentError:
        why = (
            "it calls itself without end"
            if isinstance(error, RecursionError)
            else f"{type(error).__name__}: {error}"
        )
        return ArgumentError(
            f"{self.name} does not run on simple arguments ({why}); "
            "pass example=(...) with arguments that it takes, or recurse=False"
        )

    def _require_valid(self, found: dict[DType, Attempt]) -> None:
        """An example that is wrong in itself must not pass for a function that supports nothing."""
        wrong = [item.error for item in found.values() if item.error is not None and not item.was_refused]
        if wrong and not any(item.ran for item in found.values()):
            raise ArgumentError(
                f"{self.name} does not run on the example, in any dtype: {type(wrong[0]).__name__}: {wrong[0]}"
            ) from wrong[0]


def is_torch_module(model: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(model, torch.nn.Module)


def _op_behind(function: Any) -> Op | None:
    """Return the op that a function is, or stands in front of. A user's decorator may only have copied `op`."""
    inner = without_limits(function)
    op = getattr(inner, "op", None)
    if not isinstance(op, Op):
        return None
    module = str(getattr(inner, "__globals__", {}).get("__name__"))
    return op if inner is op.entry or module.startswith("vinea.") else None


def _within(support: Support, limits: Sequence[Limit], target: Target) -> Support:
    runs, gradients = support
    for limit in limits:
        out = {dtype for dtype in runs if limit.matches(frozenset([dtype]), target.routing, [target.device])}
        runs, gradients = runs if limit.gradients else runs - out, gradients - out
    return Support(runs, gradients)


def _can_compute(target: Target, dtype: DType) -> bool:
    try:
        target.routing.narrow(dtype)
    except DTypeError:
        return False
    return True


def _any_device(framework: Framework, version: str | None) -> Framework:
    return framework if version is None else _at_version(framework, version, framework.kernels.revision)


@functools.lru_cache(maxsize=16)
def _at_version(framework: Framework, version: str, _revision: int) -> Framework:
    return framework.routed_for((), version)


def _describe(value: Any) -> str:
    return (
        f"the class {value.__name__}; make an instance first"
        if inspect.isclass(value)
        else type(value).__name__
    )
