"""Captures a model at chosen sizes, and finds the region around them in which two captures agree."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from vinea._core.spec import Spec
from vinea._importers.torch.calling import Call
from vinea._importers.torch.capture import Capture, capture
from vinea._importers.torch.comparison import Comparison, Region
from vinea._importers.torch.symbols import Assumption, Symbols
from vinea._importers.torch.weights import Weights
from vinea._shapes import (
    Condition,
    ShapeEnv,
    SymInt,
    all_of,
    evaluate,
    structural_key,
)
from vinea._shapes.prover import root_names
from vinea._shapes.sampling import smallest
from vinea._shapes.traversal import distinct_roots, holds
from vinea.errors import VineaError

Sizes = Mapping[str, int]


@dataclass
class Regions:
    """One call's dims, and the captures that have been made for it so far."""

    call: Call
    env: ShapeEnv
    weights: Weights
    captures: dict[Any, Capture | VineaError]

    def __post_init__(self) -> None:
        self.shapes = [array.shape for array in self.call.arrays]
        self.free = [size for shape in self.shapes for size in shape if isinstance(size, SymInt)]
        self.dims = distinct_roots(self.free)
        self.comparison = Comparison(self.call, self.weights, self.dims)

    def only(self, sizes: Sizes) -> Condition:
        return all_of([dim == sizes[dim.name] for dim in self.dims])

    def agreeing_region(self, main: Capture, sizes: Sizes, failed: Sequence[Assumption]) -> Condition | None:
        """Return a region around `sizes` in which the model does what `main` does, if there is one."""
        for other, condition in self.captures_around(main, sizes):
            region = Region(sizes, condition, self.facts())
            try:
                assumed = self.about_inputs(self.comparison.assumptions(other, region))
            except VineaError:
                continue
            condition = all_of([condition, *[item.condition for item in assumed]])
            if holds(condition, sizes):
                branches = [item.condition for item in failed if item.is_branch]
                agrees = self.comparison.agree(main, other, Region(sizes, condition, self.facts()), branches)
                return condition if agrees else None
        # PyTorch traces both sides of a `cond`, so a capture can fail at sizes where the model runs.
        return self.only(sizes) if self.comparison.agrees_at(main, sizes) else None

    def captures_around(self, main: Capture, sizes: Sizes) -> Iterator[tuple[Capture, Condition]]:
        """Yield captures whose assumptions hold at `sizes`, with those assumptions. Known ones come first."""

        def candidates() -> Iterator[Capture]:
            yield from [known for known in self.captures.values() if isinstance(known, Capture)]
            for oblivious in (True, False):
                try:
                    yield self.capture_at(sizes, oblivious)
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

    def capture_at(self, sizes: Sizes, oblivious: bool) -> Capture:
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

    def enlarged(self, least: int, condition: Condition = True, known: Sizes | None = None) -> Sizes:
        """Return sizes near the example's at which `condition` holds, and many free axes have `least` or more.

        `known` are any sizes at which it holds.
        """
        examples = self.env.examples
        found = {dim.name: examples.get(dim.name, dim.min) for dim in self.dims} | dict(known or {})
        wishes = [size >= least for size in self.free]
        wishes += [dim == examples[dim.name] for dim in self.dims if dim.name in examples]
        wanted = all_of([*self.facts(), condition])
        for wish in wishes:
            stricter = all_of([wanted, wish])
            if sizes := found if holds(stricter, found) else smallest(self.dims, stricter):
                wanted, found = stricter, sizes
        return found

    def facts(self) -> list[Condition]:
        return [fact for fact in self.env.facts if self._is_about_inputs(fact)]

    def about_inputs(self, assumptions: Sequence[Assumption]) -> list[Assumption]:
        # Python cannot branch on a size that depends on data, so those need no covering.
        return [item for item in assumptions if self._is_about_inputs(item.condition)]

    def _is_about_inputs(self, condition: Condition) -> bool:
        return root_names(condition) <= {dim.name for dim in self.dims}
