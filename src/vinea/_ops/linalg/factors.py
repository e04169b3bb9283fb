"""Triangular and orthogonal factorisations, and determinants."""

from typing import Annotated, Any, NamedTuple

from vinea._core.declare import op
from vinea._core.dtypes import FLOATING
from vinea._core.parameters import ArrayT, one_of
from vinea._core.samples import Sample
from vinea._ops import reductions
from vinea._ops.checks import refuse_where
from vinea._ops.comparison import isfinite
from vinea._ops.linalg import primitives
from vinea._ops.linalg.matrices import (
    MATRIX_AXES,
    adjoint,
    hermitian,
    moderated,
    or_nan,
    require_square,
    restored,
    screened,
)
from vinea._ops.linalg.samples import SHUFFLED, SQUARE, TALL, VECTOR, WIDE, WITH_NAN, ZEROS, square
from vinea._ops.sampling import thinned
from vinea.errors import ArgumentError, LinAlgError, ShapeError


class LUResult(NamedTuple):
    P: Any
    L: Any
    U: Any


class QRResult(NamedTuple):
    Q: Any
    R: Any


class SlogdetResult(NamedTuple):
    sign: Any
    logabsdet: Any


@op(
    dtypes=FLOATING,
    samples=thinned([*square(SQUARE), Sample(SQUARE, upper=True), Sample(ZEROS).raises(LinAlgError)]),
)
def cholesky(x: ArrayT, /, *, upper: bool = False) -> ArrayT:
    """Return the lower triangular `L` with `L @ Lᴴ == x`, or with `upper` its conjugate transpose.

    Only that triangle of `x` is read. A matrix that is not positive definite raises `LinAlgError`.

    >>> vn.linalg.cholesky(vn.asarray([[4.0, 2.0], [2.0, 10.0]])).tolist()
    [[2.0, 0.0], [1.0, 3.0]]
    """
    require_square("x", x)
    matrices, finite = screened(hermitian(adjoint(x) if upper else x))
    factor = primitives.cholesky_factor(matrices)
    worked = reductions.all(isfinite(factor), axis=MATRIX_AXES)
    refuse_where(~worked, "linalg", ("a matrix is not positive definite, so it has no Cholesky factor",))
    return or_nan(finite & worked, adjoint(factor) if upper else factor)


@op(
    dtypes=FLOATING,
    samples=thinned(
        [
            Sample(SHUFFLED),
            Sample(TALL),
            Sample(WIDE),
            Sample(WITH_NAN),
            Sample(VECTOR).raises(ShapeError),
        ]
    ),
)
def lu(x: ArrayT, /) -> LUResult:
    """Return a permutation `P`, a lower triangular `L` with a unit diagonal and an upper `U`: `P @ L @ U == x`.

    The matrices may be singular, and need not be square.

    >>> vn.linalg.lu(vn.asarray([[1.0, 3.0], [2.0, 4.0]])).U.tolist()
    [[2.0, 4.0], [0.0, 1.0]]
    """
    matrices, finite = screened(x)
    return LUResult(*[or_nan(finite, factor) for factor in primitives.lu_factors(matrices)])


@op(
    dtypes=FLOATING,
    samples=thinned(
        [
            Sample(SQUARE),
            Sample(TALL, mode="complete"),
            Sample(WIDE),
            Sample(WITH_NAN),
            Sample(TALL, mode="r").raises(ArgumentError),
        ]
    ),
)
def qr(x: ArrayT, /, *, mode: Annotated[str, one_of("reduced", "complete")] = "reduced") -> QRResult:
    """Return `Q` with orthonormal columns and an upper triangular `R`: `Q @ R == x`. A "complete" `Q` is square.

    >>> vn.linalg.qr(vn.ones((5, 2))).Q.shape
    (5, 2)
    """
    matrices, finite = screened(x)
    matrices, factor = moderated(matrices)
    orthonormal, upper = primitives.qr_factors(matrices, mode == "complete")
    return QRResult(or_nan(finite, orthonormal), or_nan(finite, restored(upper, factor)))


@op(dtypes=FLOATING, samples=square(SHUFFLED))
def det(x: ArrayT, /) -> ArrayT:
    """Return the determinant of each matrix.

    >>> vn.linalg.det(vn.asarray([[1.0, 2.0], [3.0, 4.0]])).item()
    -2.0
    """
    require_square("x", x)
    matrices, finite = screened(x)
    return or_nan(finite, primitives.determinant(matrices))


@op(dtypes=FLOATING, samples=square(SHUFFLED))
def slogdet(x: ArrayT, /) -> SlogdetResult:
    """Return the sign of each determinant and the logarithm of its magnitude: 0 and -inf if it is singular.

    >>> [part.item() for part in vn.linalg.slogdet(-vn.eye(3))]
    [-1.0, 0.0]
    """
    require_square("x", x)
    matrices, finite = screened(x)
    return SlogdetResult(*[or_nan(finite, part) for part in primitives.log_determinant(matrices)])
