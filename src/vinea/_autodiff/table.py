"""How each op is differentiated: by a rule, through other ops, or not at all."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from vinea._core.dtypes import COMPLEX
from vinea._core.op import Op, op_of
from vinea._ops.complex_numbers import conj

Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Rule:
    """The reverse derivative of an op, written in ops.

    Attributes:
        function: Takes the result's gradient, the result, and the op's arguments in order. For several
            results the first two are tuples, with None for a gradient that is zero. It returns a gradient
            for each operand, in a list for a sequence of them. Each is an array, None for zero, or a
            function that is called only if that gradient is needed. The tape sums over broadcast axes.
        when: A predicate on the arguments. Where it is false, the op's body is differentiated.
        refuses: Whether it raises for some values of the gradient, since part of the result has no derivative.
    """

    function: Callable[..., Any]
    when: Callable[..., bool] | None = None
    refuses: bool = False


RULES: dict[Op, Rule] = {}
#: Another body for a composite, which gives the same values and a better gradient.
EXPANSIONS: dict[Op, Callable[..., Any]] = {}
#: The ops whose results do not change with their floating operands, except in steps.
CONSTANT: set[Op] = set()


def rule(
    *functions: Any, when: Callable[..., bool] | None = None, refuses: bool = False
) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        RULES.update({op_of(entry): Rule(function, when, refuses) for entry in functions})
        return function

    return register


def rules(table: Mapping[Any, Callable[..., Any]]) -> None:
    for entry, function in table.items():
        rule(entry)(function)


def expansion(entry: Any) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        EXPANSIONS[op_of(entry)] = function
        return function

    return register


def constant(*functions: Any) -> None:
    CONSTANT.update(map(op_of, functions))


def conjugate(x: Any) -> Any:
    """As in PyTorch, a complex gradient is multiplied by the conjugate of the derivative."""
    return conj(x) if x.dtype in COMPLEX else x
