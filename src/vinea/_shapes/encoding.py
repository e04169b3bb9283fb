"""Expressions as JSON data. This is part of the file format, so it does not mirror the canonical form.

An int, a float or a bool is itself, a string names a dim, and a list is `[operator, *operands]`:

- sizes: "+" and "*" of two or more, "//", "%", "min" and "max" of two, and "where" of a condition and two;
- conditions: "==", "!=", "<", "<=", ">" and ">=" of two sizes, "and" and "or" of two or more, and "not";
- floats: "float", "fneg" and "fabs" of one, "fadd", "fsub", "fmul", "ftruediv", "ffloordiv", "fmod" and
  "fpow" of two, and "inf", "-inf" and "nan" of none.
"""

import math
from collections.abc import Mapping
from typing import Any

from vinea._shapes.conditions import all_of, any_of, choose, compare, sym_not
from vinea._shapes.expressions import Atom, Condition, Dim, Size, SymBool, SymInt
from vinea._shapes.floats import FLOAT_OPERATORS, Symbolic, SymFloat
from vinea._shapes.polynomials import add, bounds, multiply, terms_of
from vinea._shapes.traversal import ON_SIZES
from vinea.errors import FormatError

_SIZE_TAGS = {"//": "floordiv", "%": "mod", "min": "min", "max": "max"}
_COMPARISON_TAGS = {"==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
_FLOAT_TAGS = {(kind if kind == "float" else f"f{kind}"): kind for kind in FLOAT_OPERATORS}
_TAG_OF = {kind: tag for tag, kind in (_SIZE_TAGS | _COMPARISON_TAGS).items()}

_MOST_DEPTH = 100
_MOST_NODES = 20_000
_MOST_TERMS = 512
_MOST_DEGREE = 16
_MOST_TEXT = 200_000
_MOST_WORK = 5_000_000
_LARGEST_INT = 2**128
_LARGEST_BOUND = 2**512


def encode(expression: Any) -> Any:
    """Return JSON data for a size, a condition or a float, symbolic or plain."""
    if isinstance(expression, Atom):
        if expression.kind == "root":
            return expression.args[0].name
        return [_TAG_OF.get(expression.kind, expression.kind), *map(encode, expression.args)]
    if isinstance(expression, SymInt):
        products = [
            _chain("*", [*([factor] if factor != 1 or not monomial else []), *map(encode, monomial)])
            for monomial, factor in expression.terms
        ]
        return _chain("+", products)
    if isinstance(expression, SymBool):
        if expression.kind in _TAG_OF:
            return [_TAG_OF[expression.kind], encode(expression.args[0]), 0]
        return [expression.kind, *map(encode, expression.args)]
    if isinstance(expression, SymFloat):
        return [
            "float" if expression.kind == "float" else f"f{expression.kind}",
            *map(encode, expression.args),
        ]
    if isinstance(expression, float) and not math.isfinite(expression):
        return [repr(float(expression))]
    return expression


def _chain(tag: str, operands: list[Any]) -> Any:
    return operands[0] if len(operands) == 1 else [tag, *operands]


def decode(data: object, dims: Mapping[str, Dim]) -> Any:
    """Rebuild an expression from untrusted JSON data. Anything malformed or too large is a FormatError."""
    try:
        return _Decoder(dims).read(data, 0)
    except (ArithmeticError, RecursionError) as error:
        raise _malformed(f"cannot be computed ({error})") from None


def _malformed(problem: str) -> FormatError:
    return FormatError(
        f"A size expression in the file {problem}. The file is damaged, or from a newer Vinea."
    )


def _is_size(value: object) -> bool:
    return isinstance(value, Size) and not isinstance(value, bool)


class _Decoder:
    def __init__(self, dims: Mapping[str, Dim]) -> None:
        self.dims = dims
        self.nodes = 0
        self.work = 0

    def read(self, data: object, depth: int) -> Any:
        self.nodes += 1
        if depth > _MOST_DEPTH or self.nodes > _MOST_NODES:
            raise _malformed("is too deep or too long")
        if isinstance(data, int | float):
            return self.limited(data)
        if isinstance(data, str):
            if data not in self.dims:
                raise _malformed(f"names the unknown dim {data[:40]!r}")
            return self.dims[data]
        if not isinstance(data, list | tuple) or not data or not isinstance(data[0], str):
            raise _malformed(f"holds a {type(data).__name__} that is not an operator with its operands")
        return self.limited(self.apply(data[0], [self.read(operand, depth + 1) for operand in data[1:]]))

    def limited(self, value: Any) -> Any:
        if isinstance(value, Size):
            terms = terms_of(value)
            if len(terms) > _MOST_TERMS or any(
                len(m) > _MOST_DEGREE or abs(c) > _LARGEST_INT for m, c in terms
            ):
                raise _malformed("is too large")
            if any(isinstance(end, int) and abs(end) > _LARGEST_BOUND for end in bounds(value)):
                raise _malformed("is too large")
        if isinstance(value, Symbolic):
            self.work += len(value.key)
            if len(value.key) > _MOST_TEXT or self.work > _MOST_WORK:
                raise _malformed("is too large")
        return value

    def apply(self, tag: str, args: list[Any]) -> Any:
        count = len(args)
        if all(map(_is_size, args)):
            if tag in ("+", "*") and count >= 2:
                return self.fold(tag, args)
            if tag in _SIZE_TAGS and count == 2:
                return ON_SIZES[_SIZE_TAGS[tag]](*args)
            if tag in _COMPARISON_TAGS and count == 2:
                return compare(_COMPARISON_TAGS[tag], *args)
        if tag == "where" and count == 3 and isinstance(args[0], Condition) and all(map(_is_size, args[1:])):
            return choose(*args)
        if all(isinstance(arg, Condition) for arg in args):
            if tag in ("and", "or") and count >= 2:
                return (all_of if tag == "and" else any_of)(args)
            if tag == "not" and count == 1:
                return sym_not(args[0])
        if tag in ("inf", "-inf", "nan") and count == 0:
            return float(tag)
        if tag in _FLOAT_TAGS and _is_float_step(_FLOAT_TAGS[tag], args):
            return SymFloat(_FLOAT_TAGS[tag], tuple(args))
        raise _malformed(f"applies {tag[:40]!r} to {count} operands that it does not take")

    def fold(self, tag: str, args: list[Size]) -> Size:
        total = args[0]
        for arg in args[1:]:
            if tag == "*" and len(terms_of(total)) * len(terms_of(arg)) > 4 * _MOST_TERMS:
                raise _malformed("is too large")
            total = self.limited(add(total, arg) if tag == "+" else multiply(total, arg))
        return total


def _is_float_step(kind: str, args: list[Any]) -> bool:
    if len(args) != (1 if kind in ("float", "neg", "abs") else 2):
        return False
    if any(isinstance(arg, Condition) for arg in args):
        return False
    # The result must be a float: a power of two ints could take all the memory there is.
    return kind in ("float", "truediv") or not all(map(_is_size, args))
