"""The examples of a check. Their types and options are planned first, and values drawn for a plan later.

A plan costs no computing, so many can be sorted by the route that they take. An example then draws its
route, a dtype of that route, a plan with both, and values, and is never thrown away.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from vinea._core import dtypes
from vinea._core.dtypes import DType, DTypes
from vinea._core.nest import leaves, map_nest
from vinea._core.registry import get_backend
from vinea._core.samples import Given, Random, Sample
from vinea._program.probes import probe_inputs, probe_sizes
from vinea._program.program import Program
from vinea._program.support.examples import leading_dtypes
from vinea._program.support.subjects import FunctionSubject
from vinea._program.support.target import target_for
from vinea.testing._calls import Call, size_of
from vinea.testing._strategies import (
    PREFERRED,
    Description,
    Draw,
    composite,
    description_of,
    is_strategy,
    strategies,
)

_PLANS_PER_EXAMPLE, _LEAST_PLANS = 5, 200


@dataclass(frozen=True)
class Plan:
    """Calls that differ in values alone.

    Attributes:
        call: One of them.
        draw: Draws another, if they differ at all.
    """

    call: Call
    draw: Callable[[Draw], Call] | None = None

    @property
    def dtype(self) -> DType | None:
        found = [dtypes.as_dtype(leaf.dtype) for leaf in leaves(self.call) if isinstance(leaf, np.ndarray)]
        return next(iter(leading_dtypes(found)), None)


@dataclass(frozen=True)
class _Blank:
    described: Description
    shape: tuple[int, ...]
    dtype: DType


def has_strategies(call: Call) -> bool:
    return any(map(is_strategy, leaves(call)))


def whole_calls(given: Call, usable: DTypes) -> Any:
    """Return a strategy for the calls that `given` describes. It shrinks shapes as well as values."""
    return composite(lambda draw: _filled(draw, _outline(draw, given, usable)))


def plans_from_strategies(given: Call, usable: DTypes, examples: int, seed: int) -> list[Plan]:
    outlines: list[Call] = []
    count = max(_LEAST_PLANS, _PLANS_PER_EXAMPLE * examples)
    explore(composite(lambda draw: _outline(draw, given, usable)), outlines.append, count, seed)

    def plan(outline: Call) -> Plan:
        zeros = map_nest(lambda x: np.zeros(x.shape, x.dtype.dtype) if isinstance(x, _Blank) else x, outline)
        return Plan(zeros, lambda draw: _filled(draw, outline))

    return list(map(plan, outlines))


def plans_from_samples(fn: Any, supported: DTypes) -> list[Plan]:
    """Plan from an op's own samples, or from the simple calls that the support queries find."""
    subject, target = FunctionSubject(fn), target_for(get_backend("numpy"))

    def plan(sample: Sample, dtype: DType) -> Plan:
        def call(seed: int) -> Call:
            with np.errstate(all="ignore"):
                args, kwargs = sample.draw(dtype, seed)
            return {"args": args, "kwargs": kwargs}

        return Plan(call(0), lambda draw: call(draw(strategies().integers(0, 2**16))))

    found = []
    for dtype in [dtype for dtype in PREFERRED if dtype in supported]:
        samples = subject.samples(target, dtype)
        if subject.op is None or subject.op.user_key is not None:
            samples = [*samples, *map(_with_random_values, samples)]
        found += [plan(sample, dtype) for sample in samples]
    return found


def plans_from_program(program: Program) -> list[Plan]:
    contents = program._contents
    given = [inputs for sizes in probe_sizes(contents) for inputs in probe_inputs(contents, sizes)]
    calls = [contents.signature.unflatten([np.asarray(x) for x in inputs]) for inputs in given]
    return [Plan({"args": args, "kwargs": kwargs}) for args, kwargs in calls]


def calls_from(plans: Sequence[Plan]) -> Any:
    """Return a strategy that draws a dtype, a plan in that dtype, and its values."""
    st = strategies()
    by_dtype: dict[DType | None, list[Plan]] = {dtype: [] for dtype in (*PREFERRED, None)}
    for plan in sorted(plans, key=lambda plan: size_of(plan.call)):
        by_dtype[plan.dtype].append(plan)
    groups = [group for group in by_dtype.values() if group]

    def call(draw: Draw) -> Call:
        group = groups[draw(st.integers(0, len(groups) - 1))]
        plan = group[draw(st.integers(0, len(group) - 1))]
        return plan.call if plan.draw is None else plan.draw(draw)

    return composite(call)


def explore(strategy: Any, visit: Callable[[Any], None], count: int, seed: int) -> None:
    """Visit `count` examples. If one raises, visit ever simpler ones, and raise the simplest's error."""
    strategies()
    import hypothesis

    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=count,
        database=None,
        deadline=None,
        derandomize=False,
        phases=[hypothesis.Phase.generate, hypothesis.Phase.shrink],
        report_multiple_bugs=False,
        suppress_health_check=list(hypothesis.HealthCheck),
        verbosity=hypothesis.Verbosity.quiet,
    )
    @hypothesis.given(strategies().data())
    def run(data: Any) -> None:
        visit(data.draw(strategy))

    run()


def _outline(draw: Draw, given: Call, usable: DTypes) -> Call:
    def outline(leaf: Any) -> Any:
        if (described := description_of(leaf)) is not None:
            return _Blank(described, *described.draw_type(draw, usable))
        return draw(leaf) if is_strategy(leaf) else leaf

    return dict(map_nest(outline, given))


def _filled(draw: Draw, outline: Call) -> Call:
    return dict(
        map_nest(
            lambda x: x.described.draw_values(draw, x.shape, x.dtype) if isinstance(x, _Blank) else x, outline
        )
    )


def _with_random_values(sample: Sample) -> Sample:
    def loosen(leaf: Any) -> Any:
        return Random(np.shape(leaf.values)) if isinstance(leaf, Given) and leaf.dtype is None else leaf

    return Sample(*map_nest(loosen, sample.args), **map_nest(loosen, sample.kwargs))
