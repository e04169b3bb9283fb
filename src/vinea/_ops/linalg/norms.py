"""Norms of vectors and of matrices."""

import math
from typing import Annotated

from vinea._core.declare import op
from vinea._core.dtypes import COMPLEX, FLOATING
from vinea._core.parameters import ArrayT, Axes, Scalar, one_of
from vinea._core.samples import Sample
from vinea._ops import reductions
from vinea._ops.arithmetic import abs
from vinea._ops.linalg.matrices import MATRIX_AXES, largest
from vinea._ops.linalg.samples import EMPTY, SQUARE, VECTOR, WIDE, WITH_NAN, ZEROS
from vinea._ops.linalg.spectra import svdvals
from vinea._ops.nn.similarity import length_of
from vinea._ops.rules import reduced, require_rank
from vinea._ops.sampling import thinned
from vinea._ops.shaping import with_shape
from vinea.errors import ArgumentError, ShapeError

_ORDERS = ("fro", "nuc", 1, -1, 2, -2, math.inf, -math.inf)


@op(
    dtypes=FLOATING,
    samples=thinned(
        [
            Sample(SQUARE, axis=-1),
            *[Sample(SQUARE, axis=-1, ord=order) for order in (0, 1, -1, 2.5, math.inf, -math.inf)],
            Sample(WITH_NAN, axis=(1, 2), keepdims=True),
            Sample(ZEROS, axis=-1, ord=-2),
            Sample(EMPTY, axis=(1, 2), ord=math.inf),
            Sample(SQUARE, ord="fro").raises(ArgumentError),
        ]
    ),
)
def vector_norm(x: ArrayT, /, *, axis: Axes = None, keepdims: bool = False, ord: Scalar = 2) -> ArrayT:
    """Return `sum(abs(x) ** ord) ** (1 / ord)` over the given axes, or over all.

    An `ord` of 0 counts the nonzero elements, and an infinite one takes the largest or smallest magnitude.

    >>> vn.linalg.vector_norm(vn.asarray([3.0, -4.0])).item()
    5.0
    """
    if not isinstance(ord, (int, float)) or math.isnan(ord):
        raise ArgumentError(f"ord must be a real number, not {ord!r}")
    shape = reduced(x, axis, keepdims).shape
    if ord == math.inf:
        return with_shape(largest(abs(x), axis), shape)
    return with_shape(length_of(abs(x) if x.dtype in COMPLEX else x, ord, axis), shape)


@op(
    dtypes=FLOATING,
    samples=thinned(
        [
            *[Sample(SQUARE, ord=order) for order in _ORDERS],
            Sample(WIDE, ord=1, keepdims=True),
            Sample(EMPTY, ord=2),
            Sample(EMPTY, ord=-1).raises(ShapeError),
            Sample(VECTOR).raises(ShapeError),
            Sample(SQUARE, ord=3).raises(ArgumentError),
        ]
    ),
)
def matrix_norm(
    x: ArrayT, /, *, keepdims: bool = False, ord: Annotated[int | float | str, one_of(*_ORDERS)] = "fro"
) -> ArrayT:
    """Return a norm of each matrix.

    "fro" is the length of all its elements, and "nuc" the sum of its singular values. 1 is the largest sum of
    magnitudes in a column, inf that in a row, and 2 the largest singular value. Their negatives are the smallest.

    >>> vn.linalg.matrix_norm(vn.asarray([[1.0, -2.0], [3.0, 4.0]]), ord=1).item()
    6.0
    """
    require_rank("x", x, 2)
    shape = (*x.shape[:-2], *[1] * (2 if keepdims else 0))
    if ord == "fro":
        return vector_norm(x, axis=MATRIX_AXES, keepdims=keepdims)
    if isinstance(ord, str):
        return with_shape(reductions.sum(svdvals(x), axis=-1), shape)
    parts = svdvals(x) if ord in (2, -2) else reductions.sum(abs(x), axis=-2 if ord in (1, -1) else -1)
    return with_shape(largest(parts, (parts.ndim - 1,)) if ord > 0 else reductions.min(parts, axis=-1), shape)
