"""Comparisons, logic, and the sizes that choose between cases: min, max and where.

The public functions take plain values too, and test for those first: they run on every eager shape check,
also while torch.compile traces.
"""

from collections.abc import Iterable
from typing import Any, overload

from vinea._shapes.expressions import Condition, Monomial, Size, SymBool, SymInt, as_size
from vinea._shapes.polynomials import (
    add,
    bounds,
    content,
    divide_terms,
    from_atom,
    from_terms,
    split_constant,
    terms_of,
)
from vinea.errors import DTypeError


def compare(name: str, left: Size, right: Size) -> Condition:
    """Return the comparison that the `operator` module calls `name`."""
    if name in ("le", "lt"):
        left, right = right, left
    difference = add(left, right, -1)
    if name in ("eq", "ne"):
        return against_zero(name, difference)
    return against_zero("ge", add(difference, -1) if name in ("lt", "gt") else difference)


def against_zero(kind: str, size: Size) -> Condition:
    """Return `size >= 0`, `size == 0` or `size != 0` in lowest terms, as a bool if ranges decide it."""
    low, high = bounds(size)
    if high < 0 or low > 0 or low == high:
        return low >= 0 if kind == "ge" else (low == 0) == (kind == "eq")
    if kind == "ge" and low == 0:
        return True
    terms, constant = split_constant(size)
    common = content(terms)
    if kind != "ge":
        if constant % common:
            return kind == "ne"
        if terms[0][1] < 0:
            common = -common
    return SymBool(kind, (size if common == 1 else divide_terms(terms, common, constant // common),))


def sym_not(condition: Condition) -> Condition:
    """Return the negation, without asking for the condition's value."""
    if not isinstance(condition, SymBool):
        return not condition
    if condition.kind == "ge":
        return against_zero("ge", add(-1, condition.args[0], -1))
    if condition.kind in ("eq", "ne"):
        return SymBool("ne" if condition.kind == "eq" else "eq", condition.args)
    return (any_of if condition.kind == "and" else all_of)(sym_not(part) for part in condition.args)


def all_of(conditions: Iterable[Condition]) -> Condition:
    """Return the conjunction, without asking for any symbolic condition's value."""
    symbolic = []
    for condition in conditions:
        if isinstance(condition, SymBool):
            symbolic.append(condition)
        elif not condition:
            return False
    return _join("and", symbolic) if symbolic else True


def any_of(conditions: Iterable[Condition]) -> Condition:
    """Return the disjunction, without asking for any symbolic condition's value."""
    symbolic = []
    for condition in conditions:
        if isinstance(condition, SymBool):
            symbolic.append(condition)
        elif condition:
            return True
    return _join("or", symbolic) if symbolic else False


def parts_of(condition: SymBool, kind: str) -> tuple[SymBool, ...]:
    """Return the operands if the condition is an "and" or an "or" as asked, and else itself alone."""
    return condition.args if condition.kind == kind else (condition,)


def _join(kind: str, conditions: list[SymBool]) -> Condition:
    # The order is kept: an earlier part may protect a later one from dividing by zero.
    parts = {part.key: part for condition in conditions for part in parts_of(condition, kind)}
    if len(parts) == 1:
        return next(iter(parts.values()))
    return SymBool(kind, tuple(parts.values()))


def extreme(kind: str, left: Size, right: Size) -> Size:
    """Return the "min" or "max" of two sizes, simplified by ranges alone."""
    low, high = bounds(add(left, right, -1))
    if high <= 0 or low >= 0:
        return left if (high <= 0) == (kind == "min") else right
    left, right = _compact(left), _compact(right)
    if isinstance(left, int) or (isinstance(right, SymInt) and right.key < left.key):
        left, right = right, left
    terms, shift = split_constant(left)
    if isinstance(right, int) and len(terms) == 1 and _is_clamp(terms[0][0]) and terms[0][1] == 1:
        inner = terms[0][0][0]
        if inner.kind == kind:
            return extreme(kind, add(inner.args[0], shift), extreme(kind, inner.args[1] + shift, right))
    pick = min if kind == "min" else max
    (left_low, left_high), (right_low, right_high) = bounds(left), bounds(right)
    return from_atom(kind, (left, right), pick(left_low, right_low), pick(left_high, right_high))


def _is_clamp(monomial: Monomial) -> bool:
    return len(monomial) == 1 and monomial[0].kind in ("min", "max") and isinstance(monomial[0].args[1], int)


def _compact(size: Size) -> Size:
    """Write `a - min(a, 2)` as `max(a - 2, 0)`. Naming `a` twice, slices of slices would double each time."""
    terms = dict(terms_of(size))
    for monomial, factor in terms.items():
        if _is_clamp(monomial):
            inner, limit = monomial[0].args
            if all(terms.get(part) == -factor * scale for part, scale in split_constant(inner)[0]):
                excess = extreme("max" if monomial[0].kind == "min" else "min", add(inner, limit, -1), 0)
                shorter = add(from_terms({**terms, monomial: 0}), add(inner, excess, -1), factor)
                if len(split_constant(shorter)[0]) < len(split_constant(size)[0]):
                    return _compact(shorter)
    return size


def choose(condition: Condition, if_true: Size, if_false: Size) -> Size:
    """Return a size that depends on a condition, simplified by ranges alone."""
    if not isinstance(condition, SymBool):
        return if_true if condition else if_false
    if compare("eq", if_true, if_false) is True:
        return if_true
    ends = (*bounds(if_true), *bounds(if_false))
    return from_atom("where", (condition, if_true, if_false), min(ends), max(ends))


def _checked(value: object) -> Size:
    size = as_size(value)
    if size is None:
        raise DTypeError(f"Expected an int or a symbolic size, but got {type(value).__name__}.")
    return size


def _proved_extreme(kind: str, left: Size, right: Size) -> Size:
    left, right = _compact(left), _compact(right)
    # Facts are left out: the result may outlive the branch in which they hold.
    if prover.always(compare("le", left, right)):
        return left if kind == "min" else right
    if prover.always(compare("ge", left, right)):
        return right if kind == "min" else left
    return extreme(kind, left, right)


@overload
def sym_min(a: int, b: int) -> int: ...
@overload
def sym_min(a: Size, b: Size) -> Size: ...
def sym_min(a: Any, b: Any) -> Any:
    """Return the smaller size, without asking which it is."""
    if not isinstance(a, SymInt) and not isinstance(b, SymInt):
        return min(a, b)
    return _proved_extreme("min", _checked(a), _checked(b))


@overload
def sym_max(a: int, b: int) -> int: ...
@overload
def sym_max(a: Size, b: Size) -> Size: ...
def sym_max(a: Any, b: Any) -> Any:
    """Return the larger size, without asking which it is."""
    if not isinstance(a, SymInt) and not isinstance(b, SymInt):
        return max(a, b)
    return _proved_extreme("max", _checked(a), _checked(b))


def sym_where(condition: Condition, a: Size, b: Size) -> Size:
    """Return the size that is `a` where the condition holds, and `b` elsewhere."""
    if not isinstance(condition, SymBool):
        return a if condition else b
    if prover.always(condition):
        return a
    if prover.always(sym_not(condition)):
        return b
    return choose(condition, _checked(a), _checked(b))


# Last, because the prover builds conditions with the functions above.
from vinea._shapes import prover  # noqa: E402
