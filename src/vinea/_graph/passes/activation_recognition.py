"""Finds GELU and SiLU where they are spelled out, however their sums and products are arranged."""

import math
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from vinea._core import dtypes
from vinea._core.backend import Framework
from vinea._graph.graph import Graph, Node, Value
from vinea._graph.passes.matching import FUSIBLE, calls_any, if_native, number_of
from vinea._graph.rewriting import rewrite
from vinea._ops.nn.fused import ACTIVATIONS

#: A coefficient for each pair of powers: of the input, and of the gate that it is multiplied by.
_Polynomial = Mapping[tuple[int, int], float]

_HALVES = {(1, 0): 0.5, (1, 1): 0.5}
_SLOPE = math.sqrt(2 / math.pi)
# By the gate's op: the activation, the gate's operand, and the whole.
_FORMS: dict[str, tuple[str, _Polynomial, _Polynomial]] = {
    "tanh": ("gelu_tanh", {(1, 0): _SLOPE, (3, 0): _SLOPE * 0.044715}, _HALVES),
    "erf": ("gelu", {(1, 0): math.sqrt(0.5)}, _HALVES),
    "sigmoid": ("silu", {(1, 0): 1}, {(1, 1): 1}),
}
# A few roundings of the coefficients.
_TOLERANCE = {dtypes.float32: 3e-7, dtypes.float64: 1e-15}
_DEEPEST = 7


def recognize_activations(graph: Graph, backend: Framework) -> Graph:
    def rule(node: Node, args: tuple[Any, ...]) -> Any:
        if node.op.name not in ("multiply", "divide") or node.returned.dtype not in FUSIBLE:
            return None
        near = list(dict.fromkeys([value for operand in args for value in _near(operand, 2)]))
        for gate in near:
            if gate.node is None or gate.node.op.name not in _FORMS:
                continue
            name, inner, whole = _FORMS[gate.node.op.name]
            for x in near:
                found = _combined(node.op.name, args, x, gate, _DEEPEST)
                if _is(found, whole, x) and _is(_expanded(gate.node.args[0], x, gate, _DEEPEST), inner, x):
                    return if_native(ACTIVATIONS[name](x), backend)
        return None

    return rewrite(graph, rule) if calls_any(graph, *_FORMS) else graph


def _near(value: Value, depth: int) -> list[Value]:
    if depth == 0 or value.node is None or value.node.op.name not in ("add", "multiply", "divide"):
        return [value]
    return [value, *[found for operand in value.node.args for found in _near(operand, depth - 1)]]


def _expanded(value: Value, x: Value, gate: Value, depth: int) -> _Polynomial | None:
    """Return `value` as a polynomial in `x` and `gate`, if it is one."""
    if value is x or value is gate:
        return {(1, 0) if value is x else (0, 1): 1}
    if (number := number_of(value)) is not None:
        return {(0, 0): number}
    if depth == 0 or value.node is None:
        return None
    return _combined(value.node.op.name, value.node.args, x, gate, depth)


def _combined(name: str, args: tuple[Any, ...], x: Value, gate: Value, depth: int) -> _Polynomial | None:
    """Return the result of the op `name` as a polynomial in `x` and `gate`, if it is one."""
    if name not in ("add", "multiply", "divide", "square", "pow"):
        return None
    first = _expanded(args[0], x, gate, depth - 1)
    if first is None or name == "square":
        return _product(first, first)
    if name == "pow":
        power = number_of(args[1])
        return (
            _product(_product(first, first), first if power == 3 else {(0, 0): 1})
            if power in (2, 3)
            else None
        )
    if name == "divide":
        return _product(first, {(0, 0): 1 / divisor}) if (divisor := number_of(args[1])) else None
    second = _expanded(args[1], x, gate, depth - 1)
    if second is None or name == "multiply":
        return _product(first, second)
    # Terms that add up or cancel would round, or overflow, as the activation does not.
    return {**first, **second} if first.keys().isdisjoint(second) else None


def _product(first: _Polynomial | None, second: _Polynomial | None) -> _Polynomial | None:
    if first is None or second is None:
        return None
    terms: dict[tuple[int, int], float] = defaultdict(float)
    for (a, b), left in first.items():
        for (c, d), right in second.items():
            terms[a + c, b + d] += left * right
    return terms


def _is(found: _Polynomial | None, wanted: _Polynomial, x: Value) -> bool:
    return (
        found is not None
        and found.keys() == wanted.keys()
        and all(math.isclose(found[term], wanted[term], rel_tol=_TOLERANCE[x.dtype]) for term in wanted)
    )
