"""What the bodies share: demands on shapes, and keeping the primitives away from values that break them."""

import math
from typing import Any

from vinea._core import dtypes
from vinea._core.dtypes import COMPLEX
from vinea._core.spec import show_shape
from vinea._ops import reductions
from vinea._ops.arithmetic import abs, clip
from vinea._ops.comparison import isfinite, where
from vinea._ops.complex_numbers import conj, imag_part, make_complex, real_part
from vinea._ops.creation import indices_up_to
from vinea._ops.gradients import stop_gradient
from vinea._ops.grids import eye
from vinea._ops.rounding import floor
from vinea._ops.rules import require_rank
from vinea._ops.shaping import along, matrix_transpose, with_shape
from vinea._ops.slicing import pad_constant
from vinea._ops.transcendental import log2
from vinea._shapes import proved, require

MATRIX_AXES = (-2, -1)


def require_square(name: str, x: Any) -> None:
    require_rank(name, x, 2)
    require(
        x.shape[-2] == x.shape[-1],
        lambda: f"{name} must be a square matrix or a stack of them, but has shape {show_shape(x.shape)}",
    )


def adjoint(x: Any) -> Any:
    """Return the conjugate transpose."""
    return matrix_transpose(conj(x) if x.dtype in COMPLEX else x)


def identity_like(x: Any) -> Any:
    """Return one matrix with ones on the diagonal, of the size and dtype of those in `x`."""
    return eye(*x.shape[-2:], dtype=x.dtype)


def height(x: Any) -> Any:
    """Return how far above the diagonal each element of a matrix of `x` lies."""
    return indices_up_to(x.shape[-1]) - along(indices_up_to(x.shape[-2]), 0, 2)


def hermitian(x: Any) -> Any:
    """Return the Hermitian matrices that the lower triangles of `x` stand for."""
    require_square("x", x)
    above = height(x)
    mirrored = where(above > 0, adjoint(x), x)
    return where(above == 0, real_part(x), mirrored) if x.dtype in COMPLEX else mirrored


def screened(x: Any) -> tuple[Any, Any]:
    """Return `x` with the identity for each matrix that holds NaN or infinity, and which ones were kept.

    On such a matrix LAPACK may loop for ever, and each framework fails in a way of its own.
    """
    require_rank("x", x, 2)
    finite = reductions.all(isfinite(x), axis=MATRIX_AXES)
    return where(for_each(finite, x), x, identity_like(x)), finite


def or_nan(finite: Any, result: Any) -> Any:
    """Put NaN in the results of the matrices that `screened` replaced."""
    return where(for_each(finite, result), result, math.nan)


def moderated(x: Any) -> tuple[Any, Any]:
    """Return matrices that are neither huge nor tiny, and the power of two that restores each.

    Eigen squares the elements without scaling them, and some builds of LAPACK forget to undo their own scaling.
    """
    limit = 400 if dtypes.real_of(x.dtype) is dtypes.float64 else 30
    # Halved first, since the magnitude of a complex number may overflow.
    sizes = abs(stop_gradient(x) * 0.5 if x.dtype in COMPLEX else stop_gradient(x))
    peak = largest(sizes, (x.ndim - 2, x.ndim - 1))
    exponent = floor(log2(where(peak == 0, 1, peak)))
    factor = 2 ** (exponent - clip(exponent, -limit, limit))
    return x * for_each(1 / factor, x), factor


def restored(x: Any, factor: Any) -> Any:
    """Undo `moderated` in a result that scales with the matrix."""
    factor = for_each(factor, x)
    # By parts, so that one that overflows does not make the other NaN.
    return make_complex(real_part(x) * factor, imag_part(x) * factor) if x.dtype in COMPLEX else x * factor


def largest(magnitudes: Any, axes: Any) -> Any:
    """Return the largest of values that are not negative, which is 0 where there are none."""
    for axis in axes:
        if not proved(magnitudes.shape[axis] > 0):
            widths = [(0, int(other == axis)) for other in range(magnitudes.ndim)]
            magnitudes = pad_constant(magnitudes, widths, 0)
    return reductions.max(magnitudes, axis=axes)


def for_each(values: Any, x: Any) -> Any:
    """Shape one value for each matrix so that it broadcasts against `x`."""
    return with_shape(values, (*values.shape, *[1] * (x.ndim - values.ndim)))
