"""Arithmetic and the elementary functions. At a kink, each gives what PyTorch does."""

import math
from collections.abc import Callable
from typing import Any, NoReturn

from vinea._autodiff.table import conjugate, constant, rule, rules
from vinea._core.dtypes import COMPLEX, real_of
from vinea._core.tracking import is_tracked
from vinea._ops import (
    arithmetic,
    casting,
    comparison,
    complex_numbers,
    creation,
    gradients,
    rounding,
    special,
)
from vinea._ops import transcendental as functions
from vinea._ops.arithmetic import floored_quotient, hypot, sign
from vinea._ops.comparison import where
from vinea._ops.complex_numbers import imag_part, make_complex, real, real_part
from vinea._ops.nn.activations import sigmoid
from vinea._ops.nn.backward import activation_gradient
from vinea._ops.reinterpreting import view_dtype
from vinea._ops.transcendental import cos, cosh, exp, log, sin, sinh, sqrt
from vinea.errors import UnsupportedError

constant(gradients.stop_gradient, floored_quotient, arithmetic.floor_divide)
constant(
    rounding.round_down, rounding.round_even, rounding.floor, rounding.ceil, rounding.trunc, rounding.round
)
constant(comparison.equal, comparison.less, comparison.less_equal, comparison.signbit)
constant(comparison.not_equal, comparison.greater, comparison.greater_equal)
constant(comparison.isnan, comparison.isinf, comparison.isfinite)

_ERF_SLOPE = 2 / math.sqrt(math.pi)
# The Bernoulli numbers B2 to B14, for the asymptotic series of the trigamma function.
_BERNOULLI = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6)
_TRIGAMMA_SHIFT = 10


def _times(slope: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    return lambda g, y, x: g * conjugate(slope(x, y))


def _over(inverse_slope: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    return lambda g, y, x: g / conjugate(inverse_slope(x, y))


def _trigamma(x: Any) -> Any:
    reflected = x < 0.5
    z = where(reflected, 1 - x, x)
    inverse = 1 / (z + _TRIGAMMA_SHIFT)
    series: Any = 0.0
    for number in reversed(_BERNOULLI):
        series = (series + number) * inverse * inverse
    total = inverse * (1 + inverse / 2 + series)
    for step in reversed(range(_TRIGAMMA_SHIFT)):
        total = total + 1 / ((z + step) * (z + step))
    sine = sin(math.pi * where(reflected, x - rounding.round(x), 0.5))
    return where(reflected, math.pi**2 / (sine * sine) - total, total)


def _root_of_one_plus_square(x: Any) -> Any:
    return sqrt(1 + x * x) if x.dtype in COMPLEX else hypot(x, 1)


rules(
    {
        casting.convert: lambda g, y, x, dtype: g,
        casting.copy: lambda g, y, x: g,
        arithmetic.add: lambda g, y, x1, x2: (g, g),
        arithmetic.subtract: lambda g, y, x1, x2: (g, lambda: -g),
        arithmetic.multiply: lambda g, y, x1, x2: (lambda: g * conjugate(x2), lambda: g * conjugate(x1)),
        arithmetic.divide: lambda g, y, x1, x2: (lambda: g / conjugate(x2), lambda: -g * conjugate(y / x2)),
        arithmetic.remainder: lambda g, y, x1, x2: (g, lambda: -g * floored_quotient(x1, x2)),
        arithmetic.negative: lambda g, y, x: -g,
        arithmetic.abs: lambda g, y, x: g * sign(x),
        arithmetic.square: _times(lambda x, y: x + x),
        arithmetic.reciprocal: _times(lambda x, y: -y * y),
        arithmetic.nextafter: lambda g, y, x1, x2: (lambda: where(x1 == x2, 0, g), None),
        arithmetic.copysign: lambda g, y, x1, x2: (lambda: g * sign(x1) * sign(y), None),
        arithmetic.hypot: lambda g, y, x1, x2: (lambda: g * (x1 / y), lambda: g * (x2 / y)),
        arithmetic.logaddexp: lambda g, y, x1, x2: (
            lambda: g * sigmoid(x1 - x2),
            lambda: g * sigmoid(x2 - x1),
        ),
        comparison.where: lambda g, y, mask, *_: (None, lambda: where(mask, g, 0), lambda: where(mask, 0, g)),
        complex_numbers.make_complex: lambda g, y, *_: (lambda: real_part(g), lambda: imag_part(g)),
        complex_numbers.real_part: lambda g, y, x: g,
        complex_numbers.imag_part: lambda g, y, x: make_complex(creation.zeros_like(g), g),
        functions.exp: _times(lambda x, y: y),
        functions.expm1: _times(lambda x, y: exp(x)),
        functions.log: _over(lambda x, y: x),
        functions.log1p: _over(lambda x, y: x + 1),
        functions.log2: _over(lambda x, y: x * math.log(2)),
        functions.log10: _over(lambda x, y: x * math.log(10)),
        functions.sqrt: _over(lambda x, y: y + y),
        functions.sin: _times(lambda x, y: cos(x)),
        functions.cos: _times(lambda x, y: -sin(x)),
        functions.tan: _times(lambda x, y: 1 + y * y),
        functions.asin: _over(lambda x, y: sqrt((1 - x) * (1 + x))),
        functions.acos: _over(lambda x, y: -sqrt((1 - x) * (1 + x))),
        functions.atan: _over(lambda x, y: 1 + x * x),
        functions.sinh: _times(lambda x, y: cosh(x)),
        functions.cosh: _times(lambda x, y: sinh(x)),
        functions.asinh: _over(lambda x, y: _root_of_one_plus_square(x)),
        functions.acosh: _over(lambda x, y: sqrt(x + 1) * sqrt(x - 1)),
        functions.atanh: _over(lambda x, y: (1 - x) * (1 + x)),
        special.erf: _times(lambda x, y: _ERF_SLOPE * exp(-x * x)),
        special.erfc: _times(lambda x, y: -_ERF_SLOPE * exp(-x * x)),
        special.erfinv: _times(lambda x, y: exp(y * y) / _ERF_SLOPE),
        special.lgamma: _times(lambda x, y: special.digamma(x)),
        special.digamma: _times(lambda x, y: _trigamma(x)),
    }
)


@rule(functions.tanh)
def _tanh(g: Any, y: Any, x: Any) -> Any:
    return g * conjugate(1 - y * y) if x.dtype in COMPLEX else activation_gradient(g, y, "tanh")


@rule(functions.atan2)
def _atan2(g: Any, y: Any, x1: Any, x2: Any) -> Any:
    origin = (x1 == 0) & (x2 == 0)
    radius = hypot(x1, where(origin, 1, x2))
    return lambda: g * (x2 / radius) / radius, lambda: -g * (x1 / radius) / radius


@rule(arithmetic.pow)
def _pow(g: Any, y: Any, base: Any, power: Any) -> Any:
    def of_base() -> Any:
        # Zero times `0 ** -1` would be NaN. A power that nothing differentiates is usually one number.
        flat = (power == 0) & (base == 0) if is_tracked(power.native) else power == 0
        return g * conjugate(power * base ** where(flat, 0, power - 1))

    def of_power() -> Any:
        return g * conjugate(y * log(where((base == 0) & (real(power) >= 0), 1, base)))

    return of_base, of_power


def _shared(g: Any, loses: Any, ties: Any) -> Any:
    return where(loses, 0, where(ties, g * 0.5, g))


@rule(arithmetic.maximum)
def _maximum(g: Any, y: Any, x1: Any, x2: Any) -> Any:
    return lambda: _shared(g, x1 < x2, x1 == x2), lambda: _shared(g, x2 < x1, x1 == x2)


@rule(arithmetic.minimum)
def _minimum(g: Any, y: Any, x1: Any, x2: Any) -> Any:
    return lambda: _shared(g, x1 > x2, x1 == x2), lambda: _shared(g, x2 > x1, x1 == x2)


@rule(arithmetic.clip)
def _clip(g: Any, y: Any, x: Any, low: Any, high: Any) -> Any:
    """On a bound the whole gradient goes to `x`, where `maximum` and `minimum` would share it."""
    low, high = -math.inf if low is None else low, math.inf if high is None else high
    return (
        lambda: where((x >= low) & (x <= high), g, 0),
        lambda: where((x < low) & (low < high), g, 0),
        lambda: where((x > high) | (high < low), g, 0),
    )


@rule(view_dtype)
def _view_dtype(g: Any, y: Any, x: Any, dtype: Any) -> Any:
    if real_of(x.dtype) is not real_of(y.dtype):
        raise UnsupportedError(f"view_dtype has no gradient from {x.dtype} to {y.dtype}: it only keeps bits")
    return view_dtype(casting.copy(g), x.dtype)


@rule(gradients.refuse_gradient)
def _refuse(g: Any, y: Any, x: Any, sources: Any, reason: str) -> NoReturn:
    raise gradients.unknown_gradient(reason)
