"""Shows that linear constraints have no integer solution, by Fourier-Motzkin elimination with rounding."""

import math
from collections.abc import Iterable
from typing import TypeAlias

from vinea._shapes.expressions import Monomial

# A linear form. Each monomial is one integer variable, and the empty monomial holds the constant.
Row: TypeAlias = dict[Monomial, int]

_MOST_ROWS = 300


class Budget:
    """Steps left for one question. Counting steps, not time, gives the same answer on every machine."""

    def __init__(self, steps: int) -> None:
        self.steps = steps

    def spend(self, steps: int) -> bool:
        """Take some steps, and say whether there were enough."""
        self.steps -= steps
        return self.steps >= 0


def infeasible(zero: list[Row], non_negative: list[Row], budget: Budget) -> bool:
    """Return True only if no integers make the first rows zero and the second non-negative."""
    zero = list(zero)
    while zero:
        equation = zero.pop()
        common = math.gcd(*(factor for variable, factor in equation.items() if variable))
        constant = equation.get((), 0)
        if constant % common if common else constant:
            return True
        if not common:
            continue
        equation = {variable: factor // common for variable, factor in equation.items()}
        pivot = min((variable for variable in equation if variable), key=lambda v: abs(equation[v]))
        lead = equation[pivot]
        if abs(lead) == 1:
            change = {variable: factor * lead for variable, factor in equation.items()}
        else:
            # A step of Euclid's algorithm, as a change of variable, until a coefficient is 1.
            change = {variable: factor // lead for variable, factor in equation.items() if variable != pivot}
            zero.append(equation)
        zero, non_negative = (
            [_combine(row, 1, change, -row[pivot]) if pivot in row else row for row in rows]
            for rows in (zero, non_negative)
        )
    return _inequalities_infeasible(non_negative, budget)


def _combine(first: Row, first_scale: int, second: Row, second_scale: int) -> Row:
    total = {variable: factor * first_scale for variable, factor in first.items()}
    for variable, factor in second.items():
        total[variable] = total.get(variable, 0) + factor * second_scale
    return {variable: factor for variable, factor in total.items() if factor}


def _tighten(rows: Iterable[Row]) -> list[Row] | None:
    """Round each row to lowest terms and keep the strongest of parallel ones. None is a contradiction."""
    strongest: dict[frozenset[tuple[Monomial, int]], Row] = {}
    for row in rows:
        terms = [term for term in row.items() if term[0]]
        if not terms:
            if row.get((), 0) < 0:
                return None
            continue
        common = math.gcd(*[factor for _, factor in terms])
        if common > 1:
            row = {variable: factor // common for variable, factor in row.items()}
            terms = [term for term in row.items() if term[0]]
        direction = frozenset(terms)
        if direction not in strongest or row.get((), 0) < strongest[direction].get((), 0):
            strongest[direction] = row
    return list(strongest.values())


def _inequalities_infeasible(inequalities: list[Row], budget: Budget) -> bool:
    while (rows := _tighten(inequalities)) is not None:
        if not rows or not budget.spend(len(rows)):
            return False
        # Per variable: its lower bounds, its upper bounds, and its largest coefficient in each.
        uses: dict[Monomial, list[int]] = {}
        for row in rows:
            for variable, factor in row.items():
                if variable:
                    use = uses.setdefault(variable, [0, 0, 0, 0])
                    use[factor < 0] += 1
                    use[2 + (factor < 0)] = max(use[2 + (factor < 0)], abs(factor))
        # Eliminating a variable loses nothing over the integers if one side has only unit coefficients.
        pivot = min(uses, key=lambda v: (min(uses[v][2:]) > 1, uses[v][0] * uses[v][1]))
        if uses[pivot][0] * uses[pivot][1] > _MOST_ROWS:
            return False
        lower = [row for row in rows if row.get(pivot, 0) > 0]
        upper = [row for row in rows if row.get(pivot, 0) < 0]
        inequalities = [row for row in rows if pivot not in row]
        inequalities += [_combine(low, -high[pivot], high, low[pivot]) for low in lower for high in upper]
    return True
