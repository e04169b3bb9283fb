"""Well-conditioned matrices for samples. They share a few shapes, since JAX compiles for each."""

from typing import Any

import numpy as np

from vinea._core.samples import Random, Sample
from vinea._ops.sampling import thinned
from vinea.errors import ShapeError


def _graded(noise: Any) -> Any:
    """Add a diagonal that keeps the eigenvalues and the singular values positive and far apart."""
    rows, columns = noise.shape[-2:]
    return noise + np.eye(rows, columns) * (2 + 2 * np.arange(columns))


def _with_nan(noise: Any) -> Any:
    matrices = _graded(noise)
    matrices[0, 1, 1] = np.nan
    return matrices


def _shuffled(noise: Any) -> Any:
    """Move the largest elements off the diagonal, so that elimination has to exchange rows."""
    return np.roll(_graded(noise), 1, axis=-2)


SQUARE = Random((2, 3, 3), -0.5, 0.5, then=_graded)
HERMITIAN = Random(
    (2, 3, 3), -0.5, 0.5, then=lambda noise: _graded((noise + noise.conj().swapaxes(-1, -2)) / 2)
)
SHUFFLED = Random((2, 3, 3), -0.5, 0.5, then=_shuffled)
WITH_NAN = Random((2, 3, 3), -0.5, 0.5, then=_with_nan)
ZEROS = Random((2, 3, 3), 0, 0)
TALL = Random((4, 3), -0.5, 0.5, then=_shuffled)
WIDE = Random((3, 4), -0.5, 0.5, then=_shuffled)
EMPTY = Random((2, 0, 0))
VECTOR = Random((3,))


def square(matrices: Random) -> list[Sample]:
    """Samples for a function of one stack of square matrices."""
    return thinned([Sample(matrices), Sample(WITH_NAN), Sample(EMPTY), Sample(TALL).raises(ShapeError)])
