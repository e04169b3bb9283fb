"""Arithmetic kernels. TensorFlow raises, or XLA guesses, where integer division has no answer."""

import math
from collections.abc import Callable

import tensorflow as tf

from vinea._backends.tensorflow.backend import kernel
from vinea._backends.tensorflow.gradients import refuse_gradient
from vinea._backends.tensorflow.helpers import (
    HALF,
    Tensor,
    any_rank,
    bits_of,
    constant,
    in_float32,
    opaque,
    revalued,
)
from vinea._core import dtypes as groups
from vinea._core.dtypes import COMPLEX, FLOATING, INTEGRAL, REAL, REAL_FLOATING
from vinea._ops import arithmetic

raw = tf.raw_ops

# XLA reads only the low six bits of an integer exponent, so larger ones go in digits of this many bits.
_DIGIT_BITS = 5


def _exact(function: Callable[..., Tensor], x1: Tensor, x2: Tensor) -> Tensor:
    return function(x=x1, y=x2) if tf.executing_eagerly() else function(x=opaque(x1), y=opaque(x2))


@kernel(arithmetic.add, validates=True)
@any_rank
def add(x1: Tensor, x2: Tensor) -> Tensor:
    return _exact(raw.LogicalOr if x1.dtype.is_bool else raw.AddV2, x1, x2)


@kernel(arithmetic.subtract, validates=True)
@any_rank
def subtract(x1: Tensor, x2: Tensor) -> Tensor:
    if x1.dtype.is_unsigned and not tf.executing_eagerly():
        # The graph optimiser turns `0 - x` into a negation, which unsigned integers do not have.
        return raw.AddV2(x=x1, y=negative(x2))
    return _exact(raw.Sub, x1, x2)


@kernel(arithmetic.multiply, validates=True)
@any_rank
def multiply(x1: Tensor, x2: Tensor) -> Tensor:
    return _exact(raw.LogicalAnd if x1.dtype.is_bool else raw.Mul, x1, x2)


@kernel(arithmetic.divide, validates=True)
@any_rank
def divide(x1: Tensor, x2: Tensor) -> Tensor:
    return _exact(raw.RealDiv, x1, x2)


@kernel(arithmetic.negative, validates=True)
def negative(x: Tensor) -> Tensor:
    return raw.AddV2(x=raw.Invert(x=x), y=constant(1, x)) if x.dtype.is_unsigned else raw.Neg(x=x)


@kernel(arithmetic.abs, dtypes=COMPLEX, validates=True)
@any_rank
def magnitude(x: Tensor) -> Tensor:
    # XLA drops a NaN in either part.
    result = tf.abs(x)
    infinite = tf.math.is_inf(tf.math.real(x)) | tf.math.is_inf(tf.math.imag(x))
    result = tf.where(tf.equal(x, x), result, constant(math.nan, result))
    return tf.where(infinite, constant(math.inf, result), result)


@kernel(arithmetic.abs, dtypes=REAL, validates=True)
def absolute(x: Tensor) -> Tensor:
    return tf.identity(x) if x.dtype.is_unsigned else tf.abs(x)


@kernel(arithmetic.square, dtypes=REAL, validates=True)
def square(x: Tensor) -> Tensor:
    return raw.Square(x=x)


def _keeping_nan(function: Callable[..., Tensor], x1: Tensor, x2: Tensor) -> Tensor:
    result = function(x=x1, y=x2)
    if not x1.dtype.is_floating or tf.executing_eagerly():
        return result
    # As TensorFlow sets XLA up, it may drop either NaN.
    return tf.where(tf.math.is_nan(x1), x1, tf.where(tf.math.is_nan(x2), x2, result))


@kernel(arithmetic.maximum, validates=True)
@any_rank
def maximum(x1: Tensor, x2: Tensor) -> Tensor:
    return _keeping_nan(raw.LogicalOr if x1.dtype.is_bool else raw.Maximum, x1, x2)


@kernel(arithmetic.minimum, validates=True)
@any_rank
def minimum(x1: Tensor, x2: Tensor) -> Tensor:
    return _keeping_nan(raw.LogicalAnd if x1.dtype.is_bool else raw.Minimum, x1, x2)


def _integer_divmod(x1: Tensor, x2: Tensor) -> tuple[Tensor, Tensor]:
    zero, one = constant(0, x1), constant(1, x1)
    by_zero = tf.equal(x2, zero)
    if x1.dtype.is_unsigned:
        divisor = tf.where(by_zero, one, x2)
        quotient = raw.TruncateDiv(x=x1, y=divisor)
        return tf.where(by_zero, zero, quotient), subtract(x1, quotient * divisor)
    # The lowest integer over -1 overflows, so both 0 and -1 divide as 1 does and multiply afterwards.
    trivial = by_zero | tf.equal(x2, constant(-1, x1))
    divisor = tf.where(trivial, one, x2)
    quotient = raw.TruncateDiv(x=x1, y=divisor)
    rest = x1 - quotient * divisor
    rounded_up = tf.not_equal(rest, zero) & tf.not_equal(rest < zero, divisor < zero)
    quotient = tf.where(trivial, x1 * x2, tf.where(rounded_up, quotient - one, quotient))
    return quotient, tf.where(rounded_up, rest + divisor, rest)


@kernel(arithmetic.floored_quotient, dtypes=INTEGRAL, validates=True)
@any_rank
def integer_floor_divide(x1: Tensor, x2: Tensor) -> Tensor:
    return _integer_divmod(x1, x2)[0]


@kernel(arithmetic.remainder, dtypes=INTEGRAL, validates=True)
@any_rank
def integer_remainder(x1: Tensor, x2: Tensor) -> Tensor:
    return _integer_divmod(x1, x2)[1]


def _zero_signed_as(x: Tensor) -> Tensor:
    bits = bits_of(x)
    return tf.bitcast(tf.bitwise.bitwise_and(bits, constant(bits.dtype.min, bits)), x.dtype)


@kernel(arithmetic.floored_quotient, dtypes=REAL_FLOATING, validates=True)
@any_rank
@in_float32
def floor_divide(x1: Tensor, x2: Tensor) -> Tensor:
    # Flooring the rounded quotient would give 10 for 1 // 0.1, which disagrees with the remainder.
    x1, x2 = tf.stop_gradient(opaque(x1)), tf.stop_gradient(opaque(x2))
    rest = raw.Mod(x=x1, y=x2)
    rounded_up = tf.not_equal(rest, 0) & tf.not_equal(rest < 0, x2 < 0)
    whole = raw.Rint(x=(x1 - rest) / x2) - tf.cast(rounded_up, x1.dtype)
    plain = x1 / x2
    return tf.where(tf.equal(x2, 0), plain, tf.where(tf.equal(whole, 0), _zero_signed_as(plain), whole))


@kernel(arithmetic.remainder, dtypes=REAL_FLOATING, validates=True)
@any_rank
@in_float32
def remainder(x1: Tensor, x2: Tensor) -> Tensor:
    rest = raw.FloorMod(x=x1, y=x2)
    # A zero takes the sign of the divisor.
    return tf.where(tf.equal(rest, 0), revalued(rest, _zero_signed_as(x2)), rest)


@kernel(arithmetic.pow, dtypes=FLOATING, validates=True)
@any_rank
@in_float32
def power(x1: Tensor, x2: Tensor) -> Tensor:
    result = _exact(raw.Pow, x1, x2)
    if not x1.dtype.is_complex:
        return result
    # A complex power goes through the logarithm, which zero does not have.
    result = tf.where(tf.equal(x1, 0) & (tf.math.real(x2) > 0), constant(0, x1), result)
    return tf.where(tf.equal(x2, 0), constant(1, x1), result)


@kernel(arithmetic.pow, dtypes=INTEGRAL, validates=True)
@any_rank
def integer_power(x1: Tensor, x2: Tensor) -> Tensor:
    if x1.dtype.is_unsigned:
        return _wrapping_power(x1, x2)
    # Only 1 and -1 have a negative power that is not zero, and it goes by parity.
    zero, one = constant(0, x1), constant(1, x1)
    negative = x2 < zero
    powers = _wrapping_power(x1, tf.where(negative, tf.bitwise.bitwise_and(x2, one), x2))
    return tf.where(negative & tf.not_equal(tf.abs(x1), one), zero, powers)


def _wrapping_power(x1: Tensor, x2: Tensor) -> Tensor:
    """Raise to powers that are not negative. The low bits of an int64 result serve every dtype."""
    base = tf.cast(x1, tf.int64)
    if tf.executing_eagerly() and x1.dtype != tf.uint64:
        return tf.cast(raw.Pow(x=base, y=tf.cast(x2, tf.int64)), x1.dtype)
    radix = constant(2**_DIGIT_BITS, base)
    result = constant(1, base)
    for shift in range(0, 8 * x1.dtype.size, _DIGIT_BITS):
        digit = tf.cast(tf.bitwise.right_shift(x2, constant(shift, x2)), tf.int64)
        result *= raw.Pow(x=base, y=tf.bitwise.bitwise_and(digit, radix - 1))
        base = raw.Pow(x=base, y=radix)
    return tf.cast(result, x1.dtype)


@kernel(arithmetic.nextafter, dtypes=groups.HALF, validates=True, differentiable=False)
@kernel(arithmetic.nextafter, dtypes=groups.ALL - groups.HALF, validates=True)
@any_rank
def nextafter(x1: Tensor, x2: Tensor) -> Tensor:
    if x1.dtype not in HALF:
        return raw.NextAfter(x1=x1, x2=x2)
    # Neighbouring floats of one sign have neighbouring bits.
    bits = bits_of(x1)
    one = constant(1, bits)
    stepped = tf.where(tf.equal(x1 < x2, bits >= 0), bits + one, bits - one)
    smallest = tf.bitwise.bitwise_or(bits_of(_zero_signed_as(x2)), one)
    result = tf.bitcast(tf.where(tf.equal(bits_of(tf.abs(x1)), 0), smallest, stepped), x1.dtype)
    result = tf.where(
        tf.math.is_nan(x1) | tf.math.is_nan(x2), x1 + x2, tf.where(tf.equal(x1, x2), x2, result)
    )
    return refuse_gradient(result, [x1, x2], "nextafter has no derivative in half precision on tensorflow")
