"""NumPy's and SciPy's linear algebra, one matrix at a time."""

import functools

import numpy as np
import scipy.linalg

from tests.ops.references import reference


def nan_unless_finite(function):
    """Give NaN results for each matrix that is not finite, and `function`'s for the others."""

    @functools.wraps(function)
    def run(x, *args, **kwargs):
        bad = ~np.isfinite(x).all(axis=(-2, -1))
        results = function(np.where(bad[..., None, None], np.eye(*x.shape[-2:]), x), *args, **kwargs)
        parts = [np.array(part) for part in (results if isinstance(results, tuple) else [results])]
        for part in parts:
            part[bad] = np.nan
        return tuple(parts)

    return run


def phases(vectors):
    """The phase of the largest element of each column."""
    vectors = vectors.astype(complex)
    if vectors.size == 0:
        return np.ones((*vectors.shape[:-2], 1, vectors.shape[-1]))
    return np.sign(np.take_along_axis(vectors, np.abs(vectors).argmax(-2, keepdims=True), -2))


def turned(x, factors):
    with np.errstate(invalid="ignore"):
        result = x.astype(complex) * factors.conj()
    return (result if x.dtype.kind == "c" else result.real).astype(x.dtype)


def canonical_qr(q, r):
    return turned(q, phases(q)), turned(r, phases(q).mT.conj())


def canonical_svd(u, s, vh):
    """The rows of Vh turn against the columns of U, and those that have no partner by themselves."""
    factors, paired = phases(vh.mT).mT, s.shape[-1]
    factors[..., :paired, :] = phases(u).mT.conj()[..., :paired, :]
    return turned(u, phases(u)), s, turned(vh, factors)


def canonical_eigh(values, *vectors):
    return values, *[turned(columns, phases(columns)) for columns in vectors]


def canonical_eig(values, *vectors):
    # Along a slanted line, so that neither conjugates nor real values tie.
    order = np.argsort(values.real + 0.3 * values.imag, axis=-1)
    return canonical_eigh(
        np.take_along_axis(values, order, -1),
        *[np.take_along_axis(v, order[..., None, :], -1) for v in vectors],
    )


def each(function, *stacks):
    return np.stack([function(*matrices) for matrices in zip(*stacks, strict=True)])


@nan_unless_finite
def eig(x):
    return tuple(part.astype(complex) for part in np.linalg.eig(x))


for name in ("cholesky", "det", "slogdet", "inv", "eigvalsh", "svdvals"):
    reference(name)(nan_unless_finite(getattr(np.linalg, name)))
for name in ("cross", "outer", "matrix_power", "matrix_norm", "vector_norm"):
    reference(name)(getattr(np.linalg, name))

reference("qr", canonical=canonical_qr)(nan_unless_finite(np.linalg.qr))
reference("svd", canonical=canonical_svd)(nan_unless_finite(np.linalg.svd))
reference("eigh", canonical=canonical_eigh)(nan_unless_finite(np.linalg.eigh))
reference("eig", canonical=canonical_eig)(eig)
reference("eigvals", canonical=canonical_eig)(lambda x: eig(x)[0])
reference("lu")(nan_unless_finite(lambda x: lu_factors(x)))
reference("matrix_exp")(nan_unless_finite(scipy.linalg.expm))
reference("trace")(lambda x, offset=0: diagonal(x, offset).sum(-1))
reference("repeated_squares")(lambda x, counts: each(np.linalg.matrix_power, x, 2**counts))

reference("cholesky_factor")(np.linalg.cholesky)
reference("determinant")(np.linalg.det)
reference("log_determinant")(np.linalg.slogdet)
reference("qr_factors", canonical=canonical_qr)(
    lambda x, full: np.linalg.qr(x, "complete" if full else "reduced")
)
reference("hermitian_spectrum", canonical=canonical_eigh)(lambda x, _vectors: np.linalg.eigh(x))
reference("general_spectrum", canonical=canonical_eig)(lambda x, _vectors: eig(x))
reference("triangular_solution")(lambda a, b, upper: solve_triangular(a, b, upper=upper))


@reference()
def diagonal(x, offset=0):
    return np.linalg.diagonal(x, offset=max(offset, -99))


@reference(canonical=lambda s, u, vh: canonical_svd(u, s, vh))
def singular_factors(x, mode):
    u, s, vh = np.linalg.svd(x, mode == "complete")
    return s, u, vh


@reference()
def lu_factors(x):
    return tuple(factor.astype(x.dtype) for factor in scipy.linalg.lu(x))


@reference()
def general_solution(a, b):
    singular = np.linalg.det(a) == 0
    return np.where(singular[..., None, None], np.nan, np.linalg.pinv(a) @ b), singular


@reference()
def solve(a, b):
    (inverse,) = nan_unless_finite(np.linalg.inv)(a)
    return inverse @ b


@reference()
def solve_triangular(a, b, *, upper, unit_diagonal=False):
    triangle = np.triu(a, unit_diagonal) if upper else np.tril(a, -unit_diagonal)
    return solve(triangle + unit_diagonal * np.eye(a.shape[-1]), b)


@reference()
def matrix_rank(x, rtols, rtol):
    if x.size == 0:
        return np.zeros(x.shape[:-2], int)
    return np.linalg.matrix_rank(x, rtol=rtol if rtols is None else rtols)


@reference()
@nan_unless_finite
def pinv(x, rtols, rtol):
    return np.linalg.pinv(x, rtol=rtol if rtols is None else rtols)


@reference()
def lstsq(a, b, _rtols, rtol):
    if a.ndim > 2:
        return [
            np.stack(parts)
            for parts in zip(*[lstsq(*pair, None, rtol) for pair in zip(a, b, strict=True)], strict=True)
        ]
    solution, _, rank, values = np.linalg.lstsq(a, b, rtol)
    return solution, (np.abs(a @ solution - b) ** 2).sum(0), np.int64(rank), values
