"""Decides whether a condition holds at every size: proved, refuted with a counterexample, or unknown.

It looks for sizes that break the condition. A region of sizes is closed by enumeration or by linear
reasoning; one that stays open is split, by a root's remainder or by its range, and simplified again.
"""

import itertools
import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from vinea._shapes.conditions import all_of, compare, parts_of, sym_not
from vinea._shapes.elimination import Budget
from vinea._shapes.expressions import Condition, Dim, Size, SymBool
from vinea._shapes.polynomials import from_terms, multiply, terms_of
from vinea._shapes.relaxation import never_holds
from vinea._shapes.traversal import atoms, distinct_roots, evaluate, holds, roots, substitute

_STEPS = 40_000
_STEPS_PER_RELAXATION = 6_000
_SMALL_REGION = 16
_ENUMERABLE_REGION = 1_100
_LAST_RESORT_REGION = 20_000
_MEMO_SIZE = 20_000


@dataclass(frozen=True)
class Verdict:
    """The prover's answer. A counterexample is within the ranges and satisfies the facts."""

    status: Literal["proved", "refuted", "unknown"]
    counterexample: dict[str, int] | None = None

    @property
    def proved(self) -> bool:
        return self.status == "proved"

    @property
    def refuted(self) -> bool:
        return self.status == "refuted"

    @property
    def unknown(self) -> bool:
        return self.status == "unknown"

    def __bool__(self) -> bool:
        raise TypeError("A verdict has three values: test its .proved, .refuted or .unknown.")


_PROVED, _UNKNOWN = Verdict("proved"), Verdict("unknown")
_memo: dict[str, Verdict] = {}
_names_memo: dict[str, frozenset[str]] = {}


def prove(condition: Condition, facts: Iterable[Condition] = ()) -> Verdict:
    """Decide whether `condition` holds at all sizes within the roots' ranges that satisfy `facts`."""
    related, others = split_facts(condition, facts)
    goal = all_of([*related, sym_not(condition)])
    verdict = _refute(goal)
    if verdict.unknown and isinstance(goal, SymBool):
        verdict = _memo[goal.key] = _enumerate(goal)
    if verdict.counterexample is None:
        return verdict
    unrelated = all_of(others)
    rest = _refute(unrelated)
    if rest.counterexample is None:
        return rest
    return Verdict("refuted", _shrink(unrelated, rest.counterexample) | _shrink(goal, verdict.counterexample))


def always(condition: Condition, facts: Iterable[Condition] = ()) -> bool:
    """Say whether the condition is proved. Cheaper than `prove`, as it prepares no counterexample."""
    if not isinstance(condition, SymBool):
        return bool(condition)
    return _refute(all_of([*split_facts(condition, facts)[0], sym_not(condition)])).proved


def root_names(condition: Condition) -> frozenset[str]:
    """Return the names of a condition's roots."""
    if not isinstance(condition, SymBool):
        return frozenset()
    names = _names_memo.get(condition.key)
    if names is None:
        if len(_names_memo) >= _MEMO_SIZE:
            _names_memo.clear()
        names = _names_memo[condition.key] = frozenset(root.name for root in roots(condition))
    return names


def split_facts(condition: Condition, facts: Iterable[Condition]) -> tuple[list[Condition], list[Condition]]:
    """Separate the facts that share roots with the condition, directly or through others, from the rest."""
    named = [(fact, root_names(fact)) for fact in facts]
    if not named:
        return [], []
    reached, count = set(root_names(condition)), -1
    while count != len(reached):
        count = len(reached)
        for _, names in named:
            if not reached.isdisjoint(names):
                reached |= names
    related = [fact for fact, names in named if names <= reached]
    return related, [fact for fact, names in named if not names <= reached]


def _refute(goal: Condition) -> Verdict:
    """Return "proved" if `goal` holds nowhere, or "refuted" with sizes at which it holds."""
    if not isinstance(goal, SymBool):
        return Verdict("refuted", {}) if goal else _PROVED
    verdict = _memo.get(goal.key)
    if verdict is None:
        if len(_memo) >= _MEMO_SIZE:
            _memo.clear()
        verdict = _memo[goal.key] = _search(goal)
    return verdict


def _search(goal: SymBool) -> Verdict:
    budget = Budget(_STEPS)
    # Each region is the goal over new roots, with the old roots in terms of those. Breadth first, so that
    # a hard region cannot hide an easy counterexample.
    whole: dict[str, Size] = {root.name: root for root in distinct_roots([goal])}
    regions: deque[tuple[Condition, dict[str, Size]]] = deque([(goal, whole)])
    verdict = _PROVED
    while regions:
        region, origin = regions.popleft()
        if region is False:
            continue
        weight = 1 + sum(1 for _ in atoms(region))
        if not budget.spend(20 * weight):
            return _UNKNOWN
        dims = roots(region)
        volume = math.prod(dim.bounds[1] - dim.min + 1 for dim in dims)
        exhaustive = volume <= _SMALL_REGION
        found = _first(region, dims, _points(dims) if exhaustive else _probes(dims))
        if found is None and not exhaustive and isinstance(region, SymBool):
            allowance = Budget(_STEPS_PER_RELAXATION)
            closed = never_holds(region, allowance)
            budget.spend(_STEPS_PER_RELAXATION - allowance.steps)
            if closed:
                continue
            if volume <= _ENUMERABLE_REGION:
                budget.spend(int(volume) * weight // 4)
                found = _first(region, dims, _points(dims))
            else:
                for mapping, extra in _splits(region, dims):
                    moved = {name: substitute(size, mapping) for name, size in origin.items()}
                    regions.append((all_of([extra, substitute(region, mapping)]), moved))
        if found is not None:
            values = {root.name: root.min for size in origin.values() for root in roots(size)} | found
            sizes = {name: evaluate(size, values) for name, size in origin.items()}
            if holds(goal, sizes):
                return Verdict("refuted", sizes)
            # Simplifying removed a division by zero, so this region cannot be trusted either way.
            verdict = _UNKNOWN
    return verdict


def _enumerate(goal: SymBool) -> Verdict:
    """Try every size, if there are few enough. It is too slow for anything but a last resort."""
    dims = roots(goal)
    if math.prod(dim.bounds[1] - dim.min + 1 for dim in dims) > _LAST_RESORT_REGION:
        return _UNKNOWN
    found = _first(goal, dims, _points(dims))
    return _PROVED if found is None else Verdict("refuted", found)


def _first(region: Condition, dims: Sequence[Dim], points: Iterable[Sequence[int]]) -> dict[str, int] | None:
    names = [dim.name for dim in dims]
    for point in points:
        values = dict(zip(names, point, strict=True))
        if holds(region, values):
            return values
    return None


def _points(dims: Sequence[Dim]) -> Iterable[Sequence[int]]:
    return itertools.product(*(range(dim.min, int(dim.bounds[1]) + 1) for dim in dims))


def _probes(dims: Sequence[Dim]) -> Iterator[Sequence[int]]:
    """Yield the likeliest counterexamples: the smallest sizes, and each root a little and much larger."""
    lows = [dim.min for dim in dims]
    highs = [dim.min + 100_003 if dim.max is None else dim.max for dim in dims]
    yield lows
    for index, (low, high) in enumerate(zip(lows, highs, strict=True)):
        for value in (min(low + 1, high), high):
            yield [*lows[:index], value, *lows[index + 1 :]]
    if len(dims) > 1:
        yield [min(low + 2 + index, high) for index, (low, high) in enumerate(zip(lows, highs, strict=True))]
        yield highs


def isolate(condition: SymBool) -> Iterator[tuple[Dim, Size]]:
    """Yield each way to write an equation as `root == an expression of the other roots`."""
    if condition.kind != "eq":
        return
    terms = dict(terms_of(condition.args[0]))
    for monomial, sign in terms.items():
        if abs(sign) == 1 and len(monomial) == 1 and monomial[0].kind == "root":
            value = multiply(from_terms({**terms, monomial: 0}), -sign)
            if monomial[0] not in atoms(value):
                yield monomial[0].args[0], value


def within(size: Size, dim: Dim) -> Condition:
    """Return the condition that `size` is in the range of `dim`."""
    return all_of([compare("ge", size, dim.min), dim.max is None or compare("le", size, dim.max)])


def span(name: str, low: int, high: int | None) -> Size:
    """Return a root with this range, or the one value in it."""
    return low if low == high else Dim(name, min=low, max=high)


def _splits(region: SymBool, dims: Sequence[Dim]) -> list[tuple[dict[str, Size], Condition]]:
    """Return substitutions that between them cover the region, each with a condition that it adds."""
    for part in parts_of(region, "and"):
        for root, value in isolate(part):
            if all(
                atom.kind not in ("floordiv", "mod") or isinstance(atom.args[1], int) for atom in atoms(value)
            ):
                return [({root.name: value}, within(value, root))]
    for atom in atoms(region):
        if atom.kind in ("floordiv", "mod") and isinstance(atom.args[1], int):
            step = next((prime for prime in (2, 3, 5, 7, 11, 13) if atom.args[1] % prime == 0), None)
            for monomial, factor in terms_of(atom.args[0]):
                if step and factor % step and monomial and monomial[0].kind == "root":
                    return [
                        ({monomial[0].args[0].name: size}, True)
                        for size in _residues(monomial[0].args[0], step)
                    ]
    # The narrowest root first, since fixing it often makes the rest linear.
    dim = min(dims, key=lambda dim: (dim.bounds[1] - dim.min, dim.min))
    if dim.min == dim.max:
        return [({dim.name: dim.min}, True)]
    if dim.max is None and dim.min > 2**60:
        return [({}, True)]
    middle = 2 * dim.min if dim.max is None else (dim.min + dim.max) // 2
    halves = (span(dim.name, dim.min, middle), span(dim.name, middle + 1, dim.max))
    return [({dim.name: half}, True) for half in halves]


def _residues(dim: Dim, step: int) -> Iterator[Size]:
    for first in range(dim.min, dim.min + step):
        if dim.max is None or first <= dim.max:
            last = None if dim.max is None else (dim.max - first % step) // step
            yield step * span(dim.name, first // step, last) + first % step


def _shrink(goal: Condition, found: dict[str, int]) -> dict[str, int]:
    """Move each size of a counterexample down as far as it easily goes."""
    sizes = dict(found)
    for dim in roots(goal) * 2:
        name, low = dim.name, dim.min
        nearby = range(low, min(low + 16, sizes[name]))
        sizes[name] = next((size for size in nearby if holds(goal, sizes | {name: size})), sizes[name])
        low += len(nearby)
        while low < sizes[name]:
            middle = (low + sizes[name]) // 2
            if holds(goal, sizes | {name: middle}):
                sizes[name] = middle
            else:
                low = middle + 1
    return sizes
