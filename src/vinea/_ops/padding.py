"""Padding, with NumPy's modes and order of widths."""

from typing import Annotated, Any

import numpy as np

from vinea._core.declare import fronts, op
from vinea._core.dtypes import ALL, HALF, INTEGRAL, NUMERIC, ORDERED, bool_, float32
from vinea._core.parameters import AnyArray, ArrayT, one_of
from vinea._core.registry import backend_of
from vinea._core.samples import Random, Sample
from vinea._core.scalars import fit_scalar
from vinea._core.wrapper import unwrap
from vinea._ops.casting import cast, copy
from vinea._ops.creation import full
from vinea._ops.indexing import stored_as
from vinea._ops.pad_modes import extended, joined, mirrored_through_ends, ramped, statistics
from vinea._ops.pad_pairs import Values, Widths
from vinea._ops.shaping import stretched
from vinea._ops.slicing import pad_constant
from vinea._shapes import require, same_size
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
            x = joined(x, axis, pad_width[axis], [full((), value, dtype=dtype) for value in values[axis]])
            continue
        require(
            (x.shape[axis] > 0) | (sum(pad_width[axis]) == 0),
            lambda: f"the mode {mode!r} cannot extend an axis with no elements",
        )
        if mode == "linear_ramp":
            x = ramped(x, axis, pad_width[axis], values[axis])
        elif _OPTIONS[mode] == "stat_length":
            lengths = stat_length[axis] if stat_length else (x.shape[axis],) * 2
            x = joined(x, axis, pad_width[axis], statistics(x, axis, lengths, mode))
        elif reflect_type == "odd":
            x = mirrored_through_ends(x, axis, pad_width[axis], mode)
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
        x = joined(x, axis, pad_width[axis], [pairs[axis, 0], pairs[axis, 1]])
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
