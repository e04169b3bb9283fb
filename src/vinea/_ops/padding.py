"""Padding, with NumPy's modes and order of widths."""

from typing import Annotated, Any

import numpy as np

from vinea._core.declare import fronts, op
from vinea._core.dtypes import ALL, FLOATING, HALF, INTEGRAL, NUMERIC, ORDERED, bool_, float32, int64, real_of
from vinea._core.parameters import AnyArray, ArrayT, one_of
from vinea._core.registry import backend_of
from vinea._core.samples import Random, Sample
from vinea._core.scalars import fit_scalar
from vinea._core.wrapper import unwrap
from vinea._ops import reductions
from vinea._ops.arithmetic import clip, minimum
from vinea._ops.casting import cast, copy
from vinea._ops.comparison import where
from vinea._ops.creation import full, indices_up_to
from vinea._ops.gathering import gather
from vinea._ops.indexing import stored_as
from vinea._ops.pad_pairs import Values, Widths
from vinea._ops.quantiles import median
from vinea._ops.rules import replaced
from vinea._ops.shaping import along, stretched
from vinea._ops.slicing import concatenate, flip, narrow, pad_constant
from vinea._ops.sorting import sort
from vinea._shapes import Size, require, same_size, sym_max, sym_min
from vinea.errors import ArgumentError, DTypeError, ShapeError

#: Each mode, and the one option that it takes.
_OPTIONS = {
    "constant": "constant_values",
    "linear_ramp": "end_values",
    **dict.fromkeys(("maximum", "minimum", "mean", "median"), "stat_length"),
    **dict.fromkeys(("reflect", "symmetric"), "reflect_type"),
    **dict.fromkeys(("edge", "wrap", "empty"), ""),
}
_MATRIX = Random((3, 5))
_WIDE = ((0, 0), (7, 2))


@op(
    name="pad",
    dtypes=ALL,
    samples=[
        *[Sample(_MATRIX, _WIDE, mode) for mode in ("reflect", "symmetric", "wrap", "edge")],
        Sample(_MATRIX, (1, 2), constant_values=((0, 1), (1, 0))),
        Sample(_MATRIX, _WIDE, "maximum", stat_length=2).only(ORDERED),
        Sample(_MATRIX, _WIDE, "mean").only(NUMERIC),
        Sample(_MATRIX, ((0, 0), (4, 0)), "linear_ramp", end_values=2).only(NUMERIC),
        Sample(_MATRIX, -1).raises(ShapeError),
        Sample(Random((0, 2)), 1, "edge").raises(ShapeError),
        Sample(_MATRIX, 1, "edge", constant_values=1).raises(ArgumentError),
    ],
)
def pad_by_mode(
    x: ArrayT,
    /,
    pad_width: Widths,
    mode: Annotated[str, one_of(*_OPTIONS)] = "constant",
    *,
    constant_values: Values | None = None,
    end_values: Values | None = None,
    stat_length: Widths | None = None,
    reflect_type: Annotated[str, one_of("even", "odd")] | None = None,
) -> ArrayT:
    """Pad each axis in turn, so that the corners follow from the padding of the earlier axes."""
    options = {
        "constant_values": constant_values,
        "end_values": end_values,
        "stat_length": stat_length,
        "reflect_type": reflect_type,
    }
    for name, value in options.items():
        if value is not None and name != _OPTIONS[mode]:
            raise ArgumentError(f"the mode {mode!r} does not take {name}")
    if x.dtype is bool_ and (mode == "linear_ramp" or reflect_type == "odd"):
        raise DTypeError("booleans cannot be extrapolated; convert them with astype")
    values = [
        [_fitted(value, x) for value in pair] for pair in constant_values or end_values or [(0, 0)] * x.ndim
    ]
    axes = _padded_axes(pad_width)
    if not axes:
        return copy(x)
    if mode in ("constant", "empty") and len({repr(value) for pair in values for value in pair}) == 1:
        return pad_constant(x, pad_width, values[0][0])
    dtype = x.dtype
    if dtype in HALF and (mode in ("linear_ramp", "mean", "median") or reflect_type == "odd"):
        x = cast(x, float32)
    for axis in axes:
        if mode == "constant":
            x = _joined(x, axis, pad_width[axis], [full((), value, dtype=dtype) for value in values[axis]])
            continue
        require(x.shape[axis] > 0, lambda: f"the mode {mode!r} cannot extend an axis with no elements")
        if mode == "linear_ramp":
            x = _ramped(x, axis, pad_width[axis], values[axis])
        elif _OPTIONS[mode] == "stat_length":
            lengths = stat_length[axis] if stat_length else (x.shape[axis],) * 2
            x = _joined(x, axis, pad_width[axis], _statistics(x, axis, lengths, mode))
        elif reflect_type == "odd":
            x = _mirrored_through_ends(x, axis, pad_width[axis], mode)
        else:
            x = extended(x, axis, *pad_width[axis], mode=mode)
    return cast(x, dtype)


@op(
    dtypes=ALL,
    samples=[Sample(_MATRIX, Random((2,)), _WIDE), Sample(_MATRIX, Random((3,)), 1).raises(ShapeError)],
)
def pad_with(x: ArrayT, values: AnyArray, /, pad_width: Widths) -> ArrayT:
    """Pad with constants from an array that broadcasts to a pair for each axis."""
    pairs = stretched(stored_as(values, x.dtype), (x.ndim, 2))
    axes = _padded_axes(pad_width)
    for axis in axes:
        x = _joined(x, axis, pad_width[axis], [pairs[axis, 0], pairs[axis, 1]])
    return x if axes else copy(x)


@fronts(pad_by_mode)
def pad(
    x: ArrayT,
    /,
    pad_width: Any,
    mode: str = "constant",
    *,
    constant_values: Any = None,
    end_values: Any = None,
    stat_length: Any = None,
    reflect_type: str | None = None,
    out: Any = None,
) -> ArrayT:
    """Pad each axis, as NumPy does. `vn.nn.pad` has PyTorch's arguments.

    `pad_width` is one width, one `(before, after)` pair, a pair for each axis, or a dict from axis to
    either. The options other than `reflect_type` take the same forms, and each belongs to its modes:

    - "constant": `constant_values`, which is 0 by default and may be an array. "empty" pads with zeros.
    - "edge" repeats the last element, and "wrap" the whole axis.
    - "reflect" mirrors at the last element, and "symmetric" beyond it. `reflect_type="odd"` also mirrors the values.
    - "linear_ramp" runs from the last element to `end_values`, which is 0 by default.
    - "maximum", "minimum", "mean" and "median" are of the nearest `stat_length` elements, or of all.

    >>> vn.pad(vn.asarray([1, 2, 3]), (2, 1), "reflect").tolist()
    [3, 2, 1, 2, 3, 2]
    """
    on_host = isinstance(constant_values, (np.ndarray, np.generic))
    if not on_host and backend_of(unwrap(constant_values)) is not None:
        if mode != "constant" or any([item is not None for item in (end_values, stat_length, reflect_type)]):
            raise ArgumentError(
                "pad: constant_values belongs to the mode 'constant', which has no other option"
            )
        return pad_with(x, constant_values, pad_width, out=out)  # type: ignore[call-arg]
    return pad_by_mode(  # type: ignore[call-arg]
        x,
        pad_width,
        mode,
        constant_values=constant_values,
        end_values=end_values,
        stat_length=stat_length,
        reflect_type=reflect_type,
        out=out,
    )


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


def _padded_axes(widths: Any) -> list[int]:
    for pair in widths:
        for width in pair:
            require(width >= 0, lambda: f"widths cannot be negative, got {widths}")
    return [axis for axis, pair in enumerate(widths) if not all([same_size(width, 0) for width in pair])]


def _fitted(value: Any, x: Any) -> Any:
    if isinstance(value, float) and x.dtype in INTEGRAL and not value.is_integer():
        raise DTypeError(
            f"the scalar {value} does not fit {x.dtype}; convert the array to a float dtype first"
        )
    return fit_scalar(value, x.dtype)


def _joined(x: Any, axis: int, widths: Any, sides: Any) -> Any:
    """Put each of two arrays on its side of `x`, broadcast to its width."""
    before, after = [
        stretched(side, replaced(x.shape, axis, width)) for side, width in zip(sides, widths, strict=True)
    ]
    return concatenate([before, x, after], axis)


def _ends(x: Any, axis: int, lengths: Any = (1, 1)) -> tuple[Any, Any]:
    size = x.shape[axis]
    return narrow(x, axis, 0, sym_min(lengths[0], size)), narrow(x, axis, sym_max(size - lengths[1], 0), size)


def _ramped(x: Any, axis: int, widths: Any, targets: Any) -> Any:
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


def _statistics(x: Any, axis: int, lengths: Any, mode: str) -> list[Any]:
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


def _mirrored_through_ends(x: Any, axis: int, widths: Any, mode: str) -> Any:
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
