"""Arithmetic, comparisons and other operators that work element by element."""

import math
from typing import Any

import ml_dtypes

from vinea._core import dtypes
from vinea._importers.numerics.remainders import truncated_remainder
from vinea._importers.torch.rows.promotion import (
    converted,
    floating_type,
    is_number,
    promoted,
    promoting,
    result_type,
    widened,
)
from vinea._importers.torch.rows.table import row, rows
from vinea._ops import arithmetic, bitwise, comparison, complex_numbers, rounding, special, transcendental
from vinea._ops.casting import cast
from vinea._ops.comparison import isinf, isnan, where
from vinea._ops.creation import ones_like
from vinea._ops.divisors import gcd, lcm
from vinea._ops.nn.activations import sigmoid
from vinea._ops.reinterpreting import reinterpret
from vinea._ops.transcendental import log, log1p, sqrt

_SAME_NAMES = {
    transcendental: "acos acosh asin asinh atan atan2 atanh cos cosh sin sinh tan tanh "
    "exp expm1 log log10 log1p log2 sqrt",
    special: "digamma erf erfc erfinv lgamma",
    arithmetic: "copysign hypot logaddexp nextafter reciprocal",
}
_FLOATING = {
    **{
        f"{name} prims::{name}": getattr(module, name)
        for module, names in _SAME_NAMES.items()
        for name in names.split()
    },
    "sigmoid": lambda x: 1 / (1 + transcendental.exp(-x)) if x.dtype in dtypes.COMPLEX else sigmoid(x),
    "rsqrt prims::rsqrt": lambda x: 1 / sqrt(x),
    "exp2 prims::exp2": lambda x: 2**x,
    "xlogy": lambda x, y: where((x == 0) & ~isnan(y), 0, x * log(y)),
    "special_xlog1py": lambda x, y: where((x == 0) & ~isnan(y), 0, x * log1p(y)),
}
_PROMOTING: dict[str, Any] = {
    "neg prims::neg": arithmetic.negative,
    "abs prims::abs": arithmetic.abs,
    "maximum max.other prims::maximum": arithmetic.maximum,
    "minimum min.other prims::minimum": arithmetic.minimum,
    "fmax prims::fmax": lambda x, y: where((x >= y) | (y != y), x, y),
    "fmin prims::fmin": lambda x, y: where((x <= y) | (y != y), x, y),
    "remainder prims::remainder": arithmetic.remainder,
    "eq prims::eq": comparison.equal,
    "ne prims::ne": comparison.not_equal,
    "lt prims::lt": comparison.less,
    "le prims::le": comparison.less_equal,
    "gt prims::gt": comparison.greater,
    "ge prims::ge": comparison.greater_equal,
    "bitwise_and __and__ prims::bitwise_and": bitwise.bitwise_and,
    "bitwise_or __or__ prims::bitwise_or": bitwise.bitwise_or,
    "bitwise_xor __xor__ prims::bitwise_xor": bitwise.bitwise_xor,
    "bitwise_not prims::bitwise_not": bitwise.bitwise_invert,
    "bitwise_left_shift __lshift__ prims::shift_left": bitwise.bitwise_left_shift,
    "bitwise_right_shift __rshift__ prims::shift_right_arithmetic": bitwise.bitwise_right_shift,
    "clamp clip": arithmetic.clip,
    "gcd prims::gcd": gcd,
    "lcm": lcm,
    "complex": complex_numbers.make_complex,
}
_LOGICAL: dict[str, Any] = {
    "logical_and": bitwise.logical_and,
    "logical_or": bitwise.logical_or,
    "logical_xor": bitwise.logical_xor,
    "logical_not": bitwise.logical_not,
}


def _keeping_integers(function: Any) -> Any:
    return lambda x: function(x) if x.dtype in dtypes.FLOATING else x


def _testing_floats(function: Any) -> Any:
    return lambda x: function(converted(x, floating_type(x)))


rows({names: promoting(function, floating_type) for names, function in _FLOATING.items()})
rows({names: promoting(function) for names, function in _PROMOTING.items()})
rows({names: promoting(function, lambda *_: dtypes.bool_) for names, function in _LOGICAL.items()})
rows(
    {
        "ceil prims::ceil": _keeping_integers(rounding.ceil),
        "floor prims::floor": _keeping_integers(rounding.floor),
        "trunc prims::trunc": _keeping_integers(rounding.trunc),
        "round.default prims::round": _keeping_integers(rounding.round),
        "isnan": _testing_floats(isnan),
        "isinf": _testing_floats(isinf),
        "isfinite prims::isfinite": _testing_floats(comparison.isfinite),
        "signbit prims::signbit": _testing_floats(comparison.signbit),
        "real prims::real": lambda x: complex_numbers.real(x) if x.dtype in dtypes.COMPLEX else x,
        "imag prims::imag": complex_numbers.imag,
        "conj _conj _conj_copy conj_physical _conj_physical prims::conj prims::conj_physical": lambda x: (
            complex_numbers.conj(x) if x.dtype in dtypes.COMPLEX else x
        ),
        "_neg_view _neg_view_copy": arithmetic.negative,
        "polar": lambda radius, angle: complex_numbers.make_complex(
            radius * transcendental.cos(angle), radius * transcendental.sin(angle)
        ),
    }
)


@row("clamp_min")
def at_least(x: Any, low: Any) -> Any:
    # At the limit, a clamp gives `x` the whole gradient, and a maximum half of it.
    x, low = promoted(x, low)
    return arithmetic.clip(x, low) if x.dtype in dtypes.FLOATING else arithmetic.maximum(x, low)


@row("clamp_max")
def at_most(x: Any, high: Any) -> Any:
    x, high = promoted(x, high)
    return arithmetic.clip(x, None, high) if x.dtype in dtypes.FLOATING else arithmetic.minimum(x, high)


@row("angle")
def angle(x: Any) -> Any:
    if x.dtype in dtypes.COMPLEX:
        return transcendental.atan2(complex_numbers.imag(x), complex_numbers.real(x))
    x = converted(x, floating_type(x))
    return where(isnan(x), x, converted(x < 0, x.dtype) * math.pi)


def _scaled(function: Any, x: Any, y: Any, alpha: Any) -> Any:
    if is_number(alpha, 1):
        return widened(function, result_type(x, y), x, y)
    return widened(lambda x, y, alpha: function(x, y * alpha), result_type(x, y), x, y, alpha)


@row("add prims::add")
def add(x: Any, y: Any, alpha: Any = 1) -> Any:
    return _scaled(arithmetic.add, x, y, alpha)


@row("sub subtract prims::sub")
def subtract(x: Any, y: Any, alpha: Any = 1) -> Any:
    return _scaled(arithmetic.subtract, x, y, alpha)


@row("rsub")
def subtract_from(x: Any, y: Any, alpha: Any = 1) -> Any:
    return subtract(y, x, alpha)


@row("mul multiply prims::mul")
def multiply(x: Any, y: Any) -> Any:
    return widened(arithmetic.multiply, result_type(x, y), x, y)


@row("square")
def square(x: Any) -> Any:
    return power(x, 2)


@row("div divide true_divide")
def divide(x: Any, y: Any, rounding_mode: str | None = None) -> Any:
    if rounding_mode is None:
        return widened(arithmetic.divide, floating_type(x, y), x, y)
    return widened(
        arithmetic.floored_quotient if rounding_mode == "floor" else _truncated, result_type(x, y), x, y
    )


@row("floor_divide")
def floor_divide(x: Any, y: Any) -> Any:
    return divide(x, y, "floor")


@row("prims::div")
def divide_in_kind(x: Any, y: Any) -> Any:
    return divide(x, y, None if result_type(x, y) in dtypes.FLOATING else "trunc")


def _truncated(x: Any, y: Any) -> Any:
    if x.dtype in dtypes.FLOATING:
        return rounding.trunc(x / y)
    return x // y + cast((x % y != 0) & ((x < 0) != (y < 0)), x.dtype)


@row("fmod prims::fmod")
def fmod(x: Any, y: Any) -> Any:
    x, y = promoted(x, y)
    if x.dtype in dtypes.FLOATING:
        return truncated_remainder(x, y)
    return x - _truncated(x, y) * y


@row("pow prims::pow")
def power(x: Any, y: Any) -> Any:
    dtype = result_type(x, y)
    # PyTorch takes these shortcuts too, and they differ from `pow` at -0.0 and -inf.
    shortcuts = {0: ones_like, 1: lambda x: x, 2: arithmetic.square, 3: lambda x: x * x * x, 0.5: sqrt}
    shortcuts[-0.5] = lambda x: 1 / sqrt(x)
    if isinstance(y, (int, float)) and y in shortcuts:
        return shortcuts[y](converted(x, dtype))
    return widened(arithmetic.pow, dtype, x, y)


@row("round.decimals")
def round_decimals(x: Any, decimals: int) -> Any:
    def rounded(x: Any, scale: Any) -> Any:
        return rounding.round(x * scale) / scale if decimals >= 0 else rounding.round(x / scale) * scale

    return widened(rounded, x.dtype, x, 10.0 ** abs(decimals))


@row("sign sgn prims::sign")
def sign(x: Any) -> Any:
    if x.dtype in dtypes.REAL:
        return cast(x > 0, x.dtype) - cast(x < 0, x.dtype)
    return x if x.dtype is dtypes.bool_ else arithmetic.sign(x)


@row("where.self where.ScalarSelf where.ScalarOther where.Scalar prims::where")
def choose(condition: Any, x: Any, y: Any) -> Any:
    return where(converted(condition, dtypes.bool_), *promoted(x, y))


@row("masked_fill")
def masked_fill(x: Any, mask: Any, value: Any) -> Any:
    return where(mask, converted(value, x.dtype), x)


@row("nan_to_num")
def nan_to_num(x: Any, nan: Any, posinf: Any, neginf: Any) -> Any:
    if x.dtype in dtypes.COMPLEX:
        parts = complex_numbers.real(x), complex_numbers.imag(x)
        return complex_numbers.make_complex(*[nan_to_num(part, nan, posinf, neginf) for part in parts])
    if x.dtype not in dtypes.FLOATING:
        return x
    largest = float(ml_dtypes.finfo(dtypes.TO_NUMPY[x.dtype]).max)
    result = masked_fill(x, isnan(x), nan or 0)
    result = masked_fill(result, x == math.inf, largest if posinf is None else posinf)
    return masked_fill(result, x == -math.inf, -largest if neginf is None else neginf)


@row("frexp.Tensor")
def frexp(x: Any) -> Any:
    """Read the exponent from the bits, since a logarithm and a power would both round."""
    wide = converted(x, dtypes.promote(x.dtype, dtypes.float32))
    whole, digits, bias = (dtypes.int64, 52, 1022) if x.dtype is dtypes.float64 else (dtypes.int32, 23, 126)
    is_denormal = abs(wide) < 2.0**-bias
    normal = where(is_denormal, wide * 2.0**digits, wide)
    bits = reinterpret(normal, whole)
    exponent = (reinterpret(abs(normal), whole) >> digits) - bias
    is_usual = comparison.isfinite(wide) & (normal != 0)
    mantissa = where(is_usual, reinterpret(bits - exponent * 2**digits, wide.dtype), wide)
    exponent = where(is_usual, where(is_denormal, exponent - digits, exponent), 0)
    return cast(mantissa, x.dtype), cast(exponent, dtypes.int32)
