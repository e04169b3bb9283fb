"""Expressions as Python source, which is also how they are shown."""

import math
from collections.abc import Callable, Mapping
from typing import Any

from vinea._shapes.expressions import Atom, Size, SymBool, SymInt
from vinea._shapes.floats import SymFloat
from vinea._shapes.polynomials import from_terms, split_constant

# Python's precedence, loosest first.
_CHOICE, _OR, _AND, _COMPARISON, _SUM, _PRODUCT, _SIGN, _POWER, _PRIMARY = range(9)
_INFIX = {
    "add": ("+", _SUM),
    "sub": ("-", _SUM),
    "mul": ("*", _PRODUCT),
    "truediv": ("/", _PRODUCT),
    "floordiv": ("//", _PRODUCT),
    "mod": ("%", _PRODUCT),
}
_RELATIONS = {"ge": (">=", "<="), "eq": ("==", "=="), "ne": ("!=", "!=")}


def to_text(expression: object) -> str:
    """Return the expression as a person would write it."""
    return _Printer(str).show(expression, _CHOICE)


def to_source(expression: object, names: Mapping[str, str]) -> str:
    """Return a Python expression over the given variable for each root, using no name but `min` and `max`."""
    return _Printer(names.__getitem__).show(expression, _OR)


class _Printer:
    def __init__(self, rename: Callable[[str], str]) -> None:
        self.rename = rename

    def show(self, value: Any, at_least: int) -> str:
        text, precedence = self.render(value)
        return text if precedence >= at_least else f"({text})"

    def render(self, value: Any) -> tuple[str, int]:
        if isinstance(value, Atom):
            return self.atom(value)
        if isinstance(value, SymInt):
            return self.polynomial(value)
        if isinstance(value, SymBool):
            return self.condition(value)
        if isinstance(value, SymFloat):
            return self.float_step(value)
        if isinstance(value, float) and not math.isfinite(value):
            return ("1e999 * 0" if math.isnan(value) else "1e999" if value > 0 else "-1e999"), _PRODUCT
        if not isinstance(value, int):
            value = int(value) if hasattr(value, "__index__") else float(value)
        text = repr(value)
        return text, _SIGN if text.startswith("-") else _PRIMARY

    def infix(self, kind: str, left: object, right: object) -> tuple[str, int]:
        symbol, precedence = _INFIX[kind]
        return f"{self.show(left, precedence)} {symbol} {self.show(right, precedence + 1)}", precedence

    def atom(self, atom: Atom) -> tuple[str, int]:
        if atom.kind == "root":
            return self.rename(atom.args[0].name), _PRIMARY
        if atom.kind in _INFIX:
            return self.infix(atom.kind, *atom.args)
        args = [self.show(arg, _OR) for arg in atom.args]
        if atom.kind == "where":
            return f"{args[1]} if {args[0]} else {args[2]}", _CHOICE
        return f"{atom.kind}({', '.join(args)})", _PRIMARY

    def polynomial(self, size: SymInt) -> tuple[str, int]:
        terms = list(size.terms)
        if len(terms) == 1 and terms[0][1] == 1 and len(terms[0][0]) == 1:
            return self.atom(terms[0][0][0])
        # Lead with a positive term: 10 - n.
        terms.insert(0, terms.pop(next((i for i, term in enumerate(terms) if term[1] > 0), 0)))
        text = ""
        for monomial, coefficient in terms:
            factors: list[object] = [*monomial]
            if abs(coefficient) != 1 or not monomial:
                factors.insert(0, abs(coefficient))
            alone = len(factors) == 1 and (text or coefficient > 0)
            sign = (" - " if text else "-") if coefficient < 0 else (" + " if text else "")
            text += sign + " * ".join(self.show(factor, _PRODUCT if alone else _SIGN) for factor in factors)
        # A leading minus counts as a sum, so that (-n) % 8 keeps its brackets.
        return text, _SUM if len(terms) > 1 or terms[0][1] < 0 else _PRODUCT

    def condition(self, condition: SymBool) -> tuple[str, int]:
        if condition.kind in ("and", "or"):
            parts = (self.show(part, _COMPARISON) for part in condition.args)
            return f" {condition.kind} ".join(parts), _AND if condition.kind == "and" else _OR
        terms, constant = split_constant(condition.args[0])
        symbol, mirrored = _RELATIONS[condition.kind]
        positive = {monomial: factor for monomial, factor in terms if factor > 0}
        negative = {monomial: -factor for monomial, factor in terms if factor < 0}
        left: Size
        right: Size
        if positive:
            left, right = from_terms(positive), from_terms({**negative, (): -constant})
        else:
            left, right, symbol = from_terms(negative), constant, mirrored
        return f"{self.show(left, _SUM)} {symbol} {self.show(right, _SUM)}", _COMPARISON

    def float_step(self, value: SymFloat) -> tuple[str, int]:
        first = value.args[0]
        if value.kind == "float":
            return self.infix("mul", 1.0, first)
        if value.kind == "neg":
            return f"-{self.show(first, _POWER)}", _SIGN
        if value.kind == "abs":
            # Adding zero turns -0.0 into 0.0.
            return f"max({self.show(first, _OR)}, -{self.show(first, _POWER)}) + 0.0", _SUM
        if value.kind == "pow":
            exponent = value.args[1]
            if isinstance(first, SymFloat) and first.kind == "float" and isinstance(exponent, float):
                first = first.args[0]
            return f"{self.show(first, _PRIMARY)} ** {self.show(exponent, _SIGN)}", _POWER
        return self.infix(value.kind, *value.args)
