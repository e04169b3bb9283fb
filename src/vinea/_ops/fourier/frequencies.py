"""The frequencies that a transform's results stand for, and their order."""

from typing import Any

from vinea._core import dtypes
from vinea._core.declare import op
from vinea._core.dtypes import ALL, REAL_FLOATING, DType
from vinea._core.parameters import ArrayT, Axes, Device, DTypeLike, Length, Scalar
from vinea._core.samples import Sample, Tested
from vinea._core.scalars import scalar_dtype
from vinea._ops.casting import cast
from vinea._ops.comparison import where
from vinea._ops.creation import iota, widest_float
from vinea._ops.fourier.primitives import NO_SIGNALS, SIGNALS, require_points
from vinea._ops.repeating import roll
from vinea._ops.sampling import thinned
from vinea.errors import ArgumentError, DTypeError, ShapeError

_FREQUENCIES = [
    Sample(6, dtype=Tested),
    Sample(7, d=0.3),
    Sample(0).raises(ShapeError),
    Sample(6, d=0).raises(ArgumentError),
    Sample(6, dtype="int32").raises(DTypeError),
]
_SHIFTS = thinned([Sample(SIGNALS, axes=0), Sample(SIGNALS), Sample(NO_SIGNALS, axes=0)])


@op(dtypes=REAL_FLOATING, samples=_FREQUENCIES)
def fftfreq(
    n: Length, /, *, d: Scalar = 1.0, dtype: DTypeLike | None = None, device: Device | None = None
) -> ArrayT:
    """Return the frequency of each result of `fft`, for `n` points that lie `d` apart.

    >>> vn.fft.fftfreq(4).tolist()
    [0.0, 0.25, -0.5, -0.25]
    """
    require_points(n)
    steps = iota(n, dtypes.int64, device)
    return _in_cycles(where(steps < (n + 1) // 2, steps, steps - n), n, d, dtype)


@op(dtypes=REAL_FLOATING, samples=_FREQUENCIES)
def rfftfreq(
    n: Length, /, *, d: Scalar = 1.0, dtype: DTypeLike | None = None, device: Device | None = None
) -> ArrayT:
    """Return the frequency of each result of `rfft`, for `n` points that lie `d` apart.

    >>> vn.fft.rfftfreq(4, d=0.5).tolist()
    [0.0, 0.5, 1.0]
    """
    require_points(n)
    return _in_cycles(iota(n // 2 + 1, dtypes.int64, device), n, d, dtype)


@op(dtypes=ALL, samples=_SHIFTS)
def fftshift(x: ArrayT, /, *, axes: Axes = None) -> ArrayT:
    """Move the zero frequency to the middle of the given axes, or of all.

    >>> vn.fft.fftshift(vn.asarray([0, 1, 2, -2, -1])).tolist()
    [-2, -1, 0, 1, 2]
    """
    chosen: Any = axes
    return roll(x, [x.shape[axis] // 2 for axis in chosen], axis=chosen)


@op(dtypes=ALL, samples=_SHIFTS)
def ifftshift(x: ArrayT, /, *, axes: Axes = None) -> ArrayT:
    """Undo `fftshift`."""
    chosen: Any = axes
    return roll(x, [-(x.shape[axis] // 2) for axis in chosen], axis=chosen)


def real_dtype(dtype: Any) -> DType:
    """Return the dtype of a function that creates real floats, which is float32 by default."""
    if dtype is not None and dtype not in REAL_FLOATING:
        raise DTypeError(f"dtype must be one of {dtypes.listed(REAL_FLOATING)}, not {dtype}")
    return dtype or dtypes.float32


def _in_cycles(steps: Any, n: Any, d: Any, dtype: Any) -> Any:
    if scalar_dtype(d) not in dtypes.REAL or d == 0:
        raise ArgumentError(f"the spacing d must be a real Python number other than 0, not {d!r}")
    target = real_dtype(dtype)
    return cast(cast(steps, widest_float(target)) / n / d, target)
