"""Relaxes a condition to cases of linear constraints, in which each atom and each product is a variable.

Every real solution solves some case, so if no case has a solution the condition never holds.
"""

from __future__ import annotations

from dataclasses import dataclass, field

from vinea._shapes.conditions import sym_not
from vinea._shapes.division import floordiv
from vinea._shapes.elimination import Budget, Row, infeasible
from vinea._shapes.expressions import Atom, Bound, Condition, Monomial, Size, SymBool
from vinea._shapes.polynomials import add, bounds, from_terms, monomial_bounds, multiply, terms_of, without


@dataclass
class _Case:
    zero: list[Row] = field(default_factory=list)
    non_negative: list[Row] = field(default_factory=list)
    choices: list[list[_Case]] = field(default_factory=list)


def never_holds(condition: SymBool, budget: Budget) -> bool:
    """Return True only if the condition is false at every size."""
    relaxation = _Relaxation()
    return _closed([relaxation.case(condition), relaxation.definitions], budget)


def _closed(cases: list[_Case], budget: Budget, decided: int = 0) -> bool:
    zero = [row for case in cases for row in case.zero]
    non_negative = [row for case in cases for row in case.non_negative]
    if not budget.spend(len(zero) + len(non_negative)):
        return False
    if infeasible(zero, non_negative, budget):
        return True
    choices = [choice for case in cases for choice in case.choices]
    if decided == len(choices):
        more_zero, more_non_negative = _multiples(zero, non_negative)
        added = len(more_zero) + len(more_non_negative)
        if not added or not budget.spend(added):
            return False
        return infeasible(zero + more_zero, non_negative + more_non_negative, budget)
    return all(_closed([*cases, option], budget, decided + 1) for option in choices[decided])


def _multiples(zero: list[Row], non_negative: list[Row]) -> tuple[list[Row], list[Row]]:
    """Multiply constraints by the factors of products, so that `a <= b` also gives `a * c <= b * c`."""
    variables = dict.fromkeys(variable for row in zero + non_negative for variable in row)
    factors = dict.fromkeys(
        factor
        for variable in variables
        if len(variable) > 1
        for atom in variable
        for factor in ((atom,), without(variable, (atom,)) or ())
    )
    more_zero = [
        dict(terms_of(multiply(from_terms(row), from_terms({factor: 1}))))
        for factor in factors
        for row in zero
    ]
    variables |= dict.fromkeys(variable for row in more_zero for variable in row)
    more_non_negative = []
    for factor in factors:
        size = from_terms({factor: 1})
        for row in non_negative:
            if all(tuple(sorted(variable + factor)) in variables for variable in row):
                for slack in _slacks(size, monomial_bounds(factor)):
                    more_non_negative.append(dict(terms_of(multiply(from_terms(row), slack))))
    return more_zero, more_non_negative


class _Relaxation:
    def __init__(self) -> None:
        self.definitions = _Case()
        self.defined: set[Monomial] = {()}

    def case(self, condition: Condition) -> _Case:
        if not isinstance(condition, SymBool):
            return self.at_least_zero(0 if condition else -1)
        if condition.kind == "or":
            return _Case(choices=[[self.case(part) for part in condition.args]])
        if condition.kind == "and":
            whole = _Case()
            for part in condition.args:
                _merge(whole, self.case(part))
            return whole
        size = condition.args[0]
        if condition.kind == "ne":
            return _Case(choices=[[self.at_least_zero(add(-1, size, sign)) for sign in (1, -1)]])
        return self.at_least_zero(size) if condition.kind == "ge" else _Case(zero=[self.row(size)])

    def at_least_zero(self, *sizes: Size) -> _Case:
        return _Case(non_negative=[self.row(size) for size in sizes])

    def row(self, size: Size) -> Row:
        row = dict(terms_of(size))
        for monomial in row:
            if monomial not in self.defined:
                self.defined.add(monomial)
                self.define(monomial)
        return row

    def define(self, monomial: Monomial) -> None:
        variable = from_terms({monomial: 1})
        known = self.at_least_zero(*_slacks(variable, monomial_bounds(monomial)))
        if len(monomial) > 1:
            # A product of two slacks is not negative, which ties a product to its factors.
            for atom in dict.fromkeys(monomial[:1] if len(monomial) == 2 else monomial):
                rest = without(monomial, (atom,)) or ()
                for left in _slacks(from_terms({(atom,): 1}), (atom.low, atom.high)):
                    for right in _slacks(from_terms({rest: 1}), monomial_bounds(rest)):
                        known.non_negative.append(self.row(multiply(left, right)))
        elif monomial[0].kind in ("floordiv", "mod"):
            _merge(known, self.division(monomial[0], variable))
        elif monomial[0].kind != "root":
            _merge(known, self.selection(monomial[0], variable))
        _merge(self.definitions, known)

    def selection(self, atom: Atom, variable: Size) -> _Case:
        gaps = [add(arg, variable, -1) for arg in atom.args[-2:]]
        options = [_Case(zero=[self.row(gap)]) for gap in gaps]
        if atom.kind == "where":
            _merge(options[0], self.case(atom.args[0]))
            _merge(options[1], self.case(sym_not(atom.args[0])))
            return _Case(choices=[options])
        case = self.at_least_zero(*(multiply(gap, 1 if atom.kind == "min" else -1) for gap in gaps))
        case.choices.append(options)
        return case

    def division(self, atom: Atom, variable: Size) -> _Case:
        dividend, divisor = atom.args
        quotient = variable if atom.kind == "floordiv" else floordiv(dividend, divisor)
        remainder = add(dividend, multiply(divisor, quotient), -1)
        low, high = bounds(divisor)
        # With a zero divisor the atom has no value, so nothing is said of it.
        options = [_Case(zero=[self.row(divisor)])] if low <= 0 <= high else []
        for sign in [1] * (high > 0) + [-1] * (low < 0):
            gap = add(-1, add(divisor, remainder, -1), sign)
            options.append(self.at_least_zero(multiply(remainder, sign), gap, add(-1, divisor, sign)))
            if atom.kind == "mod":
                options[-1].zero.append(self.row(add(remainder, variable, -1)))
        return options[0] if len(options) == 1 else _Case(choices=[options])


def _slacks(size: Size, ends: tuple[Bound, Bound]) -> list[Size]:
    """Return the distances from `size` to the finite ends of its range."""
    return [
        add(-sign * end, size, sign) for end, sign in zip(ends, (1, -1), strict=True) if isinstance(end, int)
    ]


def _merge(into: _Case, other: _Case) -> None:
    into.zero += other.zero
    into.non_negative += other.non_negative
    into.choices += other.choices
