"""Windows that taper a stretch of a signal, with NumPy's names and values."""

import math
from typing import Any

from vinea._core import dtypes
from vinea._core.declare import op
from vinea._core.dtypes import REAL_FLOATING
from vinea._core.parameters import ArrayT, Device, DTypeLike, Length, Scalar
from vinea._core.samples import Sample, Tested
from vinea._ops.arithmetic import abs
from vinea._ops.casting import cast
from vinea._ops.creation import full_like, iota, widest_float
from vinea._ops.fourier.frequencies import real_dtype
from vinea._ops.transcendental import cos
from vinea._shapes import sym_max, sym_min
from vinea.errors import ArgumentError, ShapeError

# Beyond this, the Bessel function overflows float64.
_LARGEST_BETA = 700


def _samples(*shape: float) -> list[Sample]:
    return [
        Sample(7, *shape, dtype=Tested),
        Sample(7, *shape, periodic=True),
        Sample(1, *shape, periodic=True),
        Sample(0, *shape),
        Sample(-1, *shape).raises(ShapeError),
    ]


@op(dtypes=REAL_FLOATING, samples=_samples())
def hanning(
    n: Length, /, *, periodic: bool = False, dtype: DTypeLike | None = None, device: Device | None = None
) -> ArrayT:
    """Return the Hann window of `n` points: one period of a raised cosine.

    A `periodic` window is the first `n` points of a symmetric one of `n + 1`, which suits `stft`.

    >>> vn.hanning(4, periodic=True).tolist()
    [0.0, 0.5, 1.0, 0.5]
    """
    return cast(0.5 + 0.5 * cos(math.pi * _places(n, periodic, dtype, device)), real_dtype(dtype))


@op(dtypes=REAL_FLOATING, samples=_samples())
def hamming(
    n: Length, /, *, periodic: bool = False, dtype: DTypeLike | None = None, device: Device | None = None
) -> ArrayT:
    """Return the Hamming window, a raised cosine that ends at 0.08. The options are those of `hanning`."""
    return cast(0.54 + 0.46 * cos(math.pi * _places(n, periodic, dtype, device)), real_dtype(dtype))


@op(dtypes=REAL_FLOATING, samples=_samples())
def blackman(
    n: Length, /, *, periodic: bool = False, dtype: DTypeLike | None = None, device: Device | None = None
) -> ArrayT:
    """Return the Blackman window, a sum of three cosines. The options are those of `hanning`."""
    angles = math.pi * _places(n, periodic, dtype, device)
    return cast(0.42 + 0.5 * cos(angles) + 0.08 * cos(2 * angles), real_dtype(dtype))


@op(dtypes=REAL_FLOATING, samples=_samples())
def bartlett(
    n: Length, /, *, periodic: bool = False, dtype: DTypeLike | None = None, device: Device | None = None
) -> ArrayT:
    """Return the triangular window that ends at 0. The options are those of `hanning`.

    >>> vn.bartlett(5).tolist()
    [0.0, 0.5, 1.0, 0.5, 0.0]
    """
    return cast(1 - abs(_places(n, periodic, dtype, device)), real_dtype(dtype))


@op(dtypes=REAL_FLOATING, samples=[*_samples(8.6), Sample(7, 0), Sample(7, math.inf).raises(ArgumentError)])
def kaiser(
    n: Length,
    /,
    beta: Scalar,
    *,
    periodic: bool = False,
    dtype: DTypeLike | None = None,
    device: Device | None = None,
) -> ArrayT:
    """Return the Kaiser window: flat for a `beta` of 0, and narrower as it grows. Other options are as in `hanning`.

    >>> vn.kaiser(3, 0).tolist()
    [1.0, 1.0, 1.0]
    """
    if not isinstance(beta, (int, float)) or not -_LARGEST_BETA <= beta <= _LARGEST_BETA:
        raise ArgumentError(f"beta must be a Python number of magnitude up to {_LARGEST_BETA}, not {beta!r}")
    # I0(beta * sqrt(u)) is a series in u with positive terms, so nothing cancels.
    terms = [1.0]
    while terms[-1] > 2.0**-60 * max(terms):
        terms.append(terms[-1] * (beta / 2 / len(terms)) ** 2)
    total = sum(terms)
    places = _places(n, periodic, dtype, device)
    u, window = (1 - places) * (1 + places), full_like(places, 0)
    for term in reversed(terms):
        window = window * u + term / total
    return cast(window, real_dtype(dtype))


def _places(n: Any, periodic: bool, dtype: Any, device: Any) -> Any:
    """Return where each point lies, from -1 to 1. A single one lies in the middle."""
    span = sym_min(n, 2 * n - 2) if periodic else n - 1
    steps = 2 * iota(n, dtypes.int64, device) - span
    return cast(steps, widest_float(real_dtype(dtype))) / sym_max(span, 1)
