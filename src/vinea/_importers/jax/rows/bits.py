"""Primitives that see the bits of numbers."""

import math
import operator
from functools import partial
from typing import Any

import ml_dtypes

from vinea._core import dtypes
from vinea._importers.jax.rows.table import row, rows
from vinea._ops.arithmetic import copysign
from vinea._ops.casting import cast
from vinea._ops.comparison import isnan, where
from vinea._ops.gradients import refuse_gradient, stop_gradient
from vinea._ops.reinterpreting import reinterpret
from vinea._ops.shaping import expand_dims, with_shape


def _signed(x: Any) -> Any:
    return (
        x if x.dtype in dtypes.SIGNED else reinterpret(stop_gradient(x), dtypes.BY_NAME[f"int{x.dtype.bits}"])
    )


def _is_within(count: Any) -> Any:
    return (count >= 0) & (count < count.dtype.bits)


def _shifted_left(x: Any, count: Any) -> Any:
    return where(_is_within(count), x << (count & (x.dtype.bits - 1)), 0)


def _shifted_with_sign(x: Any, count: Any) -> Any:
    return cast(_signed(x) >> _signed(where(_is_within(count), count, x.dtype.bits - 1)), x.dtype)


def _shifted_with_zeros(x: Any, count: Any) -> Any:
    if x.dtype in dtypes.UNSIGNED:
        return where(_is_within(count), x >> (count & (x.dtype.bits - 1)), 0)
    halved = (x >> 1) & dtypes.INTEGER_RANGE[x.dtype][1]
    return where(count == 0, x, where(_is_within(count), halved >> ((count - 1) & (x.dtype.bits - 1)), 0))


def _ones(x: Any) -> Any:
    """Count the set bits, adding neighbouring fields of 1, 2, 4 and more bits."""
    bits, counts = x.dtype.bits, _signed(x)
    for width in [2**power for power in range(bits.bit_length() - 1)]:
        mask = (2**bits - 1) // (2**width + 1)
        counts = (counts & mask) + ((counts >> width) & mask)
    return cast(counts, x.dtype)


def _leading_zeros(x: Any) -> Any:
    for power in range(x.dtype.bits.bit_length() - 1):
        x = x | (x >> 2**power)
    return _ones(~x)


def _in_total_order(compare: Any, x: Any, y: Any) -> Any:
    """Compare in the order -NaN, -inf, -0, 0, inf, NaN."""
    if x.dtype not in dtypes.REAL_FLOATING:
        return compare(x, y)
    most = 2 ** (x.dtype.bits - 1) - 1
    return compare(*[where(bits < 0, bits ^ most, bits) for bits in (_signed(x), _signed(y))])


@row("bitcast_convert_type", ignoring="new_dtype")
def bitcast(x: Any, *, result_dtype: Any) -> Any:
    if result_dtype is x.dtype:
        return stop_gradient(x)
    result = reinterpret(
        stop_gradient(expand_dims(x, -1) if result_dtype.bits < x.dtype.bits else x), result_dtype
    )
    return with_shape(result, x.shape[:-1]) if result_dtype.bits > x.dtype.bits else result


@row("reduce_precision", elementwise=True)
def with_fewer_bits(x: Any, *, exponent_bits: int, mantissa_bits: int) -> Any:
    own = ml_dtypes.finfo(dtypes.TO_NUMPY[x.dtype])
    dropped, result = own.nmant - mantissa_bits, x
    if dropped > 0:
        bits = _signed(x)
        even = (bits + ((bits >> dropped) & 1) + (2 ** (dropped - 1) - 1)) & -(2**dropped)
        result = where(isnan(x), x, reinterpret(even, x.dtype))
    if exponent_bits < own.nexp:
        bias, size = 2 ** (exponent_bits - 1) - 1, abs(result)
        result = copysign(
            where(size >= 2.0 ** (bias + 1), math.inf, where(size < 2.0 ** (1 - bias), 0, size)), x
        )
    return (
        x
        if result is x
        else refuse_gradient(result, [x], "jax.lax.reduce_precision also rounds its gradient")
    )


rows(
    {f"{name}_to": partial(_in_total_order, getattr(operator, name)) for name in ("lt", "le", "eq")},
    elementwise=True,
)
rows(
    {
        "shift_left": _shifted_left,
        "shift_right_arithmetic": _shifted_with_sign,
        "shift_right_logical": _shifted_with_zeros,
        "population_count": _ones,
        "clz": _leading_zeros,
    },
    elementwise=True,
)
