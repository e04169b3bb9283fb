"""Eigenvalues and singular values. Each vector is determined only up to its sign, or a complex phase."""

from collections.abc import Callable
from typing import Any, NamedTuple

from vinea._core.declare import op
from vinea._core.dtypes import FLOATING
from vinea._core.parameters import ArrayT
from vinea._core.samples import Given, Sample
from vinea._ops.linalg.matrices import (
    hermitian,
    moderated,
    or_nan,
    require_square,
    restored,
    screened,
)
from vinea._ops.linalg.primitives import general_spectrum, hermitian_spectrum, singular_factors
from vinea._ops.linalg.samples import EMPTY, SQUARE, TALL, VECTOR, WIDE, WITH_NAN, square
from vinea._ops.sampling import thinned
from vinea.errors import ShapeError

_SPIRAL = Given([[[1, -2, 0], [2, 1, 0], [0, 1, 4]], [[0, -3, 1], [1, 0, 0], [0, 0, -2]]])


class EigResult(NamedTuple):
    eigenvalues: Any
    eigenvectors: Any


class EighResult(NamedTuple):
    eigenvalues: Any
    eigenvectors: Any


class SVDResult(NamedTuple):
    U: Any
    S: Any
    Vh: Any


@op(dtypes=FLOATING, samples=square(SQUARE))
def eigh(x: ArrayT, /) -> EighResult:
    """Return the ascending eigenvalues of Hermitian matrices, and their eigenvectors as columns.

    Only the lower triangle is read.

    >>> vn.linalg.eigh(vn.asarray([[2.0, 1.0], [1.0, 2.0]])).eigenvalues.tolist()
    [1.0, 3.0]
    """
    return EighResult(*_decomposed(hermitian_spectrum, hermitian(x), True))


@op(dtypes=FLOATING, samples=square(SQUARE))
def eigvalsh(x: ArrayT, /) -> ArrayT:
    """Return the ascending eigenvalues of Hermitian matrices. Only the lower triangle is read."""
    return _decomposed(hermitian_spectrum, hermitian(x), False)[0]


@op(dtypes=FLOATING, samples=square(SQUARE))
def eig(x: ArrayT, /) -> EigResult:
    """Return the eigenvalues, and eigenvectors of length 1 as columns. Both are complex.

    Their order depends on the backend.

    >>> str(vn.linalg.eig(vn.eye(2)).eigenvalues.dtype)
    'complex64'
    """
    require_square("x", x)
    return EigResult(*_decomposed(general_spectrum, x, True))


@op(dtypes=FLOATING, samples=thinned([*square(SQUARE), Sample(_SPIRAL)]))
def eigvals(x: ArrayT, /) -> ArrayT:
    """Return the eigenvalues as complex numbers, in an order that depends on the backend."""
    require_square("x", x)
    return _decomposed(general_spectrum, x, False)[0]


@op(
    dtypes=FLOATING,
    samples=thinned(
        [
            Sample(SQUARE),
            Sample(TALL),
            Sample(WIDE, full_matrices=False),
            Sample(WITH_NAN),
            Sample(VECTOR).raises(ShapeError),
        ]
    ),
)
def svd(x: ArrayT, /, *, full_matrices: bool = True) -> SVDResult:
    """Return `U`, the descending singular values `S`, and `Vh`. Without `full_matrices`, `U * S @ Vh == x`.

    With it, `U` and `Vh` are completed to square matrices.

    >>> [part.shape for part in vn.linalg.svd(vn.ones((5, 2)), full_matrices=False)]
    [(5, 2), (2,), (2, 2)]
    """
    values, left, right = _decomposed(singular_factors, x, "complete" if full_matrices else "reduced")
    return SVDResult(left, values, right)


@op(dtypes=FLOATING, samples=thinned([Sample(SQUARE), Sample(WIDE), Sample(WITH_NAN), Sample(EMPTY)]))
def svdvals(x: ArrayT, /) -> ArrayT:
    """Return the singular values in descending order.

    >>> vn.linalg.svdvals(vn.asarray([[0.0, 2.0], [-3.0, 0.0]])).tolist()
    [3.0, 2.0]
    """
    return _decomposed(singular_factors, x, "values")[0]


def _decomposed(decompose: Callable[..., Any], x: Any, option: Any) -> list[Any]:
    """Call a primitive whose first result scales with the matrix, while the others stay as they are."""
    matrices, finite = screened(x)
    matrices, factor = moderated(matrices)
    values, *vectors = decompose(matrices, option)
    return [or_nan(finite, result) for result in (restored(values, factor), *vectors)]
