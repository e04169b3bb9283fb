"""Activations made of straight pieces. Each gives NaN for NaN, and has PyTorch's slope at its kinks."""

import math

from vinea._core.declare import op
from vinea._core.dtypes import REAL, REAL_FLOATING, SIGNED
from vinea._core.parameters import ArrayT, Scalar
from vinea._core.samples import Random, Sample
from vinea._ops.arithmetic import abs
from vinea._ops.comparison import where
from vinea._ops.rules import require_rank, require_shape
from vinea._ops.sampling import unary
from vinea._ops.shaping import along, with_shape
from vinea._shapes import require, same_size
from vinea.errors import ArgumentError, ShapeError


@op(dtypes=REAL, elementwise=True, samples=unary())
def relu(x: ArrayT, /) -> ArrayT:
    """Return `x` where it is positive, and 0 elsewhere.

    >>> vn.nn.relu(vn.asarray([-1.0, 2.0])).tolist()
    [0.0, 2.0]
    """
    return where(x <= 0, 0, x)


@op(
    dtypes=REAL,
    elementwise=True,
    samples=[
        *unary(min_val=1, max_val=3),
        Sample(Random((3, 5))).only(SIGNED | REAL_FLOATING),
        Sample(Random((3,)), 2, 1).raises(ArgumentError),
    ],
)
def hardtanh(x: ArrayT, /, min_val: Scalar = -1.0, max_val: Scalar = 1.0) -> ArrayT:
    """Limit each value to the range from `min_val` to `max_val`."""
    require(min_val <= max_val, lambda: f"min_val {min_val} is above max_val {max_val}", ArgumentError)
    low, high = _in_kind(min_val, x), _in_kind(max_val, x)
    return where(x <= low, low, where(x >= high, high, x))


@op(dtypes=REAL, elementwise=True, samples=unary(-4, 9))
def relu6(x: ArrayT, /) -> ArrayT:
    """Limit each value to the range from 0 to 6."""
    return hardtanh(x, 0, 6)


@op(dtypes=REAL, elementwise=True, samples=unary(threshold=1, value=7))
def threshold(x: ArrayT, /, threshold: Scalar, value: Scalar) -> ArrayT:
    """Return `x` where it is above `threshold`, and `value` elsewhere."""
    return where(x <= _in_kind(threshold, x), _in_kind(value, x), x)


@op(dtypes=REAL_FLOATING, elementwise=True, samples=[*unary(), *unary(negative_slope=1.5)])
def leaky_relu(x: ArrayT, /, negative_slope: Scalar = 0.01) -> ArrayT:
    """Return `x` where it is positive, and `negative_slope * x` elsewhere."""
    return where(x > 0, x, negative_slope * x)


@op(
    dtypes=REAL_FLOATING,
    samples=[
        Sample(Random((2, 3, 4)), Random((3,))),
        Sample(Random((2, 3)), Random(())),
        Sample(Random(()), Random((1,))),
        Sample(Random((0, 3)), Random((3,))),
        Sample(Random((3,)), Random((3,))).raises(ShapeError),
        Sample(Random((2, 3)), Random((2,))).raises(ShapeError),
    ],
)
def prelu(x: ArrayT, /, weight: ArrayT) -> ArrayT:
    """Return `leaky_relu` with slopes from `weight`: one in all, or one for each channel along axis 1."""
    require_rank("weight", weight, 0, 1)
    if x.ndim < 2 or same_size(weight.size, 1):
        slope = with_shape(weight, ())
    else:
        require_shape("weight", weight, (x.shape[1],))
        slope = along(weight, 1, x.ndim)
    return where(x > 0, x, slope * x)


@op(dtypes=REAL_FLOATING, elementwise=True, samples=unary())
def hardsigmoid(x: ArrayT, /) -> ArrayT:
    """Return `relu6(x + 3) / 6`."""
    return relu6(x + 3) / 6


@op(dtypes=REAL_FLOATING, elementwise=True, samples=unary())
def hardswish(x: ArrayT, /) -> ArrayT:
    """Return `x * hardsigmoid(x)`."""
    return x * hardsigmoid(x)


@op(dtypes=REAL_FLOATING, elementwise=True, samples=[*unary(), *unary(lambd=2.0)])
def hardshrink(x: ArrayT, /, lambd: Scalar = 0.5) -> ArrayT:
    """Return 0 where `x` is within `lambd` of it, and `x` elsewhere."""
    return where(abs(x) <= lambd, 0, x)


@op(
    dtypes=REAL_FLOATING,
    elementwise=True,
    samples=[*unary(), *unary(lambd=2.0), Sample(Random((3,)), -1.0).raises(ArgumentError)],
)
def softshrink(x: ArrayT, /, lambd: Scalar = 0.5) -> ArrayT:
    """Move each value `lambd` towards 0, and stop there."""
    require(lambd >= 0, lambda: f"lambd cannot be negative, but is {lambd}", ArgumentError)
    return where(abs(x) <= lambd, 0, where(x > 0, x - lambd, x + lambd))


def _in_kind(value: float, x: ArrayT) -> float:
    """Truncate a bound for an integer array, as PyTorch does, so that the array keeps its dtype."""
    if x.dtype in REAL_FLOATING:
        return value
    require(
        math.isfinite(value), lambda: f"{value} is not a value of {x.dtype}; use a float dtype", ArgumentError
    )
    return int(value)
