"""Arithmetic, comparisons and casts, with XLA's answers where they are not Vinea's."""

import functools
import operator
from typing import Any

from vinea._core import dtypes
from vinea._importers.jax.rows.table import row, rows
from vinea._importers.numerics.remainders import truncated_remainder
from vinea._ops import arithmetic, bitwise, comparison, complex_numbers, rounding, transcendental
from vinea._ops.arithmetic import copysign, maximum, minimum
from vinea._ops.casting import cast
from vinea._ops.comparison import isnan, where
from vinea._ops.creation import ones_like
from vinea._ops.gradients import stop_gradient
from vinea._ops.nn.activations import sigmoid

_AWAY_FROM_ZERO = 0


@row("convert_element_type", ignoring="new_dtype", elementwise=True)
def converted(x: Any, *, result_dtype: Any) -> Any:
    if x.dtype in dtypes.COMPLEX and result_dtype in dtypes.REAL:
        x = complex_numbers.real(x)
    if x.dtype not in dtypes.REAL_FLOATING or result_dtype not in dtypes.INTEGRAL:
        return cast(x, result_dtype)
    # XLA saturates, and turns NaN into zero.
    x, (low, high) = cast(x, dtypes.promote(x.dtype, dtypes.float32)), dtypes.INTEGER_RANGE[result_dtype]
    is_above = x >= float(high + 1)
    return where(is_above, high, cast(where(is_above | isnan(x), 0, maximum(x, float(low))), result_dtype))


def _rounds_down(x: Any, y: Any) -> Any:
    """Say where a floored quotient of integers is one less than the truncated one."""
    return (x % y != 0) & ((x < 0) != (y < 0))


def _divided(x: Any, y: Any) -> Any:
    if x.dtype not in dtypes.INTEGRAL:
        return x / y
    if x.dtype in dtypes.UNSIGNED:
        return where(y == 0, dtypes.INTEGER_RANGE[x.dtype][1], x // y)
    return where(y == 0, -1, x // y + cast(_rounds_down(x, y), x.dtype))


def _remainder(x: Any, y: Any) -> Any:
    """It has the sign of `x`."""
    if x.dtype in dtypes.INTEGRAL:
        return where(y == 0, x, where(_rounds_down(x, y), x % y - y, x % y))
    return truncated_remainder(x, y)


def _integer_power(x: Any, *, y: Any) -> Any:
    if not isinstance(y, int):
        return x**y
    if y < 0:
        return 1 / _integer_power(x, y=-y)
    if y <= 1:
        return x if y else ones_like(x)
    half = _integer_power(x, y=y // 2)
    return half * half * x if y % 2 else half * half


def _rounded(x: Any, *, rounding_method: Any) -> Any:
    if int(rounding_method) != _AWAY_FROM_ZERO:
        return rounding.round(x)
    whole = rounding.trunc(x)
    return where(abs(x - whole) >= 0.5, whole + arithmetic.sign(x), whole)


def _sign(x: Any) -> Any:
    signs = arithmetic.sign(x)
    return copysign(signs, stop_gradient(x)) if x.dtype in dtypes.REAL_FLOATING else signs


def _selected(which: Any, *cases: Any) -> Any:
    if which.dtype is dtypes.bool_:
        return where(which, cases[-1], cases[0])
    return functools.reduce(
        lambda rest, place: where(which >= place, cases[place], rest), range(1, len(cases)), cases[0]
    )


def _ordered(compare: Any) -> Any:
    """Complex numbers are ordered by their real parts, and then by their imaginary parts."""

    def compared(x: Any, y: Any) -> Any:
        if x.dtype not in dtypes.COMPLEX:
            return compare(x, y)
        real, imag = complex_numbers.real, complex_numbers.imag
        return where(real(x) == real(y), compare(imag(x), imag(y)), compare(real(x), real(y)))

    return compared


def _extreme(function: Any, compare: Any) -> Any:
    return lambda x, y: where(_ordered(compare)(x, y), x, y) if x.dtype in dtypes.COMPLEX else function(x, y)


def _plain(function: Any) -> Any:
    """Hide the keywords of one of Vinea's functions, which are not the primitive's."""
    return lambda *operands: function(*operands)


_SAME_NAME = "exp expm1 log log1p sqrt sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh atan2"
rows({name: _plain(getattr(transcendental, name)) for name in _SAME_NAME.split()}, elementwise=True)
rows({name: _ordered(getattr(operator, name)) for name in ("lt", "le", "gt", "ge")}, elementwise=True)
rows(
    {
        "add add_any": operator.add,
        "sub": operator.sub,
        "div": _divided,
        "rem": _remainder,
        "neg": operator.neg,
        "abs": operator.abs,
        "sign": _sign,
        "max": _extreme(maximum, operator.gt),
        "min": _extreme(minimum, operator.lt),
        "clamp": lambda low, x, high: minimum(maximum(x, low), high),
        "pow": lambda x, y: x ** cast(y, x.dtype),
        "integer_pow": _integer_power,
        "square": lambda x: x * x,
        "rsqrt": lambda x: 1 / transcendental.sqrt(x),
        "cbrt": lambda x: copysign(abs(x) ** (1 / 3), x),
        "exp2": lambda x: 2.0**x,
        "logistic": lambda x: 1 / (1 + transcendental.exp(-x)) if x.dtype in dtypes.COMPLEX else sigmoid(x),
        "nextafter": _plain(arithmetic.nextafter),
        "floor": _plain(rounding.floor),
        "ceil": _plain(rounding.ceil),
        "round": _rounded,
        "eq": operator.eq,
        "ne": operator.ne,
        "is_finite": _plain(comparison.isfinite),
        "select_n": _selected,
        "and": operator.and_,
        "or": operator.or_,
        "xor": operator.xor,
        "not": _plain(bitwise.bitwise_invert),
        "real": _plain(complex_numbers.real),
        "imag": _plain(complex_numbers.imag),
        "complex": _plain(complex_numbers.make_complex),
        "stop_gradient": _plain(stop_gradient),
    },
    elementwise=True,
)


@row("mul", ignoring="out_dtype", elementwise=True)
def multiplied(x: Any, y: Any, *, result_dtype: Any) -> Any:
    return cast(x, result_dtype) * cast(y, result_dtype)


@row("conj", ignoring="input_dtype", elementwise=True)
def conjugate(x: Any, *, result_dtype: Any) -> Any:
    return complex_numbers.conj(cast(x, result_dtype))
