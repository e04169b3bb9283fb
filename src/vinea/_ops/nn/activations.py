"""Smooth activations. Each gives NaN for NaN, and keeps the branch not taken from overflowing."""

import math
from typing import Annotated

from vinea._core.declare import op
from vinea._core.dtypes import REAL_FLOATING
from vinea._core.parameters import ArrayT, Axis, Scalar, one_of
from vinea._core.samples import Given, Random, Sample
from vinea._ops.arithmetic import abs
from vinea._ops.comparison import where
from vinea._ops.sampling import unary
from vinea._ops.slicing import narrow
from vinea._ops.special import erfc
from vinea._ops.transcendental import exp, expm1, log1p, tanh
from vinea._shapes import require
from vinea.errors import ArgumentError, ShapeError

_SELU_ALPHA = 1.6732632423543772
_SELU_SCALE = 1.0507009873554805
_FAR = Given([-6e4, -200, -30, 30, 200, 6e4])


def _smooth(**options: object) -> list[Sample]:
    return [*unary(-4, 4, **options), Sample(_FAR, **options)]


def _minus_magnitude(x: ArrayT) -> ArrayT:
    """Return `-abs(x)` with the slope of `-x` at 0, so that a smooth function of it stays smooth."""
    return where(x < 0, x, -x)


@op(dtypes=REAL_FLOATING, elementwise=True, samples=_smooth())
def sigmoid(x: ArrayT, /) -> ArrayT:
    """Return `1 / (1 + exp(-x))`.

    >>> vn.nn.sigmoid(vn.asarray([0.0, 200.0])).tolist()
    [0.5, 1.0]
    """
    small = exp(_minus_magnitude(x))
    return where(x < 0, small, 1) / (1 + small)


@op(dtypes=REAL_FLOATING, elementwise=True, samples=_smooth())
def logsigmoid(x: ArrayT, /) -> ArrayT:
    """Return `log(sigmoid(x))`, accurately at both ends."""
    return where(x < 0, x, 0) - log1p(exp(_minus_magnitude(x)))


@op(dtypes=REAL_FLOATING, elementwise=True, samples=_smooth())
def silu(x: ArrayT, /) -> ArrayT:
    """Return `x * sigmoid(x)`, also called swish."""
    return x * sigmoid(x)


@op(
    dtypes=REAL_FLOATING,
    elementwise=True,
    samples=[
        *_smooth(),
        *_smooth(approximate="tanh"),
        Sample(Random((3,)), approximate=True).raises(ArgumentError),
    ],
)
def gelu(x: ArrayT, /, approximate: Annotated[str, one_of("none", "tanh")] = "none") -> ArrayT:
    """Return `x` times the standard normal distribution function of `x`, or its "tanh" approximation."""
    if approximate == "tanh":
        # (1 + tanh(u)) / 2 is sigmoid(2 * u), which does not cancel for negative u.
        return x * sigmoid(math.sqrt(8 / math.pi) * x * (1 + 0.044715 * x * x))
    return 0.5 * x * erfc(x * -math.sqrt(0.5))


@op(
    dtypes=REAL_FLOATING,
    elementwise=True,
    samples=[*_smooth(), *_smooth(beta=2.0, threshold=3.0), *_smooth(beta=-0.5), *unary(threshold=500.0)],
)
def softplus(x: ArrayT, /, beta: Scalar = 1.0, threshold: Scalar = 20.0) -> ArrayT:
    """Return `log(1 + exp(beta * x)) / beta`, or `x` itself where `beta * x` is above `threshold`."""
    scaled = x * beta
    return where(scaled > threshold, x, logsigmoid(-scaled) / -beta)


@op(dtypes=REAL_FLOATING, elementwise=True, samples=_smooth())
def mish(x: ArrayT, /) -> ArrayT:
    """Return `x * tanh(softplus(x))`."""
    return x * tanh(-logsigmoid(-x))


@op(dtypes=REAL_FLOATING, elementwise=True, samples=[*_smooth(), *_smooth(alpha=0.5)])
def elu(x: ArrayT, /, alpha: Scalar = 1.0) -> ArrayT:
    """Return `x` where it is positive, and `alpha * (exp(x) - 1)` elsewhere."""
    positive = x > 0
    return where(positive, x, alpha * expm1(where(positive, 0, x)))


@op(dtypes=REAL_FLOATING, elementwise=True, samples=_smooth())
def selu(x: ArrayT, /) -> ArrayT:
    """Return `elu` with the slope and scale that keep a mean of 0 and a variance of 1."""
    return _SELU_SCALE * elu(x, _SELU_ALPHA)


@op(
    dtypes=REAL_FLOATING,
    elementwise=True,
    samples=[*_smooth(), *unary(alpha=-2.0), Sample(Random((3,)), alpha=0).raises(ArgumentError)],
)
def celu(x: ArrayT, /, alpha: Scalar = 1.0) -> ArrayT:
    """Return `x` where it is positive, and `alpha * (exp(x / alpha) - 1)` elsewhere."""
    require(alpha != 0, lambda: "alpha cannot be 0", ArgumentError)
    positive = x > 0
    return where(positive, x, alpha * expm1(where(positive, 0, x) / alpha))


@op(dtypes=REAL_FLOATING, elementwise=True, samples=_smooth())
def softsign(x: ArrayT, /) -> ArrayT:
    """Return `x / (1 + abs(x))`."""
    return x / (1 + abs(x))


@op(dtypes=REAL_FLOATING, elementwise=True, samples=[*unary(1, 4), Sample(_FAR)])
def tanhshrink(x: ArrayT, /) -> ArrayT:
    """Return `x - tanh(x)`."""
    return x - tanh(x)


@op(
    dtypes=REAL_FLOATING,
    samples=[
        Sample(Random((3, 6))),
        Sample(Random((4, 3)), axis=0),
        Sample(Random((0, 2))),
        Sample(Random((3, 5))).raises(ShapeError),
    ],
)
def glu(x: ArrayT, /, axis: Axis = -1) -> ArrayT:
    """Split `x` in two along `axis`, and return the first half times the sigmoid of the second."""
    size = x.shape[axis]
    require(size % 2 == 0, lambda: f"axis {axis} must have an even size to be halved, but has {size}")
    return narrow(x, axis, 0, size // 2) * sigmoid(narrow(x, axis, size // 2, size))
