"""Floats computed from sizes, such as an attention scale: kept as written, and evaluated at run time."""

from __future__ import annotations

import math
import numbers
import operator
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

from vinea._shapes.expressions import Dim, Size, SymBool, SymInt, as_size
from vinea._shapes.polynomials import bounds

FLOAT_OPERATORS: dict[str, Callable[..., Any]] = {
    "float": float,
    **{
        name: getattr(operator, name)
        for name in ("neg", "abs", "add", "sub", "mul", "truediv", "floordiv", "mod", "pow")
    },
}

# Floats hold every integer up to here, with a bit to spare.
_EXACT_LIMIT = 2**52
# What every root is taken to stay below: a trillion elements on one axis.
_LARGEST_SIZE = 2**40
_BEYOND_SIZES = 2**512


def _arithmetic(name: str) -> tuple[Any, Any]:
    return (lambda self, other: combine(name, self, other)), (lambda self, other: combine(name, other, self))


def _comparison(name: str) -> Any:
    return lambda self, other: compare(name, self, other)


class SymFloat:
    """A float that depends on sizes. Rounding and comparing it give exactly what Python's floats would."""

    __slots__ = ("args", "key", "kind")
    __array_ufunc__ = None

    def __init__(self, kind: str, args: tuple[Any, ...]) -> None:
        self.kind = kind
        self.args = args
        self.key: str = f"{kind}<{','.join(a.key if isinstance(a, Symbolic) else repr(a) for a in args)}>"

    __add__, __radd__ = _arithmetic("add")
    __sub__, __rsub__ = _arithmetic("sub")
    __mul__, __rmul__ = _arithmetic("mul")
    __truediv__, __rtruediv__ = _arithmetic("truediv")
    __floordiv__, __rfloordiv__ = _arithmetic("floordiv")
    __mod__, __rmod__ = _arithmetic("mod")
    __pow__, __rpow__ = _arithmetic("pow")
    __eq__ = _comparison("eq")
    __ne__ = _comparison("ne")
    __lt__ = _comparison("lt")
    __le__ = _comparison("le")
    __gt__ = _comparison("gt")
    __ge__ = _comparison("ge")

    def __neg__(self) -> SymFloat:
        return SymFloat("neg", (self,))

    def __pos__(self) -> SymFloat:
        return self

    def __abs__(self) -> SymFloat:
        return SymFloat("abs", (self,))

    def __float__(self) -> float:
        return float(rounding.computed(self, int))

    def __floor__(self) -> Any:
        ratio = _quotient(self)
        return rounding.inexact(math.floor, self) if ratio is None else ratio.top // ratio.bottom

    def __ceil__(self) -> Any:
        ratio = _quotient(self)
        if ratio is None:
            return rounding.inexact(math.ceil, self)
        return rounding.divided(math.ceil, ratio.top, ratio.bottom)

    def __trunc__(self) -> Any:
        ratio = _quotient(self)
        if ratio is None:
            return rounding.inexact(math.trunc, self)
        return rounding.divided(math.trunc, ratio.top, ratio.bottom)

    def __int__(self) -> int:
        return int(self.__trunc__())

    def __round__(self, digits: int | None = None) -> Any:
        if digits is not None:
            return round(float(self), digits)
        ratio = _quotient(self)
        if ratio is None or 2 * ratio.largest > _EXACT_LIMIT:
            return rounding.inexact(round, self)
        return rounding.divided(round, ratio.top, ratio.bottom)

    def __bool__(self) -> bool:
        return bool(self != 0)

    def __hash__(self) -> int:
        return hash(self.key)

    def __repr__(self) -> str:
        return printing.to_text(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return SymFloat, (self.kind, self.args)


Symbolic: TypeAlias = SymInt | SymBool | SymFloat


def sym_float(size: Size | float | SymFloat) -> float | SymFloat:
    """Return `float(size)` without asking for a symbolic size's value."""
    if isinstance(size, SymInt):
        return SymFloat("float", (size,))
    return size if isinstance(size, SymFloat) else float(size)


def _operand(value: object) -> Any:
    size = as_size(value)
    if size is not None:
        return size
    if isinstance(value, SymFloat):
        return value
    return float(value) if isinstance(value, numbers.Real) else None


def combine(name: str, left: object, right: object) -> Any:
    """Return lazy float arithmetic, or NotImplemented if an operand is not a real scalar."""
    first, second = _operand(left), _operand(right)
    if first is None or second is None:
        return NotImplemented
    if name in ("truediv", "floordiv", "mod") and not isinstance(second, SymFloat):
        environment.nonzero(second)
    if name == "pow" and isinstance(first, SymInt):
        first = sym_float(first)
    return SymFloat(name, (first, second))


def compare(name: str, left: object, right: object) -> Any:
    """Compare scalars of which one is a float: by a condition on sizes, or else by their values."""
    first, second = _operand(left), _operand(right)
    if first is None or second is None:
        return NotImplemented
    relation = getattr(operator, name)
    if isinstance(first, SymFloat) and isinstance(second, SymFloat) and first.key == second.key:
        return relation(0, 0)
    one, other = _exact(first), _exact(second)
    if isinstance(second, float) and (one is not None or isinstance(first, SymInt)):
        if not math.isfinite(second):
            return relation(0, second)
        top, bottom = (first, 1) if one is None else one[:2]
        numerator, denominator = second.as_integer_ratio()
        whole, rest = divmod(numerator * bottom, denominator)
        # Between two integers, every threshold cuts them as the half does.
        return relation(2 * top, 2 * max(-_BEYOND_SIZES, min(whole, _BEYOND_SIZES)) + (rest > 0))
    if one is None and other is not None:
        # Rounding a quotient of small numbers never carries it onto or past a short fraction.
        quotient = _quotient(first)
        one = quotient if quotient and quotient.largest * other.bottom <= _EXACT_LIMIT else None
    if one is None or other is None:
        return rounding.compared(relation, first, second)
    return relation(one.top * other.bottom, other.top * one.bottom)


class _Ratio(NamedTuple):
    top: Any
    bottom: Any  # Positive; and a power of two where the float is exact.
    largest: int  # Of abs(top).


def _exact(value: Any) -> _Ratio | None:
    """Return the value as a fraction, if no step of its float arithmetic can round."""
    ratio = None
    if isinstance(value, Size):
        capped = {
            root.name: Dim(root.name, min=root.min, max=max(root.min, _LARGEST_SIZE))
            for root in traversal.roots(value)
            if root.bounds[1] > _LARGEST_SIZE
        }
        low, high = bounds(traversal.substitute(value, capped))
        ratio = _Ratio(value, 1, int(max(-low, high)))
    elif isinstance(value, float):
        if math.isfinite(value):
            top, bottom = value.as_integer_ratio()
            ratio = _Ratio(top, bottom, abs(top))
    else:
        parts = [part for arg in value.args if (part := _exact(arg)) is not None]
        if len(parts) == len(value.args):
            ratio = _exact_step(value.kind, parts[0], parts[-1])
    return ratio if ratio is not None and max(ratio.largest, ratio.bottom) <= _EXACT_LIMIT else None


def _exact_step(kind: str, left: _Ratio, right: _Ratio) -> _Ratio | None:
    if kind == "float":
        return left
    if kind in ("neg", "abs"):
        return left._replace(top=FLOAT_OPERATORS[kind](left.top))
    if kind == "mul":
        return _Ratio(left.top * right.top, left.bottom * right.bottom, left.largest * right.largest)
    if kind in ("add", "sub"):
        top = FLOAT_OPERATORS[kind](left.top * right.bottom, right.top * left.bottom)
        return _Ratio(
            top, left.bottom * right.bottom, left.largest * right.bottom + right.largest * left.bottom
        )
    if kind == "truediv" and isinstance(right.top, int) and right.top > 0 and right.top.bit_count() == 1:
        return _Ratio(left.top * right.bottom, left.bottom * right.top, left.largest * right.bottom)
    return None


def _quotient(value: Any) -> _Ratio | None:
    """Like `_exact`, but allow one last division to round: that leaves its floor and ceiling as they are."""
    if not isinstance(value, SymFloat) or value.kind != "truediv":
        return _exact(value)
    left, right = map(_exact, value.args)
    if left is None or right is None or left.largest * right.bottom > _EXACT_LIMIT:
        return None
    if not environment.proved(right.top > 0):
        return None
    return _Ratio(left.top * right.bottom, left.bottom * right.top, left.largest * right.bottom)


# Last, because these modules need the class above.
from vinea._shapes import environment, printing, rounding, traversal  # noqa: E402
