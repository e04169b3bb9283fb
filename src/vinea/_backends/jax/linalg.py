"""Linear algebra."""

import inspect
import math
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from vinea._backends.jax.backend import kernel
from vinea._backends.jax.compiling import fused
from vinea._ops.linalg import powers, primitives

Arrays = tuple[jax.Array, ...]


def _identities(x: jax.Array, size: int) -> jax.Array:
    return jnp.broadcast_to(jnp.eye(size, dtype=x.dtype), (*x.shape[:-2], size, size))


def _shrinkage(x: jax.Array) -> jax.Array:
    """Return a factor for each matrix that keeps the reciprocal of a pivot from being flushed to zero."""
    is_huge = jnp.any(jnp.abs(x) > jnp.finfo(x.dtype).max / 256, (-2, -1), keepdims=True)
    return jnp.where(is_huge, 1 / 256, 1).astype(x.real.dtype)


@kernel(primitives.cholesky_factor)
@fused()
def cholesky_factor(x: jax.Array) -> jax.Array:
    return lax.linalg.cholesky(x, symmetrize_input=False)


@kernel(primitives.lu_factors)
@fused()
def lu_factors(x: jax.Array) -> Arrays:
    rows, columns = x.shape[-2:]
    inner = min(rows, columns)
    if x.size == 0:
        return _identities(x, rows), x[..., :inner], x[..., :inner, :]
    factor = _shrinkage(x)
    packed, _, order = lax.linalg.lu(x * factor)
    permutation = (order[..., None, :] == jnp.arange(rows, dtype=order.dtype)[:, None]).astype(x.dtype)
    lower = jnp.tril(packed[..., :inner], -1) + jnp.eye(rows, inner, dtype=x.dtype)
    return permutation, lower, jnp.triu(packed[..., :inner, :]) * (1 / factor)


@kernel(primitives.qr_factors, when=lambda x, complete: not complete)
@fused("complete")
def qr_factors(x: jax.Array, complete: bool) -> Arrays:
    return tuple(lax.linalg.qr(x, full_matrices=complete and x.shape[-2] > x.shape[-1]))


@kernel(primitives.singular_factors, when=lambda x, mode: mode != "complete" or x.shape[-2] == x.shape[-1])
@fused("mode")
def singular_factors(x: jax.Array, mode: str) -> Arrays:
    if mode == "values":
        return (jnp.linalg.svdvals(x),)
    left, values, right = jnp.linalg.svd(x, mode == "complete" and x.shape[-2] != x.shape[-1])
    return values, left, right


# The vectors that complete a basis are not unique, so they have no derivative.
kernel(primitives.qr_factors, differentiable=False)(qr_factors)
kernel(primitives.singular_factors, differentiable=False)(singular_factors)


@kernel(primitives.hermitian_spectrum)
@fused("vectors")
def hermitian_spectrum(x: jax.Array, vectors: bool) -> Arrays:
    columns, values = lax.linalg.eigh(x, symmetrize_input=False)
    return (values, columns) if vectors else (values,)


# Older versions have no such derivatives, nor the switch for them.
_SWITCH = "enable_eigvec_derivs"
_EIGENVECTOR_DERIVATIVES = {_SWITCH: True} if _SWITCH in inspect.signature(lax.linalg.eig).parameters else {}


@kernel(primitives.general_spectrum)
@fused("vectors")
def general_spectrum(x: jax.Array, vectors: bool) -> Arrays:
    options = {"compute_left_eigenvectors": False, "compute_right_eigenvectors": vectors}
    return tuple(lax.linalg.eig(x, **options, **_EIGENVECTOR_DERIVATIVES))


@kernel(primitives.general_solution)
@fused()
def general_solution(x1: jax.Array, x2: jax.Array) -> Arrays:
    if x2.size == 0:
        return x2, jnp.zeros(x1.shape[:-2], bool)
    factor = _shrinkage(x1)
    packed, _, order = lax.linalg.lu(x1 * factor)
    singular = jnp.any(jnp.diagonal(packed, 0, -2, -1) == 0, -1)
    solution = jnp.take_along_axis(x2 * factor, order[..., None], -2)
    solution = lax.linalg.triangular_solve(packed, solution, left_side=True, lower=True, unit_diagonal=True)
    solution = lax.linalg.triangular_solve(packed, solution, left_side=True)
    return jnp.where(singular[..., None, None], jnp.nan, solution), singular


@kernel(primitives.triangular_solution)
@fused("upper")
def triangular_solution(x1: jax.Array, x2: jax.Array, upper: bool) -> jax.Array:
    factor = _shrinkage(x1)
    return lax.linalg.triangular_solve(x1 * factor, x2 * factor, left_side=True, lower=not upper)


@kernel(primitives.determinant)
@fused()
def determinant(x: jax.Array) -> jax.Array:
    return jnp.linalg.det(x)


@kernel(primitives.log_determinant)
@fused()
def log_determinant(x: jax.Array) -> Arrays:
    factor = _shrinkage(x)
    sign, logarithm = jnp.linalg.slogdet(x * factor)
    return sign, logarithm - x.shape[-1] * jnp.log(factor[..., 0, 0])


@kernel(powers.repeated_squares)
@jax.jit  # type: ignore[untyped-decorator]
def repeated_squares(x: jax.Array, counts: jax.Array) -> jax.Array:
    """Reverse mode needs loops of fixed length. Two nested ones keep few matrices for it, and skip idle steps.

    Each loop stays a loop only under `jax.jit` itself: a program would unroll those of a fused kernel.
    """
    length = math.isqrt(powers.most_squarings(jnp.finfo(x.dtype).bits)) + 1

    def square(matrices: jax.Array, left: jax.Array) -> Arrays:
        active = (left > 0)[..., None, None]
        factors = jnp.where(active, matrices, jnp.zeros_like(matrices))
        return jnp.where(active, jnp.matmul(factors, factors, precision="highest"), matrices), left - 1

    def repeated(step: Any) -> Any:
        def unless_done(state: Arrays, _: None) -> tuple[Arrays, None]:
            return lax.cond(jnp.any(state[1] > 0), step, lambda *same: same, *state), None

        return lambda *state: lax.scan(unless_done, state, length=length)[0]

    return repeated(jax.checkpoint(repeated(square)))(x, counts)[0]
