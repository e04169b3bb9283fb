"""Linear algebra."""

import numpy as np

from vinea._backends.numpy.backend import kernel
from vinea._core.backend import NumpyArray
from vinea._ops.linalg import primitives

Arrays = tuple[NumpyArray, ...]

# Up to this size, NumPy's loop over a stack saves more than SciPy's substitution does.
_SMALL = 32


@kernel(primitives.cholesky_factor)
def cholesky_factor(x: NumpyArray) -> NumpyArray:
    try:
        return np.linalg.cholesky(x)
    except np.linalg.LinAlgError:
        return np.full_like(x, np.nan) if x.ndim == 2 else np.stack([cholesky_factor(part) for part in x])


@kernel(primitives.lu_factors)
def lu_factors(x: NumpyArray) -> Arrays:
    from scipy.linalg import lu

    if x.size == 0:
        inner = min(x.shape[-2:])
        identity = np.broadcast_to(np.eye(x.shape[-2], dtype=x.dtype), (*x.shape[:-1], x.shape[-2]))
        return identity.copy(), x[..., :inner], x[..., :inner, :]
    return tuple([factor.astype(x.dtype, copy=False) for factor in lu(x, check_finite=False)])


@kernel(primitives.qr_factors)
def qr_factors(x: NumpyArray, complete: bool) -> Arrays:
    return tuple(np.linalg.qr(x, "complete" if complete else "reduced"))


@kernel(primitives.singular_factors)
def singular_factors(x: NumpyArray, mode: str) -> Arrays:
    if mode == "values":
        return (np.linalg.svd(x, compute_uv=False),)
    left, values, right = np.linalg.svd(x, mode == "complete")
    return values, left, right


@kernel(primitives.hermitian_spectrum)
def hermitian_spectrum(x: NumpyArray, vectors: bool) -> Arrays:
    return tuple(np.linalg.eigh(x)) if vectors else (np.linalg.eigvalsh(x),)


@kernel(primitives.general_spectrum)
def general_spectrum(x: NumpyArray, vectors: bool) -> Arrays:
    # NumPy's are real whenever they happen to be.
    dtype = np.promote_types(x.dtype, np.complex64)
    return tuple([part.astype(dtype) for part in (np.linalg.eig(x) if vectors else [np.linalg.eigvals(x)])])


@kernel(primitives.general_solution)
def general_solution(x1: NumpyArray, x2: NumpyArray) -> Arrays:
    try:
        return np.linalg.solve(x1, x2), np.zeros(x1.shape[:-2], bool)
    except np.linalg.LinAlgError:
        if x1.ndim == 2:
            return np.full_like(x2, np.nan), np.array(True)
        solutions, flags = zip(*map(general_solution, x1, x2), strict=True)
        return np.stack(solutions), np.stack(flags)


@kernel(primitives.triangular_solution)
def triangular_solution(x1: NumpyArray, x2: NumpyArray, upper: bool) -> NumpyArray:
    if x1.shape[-1] <= _SMALL:
        # Elimination leaves an upper triangle as it is, and a lower one reversed on both axes is an upper one.
        order = slice(None, None, 1 if upper else -1)
        return np.linalg.solve(np.triu(x1[..., order, order]), x2[..., order, :])[..., order, :]
    from scipy.linalg import solve_triangular

    solution = np.empty(x2.shape, x2.dtype)
    for index in np.ndindex(x1.shape[:-2]):
        solution[index] = solve_triangular(x1[index], x2[index], lower=not upper, check_finite=False)
    return solution


@kernel(primitives.determinant)
def determinant(x: NumpyArray) -> NumpyArray:
    return np.asarray(np.linalg.det(x))


@kernel(primitives.log_determinant)
def log_determinant(x: NumpyArray) -> Arrays:
    return tuple([np.asarray(part) for part in np.linalg.slogdet(x)])
