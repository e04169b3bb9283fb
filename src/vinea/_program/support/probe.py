"""Runs a function by every route in every dtype, and compares what happens with what the queries say."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from vinea._core import dtypes
from vinea._core.backend import NumpyArray
from vinea._core.dtypes import DType
from vinea._core.registry import get_backend
from vinea._core.samples import Sample
from vinea._core.spec import Spec, show_type
from vinea._program.support.attempts import Attempt, attempt, specs_in
from vinea._program.support.steps import COMPOSITIONAL, PRIMARY
from vinea._program.support.subjects import FunctionSubject, Support
from vinea._program.support.target import Target, target_for
from vinea._program.support.trials import Trial
from vinea._program.support.watching import NotTaken
from vinea.errors import BackendError, DTypeError, ShapeError, TracingError, UnsupportedError, VineaError

# JAX compiles a gradient anew for each dtype, and its rules do not depend on the width.
_GRADIENT_DTYPES = {"jax": frozenset({dtypes.float32, dtypes.complex64})}


@dataclass(frozen=True)
class Disagreement:
    function: str
    backend: str
    device: str
    route: str
    dtype: str
    declared: str
    found: str


@dataclass
class Findings:
    """What probing has found so far.

    Attributes:
        calls: How many answers on a function, route and dtype were tried by running.
        gradients: How many answers on gradients were.
        untried: The answers that no example call could try.
    """

    calls: int = 0
    gradients: int = 0
    disagreements: list[Disagreement] = field(default_factory=list)
    untried: list[str] = field(default_factory=list)


def probe(name: str, function: Any, target: Target, findings: Findings) -> None:
    """Try every answer about `function` on the installed framework, and add to `findings`."""
    subject = FunctionSubject(function)
    op, routes = subject.op, ["any"]
    if op is not None and not op.is_primitive and target.routing.kernels.of(op):
        # For a user's op, "any" is no more than the union of the two.
        routes = [*routes[: op.user_key is None], PRIMARY, COMPOSITIONAL]
    for route in routes:
        support = subject.support(target, route, True)
        for dtype in DType:
            _Case(name, subject, target, route, dtype, findings).check(support)


@dataclass
class _Case:
    name: str
    subject: FunctionSubject
    target: Target
    route: str
    dtype: DType
    findings: Findings

    def check(self, support: Support) -> None:
        declared = self.dtype in support.runs
        for sample in self.subject.samples(self.target, self.dtype):
            try:
                trial = self._trial(sample, self.target, self.route)
                values = trial.values()
            except Exception as error:
                if isinstance(error, NotTaken) or (declared and _blames_values(error)):
                    continue
                self.findings.calls += 1
                if declared:
                    self._report("supported", f"raises {_summary(error)}")
                return
            self.findings.calls += 1
            if not declared:
                self._report("unsupported", "runs")
            elif self._check_results(sample, values):
                self._check_gradients(trial, self.dtype in support.gradients)
                self._check_other_gradients(sample)
            return
        if declared:
            self.findings.untried.append(
                f"{self.name} on {self.target.framework.name}, {self.route}, {self.dtype}"
            )
        else:
            self.findings.calls += 1

    def _trial(self, sample: Sample, target: Target, route: str) -> Trial:
        return Trial(self.subject.function, sample, self.dtype, target, self.subject.op, route)

    def _check_results(self, sample: Sample, values: Sequence[NumpyArray]) -> bool:
        op, foreseen = self.subject.op, self._foresee(sample)
        found = specs_in(values)
        if foreseen.ran and not _fits(found, foreseen.results):
            self._report(f"to give {_shown(foreseen.results)}", f"gives {_shown(found)}")
            return False
        # The tests compare Vinea's own kernels with references. A user's has only the body, or NumPy's.
        kernels = [] if op is None or self.route == COMPOSITIONAL else self.target.routing.kernels.of(op)
        if op is not None and any(kernel.origin is not None for kernel in kernels):
            route = "any" if op.is_primitive else COMPOSITIONAL
            try:
                wanted = self._trial(sample, target_for(get_backend("numpy")), route).values()
            except Exception:
                # The kernel may do what the body cannot.
                return True
            if len(wanted) != len(values) or not all(map(_is_close, values, wanted)):
                self._report(
                    f"to agree with {'NumPy' if op.is_primitive else 'the body'}", "gives other values"
                )
                return False
        return True

    def _check_gradients(self, trial: Trial, declared: bool) -> None:
        framework = self.target.framework
        tried = _GRADIENT_DTYPES.get(framework.name, dtypes.FLOATING)
        if not (framework.has_gradients and self.dtype in tried and trial.varying):
            return
        if (reached := self._gradients_of(trial, declared)) is None:
            return
        lost = [place for place, got in enumerate(reached) if not got and trial.depends_smoothly_on(place)]
        if declared and lost:
            self._report("differentiable", f"no gradient reaches its array {lost[0] + 1}")
        elif not declared and any(reached) and not lost and self._gradients_always_pass():
            self._report("not differentiable", "gradients pass")

    def _gradients_of(self, trial: Trial, declared: bool) -> list[bool] | None:
        self.findings.gradients += 1
        try:
            return trial.reached_by_gradients()
        except Exception as error:
            if declared:
                self._report("differentiable", f"its gradient raises {_summary(error)}")
            return None

    def _check_other_gradients(self, tried: Sample) -> None:
        """Autodiff often fails for one option alone, such as a dilation. So try every sample, where that is cheap."""
        framework = self.target.framework
        if (
            self.dtype is not dtypes.float32
            or framework.name in _GRADIENT_DTYPES
            or not framework.has_gradients
        ):
            return
        for sample in self.subject.samples(self.target, self.dtype):
            if sample is tried or not self._foresee(sample).has_gradient:
                continue
            try:
                trial = self._trial(sample, self.target, self.route)
                is_empty = any(value.size == 0 for value in trial.values())
            except Exception:
                continue  # Whether each sample runs is the tests' business.
            if not is_empty:
                # Only for errors: at the special values that samples go to, a gradient may well be zero.
                self._gradients_of(trial, True)

    def _foresee(self, sample: Sample) -> Attempt:
        steered = None if self.route == "any" else self.route
        return attempt(self.subject.function, sample, self.dtype, self.target, self.subject.op, steered)

    def _gradients_always_pass(self) -> bool:
        """One call is enough to need the declaration, such as a matrix that is not square."""
        for sample in self.subject.samples(self.target, self.dtype)[1:]:
            try:
                self._trial(sample, self.target, self.route).reached_by_gradients()
            except NotTaken:
                continue
            except Exception:
                return False
        return True

    def _report(self, declared: str, found: str) -> None:
        place = (self.target.framework.name, self.target.device, self.route, str(self.dtype))
        self.findings.disagreements.append(Disagreement(self.name, *place, declared, found))


def _blames_values(error: Exception) -> bool:
    """Whether the dtype was taken and the values refused, as a matrix is that rounding made singular."""
    others = (DTypeError, UnsupportedError, ShapeError, BackendError, TracingError)
    return isinstance(error, VineaError) and not isinstance(error, others)


def _fits(found: Sequence[Spec], foreseen: Sequence[Spec]) -> bool:
    """Compare specs, letting a size that depends on data stand for any."""
    return len(found) == len(foreseen) and all(
        (mine.dtype, mine.ndim) == (theirs.dtype, theirs.ndim)
        and all(
            not isinstance(size, int) or size == own
            for own, size in zip(mine.shape, theirs.shape, strict=True)
        )
        for mine, theirs in zip(found, foreseen, strict=True)
    )


def _is_close(found: NumpyArray, wanted: NumpyArray) -> bool:
    dtype = dtypes.as_dtype(found.dtype)
    if dtype not in dtypes.FLOATING or found.shape != wanted.shape:
        return bool(np.array_equal(found, wanted))
    found, wanted = found.astype(np.complex128), wanted.astype(np.complex128)
    tolerance = 5e-2 if dtype in dtypes.HALF else 1e-4
    scale = np.abs(wanted[np.isfinite(wanted)]).max(initial=0)
    return bool(np.allclose(found, wanted, rtol=tolerance, atol=tolerance * scale, equal_nan=True))


def _shown(specs: Sequence[Spec]) -> str:
    return ", ".join([show_type(spec.shape, spec.dtype) for spec in specs]) or "nothing"


def _summary(error: Exception) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())[:200]}"
