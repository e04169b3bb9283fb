"""Linear algebra that Vinea has under other names."""

import math
from typing import Any

from vinea._core import dtypes
from vinea._importers.torch.rows.promotion import converted, promoted
from vinea._importers.torch.rows.table import row, rows
from vinea._ops import reductions
from vinea._ops.arithmetic import maximum
from vinea._ops.comparison import where
from vinea._ops.creation import full
from vinea._ops.linalg import entries, factors, powers, solving, spectra
from vinea._ops.linalg.matrices import adjoint, hermitian, identity_like, largest
from vinea._ops.shaping import expand_dims, matrix_transpose, squeeze
from vinea._ops.transcendental import log
from vinea._shapes import sym_max
from vinea.errors import UnsupportedError

rows(
    {
        "linalg_cholesky cholesky": lambda x, upper: factors.cholesky(x, upper=upper),
        "linalg_cross": lambda x, y, dim: entries.cross(x, y, axis=dim),
        "linalg_det det": factors.det,
        "linalg_slogdet slogdet": factors.slogdet,
        "linalg_inv inverse": solving.inv,
        "linalg_matrix_exp matrix_exp": powers.matrix_exp,
        "linalg_matrix_power matrix_power": powers.matrix_power,
        "linalg_eig": spectra.eig,
        "linalg_eigvals _linalg_eigvals": spectra.eigvals,
        "linalg_eigvalsh": lambda x, side: spectra.eigvalsh(x if side.upper() == "L" else adjoint(x)),
        "linalg_svd": lambda x, full_matrices, driver: spectra.svd(x, full_matrices=full_matrices),
        "linalg_svdvals": lambda x, driver: spectra.svdvals(x),
        "trace": entries.trace,
    }
)


def nothing(dtype: Any) -> Any:
    """What PyTorch returns for a result that was not asked for."""
    return full((0,), 0, dtype=dtype)


@row("logdet")
def logdet(x: Any) -> Any:
    sign, size = factors.slogdet(x)
    return log(sign) + size if x.dtype in dtypes.COMPLEX else where(sign < 0, math.nan, size)


@row("linalg_qr")
def qr(x: Any, mode: str) -> Any:
    return (nothing(x.dtype), factors.qr(x).R) if mode == "r" else factors.qr(x, mode=mode)


@row("linalg_lu")
def lu(x: Any, pivot: bool) -> Any:
    if not pivot:
        raise UnsupportedError("Vinea's LU factorisation always pivots")
    return factors.lu(x)


@row("linalg_eigh _linalg_eigh")
def eigh(x: Any, side: str, with_vectors: bool = True) -> Any:
    x = x if side.upper() == "L" else adjoint(x)
    return spectra.eigh(x) if with_vectors else (spectra.eigvalsh(x), nothing(x.dtype))


@row("_linalg_svd")
def svd(x: Any, full_matrices: bool, vectors: bool, driver: str | None) -> Any:
    if vectors:
        return spectra.svd(x, full_matrices=full_matrices)
    return nothing(x.dtype), spectra.svdvals(x), nothing(x.dtype)


def holds_vectors(a: Any, b: Any) -> bool:
    """PyTorch also reads `b` as a stack of vectors if it has exactly their shape."""
    return bool(b.ndim == 1 or (b.ndim == a.ndim - 1 and b.shape == a.shape[:-1]))


@row("linalg_solve")
def solve(a: Any, b: Any, left: bool) -> Any:
    if not left:
        return matrix_transpose(solving.solve(matrix_transpose(a), matrix_transpose(b)))
    return squeeze(solving.solve(a, expand_dims(b, -1)), -1) if holds_vectors(a, b) else solving.solve(a, b)


@row("linalg_solve_triangular")
def solve_triangular(a: Any, b: Any, upper: bool, left: bool = True, unitriangular: bool = False) -> Any:
    if left:
        return solving.solve_triangular(a, b, upper=upper, unit_diagonal=unitriangular)
    flipped = solve_triangular(matrix_transpose(a), matrix_transpose(b), not upper, True, unitriangular)
    return matrix_transpose(flipped)


@row("cholesky_solve")
def cholesky_solve(b: Any, factor: Any, upper: bool) -> Any:
    lower = adjoint(factor) if upper else factor
    return solve_triangular(adjoint(lower), solve_triangular(lower, b, False), True)


@row("cholesky_inverse")
def cholesky_inverse(factor: Any, upper: bool) -> Any:
    return cholesky_solve(identity_like(factor), factor, upper)


def _floor(x: Any, values: Any, atol: Any, rtol: Any) -> Any:
    """Return the size up to which a singular value is negligible, with an axis for them."""
    epsilon = 2.0**-52 if values.dtype is dtypes.float64 else 2.0**-23
    atol = converted(atol if atol is not None else 0, values.dtype)
    if rtol is None:
        rtol = where(atol > 0, 0, converted(sym_max(*x.shape[-2:]), values.dtype) * epsilon)
    peak, rtol = promoted(largest(values, (values.ndim - 1,)), rtol, dtype=values.dtype)
    return expand_dims(maximum(atol, peak * rtol), -1)


@row("linalg_matrix_rank.atol_rtol_float linalg_matrix_rank.atol_rtol_tensor")
def matrix_rank(x: Any, atol: Any, rtol: Any, **options: bool) -> Any:
    values = spectra.svdvals(hermitian(x) if options["hermitian"] else x)
    return reductions.sum(values > _floor(x, values, atol, rtol), axis=-1)


@row("linalg_pinv.atol_rtol_float linalg_pinv.atol_rtol_tensor")
def pinv(x: Any, atol: Any, rtol: Any, **options: bool) -> Any:
    x = hermitian(x) if options["hermitian"] else x
    left, values, right = spectra.svd(x, full_matrices=False)
    kept = values > _floor(x, values, atol, rtol)
    return adjoint(right) * expand_dims(where(kept, 1 / where(kept, values, 1), 0), -2) @ adjoint(left)


@row("linalg_matrix_rank")
def matrix_rank_above(x: Any, atol: Any, is_hermitian: bool) -> Any:
    return matrix_rank(x, atol, 0, hermitian=is_hermitian)


@row("linalg_pinv pinverse")
def pinv_above(x: Any, rtol: Any, is_hermitian: bool = False) -> Any:
    return pinv(x, 0, rtol, hermitian=is_hermitian)
