"""Discrete cosine transforms, each computed by a Fourier transform of twice its length."""

import math
from typing import Annotated, Any, TypeAlias

from vinea._core.declare import op
from vinea._core.dtypes import COMPLEX, FLOATING
from vinea._core.parameters import ArrayT, Axis, Length, one_of
from vinea._core.samples import Random, Sample
from vinea._ops.casting import cast
from vinea._ops.comparison import where
from vinea._ops.complex_numbers import imag_part, make_complex, real_part
from vinea._ops.creation import indices_up_to
from vinea._ops.fourier.primitives import SIGNALS, Norm, opposite, require_points
from vinea._ops.fourier.transforms import fft, irfft, resized, rfft
from vinea._ops.sampling import thinned
from vinea._ops.shaping import along
from vinea._ops.slicing import concatenate, flip, narrow
from vinea._ops.transcendental import cos, sin
from vinea._shapes import require
from vinea.errors import ArgumentError, ShapeError

CosineType: TypeAlias = Annotated[int, one_of(1, 2, 3, 4)]

_SAMPLES = thinned(
    [
        Sample(SIGNALS),
        Sample(SIGNALS, 1, norm="ortho"),
        Sample(SIGNALS, 3, norm="forward", orthogonalize=True),
        Sample(SIGNALS, 4, 5, 0),
        Sample(SIGNALS, 5).raises(ArgumentError),
        Sample(Random((1,)), 1).raises(ShapeError),
    ]
)


@op(dtypes=FLOATING, samples=_SAMPLES)
def dct(
    x: ArrayT,
    /,
    type: CosineType = 2,
    n: Length | None = None,
    axis: Axis = -1,
    norm: Norm | None = None,
    *,
    orthogonalize: bool | None = None,
) -> ArrayT:
    """Return the discrete cosine transform of `type` 1, 2, 3 or 4 along an axis, as `scipy.fft.dct` defines it.

    `n` and `norm` are as in `fft`. `orthogonalize` weights the ends so that the matrix of the transform is
    orthogonal, and is the default with "ortho".

    >>> vn.dct(vn.ones(4)).tolist()[0]
    8.0
    """
    x = resized(x, axis, n)
    size = x.shape[axis]
    require_points(size)
    if type == 1:
        require(size >= 2, lambda: "a cosine transform of type 1 needs at least two points")
    weighted = norm == "ortho" if orthogonalize is None else orthogonalize

    def transform(values: Any) -> Any:
        steps = along(indices_up_to(size), axis, x.ndim)
        ends = (steps == 0) | (steps == size - 1) if type == 1 else steps == 0
        if weighted and type in (1, 3):
            values = where(ends, values * math.sqrt(2), values)
        values = _cosine_sums(values, type, axis, norm or "backward", cast(steps, values.dtype))
        return where(ends, values * math.sqrt(0.5), values) if weighted and type in (1, 2) else values

    if x.dtype in COMPLEX:
        return make_complex(transform(real_part(x)), transform(imag_part(x)))
    return transform(x)


@op(dtypes=FLOATING, samples=_SAMPLES)
def idct(
    x: ArrayT,
    /,
    type: CosineType = 2,
    n: Length | None = None,
    axis: Axis = -1,
    norm: Norm | None = None,
    *,
    orthogonalize: bool | None = None,
) -> ArrayT:
    """Return the inverse of `dct` with the same options."""
    return dct(x, 5 - type if type in (2, 3) else type, n, axis, opposite(norm), orthogonalize=orthogonalize)


def _cosine_sums(x: Any, type: int, axis: int, norm: str, steps: Any) -> Any:
    size = x.shape[axis]

    def turn(quarters: Any) -> Any:
        angles = quarters / size * (math.pi / 2)
        return make_complex(cos(angles), sin(angles))

    if type == 1:
        mirrored = concatenate([x, flip(narrow(x, axis, 1, size - 1), axis=axis)], axis)
        return real_part(narrow(rfft(mirrored, axis=axis, norm=norm), axis, 0, size))
    if type == 3:
        return narrow(irfft(x * turn(steps), n=2 * size, axis=axis, norm=opposite(norm)), axis, 0, size)
    if type == 2:
        spectrum, shift = rfft(x, n=2 * size, axis=axis, norm=norm), steps
    else:
        spectrum, shift = fft(x * turn(-steps), n=2 * size, axis=axis, norm=norm), steps + 0.5
    return 2 * real_part(narrow(spectrum, axis, 0, size) * turn(-shift))
