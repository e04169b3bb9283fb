"""Sums and products in canonical form, and their ranges."""

import math
from collections.abc import Iterable, Mapping

from vinea._shapes.expressions import Atom, Bound, Monomial, Size, SymInt, Terms


def terms_of(size: Size) -> Terms:
    """Return the (monomial, coefficient) pairs: highest degree first, the constant last."""
    if isinstance(size, SymInt):
        return size.terms
    return (((), size),) if size else ()


def term_order(term: tuple[Monomial, int]) -> tuple[int, Monomial]:
    """The sort key of terms. Multiplication preserves it, as long division needs."""
    return -len(term[0]), term[0]


def from_terms(coefficients: Mapping[Monomial, int]) -> Size:
    """Build the canonical size: an int if it is constant, and the Dim itself if it is a bare root."""
    terms = [term for term in coefficients.items() if term[1]]
    if len(terms) > 1:
        terms.sort(key=term_order)
    elif not terms:
        return 0
    else:
        monomial, coefficient = terms[0]
        if not monomial:
            return coefficient
        if coefficient == 1 and len(monomial) == 1 and monomial[0].kind == "root":
            root: SymInt = monomial[0].args[0]
            return root
    return SymInt(tuple(terms))


def from_atom(kind: str, args: tuple[object, ...], low: Bound, high: Bound) -> Size:
    """Build a size of one new atom, or the constant if its range has one value."""
    return int(low) if low == high else SymInt((((Atom(kind, args, low, high),), 1),))


def as_atom(size: Size) -> Atom | None:
    """Return the atom that is the whole of `size`, if there is one."""
    terms = terms_of(size)
    if len(terms) == 1 and terms[0][1] == 1 and len(terms[0][0]) == 1:
        return terms[0][0][0]
    return None


def split_constant(size: Size) -> tuple[Terms, int]:
    """Return the symbolic terms and the constant."""
    terms = terms_of(size)
    return (terms[:-1], terms[-1][1]) if terms and not terms[-1][0] else (terms, 0)


def add(left: Size, right: Size, scale: int = 1) -> Size:
    """Return `left + scale * right`."""
    if isinstance(right, int):
        if isinstance(left, int):
            return left + scale * right
        if not right:
            return left
    total = dict(terms_of(left))
    for monomial, coefficient in terms_of(right):
        total[monomial] = total.get(monomial, 0) + scale * coefficient
    return from_terms(total)


def multiply(left: Size, right: Size) -> Size:
    """Return `left * right`."""
    if isinstance(left, int):
        if isinstance(right, int):
            return left * right
        left, right = right, left
    if isinstance(right, int) and right == 1:
        return left
    product: dict[Monomial, int] = {}
    for first, first_coefficient in terms_of(left):
        for second, second_coefficient in terms_of(right):
            monomial = tuple(sorted(first + second)) if second else first
            product[monomial] = product.get(monomial, 0) + first_coefficient * second_coefficient
    return from_terms(product)


def without(monomial: Monomial, factors: Iterable[Atom]) -> Monomial | None:
    """Divide a monomial by some of its factors, or return None if it lacks one."""
    rest = list(monomial)
    for factor in factors:
        if factor not in rest:
            return None
        rest.remove(factor)
    return tuple(rest)


def bounds(size: Size) -> tuple[Bound, Bound]:
    """Return a range that holds every value of `size`."""
    return size.bounds if isinstance(size, SymInt) else (size, size)


def monomial_bounds(monomial: Monomial) -> tuple[Bound, Bound]:
    """Return a range that holds every value of a product of atoms."""
    if not monomial:
        return 1, 1
    low, high = monomial[0].low, monomial[0].high
    for atom in monomial[1:]:
        corners = [a * b if a and b else 0 for a in (low, high) for b in (atom.low, atom.high)]
        low, high = min(corners), max(corners)
    return low, high


def terms_bounds(terms: Terms) -> tuple[Bound, Bound]:
    """Return a range that holds every value of a sum of terms."""
    total_low: Bound = 0
    total_high: Bound = 0
    for monomial, coefficient in terms:
        low, high = monomial_bounds(monomial)
        if coefficient < 0:
            low, high = high, low
        total_low += coefficient * low
        total_high += coefficient * high
    return total_low, total_high


def content(terms: Terms) -> int:
    """Return the greatest common divisor of the coefficients."""
    return math.gcd(*[coefficient for _, coefficient in terms])


def divide_terms(terms: Terms, divisor: int, constant: int) -> Size:
    """Divide each symbolic term exactly by `divisor`, and add `constant`."""
    return from_terms({**{monomial: coefficient // divisor for monomial, coefficient in terms}, (): constant})
