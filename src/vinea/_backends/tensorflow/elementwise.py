"""Elementwise kernels that compare, round, select, cast or work on bits."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from vinea._backends.tensorflow.backend import TO_TENSORFLOW, kernel, kernels
from vinea._backends.tensorflow.helpers import Tensor, any_rank, bits_of, cast, constant, in_float32, select
from vinea._core.dtypes import BOOL, INTEGRAL, REAL, REAL_FLOATING, DType
from vinea._ops import bitwise, casting, comparison, complex_numbers, rounding

raw = tf.raw_ops


def _unary(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return lambda x: function(x=x)


def _binary(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return any_rank(lambda x1, x2: function(x=x1, y=x2))


def _on_booleans(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return any_rank(lambda x1, x2: function(x=tf.cast(x1, tf.uint8), y=tf.cast(x2, tf.uint8)))


_OF_REAL_FLOATS: dict[Any, Any] = {
    rounding.round_down: raw.Floor,
    rounding.floor: raw.Floor,
    rounding.ceil: raw.Ceil,
    comparison.isnan: raw.IsNan,
    comparison.isinf: raw.IsInf,
    comparison.isfinite: raw.IsFinite,
}
_EQUALITIES = {comparison.equal: raw.Equal, comparison.not_equal: raw.NotEqual}
_ORDERINGS = {
    comparison.less: raw.Less,
    comparison.less_equal: raw.LessEqual,
    comparison.greater: raw.Greater,
    comparison.greater_equal: raw.GreaterEqual,
}
_BITWISE = {
    bitwise.bitwise_and: raw.BitwiseAnd,
    bitwise.bitwise_or: raw.BitwiseOr,
    bitwise.bitwise_xor: raw.BitwiseXor,
}
_LOGICAL = {
    bitwise.bitwise_and: raw.LogicalAnd,
    bitwise.bitwise_or: raw.LogicalOr,
    bitwise.bitwise_xor: raw.NotEqual,
}

kernel(rounding.round_even, validates=True)(in_float32(_unary(raw.Rint)))
kernels(
    {op: _unary(function) for op, function in _OF_REAL_FLOATS.items()}, dtypes=REAL_FLOATING, validates=True
)
kernels({op: _binary(function) for op, function in _EQUALITIES.items()}, validates=True)
kernels({op: _binary(function) for op, function in _ORDERINGS.items()}, dtypes=REAL, validates=True)
kernels({op: _on_booleans(function) for op, function in _ORDERINGS.items()}, dtypes=BOOL, validates=True)
kernels({op: _binary(function) for op, function in _BITWISE.items()}, dtypes=INTEGRAL, validates=True)
kernels({op: _binary(function) for op, function in _LOGICAL.items()}, dtypes=BOOL, validates=True)
kernel(comparison.where, validates=True)(select)


@kernel(comparison.signbit, validates=True)
def signbit(x: Tensor) -> Tensor:
    return bits_of(x) < 0


@kernel(bitwise.bitwise_invert, validates=True)
def bitwise_invert(x: Tensor) -> Tensor:
    # The graph optimiser turns LogicalNot of `a < b` into `a >= b`, which is wrong for NaN.
    return raw.Equal(x=x, y=False) if x.dtype.is_bool else raw.Invert(x=x)


def _is_short_shift(count: Tensor) -> Tensor:
    return (count >= constant(0, count)) & (count < constant(8 * count.dtype.size, count))


@kernel(bitwise.bitwise_left_shift, validates=True)
@any_rank
def bitwise_left_shift(x1: Tensor, x2: Tensor) -> Tensor:
    return tf.where(_is_short_shift(x2), raw.LeftShift(x=x1, y=x2), constant(0, x1))


@kernel(bitwise.bitwise_right_shift, validates=True)
@any_rank
def bitwise_right_shift(x1: Tensor, x2: Tensor) -> Tensor:
    if x1.dtype.is_unsigned:
        return tf.where(_is_short_shift(x2), raw.RightShift(x=x1, y=x2), constant(0, x1))
    return raw.RightShift(x=x1, y=tf.where(_is_short_shift(x2), x2, constant(8 * x1.dtype.size - 1, x2)))


@kernel(complex_numbers.make_complex, validates=True)
@any_rank
def make_complex(x1: Tensor, x2: Tensor) -> Tensor:
    return tf.complex(x1, x2)


@kernel(complex_numbers.real_part, validates=True)
def real_part(x: Tensor) -> Tensor:
    return tf.math.real(x)


@kernel(complex_numbers.imag_part, validates=True)
def imag_part(x: Tensor) -> Tensor:
    return tf.math.imag(x)


@kernel(casting.convert, validates=True)
def convert(x: Tensor, dtype: DType) -> Tensor:
    target = TO_TENSORFLOW[dtype]
    if x.dtype == target:
        return copy(x)
    if target.is_bool:
        return raw.NotEqual(x=x, y=constant(0, x))
    if x.dtype.is_complex and not target.is_complex:
        raise TypeError("TensorFlow would drop the imaginary part")
    if target.is_complex and not x.dtype.is_complex:
        # The gradient of a plain cast logs a warning.
        real = cast(x, target.real_dtype)
        return tf.complex(real, constant(0, real))
    return raw.Cast(x=x, DstT=target)


@kernel(casting.copy, validates=True)
def copy(x: Tensor) -> Tensor:
    # An eager tensor may lie in another library's memory, which `tf.identity` would go on sharing.
    return select(tf.constant(True), x, constant(0, x)) if tf.executing_eagerly() else tf.identity(x)
