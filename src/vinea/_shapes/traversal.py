"""Walks over an expression: its roots, its value, and substitution."""

import operator
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from typing import Any

from vinea._shapes.conditions import against_zero, all_of, any_of, choose, extreme
from vinea._shapes.division import floordiv, mod
from vinea._shapes.expressions import Atom, Dim, Size, SymBool, SymInt
from vinea._shapes.floats import FLOAT_OPERATORS, Symbolic, SymFloat
from vinea._shapes.polynomials import add, multiply
from vinea.errors import ConstraintError

_ON_INTS: dict[str, Callable[..., Any]] = {
    "floordiv": operator.floordiv,
    "mod": operator.mod,
    "min": min,
    "max": max,
    "ge": operator.ge,
    "eq": operator.eq,
    "ne": operator.ne,
}
ON_SIZES: dict[str, Callable[[Size, Size], Size]] = {
    "floordiv": floordiv,
    "mod": mod,
    "min": lambda left, right: extreme("min", left, right),
    "max": lambda left, right: extreme("max", left, right),
}


def atoms(expression: object, seen: set[Atom] | None = None) -> Iterator[Atom]:
    """Yield each distinct atom once, inner ones first."""
    seen = set() if seen is None else seen
    if isinstance(expression, SymInt):
        for monomial, _ in expression.terms:
            for atom in monomial:
                if atom not in seen:
                    seen.add(atom)
                    if atom.kind != "root":
                        for arg in atom.args:
                            yield from atoms(arg, seen)
                    yield atom
    elif isinstance(expression, SymBool | SymFloat):
        for arg in expression.args:
            yield from atoms(arg, seen)


def roots(expression: object) -> tuple[Dim, ...]:
    """Return the dims that an expression depends on, each once."""
    return tuple(atom.args[0] for atom in atoms(expression) if atom.kind == "root")


def distinct_roots(expressions: Iterable[object]) -> tuple[Dim, ...]:
    """Return the roots in order of appearance, refusing two different dims with one name."""
    found: dict[str, Dim] = {}
    for expression in expressions:
        for dim in roots(expression):
            first = found.setdefault(dim.name, dim)
            if first.key != dim.key:
                raise ConstraintError(
                    f"Two different dims are named {dim.name!r}: {first!r} and {dim!r}. "
                    "Use one Dim for sizes that are equal, and different names for those that are not."
                )
    return tuple(found.values())


def structural_key(expression: Any) -> Hashable:
    """Return a key with ordinary `==`, equal for expressions of the same structure."""
    return ("symbolic", expression.key) if isinstance(expression, Symbolic) else expression


def evaluate(expression: Any, values: Mapping[str, int]) -> Any:
    """Return the value at the given sizes. A root that is needed and missing is a KeyError."""
    if isinstance(expression, SymInt):
        total = 0
        for monomial, product in expression.terms:
            for atom in monomial:
                args = atom.args
                if atom.kind == "root":
                    product *= values[args[0].name]
                elif atom.kind == "where":
                    product *= evaluate(args[1] if evaluate(args[0], values) else args[2], values)
                else:
                    product *= _ON_INTS[atom.kind](evaluate(args[0], values), evaluate(args[1], values))
            total += product
        return total
    if isinstance(expression, SymBool):
        if expression.kind in _ON_INTS:
            return _ON_INTS[expression.kind](evaluate(expression.args[0], values), 0)
        return (all if expression.kind == "and" else any)(evaluate(part, values) for part in expression.args)
    if isinstance(expression, SymFloat):
        return FLOAT_OPERATORS[expression.kind](*(evaluate(arg, values) for arg in expression.args))
    return expression


def holds(condition: object, values: Mapping[str, int]) -> bool:
    """Say whether a condition is defined and true at the given sizes."""
    try:
        return bool(evaluate(condition, values))
    except ZeroDivisionError:
        return False


def substitute(expression: Any, mapping: Mapping[str, Size]) -> Any:
    """Replace roots by name, all at once, and simplify. A replacement must stay in its root's range."""
    return _substitute(expression, mapping, {})


def _substitute(expression: Any, mapping: Mapping[str, Size], done: dict[Atom, Size]) -> Any:
    if isinstance(expression, SymInt):
        total: Size = 0
        for monomial, coefficient in expression.terms:
            product: Size = 1
            for atom in monomial:
                if atom not in done:
                    done[atom] = _substitute_atom(atom, mapping, done)
                product = multiply(product, done[atom])
            total = add(total, product, coefficient)
        return total
    if isinstance(expression, SymBool):
        parts = (_substitute(part, mapping, done) for part in expression.args)
        if expression.kind in ("and", "or"):
            return (all_of if expression.kind == "and" else any_of)(parts)
        try:
            return against_zero(expression.kind, next(parts))
        except ZeroDivisionError:
            # As in `holds`. The guard on the divisor rules these sizes out.
            return False
    if isinstance(expression, SymFloat):
        args = tuple(_substitute(arg, mapping, done) for arg in expression.args)
        if any(isinstance(arg, Symbolic) for arg in args):
            return SymFloat(expression.kind, args)
        return FLOAT_OPERATORS[expression.kind](*args)
    return expression


def _substitute_atom(atom: Atom, mapping: Mapping[str, Size], done: dict[Atom, Size]) -> Size:
    if atom.kind == "root":
        root: Dim = atom.args[0]
        return mapping.get(root.name, root)
    args = (_substitute(arg, mapping, done) for arg in atom.args)
    if atom.kind != "where":
        return ON_SIZES[atom.kind](*args)
    condition = next(args)
    if isinstance(condition, SymBool):
        return choose(condition, *args)
    chosen: Size = _substitute(atom.args[1 if condition else 2], mapping, done)
    return chosen
