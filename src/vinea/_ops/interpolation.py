"""Linear interpolation."""

import math
from typing import Any

from vinea._core.declare import op
from vinea._core.dtypes import COMPLEX, FLOATING
from vinea._core.parameters import ArrayT, Scalar
from vinea._core.samples import Given, Random, Sample
from vinea._ops.arithmetic import abs, clip
from vinea._ops.checks import refuse_where
from vinea._ops.comparison import isnan, where
from vinea._ops.complex_numbers import imag, make_complex, real
from vinea._ops.gathering import gather
from vinea._ops.rules import require_rank, require_shape
from vinea._ops.sampling import ONE_DTYPE
from vinea._ops.searching import searchsorted
from vinea._ops.shaping import with_shape
from vinea._ops.slicing import concatenate, narrow
from vinea._ops.sorting import ascending_order
from vinea._shapes import require
from vinea.errors import ArgumentError, ShapeError

_POINTS = Random((3, 5), then=lambda values: values.real)
_KNOTS = Given([-3, -1, 0, 0, 3])


@op(
    dtypes=FLOATING,
    elementwise=True,
    samples=[
        Sample(Random((3, 5), 1, 4), Random((3, 5), 1, 4), Random((3, 5), 0, 1)),
        Sample(Random((3, 5), 1, 2), Random((3, 5), 3, 4), 1.5),
        Sample(Random((2, 3)), Random((4,)), 0.5).raises(ShapeError),
    ],
)
def lerp(start: ArrayT, end: ArrayT, weight: ArrayT, /) -> ArrayT:
    """Return `start + weight * (end - start)`, as PyTorch does: a weight of 1 gives exactly `end`.

    >>> vn.lerp(vn.asarray([0.0, 2.0]), 4, 0.25).tolist()
    [1.0, 2.5]
    """
    near = abs(weight) < 0.5
    return where(near, start, end) + where(near, weight, weight - 1) * (end - start)


@op(
    dtypes=FLOATING,
    samples=[
        Sample(_POINTS, _KNOTS, Random((5,))),
        Sample(_POINTS, _KNOTS, Random((5,)), -7, 7).only(ONE_DTYPE),
        Sample(_POINTS, Given([0, 1, 3, 2, 4]), Random((5,))).raises(ArgumentError),
        Sample(_POINTS, _KNOTS, Random((4,))).raises(ShapeError),
    ],
)
def interp(
    x: ArrayT,
    xp: ArrayT,
    fp: ArrayT,
    /,
    left: ArrayT | None = None,
    right: ArrayT | None = None,
    period: Scalar = None,
) -> ArrayT:
    """Evaluate at `x` the straight lines through the points `(xp, fp)`.

    Outside the points the result is `left` or `right`, by default the nearest value. `xp` must be in
    ascending order, unless the function has a `period`. Only the values may be complex.

    >>> vn.interp(vn.asarray([0.5, 9.0]), vn.asarray([0.0, 2.0]), vn.asarray([0.0, 4.0])).tolist()
    [1.0, 4.0]
    """
    require_rank("xp", xp, 1, 1)
    require_shape("fp", fp, xp.shape)
    size = xp.shape[0]
    require(size > 0, lambda: "there must be at least one point to interpolate")
    if x.dtype in COMPLEX:
        for positions in (x, xp):
            refuse_where(imag(positions) != 0, "value", ("x and xp must be real",))
        parts = [
            interp(real(x), real(xp), part(fp), _mapped(part, left), _mapped(part, right), period)
            for part in (real, imag)
        ]
        return make_complex(parts[0], parts[1])
    if period is not None:
        return _on_lines(*_one_period(x, xp, fp, period), None, None)
    ordered = narrow(xp, 0, 0, size - 1) <= narrow(xp, 0, 1, size)
    refuse_where(~ordered, "value", ("xp must be in ascending order",))
    for name, value in (("left", left), ("right", right)):
        if value is not None:
            require_rank(name, value, 0, 0)
    return _on_lines(x, xp, fp, left, right)


def _mapped(function: Any, value: Any) -> Any:
    return None if value is None else function(value)


def _one_period(x: Any, xp: Any, fp: Any, period: Any) -> tuple[Any, Any, Any]:
    """Bring everything into one period, and add the neighbouring point beyond each end."""
    if not isinstance(period, (int, float)) or not 0 < math.fabs(period) < math.inf:
        raise ArgumentError(f"period must be a finite Python number other than zero, not {period!r}")
    period, size = math.fabs(period), xp.shape[0]
    xp = xp % period
    order = ascending_order(xp, 0)
    xp, fp = gather(xp, order, 0), gather(fp, order, 0)
    xp = concatenate([narrow(xp, 0, size - 1, size) - period, xp, narrow(xp, 0, 0, 1) + period], 0)
    return x % period, xp, concatenate([narrow(fp, 0, size - 1, size), fp, narrow(fp, 0, 0, 1)], 0)


def _on_lines(x: Any, xp: Any, fp: Any, left: Any, right: Any) -> Any:
    size = xp.shape[0]
    after = searchsorted(xp, x, side="right")
    lower, upper = clip(after - 1, 0, size - 1), clip(after, 0, size - 1)
    x0, x1, f0, f1 = gather(xp, lower, 0), gather(xp, upper, 0), gather(fp, lower, 0), gather(fp, upper, 0)
    # Beyond the ends both neighbours are one point. Nothing there may put an infinity into a gradient.
    outside = lower == upper
    slope = (f1 - f0) / where(outside, 1, x1 - x0)
    inside = where(outside, x0, x)
    values = f0 + slope * (inside - x0)
    # Beside an infinity, one side of the line may still have an answer.
    values = where(isnan(values), where((inside == x0) | (f0 == f1), f0, f1 + slope * (inside - x1)), values)
    if left is not None:
        values = where(after == 0, left, values)
    if right is not None:
        values = where(x > with_shape(narrow(xp, 0, size - 1, size), ()), right, values)
    return where(isnan(x), math.nan, values)
