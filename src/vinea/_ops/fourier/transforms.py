"""The standard's Fourier transforms."""

from typing import Any

from vinea._core import dtypes
from vinea._core.declare import op
from vinea._core.dtypes import FLOATING, REAL_FLOATING
from vinea._core.parameters import ArrayT, Axes, Axis, Length, Shape
from vinea._core.samples import Random, Sample
from vinea._ops.casting import cast, copy
from vinea._ops.complex_numbers import conj
from vinea._ops.fourier.primitives import (
    SIGNALS,
    Norm,
    complex_transform,
    inverse_real_transform,
    opposite,
    real_transform,
    require_points,
)
from vinea._ops.rules import replaced
from vinea._ops.sampling import thinned
from vinea._ops.shaping import with_shape
from vinea._ops.slicing import narrow, pad_constant
from vinea._shapes import Size, proved, require, same_size, sym_max, sym_min
from vinea.errors import ArgumentError, ShapeError

_ONE_AXIS = thinned(
    [
        Sample(SIGNALS),
        Sample(SIGNALS, n=5, norm="ortho"),
        Sample(SIGNALS, n=7, axis=0, norm="forward"),
        Sample(SIGNALS, n=0).raises(ShapeError),
        Sample(Random(())).raises(ShapeError),
        Sample(SIGNALS, norm="both").raises(ArgumentError),
    ]
)
_AXES = thinned(
    [
        Sample(SIGNALS),
        Sample(SIGNALS, s=(5, 7), axes=(1, 0), norm="ortho"),
        Sample(SIGNALS, s=(-1, 5), axes=(0, 1), norm="ortho"),
        Sample(SIGNALS, s=(4,), axes=(0, 1)).raises(ShapeError),
    ]
)


@op(dtypes=FLOATING, samples=_ONE_AXIS)
def fft(x: ArrayT, /, *, n: Length | None = None, axis: Axis = -1, norm: Norm = "backward") -> ArrayT:
    """Return the discrete Fourier transform along an axis, which is first cut or padded with zeros to `n`.

    >>> vn.fft.fft(vn.asarray([1.0, 2.0])).tolist()
    [(3+0j), (-1+0j)]
    """
    return complex_transform(_complex(resized(x, axis, n)), axis, norm, False)


@op(dtypes=FLOATING, samples=_ONE_AXIS)
def ifft(x: ArrayT, /, *, n: Length | None = None, axis: Axis = -1, norm: Norm = "backward") -> ArrayT:
    """Return the inverse of `fft`."""
    return complex_transform(_complex(resized(x, axis, n)), axis, norm, True)


@op(dtypes=REAL_FLOATING, samples=_ONE_AXIS)
def rfft(x: ArrayT, /, *, n: Length | None = None, axis: Axis = -1, norm: Norm = "backward") -> ArrayT:
    """Return the first `n // 2 + 1` frequencies of the `fft` of real values. The others are their conjugates.

    >>> vn.fft.rfft(vn.asarray([1.0, 2.0, 1.0, 0.0])).tolist()
    [(4+0j), -2j, 0j]
    """
    return real_transform(resized(x, axis, n), axis, norm)


@op(dtypes=FLOATING, samples=_ONE_AXIS)
def irfft(x: ArrayT, /, *, n: Length | None = None, axis: Axis = -1, norm: Norm = "backward") -> ArrayT:
    """Return the `n` real values whose `rfft` is `x`. By default `n` is even: `2 * (size - 1)`.

    >>> vn.fft.irfft(vn.asarray([4, -2j, 0])).tolist()
    [1.0, 2.0, 1.0, 0.0]
    """
    n = 2 * (x.shape[axis] - 1) if n is None else n
    require_points(n)
    return inverse_real_transform(_complex(resized(x, axis, n // 2 + 1)), axis, norm, n)


@op(dtypes=FLOATING, samples=_ONE_AXIS)
def hfft(x: ArrayT, /, *, n: Length | None = None, axis: Axis = -1, norm: Norm = "backward") -> ArrayT:
    """Return the real `fft` of `n` points with Hermitian symmetry, given their first half. `n` is as in `irfft`."""
    return irfft(conj(x), n=n, axis=axis, norm=opposite(norm))


@op(dtypes=REAL_FLOATING, samples=_ONE_AXIS)
def ihfft(x: ArrayT, /, *, n: Length | None = None, axis: Axis = -1, norm: Norm = "backward") -> ArrayT:
    """Return the inverse of `hfft`."""
    return conj(rfft(x, n=n, axis=axis, norm=opposite(norm)))


@op(dtypes=FLOATING, samples=_AXES)
def fftn(
    x: ArrayT, /, *, s: Shape | None = None, axes: Axes | None = None, norm: Norm = "backward"
) -> ArrayT:
    """Return the `fft` along several axes, by default all. `s` has an `n` for each, or -1 for its own size.

    Given `s` alone, the axes are the last ones.
    """
    return _along_each(fft, x, _plan(x, s, axes), norm)


@op(dtypes=FLOATING, samples=_AXES)
def ifftn(
    x: ArrayT, /, *, s: Shape | None = None, axes: Axes | None = None, norm: Norm = "backward"
) -> ArrayT:
    """Return the inverse of `fftn`."""
    return _along_each(ifft, x, _plan(x, s, axes), norm)


@op(dtypes=REAL_FLOATING, samples=_AXES)
def rfftn(
    x: ArrayT, /, *, s: Shape | None = None, axes: Axes | None = None, norm: Norm = "backward"
) -> ArrayT:
    """Return the `rfft` along the last of `axes`, and the `fft` along the others."""
    *others, (axis, n) = _real_plan(x, s, axes)
    halved = rfft(x, n=n, axis=axis, norm=norm)
    return _along_each(fft, halved, others, norm) if others else halved


@op(dtypes=FLOATING, samples=_AXES)
def irfftn(
    x: ArrayT, /, *, s: Shape | None = None, axes: Axes | None = None, norm: Norm = "backward"
) -> ArrayT:
    """Return the inverse of `rfftn`. `s` is the result's size along the axes, the last by default as in `irfft`."""
    *others, (axis, n) = _real_plan(x, s, axes)
    return irfft(_along_each(ifft, x, others, norm) if others else x, n=n, axis=axis, norm=norm)


def resized(x: Any, axis: int, n: Size | None) -> Any:
    """Cut an axis to `n`, or pad it with zeros, whichever the sizes turn out to need."""
    if n is None:
        return x
    require_points(n)
    size = x.shape[axis]
    if proved(n <= size):
        return narrow(x, axis, 0, n)
    widths = [(0, sym_max(n - size, 0) if other == axis else 0) for other in range(x.ndim)]
    padded = pad_constant(narrow(x, axis, 0, sym_min(n, size)), widths, 0)
    return with_shape(padded, replaced(x.shape, axis, n))


def _complex(x: Any) -> Any:
    return cast(x, dtypes.complex_of(x.dtype))


def _plan(x: Any, s: Any, axes: Any) -> list[tuple[int, Any]]:
    """Pair each axis with its `n`."""
    if axes is None:
        axes = range(x.ndim if s is None else min(len(s), x.ndim))
        axes = [x.ndim - len(axes) + axis for axis in axes]
    if s is None:
        return [(axis, None) for axis in axes]
    require(len(s) == len(axes), lambda: f"s has {len(s)} sizes for {len(axes)} axes")
    return [(axis, None if same_size(n, -1) else n) for axis, n in zip(axes, s, strict=True)]


def _real_plan(x: Any, s: Any, axes: Any) -> list[tuple[int, Any]]:
    plan = _plan(x, s, axes)
    require(len(plan) > 0, lambda: "a real transform needs at least one axis")
    return plan


def _along_each(transform: Any, x: Any, plan: list[tuple[int, Any]], norm: str) -> Any:
    for axis, n in reversed(plan):
        x = transform(x, n=n, axis=axis, norm=norm)
    return x if plan else copy(_complex(x))
