"""Linear algebra. Paddle's operators get one leading axis, and never an empty tensor."""

import math
from collections.abc import Sequence
from typing import Any

import paddle
from paddle import _C_ops as native

from vinea._backends.paddle import tangents
from vinea._backends.paddle.backend import kernel
from vinea._backends.paddle.elementwise import equal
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
    return permutation.detach(), *tangents.together(lower, upper)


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
    factors = native.qr(_stacked(x), "complete" if complete and rows > columns else "reduced")
    return _unstacked(tangents.together(*factors), x)


# The columns that complete a basis are not unique, so they have no derivative.
kernel(primitives.qr_factors, differentiable=False)(qr_factors)


@kernel(primitives.singular_factors)
def singular_factors(x: Tensor, mode: str) -> Tensors:
    rows, columns = x.shape[-2:]
    if 0 in x.shape:
        before, after = (rows, columns) if mode == "complete" else [min(rows, columns)] * 2
        results = _no_values(x, _real_dtype(x)), _identities(x, rows, before), _identities(x, after, columns)
        return results[:1] if mode == "values" else results
    matrices = _stacked(x)
    if mode == "values" and matrices.stop_gradient and not x.is_complex():
        return _unstacked([native.svdvals(matrices)], x)
    left, values, right = native.svd(matrices.detach(), mode == "complete")
    if not matrices.stop_gradient:
        left, values, right = tangents.of_singular_factors(matrices, left, values, right)
    return _unstacked([values] if mode == "values" else [values, left, right], x)


def _spectrum(x: Tensor, vectors: bool, is_hermitian: bool) -> Tensors:
    if 0 in x.shape:
        real = _real_dtype(x)
        wide = paddle.complex128 if real == paddle.float64 else paddle.complex64
        dtypes = (real, x.dtype) if is_hermitian else (wide, wide)
        return (_no_values(x, dtypes[0]), native.full(x.shape, 0, dtypes[1], x.place))[: 1 + vectors]
    matrices = _stacked(x)
    values, columns = native.eigh(matrices, "L") if is_hermitian else native.eig(matrices)
    if not matrices.stop_gradient:
        basis = columns.detach()
        identities = _identities(basis, *basis.shape[1:])
        inverse = tangents.adjoint(basis) if is_hermitian else general_solution(basis, identities)[0]
        values = tangents.of_eigenvalues(matrices, values.detach(), basis, inverse)
    return _unstacked([values, columns][: 1 + vectors], x)


@kernel(primitives.hermitian_spectrum)
def hermitian_spectrum(x: Tensor, vectors: bool) -> Tensors:
    return _spectrum(x, vectors, True)


@kernel(primitives.general_spectrum)
def general_spectrum(x: Tensor, vectors: bool) -> Tensors:
    return _spectrum(x, vectors, False)


def _substituted(matrices: Tensor, columns: Tensor, upper: bool, unit_diagonal: bool) -> Tensor:
    # Paddle's gradient is right only if taken for both, and `paddle.grad` skips one that it has no use for.
    matrices, columns = tangents.dependent(matrices, columns), tangents.dependent(columns, matrices)
    return native.triangular_solve(matrices, columns, upper, False, unit_diagonal)


@kernel(primitives.general_solution)
def general_solution(x1: Tensor, x2: Tensor) -> Tensors:
    """Paddle's own `solve` takes no complex numbers, and raises on a zero pivot."""
    if 0 in x2.shape:
        return native.assign(x2), native.full(x1.shape[:-2], False, paddle.bool, x1.place)
    permutation, lower, upper = _lu(_stacked(x1))
    singular = native.any(equal(native.abs(_diagonal(upper.detach())), _real_zero(x1)), [1], False)
    solution = _substituted(lower, native.matmul(permutation, _stacked(x2), True, False), False, True)
    solution = _substituted(upper, solution, True, False)
    solution = select(shaped(singular, [-1, 1, 1]), constant(math.nan, solution), solution)
    return _unstacked([solution, singular], x1)


@kernel(primitives.triangular_solution)
def triangular_solution(x1: Tensor, x2: Tensor, upper: bool) -> Tensor:
    if 0 in x2.shape:
        return native.assign(x2)
    return shaped(_substituted(_stacked(x1), _stacked(x2), upper, False), x2.shape)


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
    phases = diagonal / native.cast(select(equal(sizes, _real_zero(x)), constant(1, sizes), sizes), x.dtype)
    # Pivots count from 1, and each exchange of rows turns the sign.
    in_place = native.equal(native.cast(pivots, paddle.int64), positions(x.shape[-1], x.place) + 1)
    sign = native.prod(select(in_place, phases, -phases).detach(), [1], False, False)
    if x.is_complex() and not diagonal.stop_gradient:
        # A complex sign turns with the sum of the pivots' angles.
        angle = native.sum(native.angle(diagonal), [1], sizes.dtype, False)
        sign = tangents.attached(sign, sign * native.complex(constant(0, angle, angle.shape), angle))
    return _unstacked([sign, native.sum(native.log(sizes), [1], sizes.dtype, False)], x)


def _diagonal(matrices: Tensor) -> Tensor:
    return compact(native.diagonal(matrices, 0, 1, 2))


def _real_zero(x: Tensor) -> Tensor:
    return native.full([], 0, _real_dtype(x), x.place)
