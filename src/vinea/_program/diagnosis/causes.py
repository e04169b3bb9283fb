"""Tries each cause of a difference in turn: the source, a kernel, the program, its lowering, and rounding."""

import bisect
import dataclasses
import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from vinea._core import dtypes
from vinea._core.backend import NumpyArray
from vinea._core.registry import get_backend
from vinea._graph.graph import Graph, Location, Value
from vinea._graph.rewriting import rewrite
from vinea._importers.source import Source
from vinea._ops.conversion import to_numpy
from vinea._program.contents import Contents
from vinea._program.diagnosis.kernels import MARGIN, Checked, WrongKernel, rounded_difference
from vinea._program.diagnosis.matching import Matching
from vinea._program.diagnosis.stepping import Compute, Values, in_float64, run_graph
from vinea._program.differences import TOLERANCES, relative_difference, tolerance_for
from vinea._program.probes import Sizes
from vinea._program.program import Program
from vinea._program.report import Cause, Diagnosis
from vinea._program.templates import Slot, named_leaves


class Diagnostician:
    """Explains one program's differences. What does not depend on the backend is worked out once."""

    def __init__(
        self, source: Source | None, contents: Contents, lower: Callable[[Program, str], Any]
    ) -> None:
        self._source, self._contents, self._lower = source, contents, lower
        self._runs: _Runs | None = None

    def diagnose(
        self, backend: str, run: Any, sizes: Sizes, inputs: list[NumpyArray], expected: Any, result: str
    ) -> Diagnosis:
        """Explain why the output called `result`, as `run` gives it, is not as expected."""
        if self._runs is None or self._runs.inputs is not inputs:
            self._runs = _Runs(self._source, self._contents, sizes, inputs)
        runs = self._runs
        wanted, found = [_leaf(nest, result) for nest in (expected, runs.call(run))]
        case = _Case(runs, backend, self._lower, result, found, wanted)
        with np.errstate(all="ignore"):
            return case.source() or case.kernel() or case.conversion() or case.lowering() or case.rounding()


@dataclass
class _Runs:
    """The runs of a program and its source on one set of inputs."""

    source: Source | None
    contents: Contents
    sizes: Sizes
    inputs: list[NumpyArray]

    def arguments(self) -> tuple[tuple[Any, ...], dict[str, Any]]:
        return self.contents.signature.unflatten([x.copy() for x in self.inputs])

    def call(self, run: Any) -> Any:
        args, kwargs = self.arguments()
        return to_numpy(run(*args, **kwargs))

    def stepped(self, compute: Compute) -> Values:
        return run_graph(self.contents.graph, self.inputs, self.sizes, compute)

    @functools.cached_property
    def exact(self) -> Values:
        return self.stepped(in_float64)

    @functools.cached_property
    def matching(self) -> Matching | None:
        if self.source is None:
            return None
        return Matching(self.source, *self.arguments(), self.contents.graph, self.exact)


@dataclass
class _Case:
    """One output that differs on one backend. Each test returns a diagnosis, or None to go on."""

    runs: _Runs
    backend: str
    lower: Callable[[Program, str], Any]
    result: str
    found: NumpyArray
    wanted: NumpyArray

    def __post_init__(self) -> None:
        self.graph = self.runs.contents.graph
        self.tolerance = tolerance_for(self.wanted)
        #: An error on one side that can make the two differ. Integers differ through the floats behind them.
        self.visible = (self.tolerance or TOLERANCES[dtypes.float32]) / 2
        slot = dict(named_leaves(self.runs.contents.results, "result"))[self.result]
        self.output = self.graph.outputs[slot.index]
        #: The backend's values, computed one node at a time.
        self.eager: Values = {}

    def source(self) -> Diagnosis | None:
        if self.runs.source is None:
            return None
        again = _leaf(self.runs.source.run(*self.runs.arguments()), self.result)
        change = rounded_difference(again, self.wanted)
        if change <= self.tolerance:
            return None
        return Diagnosis(
            "source", f"Run again on the same inputs, its own {self.result} moves by {change:.1e}."
        )

    def kernel(self) -> Diagnosis | None:
        try:
            self.eager = self.runs.stepped(Checked(get_backend(self.backend)))
        except WrongKernel as wrong:
            return _kernel_fault(wrong, self.backend)
        return None

    def conversion(self) -> Diagnosis | None:
        source, matching = self.runs.source, self.runs.matching
        if source is None or matching is None:
            return None
        is_apart = matching.gap_of(self.result, self.output) > self.tolerance / 2
        if not is_apart or not (wrong := matching.first_wrong(self.result)):
            return None
        first, reader = wrong[0], wrong[-1]
        if first is not reader:
            what = f"The weight {first.name!r}" if first.name else "A constant"
            evidence = f"{what} that it reads is not in the program{_nearest(first.gap)}."
            return _at("weights" if first.name else "conversion", evidence, reader.operator, reader.location)
        try:
            # The float64 run is on NumPy, whose own kernel may be what is wrong.
            self.runs.stepped(Checked(get_backend(source.backend)))
        except WrongKernel as fault:
            if fault.node.location == first.location:
                return _kernel_fault(fault, source.backend)
        evidence = f"With both in float64, the program does not have its result{_nearest(first.gap)}."
        return _at("conversion", evidence, first.operator, first.location)

    def lowering(self) -> Diagnosis | None:
        error, eager = self._from_exact(self.found, self.output), self._error_of(self.output)
        theirs = self._from_exact(self.wanted, self.output)
        if error <= MARGIN * theirs or not self._is_beyond_rounding(error, self.output):
            return None
        count = len(self.graph.nodes)
        # Not each node in turn, since every try compiles.
        place = bisect.bisect_left(range(1, count), True, key=self._is_lowered_wrongly)
        evidence = f"Lowered, it is {error:.1e} from its float64 run, and one operator at a time {eager:.1e}."
        if not count:
            return Diagnosis("lowering", evidence)
        node = self.graph.nodes[place]
        return _at("lowering", evidence, node.op.name, node.location)

    def rounding(self) -> Diagnosis:
        matching = self.runs.matching
        whole = matching and matching.of_result(self.result)
        mine, theirs = [self._from_exact(array, self.output) for array in (self.found, self.wanted)]
        evidence = (
            f"In float64 the program is {mine:.1e} from {self.backend}, and {theirs:.1e} from the reference."
        )
        if matching and whole:
            gap = matching.gap_of(self.result, self.output)
            evidence += f" With both in float64, they are {gap:.1e} apart."
            explained = max(self.visible, MARGIN * whole.noise)
            if gap > explained:
                return Diagnosis("conversion", evidence)
            if theirs > explained:
                return Diagnosis(
                    "unknown", f"{evidence} The source does not do what its captured graph does."
                )
            if noisy := matching.first_noisy(self.result, self.visible):
                return _at("rounding", evidence, noisy.operator, noisy.location)
        # Only what reaches the output counts, so walk back from it.
        wanted, first = {self.output}, self.output.node
        for node in reversed(self.graph.nodes):
            if any(value in wanted and self._error_of(value) > self.visible for value in node.results):
                wanted.update(node.uses())
                first = node
        if first is None:
            return Diagnosis("unknown", evidence)
        return _at("rounding", evidence, first.op.name, first.location)

    def _from_exact(self, array: NumpyArray, value: Value) -> float:
        exact = self.runs.exact[value]
        return relative_difference(array, exact) if array.shape == exact.shape else float("inf")

    def _error_of(self, value: Value) -> float:
        return self._from_exact(self.eager[value], value)

    def _is_beyond_rounding(self, error: float, value: Value) -> bool:
        return error > max(tolerance_for(self.eager[value]), MARGIN * self._error_of(value))

    def _is_lowered_wrongly(self, count: int) -> bool:
        """Lower the first `count` nodes alone, and look at all that the others would read."""
        later = {value for node in self.graph.nodes[count:] for value in node.uses()} | {self.output}
        live = [value for node in self.graph.nodes[:count] for value in node.results if value in later]
        program = _cut(self.runs.contents, count, live)
        pairs = zip(self.runs.call(self.lower(program, self.backend)), live, strict=True)
        return any(self._is_beyond_rounding(self._from_exact(array, value), value) for array, value in pairs)


def _cut(contents: Contents, count: int, outputs: Sequence[Value]) -> Program:
    graph = Graph()
    graph.inputs, graph.nodes = contents.graph.inputs, contents.graph.nodes[:count]
    with contents.environment():
        # Its values belong to the whole graph until it is built anew.
        graph = rewrite(graph.finish(outputs))
    results = tuple(map(Slot, range(len(outputs))))
    return Program(dataclasses.replace(contents, graph=graph, results=results))


def _kernel_fault(wrong: WrongKernel, backend: str) -> Diagnosis:
    evidence = (
        f"Given the same operands, {backend} is {wrong.error:.1e} from NumPy in float64, beyond any rounding."
    )
    return _at("kernel", evidence, wrong.node.op.name, wrong.node.location)


def _at(cause: Cause, evidence: str, operator: str | None, location: Location) -> Diagnosis:
    return Diagnosis(cause, evidence, operator, location.module, location.line)


def _nearest(gap: float) -> str:
    return f": the nearest is {gap:.1e} away" if np.isfinite(gap) else ""


def _leaf(results: Any, name: str) -> NumpyArray:
    return np.asarray(dict(named_leaves(results, "result"))[name])
