"""Exponentials, trigonometry and special functions, mended where TensorFlow or XLA goes wrong."""

import functools
import math
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from vinea._backends.tensorflow.backend import kernel, kernels
from vinea._backends.tensorflow.helpers import Tensor, any_rank, bits_of, cast, constant, in_float32, revalued
from vinea._core.dtypes import COMPLEX, REAL_FLOATING
from vinea._ops import special, transcendental

raw = tf.raw_ops

_FUNCTIONS: dict[Any, Any] = {
    transcendental.exp: raw.Exp,
    transcendental.expm1: raw.Expm1,
    transcendental.log: raw.Log,
    transcendental.log1p: raw.Log1p,
    transcendental.sqrt: raw.Sqrt,
    transcendental.sin: raw.Sin,
    transcendental.cos: raw.Cos,
    transcendental.tan: raw.Tan,
    transcendental.asin: raw.Asin,
    transcendental.acos: raw.Acos,
    transcendental.atan: raw.Atan,
    transcendental.sinh: raw.Sinh,
    transcendental.cosh: raw.Cosh,
    transcendental.tanh: raw.Tanh,
    transcendental.asinh: raw.Asinh,
    transcendental.acosh: raw.Acosh,
    transcendental.atanh: raw.Atanh,
}
# The series of erfinv at zero, in powers of x squared, and the size of x up to which it is exact.
_ERFINV_SERIES = (127 * math.pi**3 / 40320, 7 * math.pi**2 / 480, math.pi / 12, 1.0)
_ERFINV_SERIES_LIMIT = 0.01


def _real(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return in_float32(lambda x: function(x=x))


def _complex(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """In complex64 the steps on the way overflow or cancel, so compute in complex128."""
    return lambda x: cast(function(x=cast(x, tf.complex128)), x.dtype)


@any_rank
def _complex_expm1(x: Tensor) -> Tensor:
    # The standard wants 0 + 0j for -0 + 0j.
    near = raw.Expm1(x=x)
    real = tf.math.real(near)
    near = tf.complex(tf.where(tf.equal(real, 0), revalued(real, tf.abs(real)), real), tf.math.imag(near))
    return tf.where(tf.abs(x) < 1, near, raw.Exp(x=x) - 1)


@any_rank
def _complex_log(x: Tensor) -> Tensor:
    # TensorFlow squares the parts, and gives NaN if that overflows or vanishes. So they are scaled first.
    real, imag = tf.math.real(x), tf.math.imag(x)
    size = tf.stop_gradient(tf.maximum(tf.abs(real), tf.abs(imag)))
    scale = tf.where(size > 1e140, constant(2.0**-600, size), constant(1, size))
    scale = tf.where(size < 1e-140, constant(2.0**600, size), scale)
    result = raw.Log(x=tf.complex(real * scale, imag * scale))
    return tf.complex(tf.math.real(result) - tf.math.log(scale), tf.math.imag(result))


@any_rank
def _complex_log1p(x: Tensor) -> Tensor:
    return tf.where(
        tf.abs(x) < 0.5, raw.Log1p(x=x), _complex_log(tf.complex(tf.math.real(x) + 1, tf.math.imag(x)))
    )


@any_rank
def _signed_as(part: Tensor, sign: Tensor) -> Tensor:
    wrong = tf.not_equal(bits_of(part) < 0, bits_of(sign) < 0) & tf.math.is_finite(part)
    return tf.where(wrong, revalued(part, -part), part)


@any_rank
def _complex_tanh(x: Tensor) -> Tensor:
    # At infinity C gives the zero the sign of sin(2y), and the standard that of y.
    result = raw.Tanh(x=x)
    imag = tf.math.imag(result)
    imag = tf.where(tf.math.is_inf(tf.math.real(x)), _signed_as(imag, tf.math.imag(x)), imag)
    return tf.complex(tf.math.real(result), imag)


def _with_cut(
    function: Callable[..., Tensor], x: Tensor, *, odd: bool = False, falling: bool = False
) -> Tensor:
    """Take the side of a branch cut from the sign of a zero, which XLA ignores."""
    result = function(x=x)
    real = _signed_as(tf.math.real(result), tf.math.real(x)) if odd else tf.math.real(result)
    return tf.complex(
        real, _signed_as(tf.math.imag(result), -tf.math.imag(x) if falling else tf.math.imag(x))
    )


_COMPLEX_FUNCTIONS: dict[Any, Any] = _FUNCTIONS | {
    transcendental.expm1: lambda x: _complex_expm1(x),
    transcendental.log: lambda x: _complex_log(x),
    transcendental.log1p: lambda x: _complex_log1p(x),
    transcendental.tanh: lambda x: _complex_tanh(x),
    transcendental.sqrt: functools.partial(_with_cut, raw.Sqrt),
    transcendental.acosh: functools.partial(_with_cut, raw.Acosh),
    transcendental.acos: functools.partial(_with_cut, raw.Acos, falling=True),
    transcendental.asin: functools.partial(_with_cut, raw.Asin, odd=True),
    transcendental.asinh: functools.partial(_with_cut, raw.Asinh, odd=True),
    transcendental.atan: functools.partial(_with_cut, raw.Atan, odd=True),
    transcendental.atanh: functools.partial(_with_cut, raw.Atanh, odd=True),
}

kernels({op: _real(function) for op, function in _FUNCTIONS.items()}, dtypes=REAL_FLOATING, validates=True)
kernels(
    {op: _complex(function) for op, function in _COMPLEX_FUNCTIONS.items()}, dtypes=COMPLEX, validates=True
)
kernel(special.erfc, validates=True)(_real(raw.Erfc))


@kernel(transcendental.atan2, validates=True)
@any_rank
@in_float32
def atan2(x1: Tensor, x2: Tensor) -> Tensor:
    return raw.Atan2(y=x1, x=x2)


@kernel(special.erf, validates=True)
@any_rank
@in_float32
def erf(x: Tensor) -> Tensor:
    if x.dtype == tf.float32:
        return raw.Erf(x=x)
    # In float64 TensorFlow gives NaN for an infinity.
    return raw.Erf(x=tf.where(tf.abs(x) > 30, 30 * tf.sign(x), x))


@kernel(special.erfinv, validates=True)
@any_rank
@in_float32
def erfinv(x: Tensor) -> Tensor:
    # TensorFlow starts from (1 + x) / 2, which loses the digits of a small x.
    series = (
        math.sqrt(math.pi) / 2 * x * tf.math.polyval([constant(term, x) for term in _ERFINV_SERIES], x * x)
    )
    return tf.where(tf.abs(x) < _ERFINV_SERIES_LIMIT, series, raw.Erfinv(x=x))


@kernel(special.lgamma, validates=True)
@any_rank
@in_float32
def lgamma(x: Tensor) -> Tensor:
    # XLA misses the two zeros, which the factorials of 0 and 1 land on.
    result = raw.Lgamma(x=x)
    return tf.where(tf.equal(x, 1) | tf.equal(x, 2), revalued(result, constant(0, x)), result)


@kernel(special.digamma, validates=True)
@any_rank
@in_float32
def digamma(x: Tensor) -> Tensor:
    # TensorFlow gives NaN for -0.0, and in 2.18 for 0.0 too.
    pole = tf.where(bits_of(x) < 0, constant(math.inf, x), constant(-math.inf, x))
    return tf.where(tf.equal(x, 0), pole, raw.Digamma(x=x))
