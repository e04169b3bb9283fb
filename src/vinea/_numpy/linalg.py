"""NumPy's linear algebra."""

from typing import Any

import numpy as np

import vinea as vn
from vinea._core import dtypes
from vinea._core.parameters import as_axes
from vinea._numpy.operands import Array, Operand, uncovered
from vinea._numpy.table import covers, if_present
from vinea._numpy.ufuncs import floating
from vinea._ops.linalg import matrices as matrices
from vinea._ops.rules import require_rank
from vinea._shapes import require
from vinea.errors import ArgumentError


def _cover_standard(name: str) -> None:
    """Cover a function whose arrays come first, and whose options have the standard's names and defaults."""

    @covers(*if_present(f"linalg.{name}"))
    def run(*arrays: Array, **options: Any) -> Any:
        return getattr(vn.linalg, name)(*arrays, **options)


for _name in (
    *("cholesky", "cross", "det", "diagonal", "eig", "eigvals", "inv", "matmul", "matrix_norm", "outer"),
    *("slogdet", "svdvals", "vecdot", "vector_norm"),
):
    _cover_standard(_name)


@covers(*if_present("linalg.trace"))
def trace(x: Array, offset: int = 0, dtype: Any = None) -> Any:
    return vn.linalg.trace(x, offset=offset, dtype=dtype)


@covers(np.linalg.solve)
def solve(a: Array, b: Array) -> Any:
    return vn.linalg.solve(a, b)


@covers(np.linalg.matrix_power)
def matrix_power(a: Array, n: int) -> Any:
    return vn.linalg.matrix_power(a, n)


def _lower(a: Any, triangle: str) -> Any:
    if triangle.upper() not in ("L", "U"):
        raise ArgumentError(f"UPLO must be 'L' or 'U', not {triangle!r}")
    return a if triangle.upper() == "L" else matrices.adjoint(a)


@covers(np.linalg.eigh)
def eigh(a: Array, UPLO: str = "L") -> Any:
    return vn.linalg.eigh(_lower(a, UPLO))


@covers(np.linalg.eigvalsh)
def eigvalsh(a: Array, UPLO: str = "L") -> Any:
    return vn.linalg.eigvalsh(_lower(a, UPLO))


@covers(np.linalg.qr)
def qr(a: Array, mode: str = "reduced") -> Any:
    if mode == "raw":
        raise uncovered("qr with mode='raw'")
    return vn.linalg.qr(a).R if mode == "r" else vn.linalg.qr(a, mode=mode)


def _read(a: Any, hermitian: bool) -> Any:
    return matrices.hermitian(floating(a)) if hermitian else a


@covers(np.linalg.svd)
def svd(a: Array, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False) -> Any:
    a = _read(a, hermitian)
    return vn.linalg.svd(a, full_matrices=full_matrices) if compute_uv else vn.linalg.svdvals(a)


@covers(np.linalg.pinv)
def pinv(a: Array, rcond: Operand = None, hermitian: bool = False, rtol: Operand = 1e-15) -> Any:
    return vn.linalg.pinv(_read(a, hermitian), rtol=rtol if rcond is None else rcond)


@covers(np.linalg.matrix_rank)
def matrix_rank(a: Array, tol: Array = None, hermitian: bool = False, rtol: Operand = None) -> Any:
    if tol is not None and rtol is not None:
        raise ArgumentError("matrix_rank takes tol or rtol, but not both")
    if a.ndim < 2:
        return vn.astype(vn.any(a), dtypes.int64)
    if tol is None:
        return vn.linalg.matrix_rank(_read(a, hermitian), rtol=rtol)
    return vn.count_nonzero(vn.linalg.svdvals(_read(a, hermitian)) > tol[..., None], axis=-1)


@covers(np.linalg.lstsq)
def lstsq(a: Array, b: Array, rcond: float | None = None) -> Any:
    require_rank("a", a, 2, 2)
    require_rank("b", b, 1, 2)
    if rcond is not None and rcond < 0:
        rcond = vn.finfo(dtypes.floating_of(vn.result_type(a, b))).eps
    solution, _, rank, values = vn.linalg.lstsq(a, b, rtol=rcond)
    residuals = vn.sum(vn.square(abs(a @ solution - b)), axis=0, keepdims=b.ndim == 1)
    # NumPy gives them only where the solution is the only one, and there are equations to spare.
    given = (rank == a.shape[1]) & (a.shape[0] > a.shape[1])
    return solution, residuals[vn.broadcast_to(given, residuals.shape)], vn.astype(rank, dtypes.int32), values


@covers(np.linalg.norm)
def norm(x: Array, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    axes = as_axes(axis, x.ndim)
    if (axis is None and ord is None) or len(axes) == 1:
        return vn.linalg.vector_norm(x, axis=axes, keepdims=keepdims, ord=2 if ord is None else ord)
    require(len(axes) == 2, lambda: f"a norm is over one axis or two, not {len(axes)}")
    found = vn.linalg.matrix_norm(vn.moveaxis(x, axes, (-2, -1)), ord="fro" if ord in (None, "f") else ord)
    return vn.expand_dims(found, axes) if keepdims else found


@covers(np.linalg.cond)
def cond(x: Array, p: Any = None) -> Any:
    if p not in (None, 2, -2):
        raise uncovered(f"cond with p={p!r}")
    values = vn.linalg.svdvals(x)
    largest, smallest = values[..., 0], values[..., -1]
    return vn.where(largest == 0, vn.inf, smallest / largest if p == -2 else largest / smallest)
