"""Linear algebra. Paddle's operators get one leading axis, and never an empty tensor."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import paddle
from paddle import _C_ops as native

from vinea._backends.paddle.backend import kernel
from vinea._backends.paddle.movement import slice_axis
from vinea._backends.paddle.tensors import Tensor, compact, constant, positions, select, shaped, stretched
from vinea._ops.linalg import primitives

Tensors = tuple[Tensor, ...]


def _stacked(x: Tensor) -> Tensor:
    return shaped(compact(x), [math.prod(x.shape[:-2]), *x.shape[-2:]])


def _unstacked(results: Sequence[Tensor], x: Tensor) -> Tensors:
    return tuple([shaped(result, [*x.shape[:-2], *result.shape[1:]]) for result in results])


def _identities(x: Tensor, rows: int, columns: int) -> Tensor:
    """Return a matrix with ones on its diagonal for each matrix of `x`."""
    shape = [*x.shape[:-2], rows, columns]
    if 0 in shape:
        return constant(0, x, shape)
    return stretched(native.cast(native.eye(rows, columns, paddle.float32, x.place), x.dtype), shape)


def _no_values(x: Tensor, dtype: Any) -> Tensor:
    return native.full([*x.shape[:-2], min(x.shape[-2:])], 0, dtype, x.place)


def _real_dtype(x: Tensor) -> Any:
    return paddle.float64 if x.dtype in (paddle.float64, paddle.complex128) else paddle.float32


def _real_cholesky(x: Tensor) -> Tensor:
    try:
        return native.cholesky(x, False)
    except ValueError:
        # Paddle does not say which matrix of the stack failed.
        count = x.shape[0]
        if count == 1:
            return constant(math.nan, x, x.shape)
        halves = [slice_axis(x, 0, 0, count // 2, 1), slice_axis(x, 0, count // 2, count, 1)]
        return native.concat([_real_cholesky(compact(half)) for half in halves], 0)


@kernel(primitives.cholesky_factor)
def cholesky_factor(x: Tensor) -> Tensor:
    if 0 in x.shape:
        return native.assign(x)
    matrices = _stacked(x)
    if not x.is_complex():
        return shaped(_real_cholesky(matrices), x.shape)
    # With each a + bi written as the block [[a, -b], [b, a]], the real factor is the complex one written alike.
    count, size, _ = matrices.shape
    real, imag = native.real(matrices), native.imag(matrices)
    blocks = native.stack([native.stack([real, -imag], 3), native.stack([imag, real], 3)], 2)
    factor = shaped(_real_cholesky(shaped(blocks, [count, 2 * size, 2 * size])), [count, size, 2, size, 2])
    real, imag = [compact(factor[:, :, part, :, 0]) for part in (0, 1)]
    # On the diagonal the imaginary part is only rounding error.
    return shaped(native.complex(real, native.tril(imag, -1)), x.shape)


def _lu(matrices: Tensor) -> Tensors:
    packed, pivots, _ = native.lu(matrices, True)
    permutation, lower, upper = native.lu_unpack(packed, pivots, True, True)
    return permutation.detach(), lower, upper


@kernel(primitives.lu_factors)
def lu_factors(x: Tensor) -> Tensors:
    rows, columns = x.shape[-2:]
    if 0 in x.shape:
        inner = min(rows, columns)
        return _identities(x, rows, rows), _identities(x, rows, inner), _identities(x, inner, columns)
    return _unstacked(_lu(_stacked(x)), x)


@kernel(primitives.qr_factors, when=lambda x, complete: not complete)
def qr_factors(x: Tensor, complete: bool) -> Tensors:
    rows, columns = x.shape[-2:]
    if 0 in x.shape:
        inner = rows if complete else min(rows, columns)
        return _identities(x, rows, inner), _identities(x, inner, columns)
    return _unstacked(native.qr(_stacked(x), "complete" if complete and rows > columns else "reduced"), x)


@kernel(primitives.singular_factors, when=lambda x, mode: mode != "complete")
def singular_factors(x: Tensor, mode: str) -> Tensors:
    rows, columns = x.shape[-2:]
    if 0 in x.shape:
        before, after = (rows, columns) if mode == "complete" else [min(rows, columns)] * 2
        results = _no_values(x, _real_dtype(x)), _identities(x, rows, before), _identities(x, after, columns)
    elif mode == "values" and not x.is_complex():
        return _unstacked([native.svdvals(_stacked(x))], x)
    else:
        left, values, right = _unstacked(native.svd(_stacked(x), mode == "complete" and rows != columns), x)
        results = values, left, right
    return results[:1] if mode == "values" else results


# The vectors that complete a basis are not unique, so they have no derivative.
kernel(primitives.qr_factors, differentiable=False)(qr_factors)
kernel(primitives.singular_factors, differentiable=False)(singular_factors)


def _spectrum(decompose: Callable[[Tensor], Tensors], x: Tensor, dtypes: Sequence[Any]) -> Tensors:
    if 0 in x.shape:
        return _no_values(x, dtypes[0]), native.full(x.shape, 0, dtypes[1], x.place)
    return _unstacked(decompose(_stacked(x)), x)


@kernel(primitives.hermitian_spectrum)
def hermitian_spectrum(x: Tensor, vectors: bool) -> Tensors:
    results = _spectrum(lambda matrices: native.eigh(matrices, "L"), x, (_real_dtype(x), x.dtype))
    return results if vectors else results[:1]


@kernel(primitives.general_spectrum)
def general_spectrum(x: Tensor, vectors: bool) -> Tensors:
    # Paddle's `eigvals` has no gradient.
    dtype = paddle.complex128 if _real_dtype(x) == paddle.float64 else paddle.complex64
    results = _spectrum(native.eig, x, (dtype, dtype))
    return results if vectors else results[:1]


@kernel(primitives.general_solution)
def general_solution(x1: Tensor, x2: Tensor) -> Tensors:
    """Paddle's own `solve` takes no complex numbers, and raises on a zero pivot."""
    if 0 in x2.shape:
        return native.assign(x2), native.full(x1.shape[:-2], False, paddle.bool, x1.place)
    permutation, lower, upper = _lu(_stacked(x1))
    singular = native.any(native.equal(native.abs(_diagonal(upper.detach())), _real_zero(x1)), [1], False)
    solution = native.triangular_solve(
        lower, native.matmul(permutation, _stacked(x2), True, False), False, False, True
    )
    solution = native.triangular_solve(upper, solution, True, False, False)
    solution = select(shaped(singular, [-1, 1, 1]), constant(math.nan, solution), solution)
    return _unstacked([solution, singular], x1)


@kernel(primitives.triangular_solution)
def triangular_solution(x1: Tensor, x2: Tensor, upper: bool) -> Tensor:
    if 0 in x2.shape:
        return native.assign(x2)
    return shaped(native.triangular_solve(_stacked(x1), _stacked(x2), upper, False, False), x2.shape)


@kernel(primitives.determinant)
def determinant(x: Tensor) -> Tensor:
    if 0 in x.shape:
        return constant(1, x, x.shape[:-2])
    return shaped(native.det(_stacked(x)), x.shape[:-2])


@kernel(primitives.log_determinant)
def log_determinant(x: Tensor) -> Tensors:
    """Paddle's own takes the logarithm of a determinant that may have overflowed."""
    if 0 in x.shape:
        return constant(1, x, x.shape[:-2]), native.full(x.shape[:-2], 0, _real_dtype(x), x.place)
    packed, pivots, _ = native.lu(_stacked(x), True)
    diagonal = _diagonal(packed)
    sizes = native.abs(diagonal)
    phases = diagonal / native.cast(
        select(native.equal(sizes, _real_zero(x)), constant(1, sizes), sizes), x.dtype
    )
    # Pivots count from 1, and each exchange of rows turns the sign.
    in_place = native.equal(native.cast(pivots, paddle.int64), positions(x.shape[-1], x.place) + 1)
    sign = native.prod(select(in_place, phases, -phases), [1], False, False)
    return _unstacked([sign, native.sum(native.log(sizes), [1], sizes.dtype, False)], x)


def _diagonal(matrices: Tensor) -> Tensor:
    return compact(native.diagonal(matrices, 0, 1, 2))


def _real_zero(x: Tensor) -> Tensor:
    return native.full([], 0, _real_dtype(x), x.place)
