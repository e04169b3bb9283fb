"""Plans how to find each root from the sizes of real inputs."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, cast

from vinea._shapes.conditions import compare
from vinea._shapes.expressions import Dim, Monomial, Size, SymInt
from vinea._shapes.polynomials import as_atom, from_terms, terms_of, without
from vinea._shapes.prover import always
from vinea._shapes.traversal import evaluate, roots, substitute
from vinea.errors import ConstraintError


class Axis(NamedTuple):
    """One axis of one argument, and its declared size."""

    argument: int
    position: int
    size: Size


@dataclass(frozen=True, eq=False)
class Step:
    """Finds one root: the weighted sum of some real axes equals `total`, in which it is the only unknown.

    Either `total` is `scale * dim + offset`, or `scale` is None and `total` strictly increases with the dim.
    """

    dim: Dim
    weights: tuple[tuple[int, Axis], ...]
    total: Size
    scale: Size | None = None
    offset: Size = 0

    def solve(self, measured: int, known: Mapping[str, int]) -> int | None:
        """Return the root's value for a measured sum, or None if there is no whole one."""
        if self.scale is not None:
            value, remainder = divmod(measured - evaluate(self.offset, known), evaluate(self.scale, known))
            return None if remainder else cast(int, value)
        # Each step up adds at least 1, which bounds the search.
        name, low = self.dim.name, self.dim.min
        high = low + measured - evaluate(self.total, {**known, name: low})
        high = high if self.dim.max is None else min(high, self.dim.max)
        while low <= high:
            middle: int = (low + high) // 2
            reached = evaluate(self.total, {**known, name: middle})
            if reached == measured:
                return middle
            low, high = (middle + 1, high) if reached < measured else (low, middle - 1)
        return None


def plan(axes: Sequence[Axis], dims: Sequence[Dim]) -> list[Step]:
    """Return a step for each root, in an order in which they can run."""
    steps: dict[str, Step] = {}
    for axis in axes:
        if isinstance(axis.size, Dim):
            steps.setdefault(axis.size.name, Step(axis.size, ((1, axis),), axis.size, 1))
    while unknown := {dim.name: dim for dim in dims if dim.name not in steps}:
        equations = [
            _Equation({axis[:2]: (1, axis)}, axis.size) for axis in axes if _unknowns(axis.size, unknown)
        ]
        step = _first_step(equations, unknown) or _first_step(_eliminate(equations, unknown), unknown)
        if step is None:
            fixed = next((dim for dim in unknown.values() if dim.min == dim.max), None)
            if fixed is None:
                raise _unsolvable(list(unknown.values()), [equation.total for equation in equations])
            step = Step(fixed, (), fixed - fixed.min, 1, -fixed.min)
        steps[step.dim.name] = step
    return list(steps.values())


class _Equation(NamedTuple):
    weights: dict[tuple[int, int], tuple[int, Axis]]
    total: Size


def _unknowns(size: Size, unknown: Mapping[str, Dim]) -> list[Dim]:
    return [dim for dim in roots(size) if dim.name in unknown]


def _first_step(equations: Sequence[_Equation], unknown: Mapping[str, Dim]) -> Step | None:
    for make in (_linear_step, _monotonic_step):
        for equation in equations:
            dims = _unknowns(equation.total, unknown)
            if len(dims) == 1 and (step := make(dims[0], tuple(equation.weights.values()), equation.total)):
                return step
    return None


def _linear_step(dim: Dim, weights: tuple[tuple[int, Axis], ...], total: Size) -> Step | None:
    atom = as_atom(dim)
    assert atom is not None
    scale = from_terms({without(m, (atom,)) or (): factor for m, factor in terms_of(total) if atom in m})
    offset = from_terms({monomial: factor for monomial, factor in terms_of(total) if atom not in monomial})
    if any(_unknowns(part, {dim.name: dim}) for part in (scale, offset)) or not always(
        compare("ne", scale, 0)
    ):
        return None
    return Step(dim, weights, total, scale, offset)


def _monotonic_step(dim: Dim, weights: tuple[tuple[int, Axis], ...], total: Size) -> Step | None:
    if dim.min == dim.max:
        return None
    before = Dim(dim.name, min=dim.min, max=None if dim.max is None else dim.max - 1)
    rise = substitute(total, {dim.name: before + 1}) - substitute(total, {dim.name: before})
    for sign in (1, -1):
        if always(compare("gt", sign * rise, 0)):
            return Step(dim, tuple((sign * weight, axis) for weight, axis in weights), sign * total)
    return None


def _eliminate(equations: Sequence[_Equation], unknown: Mapping[str, Dim]) -> list[_Equation]:
    """Gauss-Jordan elimination over the integers, with each monomial that holds an unknown as a variable."""
    rows = list(equations)
    for index in range(len(rows)):
        row = rows[index]
        pivot = next(
            (term for term in terms_of(row.total) if _unknowns(from_terms({term[0]: 1}), unknown)), None
        )
        if pivot is not None:
            rows = [other if other is row else _cancel(other, row, *pivot) for other in rows]
    return rows


def _cancel(target: _Equation, row: _Equation, variable: Monomial, lead: int) -> _Equation:
    factor = dict(terms_of(target.total)).get(variable)
    if factor is None:
        return target
    common = math.gcd(lead, factor)
    lead, factor = lead // common, factor // common
    weights = {place: (lead * weight, axis) for place, (weight, axis) in target.weights.items()}
    for place, (weight, axis) in row.weights.items():
        weights[place] = (weights.get(place, (0, axis))[0] - factor * weight, axis)
    kept = {place: entry for place, entry in weights.items() if entry[0]}
    return _Equation(kept, lead * target.total - factor * row.total)


def _unsolvable(dims: Sequence[Dim], sizes: Sequence[Size]) -> ConstraintError:
    names = " and ".join(dim.name for dim in dims)
    text = (
        f"Cannot solve {names} from the input shapes: the sizes {', '.join(dict.fromkeys(map(str, sizes)))} "
        f"do not settle one value. Give {dims[0].name} an axis of its own, or declare those axes as new dims."
    )
    for size in sizes:
        for monomial, _ in size.terms if isinstance(size, SymInt) else ():
            for atom in monomial:
                if len(monomial) > 1 and atom.kind == "root" and atom.low == 0:
                    return ConstraintError(f"{text} The factor {atom.args[0].name} may be 0: min=1 may help.")
    return ConstraintError(text)
