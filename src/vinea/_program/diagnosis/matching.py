"""Finds the first of a source's arrays that its program does not compute, with both in float64.

Arrays are paired by value and not by position, so the program may be from a file, or from an older model.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from vinea._core.backend import NumpyArray
from vinea._core.registry import get_backend
from vinea._graph.graph import Constant, Graph, Location, Value
from vinea._importers.source import Source, Step
from vinea._program.diagnosis.stepping import Values, in_float64, on_backend, run_graph, widened
from vinea._program.differences import relative_difference
from vinea._program.export import export_source
from vinea._program.templates import fill_template, named_leaves

# A program holds Python's numbers in float32, so even in float64 the two can be this far apart.
_SAME = 1e-6
# Those roundings grow as the source's own do, and stay within this many times as large.
_MARGIN = 4
_SAMPLES = 64


class Match(NamedTuple):
    """One of the source's arrays, without its values.

    Attributes:
        gap: How far it is in float64 from the program's nearest array.
        nearest: That array's place in the program, if one has its shape.
        noise: How far it is in its own dtype from itself in float64.
    """

    operator: str | None
    location: Location
    operands: tuple[object, ...]
    name: str | None
    gap: float
    nearest: Value | None
    noise: float

    @property
    def is_wrong(self) -> bool:
        return self.gap > max(_SAME, _MARGIN * self.noise)


class Matching:
    """A run of the source, with each of its arrays held against all of the program's."""

    def __init__(
        self, source: Source, args: tuple[Any, ...], kwargs: dict[str, Any], graph: Graph, values: Values
    ) -> None:
        self._graph, self._values = graph, values
        self._by_shape: dict[tuple[int, ...], list[Value]] = {}
        for value, array in values.items():
            self._by_shape.setdefault(array.shape, []).append(value)
        self._matches: dict[object, Match] = {}
        keys = source.replay(args, kwargs, self._visit)
        if keys is NotImplemented:
            keys = self._replay_traced(source, args, kwargs)
        self._results = dict(named_leaves(keys, "result"))

    def of_result(self, result: str) -> Match | None:
        return self._matches.get(self._results[result])

    def gap_of(self, result: str, output: Value) -> float:
        """Return how far a result is from the program's own `output`, in float64."""
        match = self.of_result(result)
        if match is None or match.nearest is None:
            return 0.0 if match is None else math.inf
        return max(match.gap, relative_difference(self._values[output], self._values[match.nearest]))

    def first_wrong(self, result: str) -> Sequence[Match]:
        """Return the first wrong array that leads to a result. If that is a weight, its first reader follows."""
        # An array that the program lacks is of no account unless what follows from it differs too.
        apart = self._leading_to(result, lambda match: match.gap > _SAME)
        if not apart:
            return self._spoiled([self._results[result]], None)
        for match in apart.values():
            if match.operator is not None:
                held = [apart[key] for key in match.operands if key in apart and apart[key].operator is None]
                if held:
                    return [held[0], match]
                if match.is_wrong:
                    return self._spoiled(match.operands, match.location) or [match]
        return []

    def first_noisy(self, result: str, tolerance: float) -> Match | None:
        """Return the first array on the way to a result in which rounding has grown past `tolerance`."""
        return next(iter(self._leading_to(result, lambda match: match.noise > tolerance).values()), None)

    def _spoiled(self, keys: Sequence[object], reader: Location | None) -> Sequence[Match]:
        """Find among some arrays one that the program has only within an operator, which then spoils it."""
        for match in [self._matches[key] for key in keys if key in self._matches]:
            if match.gap > _SAME or match.nearest is None or match.nearest.node is None:
                continue
            array = self._values[match.nearest]
            twins = {
                value
                for value in self._by_shape[array.shape]
                if relative_difference(self._values[value], array) <= _SAME
            }
            readers = {node.location for node in self._graph.walk() if twins.intersection(node.operands)}
            home = match.nearest.node.location
            if home.operator and readers == {home} and home != reader:
                first = next(other for other in self._matches.values() if other.nearest in twins)
                return [first._replace(gap=math.inf)]
        return []

    def _leading_to(self, result: str, follow: Callable[[Match], bool]) -> dict[object, Match]:
        """Return, in order, the arrays that reach a result through others that `follow` also accepts."""
        wanted, found = {self._results[result]}, {}
        for key, match in reversed(self._matches.items()):
            if key in wanted and follow(match):
                found[key] = match
                wanted.update(match.operands)
        return dict(reversed(found.items()))

    def _visit(self, step: Step) -> None:
        fits = step.value.shape == step.exact.shape
        noise = relative_difference(step.value, step.exact) if fits else math.inf
        self._matches[step.key] = Match(
            step.operator, step.location, step.operands, step.name, *self._nearest(step.exact), noise
        )

    def _nearest(self, exact: NumpyArray) -> tuple[float, Value | None]:
        places = np.linspace(0, exact.size - 1, min(exact.size, _SAMPLES)).astype(np.intp)
        candidates = self._by_shape.get(exact.shape, [])
        # A few elements put the likeliest first, so that a full comparison or two usually settles it.
        sample = exact.flat[places]
        order = sorted(candidates, key=lambda x: relative_difference(self._values[x].flat[places], sample))
        least, nearest = math.inf, None
        for value in order:
            if (gap := relative_difference(self._values[value], exact)) < least:
                least, nearest = gap, value
            if least <= _SAME:
                break
        return least, nearest

    def _replay_traced(self, source: Source, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """A source that is written in Vinea's ops is traced again, at these very sizes."""
        contents = export_source(source, args, kwargs, None)._contents
        graph, inputs = contents.graph, contents.signature.flatten(args, kwargs)
        own = run_graph(graph, inputs, {}, partial(on_backend, get_backend("numpy")))
        exact = run_graph(graph, inputs, {}, in_float64)
        for value in filter(exact.__contains__, own):
            node = value.node
            operator, location = (node.op.name, node.location) if node else (None, Location())
            operands = tuple(node.uses()) if node else ()
            name = value.names[0] if isinstance(value, Constant) and value.names else None
            self._visit(Step(value, operator, location, operands, own[value], widened(exact[value]), name))
        return fill_template(contents.results, graph.outputs)
