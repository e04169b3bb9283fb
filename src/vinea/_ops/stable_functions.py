"""Functions whose plain formulas overflow, or divide zero by zero.

Each keeps the bad values out of the branch that is not taken too, where they would spoil the gradient.
"""

import math
from typing import Any

from vinea._core.declare import op
from vinea._core.dtypes import COMPLEX, FLOATING, REAL_FLOATING
from vinea._core.parameters import ArrayT, Axes
from vinea._core.samples import Given, Random, Sample
from vinea._ops import reductions
from vinea._ops.arithmetic import abs, sign
from vinea._ops.casting import cast
from vinea._ops.comparison import isfinite, isinf, where
from vinea._ops.gradients import stop_gradient
from vinea._ops.rounding import round
from vinea._ops.rules import reduced, require_broadcast
from vinea._ops.sampling import ONE_DTYPE, SPECIAL
from vinea._ops.shaping import with_shape
from vinea._ops.slicing import pad_constant
from vinea._ops.transcendental import exp, log, log1p, sin
from vinea._shapes import proved
from vinea.errors import ShapeError

# Below this angle, three terms of the series for sinc are exact in float64.
_SMALL_ANGLE = 0.01
_ROWS = Random((4, 3), -200, 200)


@op(
    dtypes=FLOATING,
    elementwise=True,
    samples=[Sample(Random((3, 5), -2, 2)), Sample(Given(SPECIAL)).only(REAL_FLOATING)],
)
def sinc(x: ArrayT, /) -> ArrayT:
    """Return `sin(pi * x) / (pi * x)`, which is 1 at zero.

    >>> vn.sinc(vn.asarray([0.0, 2.0])).tolist()
    [1.0, 0.0]
    """
    angle = x * math.pi
    small = abs(angle) < _SMALL_ANGLE
    if x.dtype in COMPLEX:
        sine = sin(angle)
    else:
        # Whole turns come off first, exactly: the rounding of a large angle would be all that is left of it.
        rest = x - 2 * round(stop_gradient(x) / 2)
        sine = sin(math.pi * where(rest > 0.5, 1 - rest, where(rest < -0.5, -1 - rest, rest)))
    near = where(small, angle, 0)
    squared = near * near
    return where(small, 1 + squared * (squared / 120 - 1 / 6), sine / where(small, 1, angle))


@op(
    dtypes=FLOATING,
    elementwise=True,
    samples=[
        Sample(Random((3, 5)), Random((3, 5), 2, 9)),
        Sample(Given([[value] for value in SPECIAL]), Given(SPECIAL)).only(REAL_FLOATING),
        Sample(Random((2, 3)), Random((4,))).raises(ShapeError),
    ],
)
def xlogy(x1: ArrayT, x2: ArrayT, /) -> ArrayT:
    """Return `x1 * log(x2)`, which is 0 where `x1` is 0 unless `x2` is NaN.

    >>> vn.xlogy(vn.asarray([0.0, 2.0]), vn.asarray([0.0, 1.0])).tolist()
    [0.0, 0.0]
    """
    singular = (x2 == 0 if x2.dtype in COMPLEX else x2 <= 0) | isinf(x2)
    # Adding zero turns -0.0 into 0.0.
    return x1 * log(where((x1 == 0) & singular, 1, x2)) + 0.0


@op(
    dtypes=REAL_FLOATING,
    samples=[
        Sample(_ROWS, 1),
        Sample(
            Given([[math.inf, 1, math.inf], [-math.inf] * 3, [math.nan, 0, math.inf], [0, -40, -math.inf]]), 1
        ),
        Sample(_ROWS, 1, Random((4, 3)), keepdims=True, return_sign=True).only(ONE_DTYPE),
        Sample(_ROWS, 2).raises(ShapeError),
    ],
)
def logsumexp(
    x: ArrayT,
    /,
    axis: Axes = None,
    b: ArrayT | None = None,
    keepdims: bool = False,
    return_sign: bool = False,
) -> ArrayT:
    """Return `log(sum(b * exp(x)))` without overflow on the way, as SciPy does. For no elements it is `-inf`.

    `b` broadcasts to the shape of `x`. A negative sum gives NaN, unless `return_sign` asks for the
    logarithm of its magnitude and for its sign.

    >>> vn.logsumexp(vn.asarray([1000.0, -vn.inf])).item()
    1000.0
    """
    if b is not None:
        require_broadcast(b.shape, x.shape)
        x = where(b == 0, -math.inf, x)
    largest = _largest(stop_gradient(x), axis)
    shift = where(isfinite(largest), largest, 0)
    terms = exp(x - shift)
    if b is None:
        # The largest terms are exactly 1. Counting them apart keeps the others' digits, however small.
        tops = cast(x == shift, x.dtype)
        excess = _total(terms - tops, axis) + (_total(tops, axis) - 1)
        total = excess + 1
        logarithm = log1p(where(total == 0, 0, excess))
    else:
        # Beside an infinite term the finite ones count for nothing, even if they overflow.
        total = _total(b * where((largest == math.inf) & isfinite(x), 0, terms), axis)
        logarithm = log(where(total == 0, 1, abs(total) if return_sign else total))
    shape = reduced(x, axis, keepdims).shape
    result = with_shape(where(total == 0, -math.inf, logarithm + shift), shape)
    return (result, with_shape(sign(total), shape)) if return_sign else result


def _total(x: Any, axes: Any) -> Any:
    return reductions.sum(x, axis=axes, keepdims=True)


def _largest(x: Any, axes: Any) -> Any:
    """Return the maximum with its axes kept, which is `-inf` for no elements."""
    widths = [(0, int(axis in axes and not proved(size > 0))) for axis, size in enumerate(x.shape)]
    if any([after for _, after in widths]):
        x = pad_constant(x, widths, -math.inf)
    return reductions.max(x, axis=axes, keepdims=True)
