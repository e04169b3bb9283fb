"""Padding and cropping, with PyTorch's order of widths."""

import math
from typing import Annotated, Any

from vinea._core.declare import op
from vinea._core.dtypes import ALL, REAL_FLOATING
from vinea._core.parameters import ArrayT, Scalar, Shape, as_shape, one_of
from vinea._core.samples import Random, Sample
from vinea._core.scalars import fit_scalar, scalar_dtype
from vinea._ops.nn.spatial import padded
from vinea._ops.pad_modes import extended
from vinea._ops.slicing import concatenate, narrow
from vinea._shapes import Size, require, same_size, sym_max
from vinea.errors import ArgumentError, DTypeError, ShapeError

_IMAGES = Random((2, 3, 4, 5))


@op(
    name="pad_last_axes",
    dtypes=ALL,
    samples=[
        Sample(_IMAGES, (1, 2, 0, 3)),
        Sample(_IMAGES, [-1, 2, 1, -4, 1, 0], value=1),
        Sample(Random((3,)), (2, 0), "constant", -math.inf).only(REAL_FLOATING),
        Sample(Random((0, 2)), (0, 0, 1, 1)),
        *[
            Sample(x, widths, mode)
            for mode in ("reflect", "replicate", "circular")
            for x, widths in [(_IMAGES, (4, 1, 0, 3)), (_IMAGES, (-2, 3, 2, -1)), (Random((2, 3)), (2, 2))]
        ],
        Sample(_IMAGES, (5, 0, 0, 0), "reflect").raises(ShapeError),
        Sample(_IMAGES, (6, 0, 0, 0), "circular").raises(ShapeError),
        Sample(_IMAGES, (-3, -3)).raises(ShapeError),
        Sample(_IMAGES, (1, 1, 1)).raises(ArgumentError),
        Sample(_IMAGES, (1, 1, 1, 1), "reflect", 1).raises(ArgumentError),
    ],
)
def pad(
    x: ArrayT,
    /,
    pad: Shape,
    mode: Annotated[str, one_of("constant", "reflect", "replicate", "circular")] = "constant",
    value: Scalar = None,
) -> ArrayT:
    """Pad the last axes. `pad` is `(before, after)` for the last axis, then for the one before it, and so on.

    A negative width crops. "constant" pads with `value`, which is zero by default.

    >>> vn.nn.pad(vn.asarray([[1, 2, 3]]), (2, 1), "reflect").tolist()
    [[3, 2, 1, 2, 3, 2]]
    """
    widths = as_shape(pad)
    if len(widths) % 2 or len(widths) > 2 * x.ndim:
        raise ArgumentError(f"pad must hold two widths for each of up to {x.ndim} axes, got {widths}")
    value = 0 if value is None else value
    if scalar_dtype(value) is None:
        raise DTypeError(f"value must be a Python scalar, not {type(value).__name__}")
    if mode != "constant" and value != 0:
        raise ArgumentError(f"only the mode 'constant' takes a value, but the mode is {mode!r}")
    pairs = [(widths[start], widths[start + 1]) for start in range(len(widths) - 2, -1, -2)]
    axes = range(x.ndim - len(pairs), x.ndim)
    extend = {"constant": _cropped, "circular": _wrapped, "reflect": _reflected, "replicate": _replicated}[
        mode
    ]
    for axis, (before, after) in zip(axes, pairs, strict=True):
        if not (same_size(before, 0) and same_size(after, 0)):
            x = extend(x, axis, before, after)
    if mode != "constant":
        return x
    return padded(
        x,
        axes,
        [(sym_max(before, 0), sym_max(after, 0)) for before, after in pairs],
        fit_scalar(value, x.dtype),
    )


def _cropped(x: Any, axis: int, before: Size, after: Size) -> Any:
    size = x.shape[axis]
    start, stop = sym_max(-before, 0), size - sym_max(-after, 0)
    require(start <= stop, lambda: f"the widths {before} and {after} crop more than an axis of size {size}")
    return narrow(x, axis, start, stop)


def _wrapped(x: Any, axis: int, before: Size, after: Size) -> Any:
    x = _cropped(x, axis, before, after)
    size = x.shape[axis]
    require(
        (before <= size) & (after <= size),
        lambda: f"circular padding wraps at most once, but got {before} and {after} for a size of {size}",
    )
    return concatenate(
        [narrow(x, axis, size - sym_max(before, 0), size), x, narrow(x, axis, 0, sym_max(after, 0))], axis
    )


def _reflected(x: Any, axis: int, before: Size, after: Size) -> Any:
    size = x.shape[axis]
    require(
        (before < size) & (after < size),
        lambda: f"reflected padding must be less than the size {size}, got {before} and {after}",
    )
    return _repeated(x, axis, before, after, "reflect")


def _replicated(x: Any, axis: int, before: Size, after: Size) -> Any:
    return _repeated(x, axis, before, after, "edge")


def _repeated(x: Any, axis: int, before: Size, after: Size, mode: str) -> Any:
    size = x.shape[axis]
    require(
        (size >= 1) & (size + before + after >= 1),
        lambda: f"the widths {before} and {after} leave no elements to repeat on an axis of size {size}",
    )
    return extended(x, axis, before, after, mode=mode)
