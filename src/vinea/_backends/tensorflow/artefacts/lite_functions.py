"""Real functions that TensorFlow Lite has no operator for, each accurate near zero too."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from vinea._backends.tensorflow.artefacts.lite_kernels import FLOAT32, KERNELS
from vinea._backends.tensorflow.helpers import Tensor, any_rank
from vinea._ops import special, transcendental

# Below this a series takes over from a formula that cancels, and ten terms of it fill float32.
_SMALL = 0.25
_TERMS = range(10)
# Above this, 1 is lost beside a square.
_LARGE = 1e4
# Above this, erfc is zero in float32.
_LAST_ERFC = 12.0


def _polynomial(coefficients: list[float], x: Tensor) -> Tensor:
    """The coefficients start with the constant."""
    return functools.reduce(lambda total, term: total * x + term, reversed(coefficients))


def _near_zero(x: Tensor, series: Tensor, elsewhere: Tensor) -> Tensor:
    return tf.where(tf.abs(x) < _SMALL, x * series, elsewhere)


def _odd(x: Tensor, magnitude: Tensor) -> Tensor:
    return tf.where(x < 0, -magnitude, magnitude)


def expm1(x: Tensor) -> Tensor:
    return _near_zero(x, _polynomial([1 / math.factorial(k + 1) for k in _TERMS], x), tf.exp(x) - 1)


def log1p(x: Tensor) -> Tensor:
    return _near_zero(x, _polynomial([(-1) ** k / (k + 1) for k in _TERMS], x), tf.math.log(1 + x))


def _half_exp(x: Tensor) -> Tensor:
    """Return `exp(|x|) / 2`, which is finite a little further than `exp(|x|)` is."""
    root = tf.exp(0.5 * tf.abs(x))
    return (0.5 * root) * root


def sinh(x: Tensor) -> Tensor:
    series, half = _polynomial([1 / math.factorial(2 * k + 1) for k in _TERMS[:4]], x * x), _half_exp(x)
    return _near_zero(x, series, _odd(x, half - 0.25 / half))


def cosh(x: Tensor) -> Tensor:
    half = _half_exp(x)
    return half + 0.25 / half


def asinh(x: Tensor) -> Tensor:
    size = tf.abs(x)
    near = log1p(size + x * x / (1 + tf.sqrt(1 + x * x)))
    return _odd(x, tf.where(size > _LARGE, tf.math.log(size) + math.log(2), near))


def acosh(x: Tensor) -> Tensor:
    near = log1p(x - 1 + tf.sqrt(x - 1) * tf.sqrt(x + 1))
    return tf.where(x > _LARGE, tf.math.log(x) + math.log(2), near)


def _cosine_of_arcsine(x: Tensor) -> Tensor:
    return tf.sqrt((1 - x) * (1 + x))


@functools.cache
def _erfc_coefficients() -> list[float]:
    """Fit `erfc(x) * exp(x * x) / t` as a polynomial in `t - 1/2`, where `t = 2 / (2 + x)`."""

    @np.vectorize
    def scaled(offset: float) -> float:
        x = 2 / (offset + 0.5) - 2
        return math.erfc(x) * math.exp(x * x) / (offset + 0.5)

    fit = np.polynomial.Chebyshev.interpolate(scaled, 11, domain=[2 / (2 + _LAST_ERFC) - 0.5, 0.5])
    return [float(term) for term in fit.convert(kind=np.polynomial.Polynomial).coef]


def _tail(x: Tensor) -> Tensor:
    """Return `erfc(|x|)`."""
    t = 2 / (2 + tf.abs(x))
    return t * _polynomial(_erfc_coefficients(), t - 0.5) * tf.exp(-(x * x))


def erf(x: Tensor) -> Tensor:
    terms = [2 / math.sqrt(math.pi) * (-1) ** k / (math.factorial(k) * (2 * k + 1)) for k in _TERMS[:5]]
    return _near_zero(x, _polynomial(terms, x * x), _odd(x, 1 - _tail(x)))


def erfc(x: Tensor) -> Tensor:
    tail = _tail(x)
    return tf.where(x < 0, 2 - tail, tail)


_FUNCTIONS: dict[Any, Callable[[Tensor], Tensor]] = {
    transcendental.expm1: expm1,
    transcendental.log1p: log1p,
    transcendental.tan: lambda x: tf.sin(x) / tf.cos(x),
    transcendental.asin: lambda x: tf.atan2(x, _cosine_of_arcsine(x)),
    transcendental.acos: lambda x: tf.atan2(_cosine_of_arcsine(x), x),
    transcendental.atan: lambda x: tf.atan2(x, tf.ones_like(x)),
    transcendental.sinh: sinh,
    transcendental.cosh: cosh,
    transcendental.asinh: asinh,
    transcendental.acosh: acosh,
    transcendental.atanh: lambda x: 0.5 * (log1p(x) - log1p(-x)),
    special.erf: erf,
    special.erfc: erfc,
}

KERNELS.register_each({op: any_rank(function) for op, function in _FUNCTIONS.items()}, dtypes=FLOAT32)
