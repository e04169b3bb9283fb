"""Floor division and remainder, with Python's signs. Callers see to it that the divisor is not zero."""

import math

from vinea._shapes.expressions import Bound, Monomial, Size, SymInt
from vinea._shapes.polynomials import (
    add,
    bounds,
    content,
    divide_terms,
    from_atom,
    from_terms,
    multiply,
    split_constant,
    terms_of,
    without,
)

_LONG_DIVISION_STEPS = 64


def floordiv(dividend: Size, divisor: Size) -> Size:
    """Return `dividend // divisor`, simplified."""
    if isinstance(divisor, SymInt):
        return _floordiv_by_size(dividend, divisor)
    if divisor < 0:
        return floordiv(multiply(dividend, -1), -divisor)
    if divisor == 0:
        raise ZeroDivisionError("a size was divided by zero")
    dividend = _expand_remainders(dividend, divisor)
    if isinstance(dividend, int):
        return dividend // divisor
    terms, constant = split_constant(dividend)
    whole = divide_terms(tuple(t for t in terms if t[1] % divisor == 0), divisor, constant // divisor)
    rest = tuple(term for term in terms if term[1] % divisor)
    if not rest:
        return whole
    common = math.gcd(content(rest), divisor)
    return add(
        whole, _reduced_floordiv(divide_terms(rest, common, constant % divisor // common), divisor // common)
    )


def _reduced_floordiv(dividend: Size, divisor: int) -> Size:
    terms = terms_of(dividend)
    low, high = (_floor(end, divisor) for end in bounds(dividend))
    if low == high:
        return int(low)
    for monomial, sign in terms:
        if abs(sign) == 1 and _is_by_constant(monomial, "floordiv"):
            # (a // b + c) // d is (a + b * c) // (b * d), and -(a // b) is (b - 1 - a) // b.
            inner, inner_divisor = monomial[0].args
            inner = inner if sign == 1 else add(inner_divisor - 1, inner, -1)
            others = from_terms({**dict(terms), monomial: 0})
            return floordiv(add(inner, others, inner_divisor), inner_divisor * divisor)
    if terms[0][1] < 0:
        # One spelling for both ways to write a ceiling: -(-n // 8) and (n + 7) // 8.
        return multiply(floordiv(add(divisor - 1, dividend, -1), divisor), -1)
    return from_atom("floordiv", (dividend, divisor), low, high)


def mod(dividend: Size, divisor: Size) -> Size:
    """Return `dividend % divisor`, simplified."""
    if isinstance(divisor, SymInt):
        return _mod_by_size(dividend, divisor)
    if divisor < 0:
        return multiply(mod(multiply(dividend, -1), -divisor), -1)
    if divisor == 0:
        raise ZeroDivisionError("a size was divided by zero")
    terms, constant = split_constant(_expand_remainders(dividend, divisor))
    constant %= divisor
    rest = tuple(
        (monomial, factor % (divisor if factor > 0 else -divisor))
        for monomial, factor in terms
        if factor % divisor
    )
    if not rest:
        return constant
    common = math.gcd(content(rest), divisor)
    reduced = divide_terms(rest, common, constant // common)
    if common > 1:
        return add(constant % common, mod(reduced, divisor // common), common)
    low, high = (_floor(end, divisor) for end in bounds(reduced))
    if low == high:
        return add(reduced, int(low), -divisor)
    return from_atom("mod", (reduced, divisor), 0, divisor - 1)


def _floor(end: Bound, divisor: Bound) -> Bound:
    """Floor-divide an end of a range by a positive one."""
    if isinstance(end, float):
        return end
    return end // divisor if isinstance(divisor, int) else -(end < 0)


def _is_by_constant(monomial: Monomial, kind: str) -> bool:
    return len(monomial) == 1 and monomial[0].kind == kind and isinstance(monomial[0].args[1], int)


def _expand_remainders(size: Size, divisor: int) -> Size:
    """Write `a % b` as `a - b * (a // b)` where `divisor` then divides the second part."""
    for monomial, factor in terms_of(size):
        if _is_by_constant(monomial, "mod") and factor % divisor:
            inner, modulus = monomial[0].args
            if factor * modulus % divisor == 0:
                others = from_terms({**dict(terms_of(size)), monomial: 0})
                expanded = add(others, add(inner, floordiv(inner, modulus), -modulus), factor)
                return _expand_remainders(expanded, divisor)
    return size


def _known_divmod(dividend: Size, divisor: SymInt) -> tuple[Size, Size] | None:
    """Return quotient and remainder where long division, or the ranges, settle them."""
    lead, lead_factor = divisor.terms[0]
    quotient: Size = 0
    rest = dividend
    for _ in range(_LONG_DIVISION_STEPS):
        if isinstance(rest, int) and rest == 0:
            return quotient, 0
        if bounds(rest)[0] >= 0 and bounds(add(divisor, rest, -1))[0] > 0:
            return quotient, rest
        monomial, factor = terms_of(rest)[0]
        cofactor = without(monomial, lead)
        if cofactor is None or factor % lead_factor:
            break
        step = from_terms({cofactor: factor // lead_factor})
        quotient, rest = add(quotient, step), add(rest, multiply(step, divisor), -1)
    return None


def _cancel(dividend: Size, divisor: SymInt) -> tuple[Size, Size, Size] | None:
    """Return the factor that every term of both shares, and each without it."""
    terms = terms_of(dividend) + divisor.terms
    number = content(terms)
    shared = next(((atom,) for atom in terms[0][0] if all(atom in term[0] for term in terms)), ())
    if number == 1 and not shared:
        return None
    top, bottom = (
        from_terms({without(monomial, shared) or (): factor // number for monomial, factor in terms_of(size)})
        for size in (dividend, divisor)
    )
    return from_terms({shared: number}), top, bottom


def _floordiv_by_size(dividend: Size, divisor: SymInt) -> Size:
    if known := _known_divmod(dividend, divisor):
        return known[0]
    if cancelled := _cancel(dividend, divisor):
        return floordiv(cancelled[1], cancelled[2])
    low, high = bounds(dividend)
    if divisor.bounds[0] >= 0:
        corners = [_floor(end, max(by, 1)) for end in (low, high) for by in divisor.bounds]
        return from_atom("floordiv", (dividend, divisor), min(corners), max(corners))
    largest = max(-low, high)
    return from_atom("floordiv", (dividend, divisor), -largest, largest)


def _mod_by_size(dividend: Size, divisor: SymInt) -> Size:
    if known := _known_divmod(dividend, divisor):
        return known[1]
    if cancelled := _cancel(dividend, divisor):
        return multiply(cancelled[0], mod(cancelled[1], cancelled[2]))
    low, high = min(divisor.bounds[0] + 1, 0), max(divisor.bounds[1] - 1, 0)
    if bounds(dividend)[0] >= 0:
        high = min(high, bounds(dividend)[1])
    return from_atom("mod", (dividend, divisor), low, high)
