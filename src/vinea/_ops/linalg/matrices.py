"""What the bodies share: demands on shapes, and keeping the primitives away from values that break them."""

import math
from typing import Any

from vinea._core import dtypes
from vinea._core.dtypes import COMPLEX
from vinea._core.spec import show_shape
from vinea._ops import reductions
from vinea._ops.arithmetic import abs
from vinea._ops.casting import cast
from vinea._ops.comparison import isfinite, where
from vinea._ops.complex_numbers import conj, real_part
from vinea._ops.creation import full, indices_up_to
from vinea._ops.grids import eye
from vinea._ops.rules import require_rank
from vinea._ops.shaping import along, matrix_transpose, with_shape
from vinea._shapes import require

MATRIX_AXES = (-2, -1)
# A matrix with an element within this factor of overflow is divided by it. Being a power of two, it is exact.
_HEADROOM = 2.0**32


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


def shrunk(x: Any) -> tuple[Any, Any]:
    """Return matrices whose norms cannot overflow, and the factor that restores each."""
    real = dtypes.real_of(x.dtype)
    limit = 2.0 ** (1023 if real is dtypes.float64 else 127) / _HEADROOM
    is_huge = reductions.any(abs(x) > limit, axis=MATRIX_AXES)
    factor = where(is_huge, _HEADROOM, full((), 1, dtype=real))
    return x * cast(for_each(1 / factor, x), x.dtype), factor


def for_each(values: Any, x: Any) -> Any:
    """Shape one value for each matrix so that it broadcasts against `x`."""
    return with_shape(values, (*values.shape, *[1] * (x.ndim - values.ndim)))
