"""Ops that take NaN for a missing value. It is replaced before any arithmetic, so gradients stay finite."""

import math
from typing import Any

from vinea._core.declare import op
from vinea._core.dtypes import ALL, COMPLEX, FLOATING, ORDERED, REAL_FLOATING, real_of
from vinea._core.parameters import ArrayT, Axes, Axis, DTypeLike, Scalar
from vinea._core.samples import Given, Random, Sample
from vinea._ops import reductions
from vinea._ops.arithmetic import maximum, square
from vinea._ops.casting import cast, copy
from vinea._ops.checks import refuse_where
from vinea._ops.comparison import isnan, where
from vinea._ops.complex_numbers import imag, make_complex, real
from vinea._ops.dtype_queries import finfo
from vinea._ops.running import cumulative_prod, cumulative_sum
from vinea._ops.sampling import ONE_DTYPE, SPECIAL, with_nans
from vinea._ops.shaping import flat
from vinea._ops.transcendental import sqrt
from vinea.errors import ArgumentError, ShapeError

_CUBE = Random((2, 3, 4), 1, 2)
_GAPS = Random((2, 3, 4), 1, 2, then=with_nans)
_REDUCTIONS = [
    Sample(_CUBE, 1, keepdims=True),
    Sample(_GAPS, 1, keepdims=True).only(FLOATING),
    Sample(_CUBE, 3).raises(ShapeError),
]
_EXTREMES = [*_REDUCTIONS, Sample(Random((0, 3)), 0).raises(ShapeError)]
_SPREAD = [*_REDUCTIONS, Sample(_GAPS, 1, correction=1, keepdims=True).only(ONE_DTYPE)]
_POSITIONS = [
    Sample(_CUBE, 1, keepdims=True),
    Sample(_GAPS).only(ONE_DTYPE),
    Sample(_GAPS, 1, keepdims=True).only(FLOATING).raises(ArgumentError),
]
_RUNNING = [Sample(_CUBE, 1), Sample(_GAPS, 1).only(FLOATING)]


@op(
    dtypes=ALL,
    elementwise=True,
    samples=[
        Sample(Random((3, 5))),
        Sample(Given(SPECIAL), nan=2, posinf=7, neginf=-7.5).only(FLOATING),
        Sample(Given(SPECIAL)).only(REAL_FLOATING),
    ],
)
def nan_to_num(x: ArrayT, /, *, nan: Scalar = 0.0, posinf: Scalar = None, neginf: Scalar = None) -> ArrayT:
    """Replace NaN, and the infinities, which by default become the most extreme finite values.

    >>> vn.nan_to_num(vn.asarray([vn.nan, vn.inf, 2.0]), posinf=9).tolist()
    [0.0, 9.0, 2.0]
    """
    if x.dtype in COMPLEX:
        parts = [nan_to_num(part(x), nan=nan, posinf=posinf, neginf=neginf) for part in (real, imag)]
        return make_complex(parts[0], parts[1])
    if x.dtype not in FLOATING:
        return copy(x)
    largest = finfo(x.dtype).max
    result = where(x == math.inf, largest if posinf is None else posinf, where(isnan(x), nan, x))
    return where(x == -math.inf, -largest if neginf is None else neginf, result)


@op(dtypes=ALL, samples=_REDUCTIONS)
def nansum(
    x: ArrayT, /, axis: Axes = None, dtype: DTypeLike | None = None, *, keepdims: bool = False
) -> ArrayT:
    """Return the `sum`, with NaN taken as zero.

    >>> vn.nansum(vn.asarray([1.0, vn.nan, 2.0])).item()
    3.0
    """
    return reductions.sum(_filled(x, 0), axis=axis, dtype=dtype, keepdims=keepdims)


@op(dtypes=ALL, samples=_REDUCTIONS)
def nanprod(
    x: ArrayT, /, axis: Axes = None, dtype: DTypeLike | None = None, *, keepdims: bool = False
) -> ArrayT:
    """Return the `prod`, with NaN taken as one."""
    return reductions.prod(_filled(x, 1), axis=axis, dtype=dtype, keepdims=keepdims)


@op(dtypes=ALL, samples=_RUNNING)
def nancumsum(x: ArrayT, /, axis: Axis | None = None, dtype: DTypeLike | None = None) -> ArrayT:
    """Return the running sum along an axis, or of the flattened array, with NaN taken as zero."""
    return cumulative_sum(_filled(flat(x) if axis is None else x, 0), axis=axis, dtype=dtype)


@op(dtypes=ALL, samples=_RUNNING)
def nancumprod(x: ArrayT, /, axis: Axis | None = None, dtype: DTypeLike | None = None) -> ArrayT:
    """Return the running product along an axis, or of the flattened array, with NaN taken as one."""
    return cumulative_prod(_filled(flat(x) if axis is None else x, 1), axis=axis, dtype=dtype)


@op(dtypes=FLOATING, samples=_REDUCTIONS)
def nanmean(x: ArrayT, /, axis: Axes = None, *, keepdims: bool = False) -> ArrayT:
    """Return the mean of the values that are not NaN, or NaN if there are none.

    >>> vn.nanmean(vn.asarray([1.0, vn.nan, 2.0])).item()
    1.5
    """
    count = _present(x, axis, keepdims)
    return where(count > 0, _divided(nansum(x, axis, keepdims=keepdims), maximum(count, 1)), math.nan)


@op(dtypes=FLOATING, samples=_SPREAD)
def nanvar(x: ArrayT, /, axis: Axes = None, *, correction: Scalar = 0.0, keepdims: bool = False) -> ArrayT:
    """Return the `var` of the values that are not NaN, or NaN if there are no more of them than `correction`."""
    deviations = where(isnan(x), 0, x - nanmean(x, axis, keepdims=True))
    squares = (
        square(real(deviations)) + square(imag(deviations)) if x.dtype in COMPLEX else square(deviations)
    )
    freedom = _present(x, axis, keepdims) - correction
    total = reductions.sum(squares, axis=axis, keepdims=keepdims)
    return where(freedom > 0, total / where(freedom > 0, freedom, 1), math.nan)


@op(dtypes=FLOATING, samples=_SPREAD)
def nanstd(x: ArrayT, /, axis: Axes = None, *, correction: Scalar = 0.0, keepdims: bool = False) -> ArrayT:
    """Return the square root of `nanvar`."""
    variance = nanvar(x, axis, correction=correction, keepdims=keepdims)
    # The root has no slope at zero. PyTorch's `std` gives a zero gradient there.
    spread = variance > 0
    return where(spread, sqrt(where(spread, variance, 1)), variance)


@op(dtypes=ORDERED, samples=_EXTREMES)
def nanmax(x: ArrayT, /, axis: Axes = None, *, keepdims: bool = False) -> ArrayT:
    """Return the largest value that is not NaN, or NaN if there is none."""
    return _unless_all_nan(
        reductions.max(_filled(x, -math.inf), axis=axis, keepdims=keepdims), x, axis, keepdims
    )


@op(dtypes=ORDERED, samples=_EXTREMES)
def nanmin(x: ArrayT, /, axis: Axes = None, *, keepdims: bool = False) -> ArrayT:
    """Return the smallest value that is not NaN, or NaN if there is none."""
    return _unless_all_nan(
        reductions.min(_filled(x, math.inf), axis=axis, keepdims=keepdims), x, axis, keepdims
    )


@op(dtypes=ORDERED, samples=_POSITIONS)
def nanargmax(x: ArrayT, /, axis: Axis | None = None, *, keepdims: bool = False) -> ArrayT:
    """Return the position of the first largest value that is not NaN. If there is none, raise ValueError."""
    return _position_of(nanmax(x, axis, keepdims=True), x, axis, keepdims)


@op(dtypes=ORDERED, samples=_POSITIONS)
def nanargmin(x: ArrayT, /, axis: Axis | None = None, *, keepdims: bool = False) -> ArrayT:
    """Return the position of the first smallest value that is not NaN. If there is none, raise ValueError."""
    return _position_of(nanmin(x, axis, keepdims=True), x, axis, keepdims)


def _filled(x: Any, value: float) -> Any:
    return where(isnan(x), value, x) if x.dtype in FLOATING else x


def _present(x: Any, axis: Any, keepdims: bool) -> Any:
    return cast(reductions.sum(~isnan(x), axis=axis, keepdims=keepdims), real_of(x.dtype))


def _divided(total: Any, count: Any) -> Any:
    """A complex division would turn an infinite part into NaN."""
    return make_complex(real(total) / count, imag(total) / count) if total.dtype in COMPLEX else total / count


def _unless_all_nan(result: Any, x: Any, axis: Any, keepdims: bool) -> Any:
    if x.dtype not in FLOATING:
        return result
    return where(reductions.any(~isnan(x), axis=axis, keepdims=keepdims), result, math.nan)


def _position_of(extreme: Any, x: Any, axis: int | None, keepdims: bool) -> Any:
    if x.dtype in FLOATING:
        refuse_where(isnan(extreme), "value", ("every value along the axis is NaN, so none has a position",))
    return reductions.argmax(x == extreme, axis=axis, keepdims=keepdims)
