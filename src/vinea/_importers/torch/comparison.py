"""Decides whether two captures of one model compute the same throughout a region of sizes."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

import torch

from vinea._core.nest import leaves, map_nest
from vinea._core.registry import get_backend
from vinea._core.scope import Scope
from vinea._core.spec import Spec
from vinea._core.wrapper import Wrapper, unwrap, wrap
from vinea._graph.tracer import Builder
from vinea._importers.torch import probes
from vinea._importers.torch.calling import Call, as_numpy
from vinea._importers.torch.capture import Capture
from vinea._importers.torch.equivalence import Equivalence
from vinea._importers.torch.interpreter import Interpreter
from vinea._importers.torch.locations import Line, line_of
from vinea._importers.torch.rows.table import calls_in
from vinea._importers.torch.symbols import Assumption
from vinea._importers.torch.weights import Weights
from vinea._shapes import Condition, Dim, ShapeEnv, evaluate, prove, structural_key, substitute
from vinea._shapes.prover import root_names
from vinea._shapes.sampling import sample_sizes
from vinea.errors import VineaError

_OTHER_SIZES = 3
# PyTorch's limits on sizes lie in the millions and billions, where running the model would take all memory.
_MOST_ELEMENTS = 2**22


@dataclass(frozen=True)
class Region:
    """The sizes at which `condition` and the `facts` hold. `sizes` is one of them."""

    sizes: Mapping[str, int]
    condition: Condition
    facts: Sequence[Condition]


@dataclass(frozen=True)
class Comparison:
    call: Call
    weights: Weights
    dims: Sequence[Dim]

    def assumptions(self, capture: Capture, region: Region) -> list[Assumption]:
        """Interpret a capture within a region, apart from the trace, and return what it assumes."""
        with self._scratch(region, {}) as (builder, arrays, env):
            interpreter = Interpreter(capture, arrays, self.weights.traced, builder)
            interpreter.run()
        return interpreter.assumptions + [Assumption(item.condition, item.reason) for item in env.violations]

    def agree(self, main: Capture, other: Capture, region: Region, branches: Sequence[Condition]) -> bool:
        """Say whether `main` is right in the region where `other` is. Python branched on `branches` to get there."""
        known = [*region.facts, region.condition]
        pinned = {
            dim.name: region.sizes[dim.name]
            for dim in self.dims
            if prove(dim == region.sizes[dim.name], known).proved
        }
        try:
            with self._scratch(region, pinned) as (builder, arrays, _):
                mine, theirs = [
                    Interpreter(capture, arrays, self.weights.traced, builder if checked else None).run()
                    for capture, checked in ((main, False), (other, True))
                ]
        except VineaError:
            return False
        # A builder gives a repeated call its first result, so equal computations end in the same values.
        if _outline(mine, unwrap) == _outline(theirs, unwrap):
            return True
        if _outline(mine, _type_of) != _outline(theirs, _type_of):
            return False
        # Samples cannot vouch for code of the user's over a range of sizes, only at single ones.
        if not all(root_names(branch) <= pinned.keys() for branch in branches):
            values = [[unwrap(leaf) for leaf in leaves(results)] for results in (mine, theirs)]
            with suppress(VineaError):
                return Equivalence(builder.graph, region.sizes, known).same(*values)
            return False
        points = [region.sizes, *sample_sizes(self.dims, region.sizes, known, _OTHER_SIZES)]
        numbers = probes.numbers_apart(main.program.graph_module, other.program.graph_module)
        return all(self.agrees_at(main, sizes, numbers) for sizes in points)

    def agrees_at(self, main: Capture, sizes: Mapping[str, int], numbers: Sequence[float] = ()) -> bool:
        """Say whether `main` gives what the model itself does, on several inputs of these sizes."""
        specs = [Spec([evaluate(size, sizes) for size in x.shape], x.dtype) for x in self.call.arrays]
        if sum(math.prod(spec.shape) for spec in specs) > _MOST_ELEMENTS:
            return False
        compared, numpy = 0, get_backend("numpy")
        for arrays in probes.inputs(specs, self.call.examples, numbers):
            try:
                expected = self.call.run(arrays)
            except Exception:
                # The model refuses these values, so they say nothing.
                continue
            try:
                with ShapeEnv(), Scope(numpy), numpy.quiet():
                    inputs = [wrap(array) for array in arrays]
                    found = Interpreter(main, inputs, lambda tensor: wrap(as_numpy(tensor)), None).run()
                    if not all(map(probes.is_close, leaves(found), leaves(expected))):
                        return False
            except VineaError:
                return False
            compared += 1
        return compared > 0

    @contextmanager
    def _scratch(
        self, region: Region, pinned: Mapping[str, int]
    ) -> Iterator[tuple[Builder, list[Any], ShapeEnv]]:
        names = [dim.name for dim in self.dims]
        facts = [substitute(fact, pinned) for fact in (*region.facts, region.condition)]
        with ShapeEnv(region.sizes, facts=facts, reserved=names, apart=True) as env, Builder() as builder:
            specs = [Spec([substitute(size, pinned) for size in x.shape], x.dtype) for x in self.call.arrays]
            yield builder, [wrap(builder.input(spec)) for spec in specs], env


def parting_line(main: Capture, other: Capture) -> Line | None:
    """Return the line of a branch that only one of two captures asked about, or else where their graphs part."""
    asked = [{guard.line for guard in capture.guards if guard.is_branch} for capture in (main, other)]
    if lines := [line for line in asked[0] ^ asked[1] if line]:
        return min(lines)
    mine, theirs = [
        [
            (node.target, line_of(node))
            for node in calls_in(capture.program.graph_module)
            if _is_computed(node)
        ]
        for capture in (main, other)
    ]
    apart = [step for pair in zip_longest(mine, theirs) if pair[0] != pair[1] for step in pair if step]
    return next((line for _, line in [*apart, *mine] if line), None)


def _is_computed(node: Any) -> bool:
    return isinstance(node.meta.get("val"), (torch.Tensor, tuple, list))


def _type_of(array: Any) -> Any:
    return array.dtype, array.ndim


def _outline(results: Any, describe: Any) -> Any:
    return map_nest(
        lambda leaf: describe(leaf) if isinstance(leaf, Wrapper) else structural_key(leaf), results
    )
