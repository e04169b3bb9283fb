"""Makes one captured graph answer for every declared size, or has export refuse the sizes where it cannot.

A capture holds only under its assumptions. Where one fails within the declared range, the model is
captured again. That capture holds in a region of its own, throughout which the two graphs are compared,
and so on until the regions cover the range.
"""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from vinea._graph.graph import Location
from vinea._graph.tracer import current_builder
from vinea._importers.torch.calling import Call
from vinea._importers.torch.capture import Capture
from vinea._importers.torch.comparison import Region, parting_line
from vinea._importers.torch.interpreter import Interpreter
from vinea._importers.torch.locations import failing_line
from vinea._importers.torch.regions import Regions, Sizes
from vinea._importers.torch.symbols import Assumption
from vinea._importers.torch.weights import Weights
from vinea._shapes import (
    Condition,
    SymBool,
    all_of,
    any_of,
    current_env,
    describe_sizes,
    example_value,
    prove,
    require,
    roots,
    structural_key,
    sym_not,
)
from vinea._shapes.prover import root_names
from vinea._shapes.sampling import along_diagonal
from vinea._shapes.traversal import atoms, holds
from vinea.errors import ConstraintError, VineaError

# Each region costs a capture. Past these limits the assumption is demanded instead.
_MOST_REGIONS = 32
_MOST_REGIONS_FOR_A_FIXED_SIZE = 3
_MOST_GUESSED_REGIONS = 3
# Sizes to capture at when the examples are specs without any.
_GUESSES = (8, 64, 256, 2)


class Coverage:
    """Traces a model for a set of dims. Captures are kept, since export tries several sets."""

    def __init__(self, weights: Weights) -> None:
        self._weights = weights
        self._captures: dict[Any, Capture | VineaError] = {}

    def trace(self, call: Call) -> Any:
        env = current_env()
        assert env is not None
        return _Trace(Regions(call, env, self._weights, self._captures)).run()


class _Trace:
    """Chooses the main capture, traces it, and covers the sizes that it does not."""

    def __init__(self, regions: Regions) -> None:
        self._regions = regions
        #: Sizes outside the main capture's assumptions at which it was found right.
        self.checked: Condition = False

    def run(self) -> Any:
        main = self._main_capture()
        interpreter = Interpreter(
            main, self._regions.call.arrays, self._regions.weights.traced, current_builder()
        )
        # A size that PyTorch fixed is a number throughout the graph, so Vinea's rules would blame the wrong line.
        self._cover(main, [item for item in interpreter.assumptions if _fixes_a_size(item.condition)])
        results = interpreter.run()
        self._cover(main, self._regions.about_inputs(interpreter.assumptions))
        return results

    def _main_capture(self) -> Capture:
        """Return the most general capture that does what the model does at the example's sizes."""
        failure: VineaError | None = None
        if not all(dim.name in self._regions.env.examples for dim in self._regions.dims):
            for least in _GUESSES:
                try:
                    return self._regions.capture_at(self._regions.enlarged(least), oblivious=True)
                except VineaError as error:
                    failure = failure or error
            assert failure is not None
            raise failure
        example = self._regions.env.examples
        # At a size of 0 or 1, PyTorch and the model are both apt to take shortcuts.
        choices = [(2, True), (2, False), (_GUESSES[0], True), (0, True)]
        for least, oblivious in choices if self._regions.free else []:
            sizes = self._regions.enlarged(least) if least else example
            try:
                found, assumptions = self._general_capture(sizes, oblivious)
            except VineaError as error:
                # A refusal with no failure of PyTorch's behind it would only be repeated.
                if sizes == example and error.__cause__ is None and error in self._regions.captures.values():
                    raise
                continue
            for main, assumed in [
                *self._with_a_remainder(assumptions, sizes, oblivious),
                (found, assumptions),
            ]:
                failed = [item for item in assumed if not holds(item.condition, example)]
                region = self._regions.agreeing_region(main, example, failed) if failed else False
                if region is not None:
                    self.checked = region
                    return main
        return self._regions.capture_at(example, oblivious=False)

    def _with_a_remainder(
        self, assumptions: Sequence[Assumption], sizes: Sizes, oblivious: bool
    ) -> list[tuple[Capture, list[Assumption]]]:
        """Capture where a size does not divide evenly, if Python saw that it does and may have skipped padding."""
        even = [
            item.condition for item in assumptions if item.is_branch and _is_a_multiple(item.condition, sizes)
        ]
        uneven = all_of([sym_not(condition) for condition in even])
        known = prove(sym_not(uneven), self._regions.facts()).counterexample if even else None
        if known is not None:
            with suppress(VineaError):
                return [self._general_capture(self._regions.enlarged(2, uneven, known), oblivious)]
        return []

    def _general_capture(self, sizes: Sizes, oblivious: bool) -> tuple[Capture, list[Assumption]]:
        """Capture at `sizes`, or at larger ones if an operator fixed a size here alone, as a slice of one may."""

        def at(sizes: Sizes) -> tuple[Capture, list[Assumption]]:
            found = self._regions.capture_at(sizes, oblivious)
            region = Region(self._regions.env.examples, True, self._regions.env.facts)
            return found, self._regions.about_inputs(self._regions.comparison.assumptions(found, region))

        first = at(sizes)
        fixing = [item for item in first[1] if _fixes_a_size(item.condition)]
        if fixing and not any(item.is_branch for item in fixing):
            with suppress(VineaError):
                second = at(self._regions.enlarged(max([_GUESSES[0], *sizes.values()]) + 3))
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
            verdict = prove(covered, self._regions.facts())
            if verdict.proved:
                return
            if verdict.counterexample is None:
                visits[None] += 1
                if visits[None] <= _MOST_GUESSED_REGIONS and self._covers_a_guess(main, assumptions, covered):
                    continue
                demand(Assumption(covered, "PyTorch assumed it"), "the model could not be checked elsewhere")
                return
            sizes = self._regions.enlarged(2, sym_not(covered), verdict.counterexample)
            failed = [item for item in assumptions if not holds(item.condition, sizes)]
            failed.sort(key=lambda item: not item.is_branch)
            key = structural_key(failed[0].condition)
            visits[key] += 1
            if visits.total() > _MOST_REGIONS or (
                _fixes_a_size(failed[0].condition) and visits[key] > _MOST_REGIONS_FOR_A_FIXED_SIZE
            ):
                demand(self._admitting_example(failed[0]), "the model is captured anew at each other size")
            elif (region := self._regions.agreeing_region(main, sizes, failed)) is not None:
                self.checked = any_of([self.checked, region])
                continue
            else:
                assumption, finding = self._difference(main, self._admitting_example(failed[0]), sizes)
                demand(assumption, finding, self._regions.only(sizes))
            assumptions = [item for item in assumptions if item is not failed[0]]

    def _covers_a_guess(self, main: Capture, assumptions: list[Assumption], covered: Condition) -> bool:
        """Look for sizes on the other side of a branch that the prover cannot decide, and cover them."""
        names = set().union(*[root_names(item.condition) for item in assumptions if item.is_branch])
        dims = [dim for dim in self._regions.dims if dim.name in names]
        uncovered = all_of([*self._regions.facts(), sym_not(covered)])
        sizes = along_diagonal(dims, self._regions.enlarged(2), uncovered) if len(dims) == 2 else None
        if sizes is None:
            return False
        region = self._regions.agreeing_region(
            main, sizes, [x for x in assumptions if not holds(x.condition, sizes)]
        )
        if region is not None:
            self.checked = any_of([self.checked, region])
        return region is not None

    def _admitting_example(self, assumption: Assumption) -> Assumption:
        if example_value(assumption.condition) is not False:
            return assumption
        return assumption._replace(condition=any_of([assumption.condition, self.checked]))

    def _difference(self, main: Capture, assumption: Assumption, sizes: Sizes) -> tuple[Assumption, str]:
        """Say what the model does at `sizes`. PyTorch keeps no line for what it assumes of 0 and 1, so find one."""
        other = next((found for found, _ in self._regions.captures_around(main, sizes)), None)
        if other is not None:
            line = assumption.line or parting_line(main, other)
            return assumption._replace(line=line), f"the model gives another graph at {describe_sizes(sizes)}"
        finding = f"the model cannot be captured at {describe_sizes(sizes)}"
        try:
            self._regions.capture_at(sizes, oblivious=False)
        except VineaError as error:
            cause = error.__cause__ or error
            assumption = assumption._replace(line=assumption.line or failing_line(cause))
            finding += f" ({str(cause).strip().partition(chr(10))[0]})"
        return assumption, finding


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
