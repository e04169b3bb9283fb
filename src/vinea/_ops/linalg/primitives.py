"""The factorisations that each framework computes itself.

They take finite values, and never raise on them. Any size may be 0, and stacks do not broadcast.
"""

from typing import Annotated

from vinea._core import dtypes
from vinea._core.declare import primitive
from vinea._core.dtypes import FLOATING, HALF
from vinea._core.parameters import ArrayT, one_of
from vinea._core.samples import Sample
from vinea._core.spec import Spec
from vinea._ops.linalg.matrices import require_square
from vinea._ops.linalg.samples import HERMITIAN, SHUFFLED, SQUARE, TALL, WIDE, ZEROS
from vinea._ops.rules import require_rank, require_shape
from vinea._shapes import sym_min

FACTORED = FLOATING - HALF


@primitive(dtypes=FACTORED, samples=[Sample(HERMITIAN)])
def cholesky_factor(x: ArrayT, /) -> ArrayT:
    """Return the lower factors of Hermitian matrices. One that is not positive definite gets NaN on its diagonal."""
    require_square("x", x)
    return Spec(x.shape, x.dtype)


@primitive(dtypes=FACTORED, samples=[Sample(SHUFFLED), Sample(ZEROS)])
def lu_factors(x: ArrayT, /) -> ArrayT:
    """Return the permutation matrices and the lower and upper factors, with LAPACK's choice of pivots."""
    require_rank("x", x, 2)
    *batch, rows, columns = x.shape
    inner = sym_min(rows, columns)
    return tuple(
        [Spec((*batch, *sizes), x.dtype) for sizes in ((rows, rows), (rows, inner), (inner, columns))]
    )


@primitive(dtypes=FACTORED, samples=[Sample(SQUARE, False), Sample(TALL, True)])
def qr_factors(x: ArrayT, /, complete: bool) -> ArrayT:
    """Return the orthonormal and the upper triangular factors."""
    require_rank("x", x, 2)
    *batch, rows, columns = x.shape
    inner = rows if complete else sym_min(rows, columns)
    return Spec((*batch, rows, inner), x.dtype), Spec((*batch, inner, columns), x.dtype)


@primitive(dtypes=FACTORED, samples=[Sample(SQUARE, "reduced"), Sample(WIDE, "complete")])
def singular_factors(x: ArrayT, /, mode: Annotated[str, one_of("values", "reduced", "complete")]) -> ArrayT:
    """Return the singular values in descending order, and unless `mode` is "values", then U and Vh."""
    require_rank("x", x, 2)
    *batch, rows, columns = x.shape
    inner = sym_min(rows, columns)
    values = Spec((*batch, inner), dtypes.real_of(x.dtype))
    if mode == "values":
        return (values,)
    left, right = (rows, columns) if mode == "complete" else (inner, inner)
    return values, Spec((*batch, rows, left), x.dtype), Spec((*batch, right, columns), x.dtype)


@primitive(dtypes=FACTORED, samples=[Sample(HERMITIAN, True)])
def hermitian_spectrum(x: ArrayT, /, vectors: bool) -> ArrayT:
    """Return the eigenvalues of Hermitian matrices in ascending order, and then the eigenvectors if asked."""
    require_square("x", x)
    values = Spec(x.shape[:-1], dtypes.real_of(x.dtype))
    return (values, Spec(x.shape, x.dtype)) if vectors else (values,)


@primitive(dtypes=FACTORED, samples=[Sample(SQUARE, True)])
def general_spectrum(x: ArrayT, /, vectors: bool) -> ArrayT:
    """Return the complex eigenvalues in any order, and then the eigenvectors of length 1 if asked."""
    require_square("x", x)
    dtype = dtypes.complex_of(x.dtype)
    values = Spec(x.shape[:-1], dtype)
    return (values, Spec(x.shape, dtype)) if vectors else (values,)


@primitive(dtypes=FACTORED, samples=[Sample(SHUFFLED, SQUARE), Sample(ZEROS, SQUARE)])
def general_solution(x1: ArrayT, x2: ArrayT, /) -> ArrayT:
    """Solve `x1 @ y == x2`. Return `y`, and for each matrix whether a pivot was zero: then its `y` is NaN."""
    _require_system(x1, x2)
    return Spec(x2.shape, x2.dtype), Spec(x1.shape[:-2], dtypes.bool_)


@primitive(dtypes=FACTORED, samples=[Sample(SQUARE, SHUFFLED, True), Sample(SQUARE, SHUFFLED, False)])
def triangular_solution(x1: ArrayT, x2: ArrayT, /, upper: bool) -> ArrayT:
    """Solve `x1 @ y == x2`, reading one triangle of `x1`, which has no zero on its diagonal."""
    _require_system(x1, x2)
    return Spec(x2.shape, x2.dtype)


@primitive(dtypes=FACTORED, samples=[Sample(SHUFFLED), Sample(ZEROS)])
def determinant(x: ArrayT, /) -> ArrayT:
    """Return the determinants."""
    require_square("x", x)
    return Spec(x.shape[:-2], x.dtype)


@primitive(dtypes=FACTORED, samples=[Sample(SHUFFLED), Sample(ZEROS)])
def log_determinant(x: ArrayT, /) -> ArrayT:
    """Return the signs of the determinants, and the logarithms of their magnitudes."""
    require_square("x", x)
    return Spec(x.shape[:-2], x.dtype), Spec(x.shape[:-2], dtypes.real_of(x.dtype))


def _require_system(x1: Spec, x2: Spec) -> None:
    require_square("x1", x1)
    require_rank("x2", x2, 2)
    require_shape("x2", x2, (*x1.shape[:-1], x2.shape[-1]))
