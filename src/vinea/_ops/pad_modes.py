"""The ways to continue one axis beyond its ends."""

from typing import Any

from vinea._core.dtypes import FLOATING, bool_, int64, real_of
from vinea._ops import reductions
from vinea._ops.arithmetic import clip, minimum
from vinea._ops.casting import cast
from vinea._ops.comparison import where
from vinea._ops.creation import full, indices_up_to
from vinea._ops.gathering import gather
from vinea._ops.quantiles import median
from vinea._ops.rules import replaced
from vinea._ops.shaping import along, stretched
from vinea._ops.slicing import concatenate, flip, narrow
from vinea._ops.sorting import sort
from vinea._shapes import Size, require, sym_max, sym_min
from vinea.errors import ArgumentError


def extended(x: Any, axis: int, before: Size, after: Size, *, mode: str) -> Any:
    """Continue an axis that is not empty by "edge", "wrap", "reflect" or "symmetric". A negative width crops."""
    size = x.shape[axis]
    places = indices_up_to(size + before + after) - before
    if mode == "edge":
        return gather(x, clip(places, 0, size - 1), axis)
    if mode == "wrap":
        return gather(x, places % size, axis)
    period = sym_max(2 * size - 2, 1) if mode == "reflect" else 2 * size
    places = places % period
    return gather(x, minimum(places, (period if mode == "reflect" else period - 1) - places), axis)


def joined(x: Any, axis: int, widths: Any, sides: Any) -> Any:
    """Put each of two arrays on its side of `x`, broadcast to its width."""
    before, after = [
        stretched(side, replaced(x.shape, axis, width)) for side, width in zip(sides, widths, strict=True)
    ]
    return concatenate([before, x, after], axis)


def _ends(x: Any, axis: int, lengths: Any = (1, 1)) -> tuple[Any, Any]:
    size = x.shape[axis]
    return narrow(x, axis, 0, sym_min(lengths[0], size)), narrow(x, axis, sym_max(size - lengths[1], 0), size)


def ramped(x: Any, axis: int, widths: Any, targets: Any) -> Any:
    """Run in a straight line from each end of the axis to its target."""
    ramps = []
    for edge, width, target in zip(_ends(x, axis), widths, targets, strict=True):
        steps, count = along(indices_up_to(width), axis, x.ndim), sym_max(width, 1)
        start = full((), target, dtype=x.dtype)
        if x.dtype in FLOATING:
            ramps.append(start + cast(steps, real_of(x.dtype)) * ((edge - start) / count))
        else:
            # Rounded down exactly, and in two parts so that the product does not overflow.
            rise = cast(edge, int64) - cast(start, int64)
            ramps.append(start + cast(steps * (rise // count) + steps * (rise % count) // count, x.dtype))
    return concatenate([ramps[0], x, flip(ramps[1], axis=axis)], axis)


def statistics(x: Any, axis: int, lengths: Any, mode: str) -> list[Any]:
    """Return the statistic of the elements nearest to each end."""
    for length in lengths:
        require(length > 0, lambda: f"stat_length must be at least 1, got {lengths}", ArgumentError)
    first, last = _ends(x, axis, lengths)
    found = _statistic(first, axis, mode)
    return [found, found if last is first else _statistic(last, axis, mode)]


def _statistic(x: Any, axis: int, mode: str) -> Any:
    if mode in ("maximum", "minimum"):
        return (reductions.max if mode == "maximum" else reductions.min)(x, axis=axis, keepdims=True)
    if x.dtype in FLOATING:
        return (reductions.mean if mode == "mean" else median)(x, axis=axis, keepdims=True)
    if mode == "median":
        x = narrow(sort(x, axis=axis), axis, (x.shape[axis] - 1) // 2, x.shape[axis] // 2 + 1)
    return reductions.any(x, axis=axis, keepdims=True) if x.dtype is bool_ else _rounded_mean(x, axis)


def _rounded_mean(x: Any, axis: int) -> Any:
    """Return the mean of integers exactly, with halves rounded to even. Dividing first avoids overflow."""
    count = x.shape[axis]
    wide = cast(x, int64) if x.dtype.bits < 32 else x
    quotients, remainders = [
        reductions.sum(part, axis=axis, keepdims=True) for part in (wide // count, wide % count)
    ]
    whole, twice = quotients + remainders // count, remainders % count * 2
    return cast(whole + cast((twice > count) | ((twice == count) & (whole % 2 == 1)), whole.dtype), x.dtype)


def mirrored_through_ends(x: Any, axis: int, widths: Any, mode: str) -> Any:
    """Mirror the values as well as the positions, so that a straight line stays one."""
    size, (before, after) = x.shape[axis], widths
    even = extended(x, axis, before, after, mode=mode)
    first, last = _ends(x, axis)
    span = sym_max(size - 1, 1) if mode == "reflect" else size

    def side(values: Any, distances: Any, near: Any, far: Any) -> Any:
        # Each second copy of the axis is upside down, and each pair of copies shifts the values.
        copies = along(distances // span, axis, x.ndim)
        values = where(copies % 2 == 0, near + near - values, values)
        return where(copies > 0, values + cast((copies + 1) // 2 * 2, x.dtype) * (near - far), values)

    left = side(narrow(even, axis, 0, before), before - 1 - indices_up_to(before), first, last)
    right = side(narrow(even, axis, before + size, before + size + after), indices_up_to(after), last, first)
    return concatenate([left, x, right], axis)
