"""Makes one captured graph answer for every declared size, or has export refuse the sizes where it cannot.

A capture holds only under its assumptions. Where one fails within the declared range, the model is
captured again. That capture holds in a region of its own, throughout which the two graphs are compared,
and so on until the regions cover the range.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from vinea._core.spec import Spec
from vinea._graph.graph import Location
from vinea._graph.tracer import current_builder
from vinea._importers.torch.calling import Call
from vinea._importers.torch.capture import Capture, capture
from vinea._importers.torch.comparison import Comparison, Region, parting_line
from vinea._importers.torch.interpreter import Interpreter
from vinea._importers.torch.locations import failing_line
from vinea._importers.torch.symbols import Assumption, Symbols
from vinea._importers.torch.weights import Weights
from vinea._shapes import (
    Condition,
    ShapeEnv,
    SymBool,
    SymInt,
    all_of,
    any_of,
    current_env,
    describe_sizes,
    evaluate,
    example_value,
    prove,
    require,
    roots,
    structural_key,
    sym_not,
)
from vinea._shapes.prover import root_names
from vinea._shapes.sampling import along_diagonal, smallest
from vinea._shapes.traversal import atoms, distinct_roots, holds
from vinea.errors import ConstraintError, VineaError

# Each region costs a capture. Past these limits the assumption is demanded instead.
_MOST_REGIONS = 32
_MOST_REGIONS_FOR_A_FIXED_SIZE = 3
_MOST_GUESSED_REGIONS = 3
# Sizes to capture at when the examples are specs without any.
_GUESSES = (8, 64, 256, 2)

Sizes = Mapping[str, int]


class Coverage:
    """Traces a model for a set of dims. Captures are kept, since export tries several sets."""

    def __init__(self, weights: Weights) -> None:
        self._weights = weights
        self._captures: dict[Any, Capture | VineaError] = {}

    def trace(self, call: Call) -> Any:
        env = current_env()
        assert env is not None
        return _Trace(call, env, self._weights, self._captures).run()


@dataclass
class _Trace:
    call: Call
    env: ShapeEnv
    weights: Weights
    captures: dict[Any, Capture | VineaError]

    def __post_init__(self) -> None:
        self.shapes = [array.shape for array in self.call.arrays]
        self.free = [size for shape in self.shapes for size in shape if isinstance(size, SymInt)]
        self.dims = distinct_roots(self.free)
        self.comparison = Comparison(self.call, self.weights, self.dims)
        #: Sizes outside the main capture's assumptions at which it was found right.
        self.checked: Condition = False

    def run(self) -> Any:
        main = self._main_capture()
        interpreter = Interpreter(main, self.call.arrays, self.weights.traced, current_builder())
        # A size that PyTorch fixed is a number throughout the graph, so Vinea's rules would blame the wrong line.
        self._cover(main, [item for item in interpreter.assumptions if _fixes_a_size(item.condition)])
        results = interpreter.run()
        self._cover(main, self._about_inputs(interpreter.assumptions))
        return results

    def _main_capture(self) -> Capture:
        """Return the most general capture that does what the model does at the example's sizes."""
        failure: VineaError | None = None
        if not all(dim.name in self.env.examples for dim in self.dims):
            for least in _GUESSES:
                try:
                    return self._capture_at(self._enlarged(least), oblivious=True)
                except VineaError as error:
                    failure = failure or error
            assert failure is not None
            raise failure
        example = self.env.examples
        # At a size of 0 or 1, PyTorch and the model are both apt to take shortcuts.
        choices = [(2, True), (2, False), (_GUESSES[0], True), (0, True)]
        for least, oblivious in choices if self.free else []:
            sizes = self._enlarged(least) if least else example
            try:
                found, assumptions = self._general_capture(sizes, oblivious)
            except VineaError as error:
                # A refusal with no failure of PyTorch's behind it would only be repeated.
                if sizes == example and error.__cause__ is None and error in self.captures.values():
                    raise
                continue
            for main, assumed in [
                *self._with_a_remainder(assumptions, sizes, oblivious),
                (found, assumptions),
            ]:
                failed = [item for item in assumed if not holds(item.condition, example)]
                region = self._agreeing_region(main, example, failed) if failed else False
                if region is not None:
                    self.checked = region
                    return main
        return self._capture_at(example, oblivious=False)

    def _with_a_remainder(
        self, assumptions: Sequence[Assumption], sizes: Sizes, oblivious: bool
    ) -> list[tuple[Capture, list[Assumption]]]:
        """Capture where a size does not divide evenly, if Python saw that it does and may have skipped padding."""
        even = [
            item.condition for item in assumptions if item.is_branch and _is_a_multiple(item.condition, sizes)
        ]
        uneven = all_of([sym_not(condition) for condition in even])
        known = prove(sym_not(uneven), self._facts()).counterexample if even else None
        if known is not None:
            with suppress(VineaError):
                return [self._general_capture(self._enlarged(2, uneven, known), oblivious)]
        return []

    def _general_capture(self, sizes: Sizes, oblivious: bool) -> tuple[Capture, list[Assumption]]:
        """Capture at `sizes`, or at larger ones if an operator fixed a size here alone, as a slice of one may."""

        def at(sizes: Sizes) -> tuple[Capture, list[Assumption]]:
            found = self._capture_at(sizes, oblivious)
            region = Region(self.env.examples, True, self.env.facts)
            return found, self._about_inputs(self.comparison.assumptions(found, region))

        first = at(sizes)
        fixing = [item for item in first[1] if _fixes_a_size(item.condition)]
        if fixing and not any(item.is_branch for item in fixing):
            with suppress(VineaError):
                second = at(self._enlarged(max([_GUESSES[0], *sizes.values()]) + 3))
                if not any(
                    _fixes_a_size(item.condition) or (item.is_branch and not holds(item.condition, sizes))
                    for item in second[1]
                ):
                    return second
        return first

    def _cover(self, main: Capture, assumptions: list[Assumption]) -> None:
        visits: Counter[Any] = Counter()
        while True:
            covered = any_of([all_of([item.condition for item in assumptions]), self.checked])
            verdict = prove(covered, self._facts())
            if verdict.proved:
                return
            if verdict.counterexample is None:
                visits[None] += 1
                if visits[None] <= _MOST_GUESSED_REGIONS and self._covers_a_guess(main, assumptions, covered):
                    continue
                demand(Assumption(covered, "PyTorch assumed it"), "the model could not be checked elsewhere")
                return
            sizes = self._enlarged(2, sym_not(covered), verdict.counterexample)
            failed = [item for item in assumptions if not holds(item.condition, sizes)]
            failed.sort(key=lambda item: not item.is_branch)
            key = structural_key(failed[0].condition)
            visits[key] += 1
            if visits.total() > _MOST_REGIONS or (
                _fixes_a_size(failed[0].condition) and visits[key] > _MOST_REGIONS_FOR_A_FIXED_SIZE
            ):
                demand(self._admitting_example(failed[0]), "the model is captured anew at each other size")
            elif (region := self._agreeing_region(main, sizes, failed)) is not None:
                self.checked = any_of([self.checked, region])
                continue
            else:
                assumption, finding = self._difference(main, self._admitting_example(failed[0]), sizes)
                demand(assumption, finding, self._only(sizes))
            assumptions = [item for item in assumptions if item is not failed[0]]

    def _covers_a_guess(self, main: Capture, assumptions: list[Assumption], covered: Condition) -> bool:
        """Look for sizes on the other side of a branch that the prover cannot decide, and cover them."""
        names = set().union(*[root_names(item.condition) for item in assumptions if item.is_branch])
        dims = [dim for dim in self.dims if dim.name in names]
        uncovered = all_of([*self._facts(), sym_not(covered)])
        sizes = along_diagonal(dims, self._enlarged(2), uncovered) if len(dims) == 2 else None
        if sizes is None:
            return False
        region = self._agreeing_region(main, sizes, [x for x in assumptions if not holds(x.condition, sizes)])
        if region is not None:
            self.checked = any_of([self.checked, region])
        return region is not None

    def _admitting_example(self, assumption: Assumption) -> Assumption:
        if example_value(assumption.condition) is not False:
            return assumption
        return assumption._replace(condition=any_of([assumption.condition, self.checked]))

    def _difference(self, main: Capture, assumption: Assumption, sizes: Sizes) -> tuple[Assumption, str]:
        """Say what the model does at `sizes`. PyTorch keeps no line for what it assumes of 0 and 1, so find one."""
        other = next((found for found, _ in self._captures_around(main, sizes)), None)
        if other is not None:
            line = assumption.line or parting_line(main, other)
            return assumption._replace(line=line), f"the model gives another graph at {describe_sizes(sizes)}"
        finding = f"the model cannot be captured at {describe_sizes(sizes)}"
        try:
            self._capture_at(sizes, oblivious=False)
        except VineaError as error:
            cause = error.__cause__ or error
            assumption = assumption._replace(line=assumption.line or failing_line(cause))
            finding += f" ({str(cause).strip().partition(chr(10))[0]})"
        return assumption, finding

    def _only(self, sizes: Sizes) -> Condition:
        return all_of([dim == sizes[dim.name] for dim in self.dims])

    def _agreeing_region(self, main: Capture, sizes: Sizes, failed: Sequence[Assumption]) -> Condition | None:
        """Return a region around `sizes` in which the model does what `main` does, if there is one."""
        for other, condition in self._captures_around(main, sizes):
            region = Region(sizes, condition, self._facts())
            try:
                assumed = self._about_inputs(self.comparison.assumptions(other, region))
            except VineaError:
                continue
            condition = all_of([condition, *[item.condition for item in assumed]])
            if holds(condition, sizes):
                branches = [item.condition for item in failed if item.is_branch]
                agrees = self.comparison.agree(main, other, Region(sizes, condition, self._facts()), branches)
                return condition if agrees else None
        # PyTorch traces both sides of a `cond`, so a capture can fail at sizes where the model runs.
        return self._only(sizes) if self.comparison.agrees_at(main, sizes) else None

    def _captures_around(self, main: Capture, sizes: Sizes) -> Iterator[tuple[Capture, Condition]]:
        """Yield captures whose assumptions hold at `sizes`, with those assumptions. Known ones come first."""

        def candidates() -> Iterator[Capture]:
            yield from [known for known in self.captures.values() if isinstance(known, Capture)]
            for oblivious in (True, False):
                try:
                    yield self._capture_at(sizes, oblivious)
                except VineaError:
                    continue

        seen = {main}
        for found in candidates():
            if found not in seen:
                seen.add(found)
                with ShapeEnv(sizes):
                    condition = all_of([item.condition for item in Symbols(found, self.shapes).assumptions()])
                if holds(condition, sizes):
                    yield found, condition

    def _capture_at(self, sizes: Sizes, oblivious: bool) -> Capture:
        specs = [Spec([evaluate(size, sizes) for size in x.shape], x.dtype) for x in self.call.arrays]
        # Numbered, so that a capture also serves once the dims have been narrowed.
        numbers: dict[Any, int] = {}
        dynamic = [
            {
                axis: numbers.setdefault(structural_key(size), len(numbers))
                for axis, size in enumerate(shape)
                if isinstance(size, SymInt)
            }
            for shape in self.shapes
        ]
        key = (tuple(specs), tuple([tuple(axes.items()) for axes in dynamic]), oblivious)
        if key not in self.captures:
            try:
                self.captures[key] = capture(self.call, specs, dynamic, oblivious)
            except VineaError as error:
                self.captures[key] = error
        found = self.captures[key]
        if isinstance(found, VineaError):
            raise found
        return found

    def _enlarged(self, least: int, condition: Condition = True, known: Sizes | None = None) -> Sizes:
        """Return sizes near the example's at which `condition` holds, and many free axes have `least` or more.

        `known` are any sizes at which it holds.
        """
        examples = self.env.examples
        found = {dim.name: examples.get(dim.name, dim.min) for dim in self.dims} | dict(known or {})
        wishes = [size >= least for size in self.free]
        wishes += [dim == examples[dim.name] for dim in self.dims if dim.name in examples]
        wanted = all_of([*self._facts(), condition])
        for wish in wishes:
            stricter = all_of([wanted, wish])
            if sizes := found if holds(stricter, found) else smallest(self.dims, stricter):
                wanted, found = stricter, sizes
        return found

    def _facts(self) -> list[Condition]:
        return [fact for fact in self.env.facts if self._is_about_inputs(fact)]

    def _about_inputs(self, assumptions: Sequence[Assumption]) -> list[Assumption]:
        # Python cannot branch on a size that depends on data, so those need no covering.
        return [item for item in assumptions if self._is_about_inputs(item.condition)]

    def _is_about_inputs(self, condition: Condition) -> bool:
        return root_names(condition) <= {dim.name for dim in self.dims}


def demand(assumption: Assumption, finding: str, found_at: Condition = False) -> None:
    """Record an assumption as a condition of the program, under the line that made it."""
    builder = current_builder()
    builder.location, builder.source_line = Location(), str(assumption.line) if assumption.line else None
    try:
        reason = f"{assumption.reason}, and {finding}."
        require(assumption.condition, lambda: reason, ConstraintError, implied=sym_not(found_at))
    finally:
        builder.location = builder.source_line = None


def _is_a_multiple(condition: Condition, sizes: Sizes) -> bool:
    """Say whether a condition is on a remainder, and holds at `sizes` but at neither neighbour along some dim."""
    return any(atom.kind == "mod" for atom in atoms(condition)) and any(
        not any(holds(condition, {**sizes, name: sizes[name] + step}) for step in (-1, 1))
        for name in root_names(condition)
    )


def _fixes_a_size(condition: Condition) -> bool:
    if not isinstance(condition, SymBool) or condition.kind != "eq":
        return False
    return all(atom.kind == "root" for term, _ in condition.args[0].terms for atom in term) and (
        len(roots(condition)) == 1
    )
