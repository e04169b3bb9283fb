"""Integers and conditions from float arithmetic on sizes that may round, exactly as Python would get them.

A size times a plain fraction has a formula. Anything else of one size is computed at each value of that size.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Any

from vinea._shapes import conditions, environment, floats
from vinea._shapes.expressions import Size, SymInt

# How far each side of the example a table reaches: in sizes, and in changes of value.
_MOST_SIZES = 16_384
_MOST_STEPS = 24
_LARGEST_DENOMINATOR = 10_000

Rounding = Callable[[Any], Any]


def computed(value: Any, size_of: Callable[[Any], Any]) -> Any:
    """Do float arithmetic, with `size_of` giving the number for each size."""
    if isinstance(value, floats.SymFloat):
        return floats.FLOAT_OPERATORS[value.kind](*[computed(arg, size_of) for arg in value.args])
    return size_of(value) if isinstance(value, SymInt) else value


def divided(rounding: Rounding, top: Any, bottom: Any) -> Any:
    """Return the true quotient as `round` or one of `math`'s functions rounds it. `bottom` is positive."""
    if rounding is round:
        twice = 2 * top + bottom
        return twice // (2 * bottom) - conditions.sym_where(twice % (4 * bottom) == 2 * bottom, 1, 0)
    down, up = top // bottom, (top + bottom - 1) // bottom
    if rounding is math.trunc:
        return conditions.sym_where(top >= 0, down, up)
    return down if rounding is math.floor else up


def inexact(rounding: Rounding, value: floats.SymFloat) -> Any:
    """Round a float whose arithmetic may have rounded already."""
    size = _only_size(value)
    if size is None:
        return rounding(float(value))
    if rounding in (math.floor, math.trunc) and (result := _floor_of_product(value, size)) is not None:
        return result
    slope, offset = _as_line(value) or (Fraction(0), Fraction(0))
    bottom = math.lcm(slope.denominator, offset.denominator)

    def meant(at: Size) -> Any:
        return divided(rounding, int(slope * bottom) * at + int(offset * bottom), bottom)

    return meant(size) + _tabulated(size, lambda at: rounding(computed(value, lambda _: at)) - meant(at))


def compared(relation: Callable[[Any, Any], Any], left: Any, right: Any) -> Any:
    """Compare floats whose arithmetic may have rounded."""

    def outcome(size_of: Callable[[Any], Any]) -> Any:
        return relation(computed(left, size_of), computed(right, size_of))

    size = _only_size(left, right)
    if size is None:
        return outcome(int)
    first, steps = _table(size, lambda at: int(outcome(lambda _: at)))
    edges = [None] * first + [edge for edge, _ in steps] + [None]
    return conditions.any_of(
        conditions.all_of([start is None or size >= start, stop is None or size < stop])
        for start, stop in zip(edges[::2], edges[1::2], strict=False)
    )


def _sizes_in(value: Any) -> Iterator[SymInt]:
    if isinstance(value, SymInt):
        yield value
    for arg in value.args if isinstance(value, floats.SymFloat) else ():
        yield from _sizes_in(arg)


def _only_size(*values: Any) -> SymInt | None:
    sizes = {size.key: size for value in values for size in _sizes_in(value)}
    return next(iter(sizes.values())) if len(sizes) == 1 else None


def _plain_fraction(number: float) -> Fraction | None:
    meant = Fraction(number).limit_denominator(_LARGEST_DENOMINATOR) if math.isfinite(number) else None
    return meant if meant is not None and float(meant) == number else None


def _floor_of_product(value: floats.SymFloat, size: SymInt) -> Size | None:
    scale = next((arg for arg in value.args if isinstance(arg, float)), 0.0)
    is_bare = all(not isinstance(arg, floats.SymFloat) or arg.kind == "float" for arg in value.args)
    meant = _plain_fraction(scale)
    if value.kind != "mul" or not is_bare or meant is None or not 0 < meant < 2**10:
        return None
    if not environment.proved(size >= 0):
        return None
    result: Size = size * meant.numerator // meant.denominator
    shortfall = 1 - Fraction(scale) / meant
    if shortfall <= Fraction(1, 2**54):
        return result
    # The float is so far below the fraction that, high in each octave, a whole product rounds down: 90 * 0.7 < 63.
    octaves = [(math.floor(Fraction(2**power, 2**54) / shortfall), 2**power) for power in range(40)]
    high = conditions.any_of(
        [(result > low) & (result <= top) for low, top in octaves if not environment.proved(result <= low)]
    )
    result -= conditions.sym_where((size % meant.denominator == 0) & high, 1, 0)
    return result


def _as_line(value: Any) -> tuple[Fraction, Fraction] | None:
    """Return the slope and offset that the arithmetic would have on paper, if it is linear in its size."""
    if isinstance(value, SymInt):
        return Fraction(1), Fraction(0)
    if not isinstance(value, floats.SymFloat):
        meant = _plain_fraction(value)
        return None if meant is None else (Fraction(0), meant)
    lines = [line for arg in value.args if (line := _as_line(arg)) is not None]
    if len(lines) < len(value.args):
        return None
    (slope, offset), (other_slope, other_offset) = lines[0], lines[-1]
    if value.kind in ("float", "add", "sub", "neg"):
        sign = {"float": 0, "add": 1, "sub": -1, "neg": -2}[value.kind]
        return slope + sign * other_slope, offset + sign * other_offset
    if value.kind == "mul" and not (slope and other_slope):
        return slope * other_offset + other_slope * offset, offset * other_offset
    if value.kind == "truediv" and not other_slope and other_offset:
        return slope / other_offset, offset / other_offset
    return None


def _tabulated(size: SymInt, function: Callable[[int], int]) -> Any:
    first, steps = _table(size, function)
    return first + sum(conditions.sym_where(size >= edge, change, 0) for edge, change in steps)


def _table(size: SymInt, function: Callable[[int], int]) -> tuple[int, list[tuple[int, int]]]:
    """Return a function's first value, and where it changes by how much. Sizes beyond the table are refused."""
    start = environment.example_value(size)
    start = max(size.min or 0, 0) if start is None else start
    values = {start: function(start)}
    for direction, end in ((-1, size.min), (1, size.max)):
        at, steps = start, 0
        while at != end and abs(at - start) < _MOST_SIZES:
            try:
                value = function(at + direction)
            except (ArithmeticError, TypeError, ValueError):
                break
            steps += value != values[at]
            if steps > _MOST_STEPS:
                break
            at += direction
            values[at] = value
    low, high = min(values), max(values)
    environment.require(
        (size >= low) & (size <= high),
        lambda: (
            f"Float arithmetic on {size} was followed only that far. Integer arithmetic has no such limit."
        ),
    )
    changes = [(at, values[at] - values[at - 1]) for at in range(low + 1, high + 1)]
    return values[low], [(at, change) for at, change in changes if change]
