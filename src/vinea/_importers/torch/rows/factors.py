"""Factorisations in LAPACK's packed forms, and the `_ex` operators, which give a code in place of an error."""

from typing import Any

from vinea._core import dtypes
from vinea._importers.numerics.packed import geqrf, ormqr, pivots_of, swapped
from vinea._importers.torch.rows import linalg
from vinea._importers.torch.rows.table import row, rows
from vinea._ops import reductions
from vinea._ops.casting import cast
from vinea._ops.checks import refuse_where
from vinea._ops.comparison import isfinite, where
from vinea._ops.control import scan, while_loop
from vinea._ops.creation import full, indices_up_to
from vinea._ops.linalg import factors, primitives
from vinea._ops.linalg.entries import diagonal
from vinea._ops.linalg.matrices import (
    adjoint,
    for_each,
    height,
    hermitian,
    identity_like,
    or_nan,
    screened,
)
from vinea._ops.linalg.solving import triangle
from vinea._ops.rules import broadcast_shapes
from vinea._ops.shaping import along, expand_dims, matrix_transpose, moveaxis, stretched
from vinea._ops.slicing import narrow, pad_constant
from vinea._shapes import sym_min


@row("_linalg_check_errors")
def check_codes(codes: Any, name: str, is_matrix: bool = False) -> None:
    refuse_where(codes != 0, "linalg", (f"{name} failed for a matrix, with the code ", None), codes)


def _reported(codes: Any, name: str, check_errors: bool) -> Any:
    if check_errors:
        check_codes(codes, name)
    return cast(codes, dtypes.int32)


def _permutation(pivots: Any, size: Any, dtype: Any) -> Any:
    refuse_where(
        (pivots < 1) | (pivots > size), "value", ("a pivot must be a row from 1, not ", None), pivots
    )
    places = indices_up_to(size)
    steps = (indices_up_to(pivots.shape[-1]), expand_dims(moveaxis(pivots, -1, 0), -1) - 1)
    order, _ = scan(
        lambda order, step: (swapped(order, *step), None),
        stretched(places, (*pivots.shape[:-1], size)),
        steps,
    )
    return cast(along(places, 0, 2) == expand_dims(order, -2), dtype)


def _first_zero(upper: Any) -> Any:
    """Return the place of the first zero on the diagonal, counted from 1, or else 0."""
    is_zero = pad_constant(diagonal(upper) == 0, [(0, 0)] * (upper.ndim - 2) + [(1, 0)], False)
    return reductions.argmax(is_zero, axis=-1)


@row("linalg_lu_factor_ex")
def lu_factor(x: Any, pivot: bool, check_errors: bool) -> Any:
    permutation, lower, upper = linalg.lu(x, pivot)
    (size, width), count, stack = x.shape[-2:], upper.shape[-2], [(0, 0)] * (x.ndim - 2)
    lower = pad_constant(lower, [*stack, (0, 0), (0, width - count)], 0)
    packed = where(height(x) < 0, lower, pad_constant(upper, [*stack, (0, size - count), (0, 0)], 0))
    pivots = pivots_of(where(isfinite(permutation), permutation, identity_like(permutation)), count)
    return packed, pivots, _reported(_first_zero(upper), "lu_factor", check_errors)


@row("lu_unpack")
def lu_unpack(packed: Any, pivots: Any, with_factors: bool, with_permutation: bool) -> Any:
    count, nothing = sym_min(*packed.shape[-2:]), linalg.nothing(packed.dtype)
    lower = triangle(narrow(packed, packed.ndim - 1, 0, count), False, True)
    upper = triangle(narrow(packed, packed.ndim - 2, 0, count), True, False)
    permutation = nothing
    if with_permutation:
        permutation = _permutation(narrow(pivots, pivots.ndim - 1, 0, count), packed.shape[-2], packed.dtype)
    return permutation, *((lower, upper) if with_factors else (nothing, nothing))


@row("linalg_lu_solve")
def lu_solve(packed: Any, pivots: Any, b: Any, left: bool, **options: bool) -> Any:
    if not left:
        return adjoint(lu_solve(packed, pivots, adjoint(b), True, adjoint=not options["adjoint"]))
    permutation, solve = _permutation(pivots, packed.shape[-1], packed.dtype), linalg.solve_triangular
    if options["adjoint"]:
        return permutation @ solve(
            adjoint(packed), solve(adjoint(packed), b, False), True, unitriangular=True
        )
    return solve(packed, solve(packed, matrix_transpose(permutation) @ b, False, unitriangular=True), True)


@row("linalg_solve_ex")
def solve_ex(a: Any, b: Any, left: bool, check_errors: bool) -> Any:
    codes = _first_zero(factors.lu(a).U)
    usable = where(for_each(codes == 0, a), a, identity_like(a))
    solution = linalg.solve(usable, b, left)
    stack = solution.shape[: -1 if linalg.holds_vectors(a, b) else -2]
    return or_nan(stretched(codes == 0, stack), solution), _reported(codes, "solve", check_errors)


@row("linalg_inv_ex")
def inv_ex(a: Any, check_errors: bool) -> Any:
    return solve_ex(a, stretched(identity_like(a), a.shape), True, check_errors)


@row("linalg_cholesky_ex")
def cholesky_ex(x: Any, upper: bool, check_errors: bool) -> Any:
    x = hermitian(adjoint(x) if upper else x)
    places = indices_up_to(x.shape[-1])

    def factored(x: Any) -> tuple[Any, Any]:
        matrices, finite = screened(x)
        factor = primitives.cholesky_factor(matrices)
        return factor, finite & reductions.all(isfinite(factor), axis=(-2, -1))

    def halved(good: Any, bad: Any) -> Any:
        middle = (good + bad) // 2
        is_inside = (places < for_each(middle, x)) & (along(places, 0, 2) < for_each(middle, x))
        works = factored(where(is_inside, x, identity_like(x)))[1]
        return where(works, middle, good), where(works, bad, middle)

    factor, worked = factored(x)
    # The code is the size of the first corner that is not positive definite.
    good = full(worked.shape, 0, dtype=dtypes.int64)
    _, codes = while_loop(
        lambda good, bad: reductions.any(bad - good > 1), halved, (good, where(worked, good, x.shape[-1]))
    )
    return or_nan(worked, adjoint(factor) if upper else factor), _reported(codes, "cholesky", check_errors)


@row("triangular_solve")
def triangular_solve(b: Any, a: Any, upper: bool, transpose: bool, unitriangular: bool) -> Any:
    solution = linalg.solve_triangular(
        matrix_transpose(a) if transpose else a, b, upper != transpose, True, unitriangular
    )
    return solution, stretched(a, (*broadcast_shapes(a.shape[:-2], b.shape[:-2]), *a.shape[-2:]))


rows(
    {
        "geqrf": geqrf,
        "ormqr": ormqr,
        "linalg_lu_factor": lambda x, pivot: lu_factor(x, pivot, True)[:2],
        "linalg_householder_product": lambda x, scales: ormqr(
            x, scales, stretched(identity_like(x), x.shape), True, False
        ),
        "_linalg_solve_ex": lambda a, b, left, check_errors: (
            solve_ex(a, b, left, check_errors)[0],
            None,
            None,
            solve_ex(a, b, left, False)[1],
        ),
        "_linalg_det": lambda x: (factors.det(x), None, None),
        "_linalg_slogdet": lambda x: (*factors.slogdet(x), None, None),
    }
)
