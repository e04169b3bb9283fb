"""Medians and quantiles, by sorting. NaN sorts last, so leaving it out is a matter of counting."""

import math
from typing import Annotated, Any, TypeAlias

from vinea._core.declare import fronts, op
from vinea._core.dtypes import FLOATING, HALF, REAL, REAL_FLOATING, float32, float64, floating_of, int64
from vinea._core.parameters import ArrayT, Axes, Normalizer, Operand, as_plain, one_of
from vinea._core.registry import backend_of
from vinea._core.samples import Given, Random, Sample
from vinea._core.spec import product
from vinea._core.wrapper import unwrap
from vinea._ops import reductions
from vinea._ops.arithmetic import clip, maximum
from vinea._ops.casting import cast
from vinea._ops.checks import refuse_where
from vinea._ops.comparison import isfinite, isnan, where
from vinea._ops.conversion import asarray
from vinea._ops.gathering import gather, gather_along
from vinea._ops.interpolation import lerp
from vinea._ops.rules import reduced
from vinea._ops.sampling import ONE_DTYPE, with_nans
from vinea._ops.shaping import flat, permuted, with_shape
from vinea._ops.slicing import narrow, pad_constant
from vinea._ops.sorting import sort
from vinea._shapes import SymFloat, proved, require, sym_max
from vinea.errors import ArgumentError, ShapeError

#: Hyndman and Fan's alpha and beta, for the methods that differ only in those.
_CONTINUOUS = {
    "interpolated_inverted_cdf": (0, 1),
    "hazen": (0.5, 0.5),
    "weibull": (0, 0),
    "median_unbiased": (1 / 3, 1 / 3),
    "normal_unbiased": (3 / 8, 3 / 8),
}
#: The methods that return one of the values, in its own dtype.
_DISCRETE = ("lower", "higher", "nearest", "inverted_cdf", "closest_observation")


def _as_levels(value: Any, _ndim: int) -> Any:
    levels = as_plain(value)
    for level in levels if isinstance(levels, tuple) else (levels,):
        if not (isinstance(level, (int, float)) and 0 <= level <= 1):
            raise ArgumentError(f"a quantile must be a number from 0 to 1, not {level!r}")
    return levels


Method: TypeAlias = Annotated[
    str, one_of("linear", "midpoint", "averaged_inverted_cdf", *_DISCRETE, *_CONTINUOUS)
]
Levels: TypeAlias = Annotated[Any, Normalizer(_as_levels)]
LevelArray: TypeAlias = Annotated[Any, Operand(REAL)]

_CUBE = Random((2, 3, 4))
_GAPS = Random((2, 3, 4), then=with_nans)
_MEDIANS = [
    Sample(_CUBE, -1),
    Sample(_GAPS, -1, keepdims=True).only(ONE_DTYPE),
    Sample(_CUBE, 3).raises(ShapeError),
]
_LEVELS = [
    Sample(_CUBE, (0.25, 0.5), -1),
    Sample(_GAPS, (0.25, 1), -1, method="nearest", keepdims=True).only(ONE_DTYPE),
    Sample(_CUBE, 1.5).raises(ArgumentError),
    Sample(_CUBE, 0.5, method="mode").raises(ArgumentError),
]
_LEVEL_ARRAYS = [
    Sample(_CUBE, Given([0.25, 0.5], float32), -1),
    Sample(_GAPS, Given([0.25, 1], float32), -1).only(ONE_DTYPE),
    Sample(_CUBE, Given([0.25, 1.5], float32), -1).only(ONE_DTYPE).raises(ArgumentError),
]


@op(dtypes=REAL_FLOATING, samples=_MEDIANS)
def median(x: ArrayT, /, axis: Axes = None, *, keepdims: bool = False) -> ArrayT:
    """Return the middle value, or the mean of the middle two. It is NaN if any value is, or if there are none.

    >>> vn.median(vn.asarray([4, 1, 2, 9])).item()
    3.0
    """
    rows, count = _sorted_rows(x, axis)
    places = (sym_max(count - 1, 0) // 2, count // 2)
    middle = _midway(*[narrow(rows, 1, place, place + 1) for place in places])
    return with_shape(_unless_nan(middle, rows, count), reduced(x, axis, keepdims).shape)


@op(dtypes=REAL_FLOATING, samples=_MEDIANS)
def nanmedian(x: ArrayT, /, axis: Axes = None, *, keepdims: bool = False) -> ArrayT:
    """Return the median of the values that are not NaN, or NaN if there are none."""
    rows, _ = _sorted_rows(x, axis)
    count = reductions.sum(~isnan(rows), axis=1, keepdims=True)
    middle = _midway(*[gather_along(rows, place, 1) for place in (maximum(count - 1, 0) // 2, count // 2)])
    return with_shape(middle, reduced(x, axis, keepdims).shape)


@op(name="quantile", dtypes=REAL, samples=_LEVELS)
def quantile_at(
    x: ArrayT, /, q: Levels, axis: Axes = None, *, method: Method = "linear", keepdims: bool = False
) -> ArrayT:
    """Return the quantiles at Python numbers."""
    return _quantiles(x, q, axis, method, keepdims, skips_nan=False)


@op(dtypes=REAL, samples=_LEVEL_ARRAYS)
def quantile_each(
    x: ArrayT, q: LevelArray, /, axis: Axes = None, *, method: Method = "linear", keepdims: bool = False
) -> ArrayT:
    """Return the quantile at each element of an array."""
    return _quantiles(x, q, axis, method, keepdims, skips_nan=False)


@op(name="nanquantile", dtypes=REAL, samples=_LEVELS)
def nanquantile_at(
    x: ArrayT, /, q: Levels, axis: Axes = None, *, method: Method = "linear", keepdims: bool = False
) -> ArrayT:
    """Return the quantiles of the values that are not NaN, at Python numbers."""
    return _quantiles(x, q, axis, method, keepdims, skips_nan=True)


@op(dtypes=REAL, samples=_LEVEL_ARRAYS)
def nanquantile_each(
    x: ArrayT, q: LevelArray, /, axis: Axes = None, *, method: Method = "linear", keepdims: bool = False
) -> ArrayT:
    """Return the quantile of the values that are not NaN, at each element of an array."""
    return _quantiles(x, q, axis, method, keepdims, skips_nan=True)


@fronts(quantile_at)
def quantile(
    x: ArrayT, /, q: Any, axis: Any = None, *, method: str = "linear", keepdims: bool = False, out: Any = None
) -> ArrayT:
    """Return the value below which a share `q` of the values lie. It is NaN if any value is, or if there are none.

    `q` is a number, a sequence or an array, and its axes come first in the result. `method` is any of
    NumPy's thirteen. "lower", "higher", "nearest", "inverted_cdf" and "closest_observation" pick one of
    the values and keep its dtype. The others interpolate, and unlike NumPy's give no NaN beside an infinity.

    >>> vn.quantile(vn.asarray([1, 2, 3, 5]), [0.5, 1]).tolist()
    [2.5, 5.0]
    """
    chosen: Any = quantile_at if backend_of(unwrap(q)) is None else quantile_each
    return chosen(x, q, axis, method=method, keepdims=keepdims, out=out)


@fronts(nanquantile_at)
def nanquantile(
    x: ArrayT, /, q: Any, axis: Any = None, *, method: str = "linear", keepdims: bool = False, out: Any = None
) -> ArrayT:
    """Return the `quantile` of the values that are not NaN. Unless they are float64, `q` counts as float32."""
    chosen: Any = nanquantile_at if backend_of(unwrap(q)) is None else nanquantile_each
    return chosen(x, q, axis, method=method, keepdims=keepdims, out=out)


def _sorted_rows(x: Any, axes: Any) -> tuple[Any, Any]:
    """Return a sorted row for each result, and the number of values in it. An empty row gets a NaN to read."""
    others = [axis for axis in range(x.ndim) if axis not in axes]
    height, count = [product([x.shape[axis] for axis in group]) for group in (others, axes)]
    rows = sort(with_shape(permuted(x, [*others, *sorted(axes)]), (height, count)), axis=1, stable=False)
    if x.dtype not in FLOATING:
        require(count > 0, lambda: "there is no quantile of no integers")
    elif not proved(count > 0):
        rows = pad_constant(rows, ((0, 0), (0, 1)), math.nan)
    return rows, count


def _unless_nan(result: Any, rows: Any, count: Any) -> Any:
    last = sym_max(count - 1, 0)
    return where(isnan(narrow(rows, 1, last, last + 1)), math.nan, result)


def _midway(low: Any, high: Any) -> Any:
    total = low + high
    return where(isfinite(total), total / 2, low / 2 + high / 2)


def _quantiles(x: Any, q: Any, axes: Any, method: str, keepdims: bool, *, skips_nan: bool) -> Any:
    x = x if method in _DISCRETE else cast(x, floating_of(x.dtype))
    skips_nan = skips_nan and x.dtype in FLOATING
    rows, size = _sorted_rows(x, axes)
    count = reductions.sum(~isnan(rows), axis=1, keepdims=True) if skips_nan else size
    working = float64 if x.dtype is float64 else float32
    if isinstance(q, (int, float, tuple)):
        levels, shape = (q, (len(q),)) if isinstance(q, tuple) else ((q,), ())
        if skips_nan:
            whole, part = _places_in_arrays(count, asarray(levels, dtype=working), method)
        else:
            whole, part = _places_in_python(count, levels, method, working)
    else:
        refuse_where(~((q >= 0) & (q <= 1)), "value", ("a quantile must be from 0 to 1, not ", None), q)
        levels, shape = cast(flat(q), float64 if q.dtype is float64 else float32), q.shape
        whole, part = _places_in_arrays(count if skips_nan else asarray(count), levels, method)
    last = maximum(count - 1, 0) if skips_nan else sym_max(count - 1, 0)

    def read(step: Any) -> Any:
        return (gather_along if skips_nan else gather)(rows, clip(whole + cast(step, int64), 0, last), 1)

    if method in _DISCRETE:
        result = read(_takes_next(whole, part, method))
    else:
        if method == "midpoint":
            part = cast(part > 0, working) / 2
        elif method == "averaged_inverted_cdf":
            part = 0.5 + cast(part > 0, working) / 2
        result = _between(read(part >= 1), read(part > 0), cast(part, working))
    if x.dtype in FLOATING and not skips_nan:
        result = _unless_nan(result, rows, size)
    return with_shape(permuted(result, (1, 0)), (*shape, *reduced(x, axes, keepdims).shape))


def _place(count: Any, q: Any, method: str) -> Any:
    """Return where a quantile lies among the sorted values. The terms are grouped so as to round as NumPy's do."""
    if method in _CONTINUOUS:
        alpha, beta = _CONTINUOUS[method]
        return count * q + (alpha + q * (1 - alpha - beta)) - 1
    if method in ("inverted_cdf", "averaged_inverted_cdf"):
        return count * q - 1
    return count * q - 1 - 0.5 if method == "closest_observation" else (count - 1) * q


def _places_in_python(count: Any, levels: Any, method: str, dtype: Any) -> tuple[Any, Any]:
    """Return the whole and fractional parts of places, found in double precision on every backend."""
    places = [_place(count, float(level), method) for level in levels]
    part = asarray([place % 1 for place in places], dtype=dtype)
    if not any([isinstance(place, SymFloat) for place in places]):
        return asarray([math.floor(place) for place in places], dtype=int64), part
    # A symbolic float cannot become a size, so it enters as two digits that float32 holds exactly.
    high = asarray([place // 1 // 2**20 for place in places], dtype=float32)
    low = asarray([place // 1 % 2**20 for place in places], dtype=float32)
    return cast(high, int64) * 2**20 + cast(low, int64), part


def _places_in_arrays(count: Any, levels: Any, method: str) -> tuple[Any, Any]:
    places = _place(cast(count, levels.dtype), levels, method)
    part = places % 1
    # The count may have been rounded down, and the largest value must still be reached.
    return where(levels == 1, count, cast(places // 1, int64)), part


def _takes_next(whole: Any, part: Any, method: str) -> Any:
    if method == "lower":
        return part < 0
    if method == "nearest":
        return (part > 0.5) | ((part == 0.5) & (whole % 2 == 1))
    return (part > 0) | (whole % 2 == 0) if method == "closest_observation" else part > 0


def _between(low: Any, high: Any, weight: Any) -> Any:
    """Interpolate, also towards an infinity. For a weight of 0 or 1, both ends are the same value."""
    dtype = low.dtype
    if dtype in HALF:
        low, high = cast(low, float32), cast(high, float32)
    weight = where((weight > 0) & (weight < 1), weight, 0.5)
    mixed = where(isfinite(high - low), lerp(low, high, weight), low * (1 - weight) + high * weight)
    return cast(mixed, dtype)
