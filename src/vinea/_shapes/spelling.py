"""Writes sizes and conditions in the integer operations that every framework's graph has."""

from collections.abc import Callable, MutableMapping
from functools import reduce
from typing import Any

from vinea._shapes.conditions import choose, compare, extreme
from vinea._shapes.expressions import Atom, Condition, Size, SymBool, SymInt
from vinea._shapes.prover import always

#: Takes `add`, `mul`, `floordiv`, `mod`, `min` or `max`, and two of a framework's sizes or Python integers.
Combine = Callable[[str, Any, Any], Any]


def margin(condition: Condition) -> Size:
    """Return a size that is negative exactly where the condition is false."""
    if not isinstance(condition, SymBool):
        return 0 if condition else -1
    if condition.kind in ("and", "or"):
        kind = "min" if condition.kind == "and" else "max"
        return reduce(lambda left, right: extreme(kind, left, right), map(margin, condition.args))
    size: Size = condition.args[0]
    if condition.kind == "ge":
        return size
    distance = extreme("max", size, -size)
    return -distance if condition.kind == "eq" else distance - 1


def indicator(condition: Condition) -> Size:
    """Return the size that is 1 where the condition holds, and 0 elsewhere."""
    return choose(condition, 1, 0)


def spell(size: Size, known: MutableMapping[str, Any], combine: Combine) -> Any:
    """Return a size as a framework's. `known` has the roots by name, and keeps the parts that are made."""
    if not isinstance(size, SymInt):
        return size
    if size.key not in known:
        terms = []
        for monomial, coefficient in size.terms:
            factors = [_atom(atom, known, combine) for atom in monomial]
            factors += [coefficient] if coefficient != 1 or not factors else []
            terms.append(reduce(lambda left, right: combine("mul", left, right), factors))
        known[size.key] = reduce(lambda left, right: combine("add", left, right), terms)
    return known[size.key]


def _atom(atom: Atom, known: MutableMapping[str, Any], combine: Combine) -> Any:
    if atom.kind == "root":
        return known[atom.args[0].name]
    if atom not in known:
        if atom.kind == "where":
            condition, if_true, if_false = atom.args
            known[atom] = _either(margin(condition), if_true, if_false, known, combine)
        else:
            left, right = [spell(arg, known, combine) for arg in atom.args]
            if atom.kind in ("floordiv", "mod") and not always(compare("ne", atom.args[1], 0)):
                # A graph computes both sides of a choice, and the side that is not taken may divide by zero.
                right = _either(margin(compare("ne", atom.args[1], 0)), atom.args[1], 1, known, combine)
            known[atom] = combine(atom.kind, left, right)
    return known[atom]


def _either(
    sign: Size, if_true: Size, if_false: Size, known: MutableMapping[str, Any], combine: Combine
) -> Any:
    flag = combine("min", combine("max", spell(sign + 1, known, combine), 0), 1)
    step = combine("mul", flag, spell(if_true - if_false, known, combine))
    return combine("add", step, spell(if_false, known, combine))
