"""PyTorch's symbolic sizes and guards, which are SymPy expressions, as Vinea's."""

import functools
import math
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import sympy

from vinea._importers.torch.capture import Capture
from vinea._importers.torch.locations import Line
from vinea._shapes import (
    Condition,
    ShapeEnv,
    Size,
    all_of,
    any_of,
    current_env,
    sym_float,
    sym_max,
    sym_min,
    sym_not,
    sym_where,
)
from vinea.errors import VineaError


def _folding(function: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    return lambda *values: functools.reduce(function, values)


_BY_CLASS: dict[str, Callable[..., Any]] = {
    "Add": _folding(operator.add),
    "Mul": _folding(operator.mul),
    "Max": _folding(sym_max),
    "Min": _folding(sym_min),
    "And": lambda *parts: all_of(parts),
    "Or": lambda *parts: any_of(parts),
    "Not": sym_not,
    "Where": sym_where,
    "Abs": abs,
    "ToFloat": sym_float,
    "TruncToInt": math.trunc,
    "RoundToInt": round,
    "OpaqueUnaryFn_sqrt": lambda value: sym_float(value) ** 0.5,
    "Identity": lambda value: value,
    "Equality": operator.eq,
    "Unequality": operator.ne,
    "LessThan": operator.le,
    "StrictLessThan": operator.lt,
    "GreaterThan": operator.ge,
    "StrictGreaterThan": operator.gt,
    **dict.fromkeys(["Pow", "PowByNatural", "FloatPow"], operator.pow),
    **dict.fromkeys(["FloorDiv", "CleanDiv"], operator.floordiv),
    **dict.fromkeys(["Mod", "PythonMod"], operator.mod),
    **dict.fromkeys(["IntTrueDiv", "FloatTrueDiv"], operator.truediv),
    **dict.fromkeys(["FloorToInt", "floor"], math.floor),
    **dict.fromkeys(["CeilToInt", "ceiling"], math.ceil),
}


class Assumption(NamedTuple):
    """A condition outside which a capture is not known to stand for the model."""

    condition: Condition
    reason: str
    line: Line | None = None
    is_branch: bool = False


class Symbols:
    """The size of Vinea's that each of a capture's symbols stands for."""

    def __init__(self, capture: Capture, shapes: Sequence[Sequence[Size]]) -> None:
        self._capture = capture
        self._pairs = [
            pair for own in zip(capture.shapes, shapes, strict=True) for pair in zip(*own, strict=True)
        ]
        self._values: dict[Any, Any] = {}
        for theirs, size in self._pairs:
            self.bind(theirs, size)
        for theirs, size in self._pairs:
            self._solve(theirs, size)

    def bind(self, expression: Any, size: Size) -> bool:
        """Let a symbol that is new stand for `size`. Return whether it was one."""
        is_new = isinstance(expression, sympy.Symbol) and expression not in self._values
        if is_new:
            self._values[expression] = size
        return is_new

    def knows(self, expression: Any) -> bool:
        return isinstance(expression, int) or expression.free_symbols <= self._values.keys()

    def assumptions(self) -> list[Assumption]:
        """Return what the capture assumed, in the order that it did."""
        found = [
            Assumption(
                self.holds(guard.condition),
                "Python branched on a size, or needed its value" if guard.is_branch else "PyTorch assumed it",
                guard.line,
                guard.is_branch,
            )
            for guard in self._capture.guards
            if self.knows(guard.condition)
        ]
        found += [Assumption(self.equals(*pair), "PyTorch fixed that size") for pair in self._pairs]
        return [assumption for assumption in found if assumption.condition is not True]

    def holds(self, condition: Any) -> Condition:
        """Return a condition of Vinea's that implies PyTorch's, and where possible is the same."""
        return self._exactly(condition, lambda value: value)

    def equals(self, expression: Any, size: Size) -> Condition:
        return self._exactly(expression, lambda value: value == size)

    def translate(self, expression: Any) -> Any:
        if isinstance(expression, (int, sympy.Integer)):
            return int(expression)
        if expression in self._values:
            return self._values[expression]
        if isinstance(expression, sympy.logic.boolalg.BooleanAtom):
            return bool(expression)
        if isinstance(expression, sympy.Number):
            return float(expression)
        return _BY_CLASS[type(expression).__name__](*[self.translate(part) for part in expression.args])

    def _exactly(self, expression: Any, claim: Callable[[Any], Condition]) -> Condition:
        if isinstance(expression, (int, sympy.Symbol)):
            return claim(self.translate(expression))
        outer = current_env()
        # Dividing, or rounding a float, may itself need a condition.
        with ShapeEnv(outer.examples if outer else {}) as env:
            try:
                condition = claim(self.translate(expression))
            except (KeyError, ArithmeticError, VineaError):
                return self._as_captured(expression, claim, self._capture.hints)
        return all_of([*env.facts, condition])

    def _as_captured(
        self, expression: Any, claim: Callable[[Any], Condition], hints: Mapping[Any, int]
    ) -> Condition:
        """Cover an expression that Vinea has no words for, at the one point where its value is known."""
        symbols = expression.free_symbols
        if not symbols <= hints.keys():
            return True
        fixed = [self._values[symbol] == int(hints[symbol]) for symbol in symbols]
        return all_of([*fixed, claim(self.translate(expression.xreplace(hints)))])

    def _solve(self, expression: Any, size: Size) -> None:
        """Bind the root of a derived size such as `2 * s + 1`, which no axis shows by itself."""
        unknown = set() if isinstance(expression, int) else expression.free_symbols - self._values.keys()
        if len(unknown) == 1:
            root = unknown.pop()
            factor, rest = expression.coeff(root), expression.subs(root, 0)
            if factor.is_Integer and factor != 0:
                self.bind(root, (size - self.translate(rest)) // int(factor))
