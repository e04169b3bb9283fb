"""Elementwise kernels. NumPy answers 0-d operands with a scalar, so each result goes through `asarray`."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy import asarray

from vinea._backends.numpy.backend import kernel, kernels
from vinea._core.backend import NumpyArray
from vinea._core.dtypes import COMPLEX, REAL_FLOATING, SIGNED, TO_NUMPY, UNSIGNED, DType
from vinea._core.kernel import VIA_FLOAT32
from vinea._ops import (
    arithmetic,
    bitwise,
    casting,
    comparison,
    complex_numbers,
    rounding,
    special,
    transcendental,
)


def _unary(function: Callable[..., Any]) -> Callable[..., NumpyArray]:
    return lambda x: asarray(function(x))


def _binary(function: Callable[..., Any]) -> Callable[..., NumpyArray]:
    return lambda x1, x2: asarray(function(x1, x2))


def _scipy(name: str) -> Callable[..., NumpyArray]:
    def run(x: NumpyArray) -> NumpyArray:
        import scipy.special

        return asarray(getattr(scipy.special, name)(x))

    return run


def _complex_expm1(x: NumpyArray) -> NumpyArray:
    # NumPy's formula multiplies infinity by zero, and is needed only near zero.
    with np.errstate(invalid="ignore"):
        result = np.where(np.abs(x.real) < 1, np.expm1(x), np.exp(x) - 1)
    result.real += 0  # The standard wants 0 + 0j for -0 + 0j.
    return result


def _complex_tanh(x: NumpyArray) -> NumpyArray:
    # At infinity C gives the zero the sign of sin(2y), and the standard that of y.
    result = asarray(np.tanh(x))
    result.imag = np.where(np.isinf(x.real), np.copysign(0, x.imag), result.imag)
    return result


_UNARY: dict[Any, Any] = {
    arithmetic.negative: np.negative,
    arithmetic.abs: np.absolute,
    arithmetic.square: np.square,
    comparison.isnan: np.isnan,
    comparison.isinf: np.isinf,
    comparison.isfinite: np.isfinite,
    comparison.signbit: np.signbit,
    complex_numbers.real_part: np.real,
    complex_numbers.imag_part: np.imag,
    rounding.round_down: np.floor,
    rounding.round_even: np.rint,
    bitwise.bitwise_invert: np.invert,
}
_TRANSCENDENTAL: dict[Any, Any] = {
    transcendental.exp: np.exp,
    transcendental.expm1: lambda x: np.expm1(x) if x.dtype.kind != "c" else _complex_expm1(x),
    transcendental.log: np.log,
    transcendental.log1p: np.log1p,
    transcendental.log2: np.log2,
    transcendental.log10: np.log10,
    transcendental.sqrt: np.sqrt,
    transcendental.sin: np.sin,
    transcendental.cos: np.cos,
    transcendental.tan: np.tan,
    transcendental.asin: np.arcsin,
    transcendental.acos: np.arccos,
    transcendental.atan: np.arctan,
    transcendental.sinh: np.sinh,
    transcendental.cosh: np.cosh,
    transcendental.tanh: lambda x: np.tanh(x) if x.dtype.kind != "c" else _complex_tanh(x),
    transcendental.asinh: np.arcsinh,
    transcendental.acosh: np.arccosh,
    transcendental.atanh: np.arctanh,
}
_BINARY: dict[Any, Any] = {
    arithmetic.add: np.add,
    arithmetic.subtract: np.subtract,
    arithmetic.multiply: np.multiply,
    arithmetic.divide: np.divide,
    arithmetic.maximum: np.maximum,
    arithmetic.minimum: np.minimum,
    # Between two float16 zeros NumPy would give the first.
    arithmetic.nextafter: lambda x1, x2: np.where(x1 == x2, x2, np.nextafter(x1, x2)),
    arithmetic.copysign: np.copysign,
    comparison.equal: np.equal,
    comparison.not_equal: np.not_equal,
    comparison.less: np.less,
    comparison.less_equal: np.less_equal,
    comparison.greater: np.greater,
    comparison.greater_equal: np.greater_equal,
    bitwise.bitwise_and: np.bitwise_and,
    bitwise.bitwise_or: np.bitwise_or,
    bitwise.bitwise_xor: np.bitwise_xor,
    bitwise.bitwise_left_shift: np.left_shift,
    bitwise.bitwise_right_shift: np.right_shift,
}
_ROUNDED_ONCE: dict[Any, Any] = {
    arithmetic.floored_quotient: np.floor_divide,
    arithmetic.remainder: np.remainder,
    arithmetic.hypot: np.hypot,
    arithmetic.logaddexp: np.logaddexp,
    transcendental.atan2: np.arctan2,
}
_SPECIAL = {
    special.erfc: "erfc",
    special.erfinv: "erfinv",
    special.digamma: "psi",
}

kernels({op: _unary(function) for op, function in _UNARY.items()}, validates=True)
kernels({op: _unary(function) for op, function in _TRANSCENDENTAL.items()}, via=VIA_FLOAT32, validates=True)
kernels({op: _binary(function) for op, function in _BINARY.items()}, validates=True)
kernels({op: _binary(function) for op, function in _ROUNDED_ONCE.items()}, via=VIA_FLOAT32, validates=True)
kernels({op: _scipy(name) for op, name in _SPECIAL.items()}, via=VIA_FLOAT32, validates=True)
kernel(special.erf, dtypes=frozenset({DType.float64}), validates=True)(_scipy("erf"))
kernel(arithmetic.pow, dtypes=COMPLEX | UNSIGNED, validates=True)(_binary(np.power))


@kernel(arithmetic.pow, dtypes=REAL_FLOATING, via=VIA_FLOAT32, validates=True)
def real_pow(x1: NumpyArray, x2: NumpyArray) -> NumpyArray:
    result = asarray(np.power(x1, x2))
    is_repeated = x2.shape != result.shape or 0 in x2.strides
    has_half = x2.item() == 0.5 if x2.size == 1 else is_repeated and (x2 == 0.5).any()
    # For a repeated 0.5 NumPy takes square roots, which differ from powers at -0.0 and -inf.
    if has_half and not x1.min(initial=1) > 0:
        np.copyto(result, np.abs(x1), where=(x2 == 0.5) & ((x1 == 0) | np.isinf(x1)))
    return result


@kernel(arithmetic.pow, dtypes=SIGNED, validates=True)
def signed_pow(x1: NumpyArray, x2: NumpyArray) -> NumpyArray:
    # NumPy refuses negative powers. Only 1 and -1 have one that is not zero, and it goes by parity.
    negative = x2 < 0
    powers = np.power(x1, np.where(negative, x2 & 1, x2))
    return np.where(negative & (np.abs(x1) != 1), np.zeros_like(powers), powers)


@kernel(special.lgamma, via=VIA_FLOAT32, validates=True)
def lgamma(x: NumpyArray) -> NumpyArray:
    # SciPy gives -inf for -inf, where C and the other frameworks give inf.
    return np.where(np.isinf(x), np.abs(x), _scipy("gammaln")(x))


@kernel(arithmetic.clip, via=VIA_FLOAT32, when=lambda x, low, high: low is not None and high is not None)
def clip(x: NumpyArray, low: NumpyArray, high: NumpyArray) -> NumpyArray:
    return asarray(x.clip(low, high))


@kernel(comparison.where, validates=True)
def where(condition: NumpyArray, x1: NumpyArray, x2: NumpyArray) -> NumpyArray:
    return np.where(condition, x1, x2)


@kernel(complex_numbers.make_complex, validates=True)
def make_complex(x1: NumpyArray, x2: NumpyArray) -> NumpyArray:
    result = np.empty(np.broadcast_shapes(x1.shape, x2.shape), np.result_type(x1.dtype, np.complex64))
    result.real, result.imag = x1, x2
    return result


@kernel(casting.convert)
def convert(x: NumpyArray, dtype: DType) -> NumpyArray:
    with np.errstate(all="ignore"):
        return x.astype(TO_NUMPY[dtype])


@kernel(casting.copy, validates=True)
def copy(x: NumpyArray) -> NumpyArray:
    return x.copy()
