"""Suggests dims under which a refused program exports.

Each condition may first rewrite a root in terms of others, or of a new one. Ranges are narrowed last, for all
the conditions at once.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass

from vinea._shapes.boxes import widest_box, width
from vinea._shapes.conditions import all_of, parts_of
from vinea._shapes.expressions import Condition, Dim, Size, SymBool
from vinea._shapes.planning import Axis, plan
from vinea._shapes.polynomials import bounds, terms_of
from vinea._shapes.prover import always, isolate, root_names, span, within
from vinea._shapes.sampling import smallest
from vinea._shapes.traversal import atoms, distinct_roots, evaluate, holds, roots, structural_key, substitute
from vinea.errors import ConstraintError

_LARGEST_MODULUS = 4096
_MOST_OPTIONS = 24


@dataclass(frozen=True, eq=False)
class _State:
    sizes: dict[str, Size]  # Each original root, in terms of the present ones.
    examples: dict[str, int]  # Of the present roots.
    conditions: tuple[Condition, ...]
    limits: tuple[Condition, ...] = ()  # That each rewritten root stays in its range.

    def rewrite(self, dim: Dim, value: Size, new: Mapping[str, int] | None = None) -> _State:
        mapping = {dim.name: value}
        return _State(
            {name: substitute(size, mapping) for name, size in self.sizes.items()},
            {**self.examples, **(new or {})},
            tuple(substitute(condition, mapping) for condition in self.conditions),
            (*(substitute(limit, mapping) for limit in self.limits), within(value, dim)),
        )

    def new_name(self, replacing: Dim) -> str:
        if replacing.name not in self.sizes:
            return replacing.name
        return next(_free_names(self.examples))

    def narrowed(self, conditions: Sequence[Condition]) -> dict[str, Size]:
        box = widest_box([*self.limits, *conditions], self.examples)
        return {name: substitute(size, box) for name, size in self.sizes.items()}


def suggest(
    dims: Sequence[Dim], examples: Mapping[str, int], conditions: Sequence[Condition]
) -> dict[str, Size]:
    """Return a wide substitution that admits the example, and under which every condition is proved.

    It holds only the roots that change, and is empty if nothing needs to change or nothing can help.
    Conditions on other roots, such as sizes that depend on data, are left out.
    """
    names = {dim.name for dim in dims}
    goal = all_of(condition for condition in conditions if root_names(condition) <= names)
    start = _example_for(dims, examples, goal)
    if start is None or not isinstance(goal, SymBool):
        return {}
    parts = sorted(parts_of(goal, "and"), key=lambda part: part.kind != "eq")
    state = _State({dim.name: dim for dim in dims}, {**examples, **start}, tuple(parts))
    for index in range(len(parts)):
        if not always(state.conditions[index]):
            options = [state, *itertools.islice(filter(_solvable, _options(state, index)), _MOST_OPTIONS)]
            if len(options) > 1:
                state = max(options, key=lambda option: _width_after(option, index))
    sizes = _renumbered(state.narrowed(state.conditions), names.union(examples))
    return {
        dim.name: sizes[dim.name] for dim in dims if structural_key(sizes[dim.name]) != structural_key(dim)
    }


def describe_fix(substitution: Mapping[str, Size], dims: Sequence[Dim]) -> str:
    """Return a substitution as text, such as `n = 2 * k, with k = Dim('k', min=1, max=32)`."""
    introduced = {dim.name for dim in dims}
    derived, narrowed = [], []
    for dim in dims:
        size = substitution.get(dim.name, dim)
        if isinstance(size, Dim) and size.name == dim.name:
            if size.key != dim.key:
                narrowed.append(f"{dim.name} = {size!r}")
            continue
        new = [root for root in roots(size) if root.name not in introduced]
        introduced.update(root.name for root in new)
        definitions = " and ".join(f"{root.name} = {root!r}" for root in new)
        derived.append(f"{dim.name} = {size}" + (f", with {definitions}" if new else ""))
    return "; ".join(derived + narrowed)


def _free_names(taken: Container[str]) -> Iterator[str]:
    names = itertools.chain("k", (f"k{number}" for number in itertools.count(2)))
    return (name for name in names if name not in taken)


def _renumbered(sizes: dict[str, Size], taken: set[str]) -> dict[str, Size]:
    """Name the new roots k, k2, ... in order, without the gaps that the search left."""
    new = [root for root in distinct_roots(sizes.values()) if root.name not in taken]
    names = _free_names(taken)
    mapping = {root.name: span(next(names), root.min, root.max) for root in new}
    return {name: substitute(size, mapping) for name, size in sizes.items()}


def _example_for(dims: Sequence[Dim], examples: Mapping[str, int], goal: Condition) -> dict[str, int] | None:
    """Return the example's sizes, completed where it has none, or None if they break the goal."""
    given = {dim.name: examples[dim.name] for dim in dims if dim.name in examples}
    missing = [dim for dim in dims if dim.name not in given]
    rest = substitute(goal, given)
    # Sizes above the very smallest are more likely to lie in a wide range.
    roomy = all_of([rest, *(dim >= dim.min + 2 for dim in missing)])
    found = smallest(missing, roomy) or smallest(missing, rest)
    return None if found is None else given | found


def _width_after(state: _State, index: int) -> tuple[int, int, int]:
    return width(list(state.narrowed(state.conditions[: index + 1]).values()))


def _solvable(state: _State) -> bool:
    sizes = list(state.sizes.values())
    try:
        plan(
            [Axis(0, position, size) for position, size in enumerate(sizes)],
            distinct_roots(sizes),
        )
    except ConstraintError:
        return False
    return True


def _options(state: _State, index: int) -> Iterator[_State]:
    """Yield the states that one rewrite reaches, then those that a second adds, as `2 * n == 3 * m` needs."""
    first = list(_rewrites(state, index))
    yield from first
    if not any(always(option.conditions[index]) for option in first):
        for option in first:
            yield from (second for second in _rewrites(option, index) if always(second.conditions[index]))


def _rewrites(state: _State, index: int) -> Iterator[_State]:
    for part in _comparisons(state.conditions[index], state.examples):
        yield from _by_equation(state, part)
        yield from _by_residue(state, part)
        yield from _by_multiple(state, part)
        yield from _by_slack(state, part)


def _comparisons(condition: Condition, examples: Mapping[str, int]) -> Iterator[SymBool]:
    """Yield the comparisons within a condition that make it true at the example."""
    if isinstance(condition, SymBool) and holds(condition, examples):
        if condition.kind in ("and", "or"):
            for part in condition.args:
                yield from _comparisons(part, examples)
        else:
            yield condition


def _natural_first(state: _State, condition: Condition) -> list[tuple[Dim, Size]]:
    """Solve an equation for each root: `m = n + 1` before `n = m - 1`, and later roots before earlier."""
    order = {name: position for position, name in enumerate(reversed(state.sizes | state.examples))}
    solutions = isolate(condition) if isinstance(condition, SymBool) else ()
    return sorted(
        solutions, key=lambda s: (sum(factor < 0 for _, factor in terms_of(s[1])), order[s[0].name])
    )


def _by_equation(state: _State, condition: SymBool) -> Iterator[_State]:
    solutions = _natural_first(state, condition)
    for dim, value in solutions[:1]:
        yield state.rewrite(dim, value)
    if condition.kind == "eq" and not solutions:
        # For n // 2 == m // 2 and the like, try the relation that the example shows.
        for pair in itertools.combinations(roots(condition), 2):
            small, large = sorted(pair, key=lambda dim: state.examples[dim.name])
            value = small + state.examples[large.name] - state.examples[small.name]
            if always(substitute(condition, {large.name: value})):
                yield state.rewrite(large, value)


def _by_residue(state: _State, condition: SymBool) -> Iterator[_State]:
    """Rewrite a root as `modulus * k + residue`."""
    moduli = [
        a.args[1] for a in atoms(condition) if a.kind in ("floordiv", "mod") and isinstance(a.args[1], int)
    ]
    if condition.kind == "eq":
        moduli += [abs(factor) for monomial, factor in terms_of(condition.args[0]) if monomial]
    product = math.prod(moduli)
    divisors = {number for number in range(2, min(product, _LARGEST_MODULUS) + 1) if product % number == 0}
    candidates = sorted(divisors.union(moduli) - {1})
    for dim in roots(condition):
        name = state.new_name(dim)
        rewrites = []
        for modulus in candidates:
            quotient, residue = divmod(state.examples[dim.name], modulus)
            last = None if dim.max is None else (dim.max - residue) // modulus
            value = modulus * span(name, -((residue - dim.min) // modulus), last) + residue
            rewrites.append((value, quotient))
            if always(substitute(condition, {dim.name: value})):
                rewrites = rewrites[-1:]
                break
        for value, quotient in rewrites[:6]:
            yield state.rewrite(dim, value, {name: quotient})


def _by_multiple(state: _State, condition: SymBool) -> Iterator[_State]:
    """Rewrite `n` as `m * k`, where the condition divides `n` by `m`."""
    for atom in atoms(condition):
        if atom.kind in ("floordiv", "mod") and isinstance(atom.args[0], Dim):
            dim, divisor = atom.args
            if isinstance(divisor, int) or dim.name in (root.name for root in roots(divisor)):
                continue
            step = evaluate(divisor, state.examples)
            if step > 0 and state.examples[dim.name] % step == 0:
                name = state.new_name(dim)
                factor = span(name, min(dim.min, 1), dim.max)
                yield state.rewrite(dim, divisor * factor, {name: state.examples[dim.name] // step})


def _by_slack(state: _State, condition: SymBool) -> Iterator[_State]:
    """Rewrite `m` as `n + k`, where the condition is `m >= n`."""
    if condition.kind != "ge" or len(roots(condition)) < 2:
        return
    slack = condition.args[0]
    for dim, floor in _natural_first(state, slack == 0):
        if structural_key(dim - floor) == structural_key(slack):
            name, most = state.new_name(dim), bounds(slack)[1]
            extra = span(name, 0, most if isinstance(most, int) and most < 2**63 else None)
            yield state.rewrite(dim, floor + extra, {name: evaluate(slack, state.examples)})
            return
