"""The symbolic integers and conditions. The rules behind their operators live in the modules beside this."""

from __future__ import annotations

import math
import numbers
import operator
import sys
from collections.abc import Callable
from enum import Enum
from types import FrameType
from typing import Any, ClassVar, TypeAlias

from vinea.errors import ArgumentError

# An end of a range: an int, or an infinity.
Bound: TypeAlias = int | float
Monomial: TypeAlias = tuple["Atom", ...]
Terms: TypeAlias = tuple[tuple[Monomial, int], ...]


class Atom(str):
    """A factor of a polynomial: a root, or a floordiv, mod, min, max or where of other expressions.

    Its text is its structural key, so that monomials hash, compare and sort at the speed of strings.
    """

    __slots__ = ("args", "high", "kind", "low")
    kind: str
    args: tuple[Any, ...]
    low: Bound
    high: Bound

    def __new__(cls, kind: str, args: tuple[Any, ...], low: Bound, high: Bound) -> Atom:
        if kind == "root":
            key = f"{args[0].name}[{low},{high}]"
        else:
            key = f"~{kind}({','.join(str(arg) if isinstance(arg, int) else arg.key for arg in args)})"
        atom = super().__new__(cls, key)
        atom.kind, atom.args, atom.low, atom.high = kind, args, low, high
        return atom

    def __reduce__(self) -> tuple[Any, ...]:
        return Atom, (self.kind, self.args, self.low, self.high)


def as_size(value: object) -> Size | None:
    """Return `value` as a size if it is an integer scalar. Arrays are not, though they have `__index__`."""
    if type(value) is int or isinstance(value, SymInt):
        return value
    return operator.index(value) if isinstance(value, numbers.Integral) else None


def _arithmetic(name: str, rule: Callable[[Size, Size], Size]) -> tuple[Any, Any]:
    def forward(self: SymInt, other: object) -> Any:
        size = as_size(other)
        return floats.combine(name, self, other) if size is None else rule(self, size)

    def reflected(self: SymInt, other: object) -> Any:
        size = as_size(other)
        return floats.combine(name, other, self) if size is None else rule(size, self)

    return forward, reflected


def _comparison(name: str) -> Any:
    def method(self: SymInt, other: object) -> Any:
        size = as_size(other)
        return floats.compare(name, self, other) if size is None else conditions.compare(name, self, size)

    return method


class SymInt:
    """A size that is not known until run time: an immutable integer polynomial over atoms.

    Build one from `Dim`s with Python's operators. A result that is constant is a plain `int`.
    """

    __slots__ = ("_bounds", "_key", "terms")
    __array_ufunc__ = None

    def __init__(self, terms: Terms) -> None:
        self.terms = terms
        self._key: str | None = None
        self._bounds: tuple[Bound, Bound] | None = None

    @property
    def key(self) -> str:
        """Text that two expressions share exactly when they have the same structure."""
        if self._key is None:
            self._key = "+".join("*".join((str(factor), *monomial)) for monomial, factor in self.terms)
        return self._key

    @property
    def bounds(self) -> tuple[Bound, Bound]:
        """A range that holds every value, with infinities for open ends."""
        if self._bounds is None:
            self._bounds = polynomials.terms_bounds(self.terms)
        return self._bounds

    @property
    def min(self) -> int | None:
        """A lower bound, or None if there is none."""
        low = self.bounds[0]
        return low if isinstance(low, int) else None

    @property
    def max(self) -> int | None:
        """An upper bound, or None if there is none."""
        high = self.bounds[1]
        return high if isinstance(high, int) else None

    __add__, __radd__ = _arithmetic("add", lambda a, b: polynomials.add(a, b))
    __sub__, __rsub__ = _arithmetic("sub", lambda a, b: polynomials.add(a, b, -1))
    __mul__, __rmul__ = _arithmetic("mul", lambda a, b: polynomials.multiply(a, b))
    __floordiv__, __rfloordiv__ = _arithmetic(
        "floordiv", lambda a, b: division.floordiv(a, environment.nonzero(b))
    )
    __mod__, __rmod__ = _arithmetic("mod", lambda a, b: division.mod(a, environment.nonzero(b)))
    __eq__ = _comparison("eq")
    __ne__ = _comparison("ne")
    __lt__ = _comparison("lt")
    __le__ = _comparison("le")
    __gt__ = _comparison("gt")
    __ge__ = _comparison("ge")

    def __truediv__(self, other: object) -> Any:
        return floats.combine("truediv", self, other)

    def __rtruediv__(self, other: object) -> Any:
        return floats.combine("truediv", other, self)

    def __divmod__(self, other: Any) -> Any:
        return NotImplemented if as_size(other) is None else (self // other, self % other)

    def __rdivmod__(self, other: Any) -> Any:
        size = as_size(other)
        return NotImplemented if size is None else (size // self, size % self)

    def __pow__(self, other: object) -> Any:
        exponent = as_size(other)
        if exponent is None or int(exponent) < 0:
            return floats.combine("pow", self, other)
        result: Size = 1
        for _ in range(exponent):
            result = polynomials.multiply(result, self)
        return result

    def __rpow__(self, other: object) -> Any:
        base = as_size(other)
        return floats.combine("pow", other, self) if base is None else base ** int(self)

    def __neg__(self) -> Size:
        return polynomials.multiply(self, -1)

    def __abs__(self) -> Size:
        return conditions.sym_max(self, -self)

    def __pos__(self) -> SymInt:
        return self

    __floor__ = __ceil__ = __trunc__ = __pos__

    def __round__(self, digits: int | None = None) -> Size:
        return self if digits is None or digits >= 0 else round(int(self), digits)

    def __bool__(self) -> bool:
        return bool(self != 0)

    def __index__(self) -> int:
        return environment.specialize(self)

    __int__ = __index__

    def __float__(self) -> float:
        return float(environment.specialize(self))

    def __hash__(self) -> int:
        # Otherwise a traced `size in {1, 2}` would be false at every size, and nothing would know.
        if environment.current_env() is not None and _is_users(sys._getframe(1)):
            return hash(int(self))
        return hash(self.key)

    def __str__(self) -> str:
        return printing.to_text(self)

    __repr__ = __str__

    def __reduce__(self) -> tuple[Any, ...]:
        return SymInt, (self.terms,)


def _is_users(frame: FrameType) -> bool:
    package = frame.f_globals.get("__name__", "").partition(".")[0]
    is_own = package == "vinea" or frame.f_code.co_filename.startswith("<vinea")
    return not is_own and package not in sys.stdlib_module_names


class Auto(Enum):
    """The type of `Dim.AUTO`."""

    AUTO = "AUTO"

    def __repr__(self) -> str:
        return "Dim.AUTO"

    __str__ = __repr__


class Dim(SymInt):
    """A named size that may change from call to call, within a range.

    Arithmetic on dims gives derived sizes, such as `n + 1`, `2 * n` or `n + m`. Two dims with the same name
    and range are the same dim. `Dim.AUTO`, in place of a dim, asks export to infer the widest one that works.

    Args:
        name: An identifier, shown in shapes and errors.
        min: The smallest size, which may be 0.
        max: The largest size, or None for no limit.

    >>> n = vn.Dim("n", max=64)
    >>> size = 2 * n + 1
    >>> size, size.min, size.max
    (2 * n + 1, 3, 129)
    """

    __slots__ = ("_name",)
    AUTO: ClassVar[Auto] = Auto.AUTO

    def __init__(self, name: str, *, min: int = 1, max: int | None = None) -> None:
        if not isinstance(name, str) or not name.isidentifier():
            raise ArgumentError(f"A Dim's name must be an identifier, such as 'batch', but got {name!r}.")
        low = _limit(name, "min", min)
        high = math.inf if max is None else _limit(name, "max", max)
        if high < low:
            raise ArgumentError(f"Dim {name!r} has max={high} below min={low}. Give a max of at least {low}.")
        self._name = name
        super().__init__((((Atom("root", (self,), low, high),), 1),))
        self._bounds = (low, high)

    @property
    def name(self) -> str:
        """The dim's name."""
        return self._name

    @property
    def min(self) -> int:
        """The smallest size."""
        return int(self.bounds[0])

    def __repr__(self) -> str:
        limit = "" if self.max is None else f", max={self.max}"
        return f"Dim({self.name!r}, min={self.min}{limit})"

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore_dim, (self.name, self.min, self.max)


def _limit(name: str, which: str, value: Any) -> int:
    size = None if isinstance(value, bool) else as_size(value)
    if not isinstance(size, int) or not 0 <= size < 2**63:
        raise ArgumentError(
            f"The {which} of Dim {name!r} must be an int from 0 to 2**63 - 1, but got {value!r}."
        )
    return size


def _restore_dim(name: str, low: int, high: int | None) -> Dim:
    return Dim(name, min=low, max=high)


class SymBool:
    """A condition on sizes. `bool()` proves it or records a guard; it never guesses.

    `kind` is "ge", "eq" or "ne", comparing the one argument with zero, or "and" or "or" of conditions.
    """

    __slots__ = ("args", "key", "kind")
    __array_ufunc__ = None

    def __init__(self, kind: str, args: tuple[Any, ...]) -> None:
        self.kind = kind
        self.args = args
        self.key = f"{kind}({','.join(arg.key for arg in args)})"

    def __and__(self, other: object) -> Any:
        return conditions.all_of((self, other)) if isinstance(other, Condition) else NotImplemented

    def __or__(self, other: object) -> Any:
        return conditions.any_of((self, other)) if isinstance(other, Condition) else NotImplemented

    def __eq__(self, other: object) -> Any:
        if not isinstance(other, Condition):
            return operator.eq(bool(self), other) if isinstance(other, numbers.Number) else NotImplemented
        return (self & other) | (~self & conditions.sym_not(other))

    def __ne__(self, other: object) -> Any:
        equal = self.__eq__(other)
        return equal if equal is NotImplemented else conditions.sym_not(equal)

    __rand__, __ror__ = __and__, __or__
    __xor__ = __rxor__ = __ne__

    def __invert__(self) -> Condition:
        return conditions.sym_not(self)

    def __bool__(self) -> bool:
        return environment.decide(self)

    def __int__(self) -> int:
        return int(bool(self))

    def __hash__(self) -> int:
        return hash(self.key)

    def __repr__(self) -> str:
        return printing.to_text(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return SymBool, (self.kind, self.args)


Size: TypeAlias = int | SymInt
Condition: TypeAlias = bool | SymBool

# Last, because these modules need the classes above; and floats first, because the others need its class.
from vinea._shapes import floats  # noqa: E402

# isort: split
from vinea._shapes import conditions, division, environment, polynomials, printing  # noqa: E402
