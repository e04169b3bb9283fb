"""Factorisations in LAPACK's packed forms, and the `_ex` operators, which give a code in place of an error."""

from typing import Any

from vinea._core import dtypes
from vinea._importers.torch.rows import linalg
from vinea._importers.torch.rows.promotion import converted
from vinea._importers.torch.rows.table import row, rows
from vinea._ops import reductions
from vinea._ops.casting import cast
from vinea._ops.checks import refuse_where
from vinea._ops.comparison import isfinite, signbit, where
from vinea._ops.complex_numbers import conj
from vinea._ops.control import scan, while_loop
from vinea._ops.creation import full, indices_up_to
from vinea._ops.gathering import gather
from vinea._ops.linalg import factors, primitives
from vinea._ops.linalg.entries import diagonal
from vinea._ops.linalg.matrices import (
    adjoint,
    for_each,
    height,
    hermitian,
    identity_like,
    largest,
    or_nan,
    screened,
)
from vinea._ops.linalg.solving import triangle
from vinea._ops.rules import broadcast_shapes, is_empty
from vinea._ops.shaping import along, expand_dims, matrix_transpose, moveaxis, stretched
from vinea._ops.slicing import narrow, pad_constant
from vinea._ops.transcendental import sqrt
from vinea._shapes import sym_min


@row("_linalg_check_errors")
def check_codes(codes: Any, name: str, is_matrix: bool = False) -> None:
    refuse_where(codes != 0, "linalg", (f"{name} failed for a matrix, with the code ", None), codes)


def _reported(codes: Any, name: str, check_errors: bool) -> Any:
    if check_errors:
        check_codes(codes, name)
    return cast(codes, dtypes.int32)


def _total(x: Any) -> Any:
    return reductions.sum(x, axis=-1, keepdims=True)


def _swapped(order: Any, first: Any, second: Any) -> Any:
    is_first, is_second = [indices_up_to(order.shape[-1]) == place for place in (first, second)]
    return where(
        is_first,
        _total(where(is_second, order, 0)),
        where(is_second, _total(where(is_first, order, 0)), order),
    )


def _pivots(permutation: Any, count: Any) -> Any:
    """Return the row, counted from 1, that each step of the elimination swapped with its own."""
    places = indices_up_to(permutation.shape[-1])
    sources = reductions.sum(where(permutation == 1, along(places, 0, 2), 0), axis=-2)

    def step(order: Any, number: Any) -> Any:
        pivot = _total(where(order == gather(sources, expand_dims(number, 0), order.ndim - 1), places, 0))
        return _swapped(order, number, pivot), pivot[..., 0] + 1

    if is_empty(indices_up_to(count)):
        return full((*sources.shape[:-1], 0), 0, dtype=dtypes.int32)
    return cast(
        moveaxis(scan(step, stretched(places, sources.shape), indices_up_to(count))[1], 0, -1), dtypes.int32
    )


def _permutation(pivots: Any, size: Any, dtype: Any) -> Any:
    refuse_where(
        (pivots < 1) | (pivots > size), "value", ("a pivot must be a row from 1, not ", None), pivots
    )
    places = indices_up_to(size)
    steps = (indices_up_to(pivots.shape[-1]), expand_dims(moveaxis(pivots, -1, 0), -1) - 1)
    order, _ = scan(
        lambda order, step: (_swapped(order, *step), None),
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
    pivots = _pivots(where(isfinite(permutation), permutation, identity_like(permutation)), count)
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


def _conjugate(x: Any) -> Any:
    return conj(x) if x.dtype in dtypes.COMPLEX else x


def _reflected(x: Any, vector: Any, scale: Any) -> Any:
    column = expand_dims(vector, -1)
    return x - expand_dims(scale, -1) * column * (adjoint(column) @ x)


@row("geqrf")
def geqrf(x: Any) -> Any:
    down, across, count = indices_up_to(x.shape[-2]), indices_up_to(x.shape[-1]), sym_min(*x.shape[-2:])

    def step(packed: Any, number: Any) -> Any:
        column = gather(packed, number, x.ndim - 1)
        head, tail = _total(where(down == number, column, 0)), where(down > number, column, 0)
        sizes = abs(where(down >= number, column, 0))
        peak = expand_dims(largest(sizes, (x.ndim - 2,)), -1)
        length = peak * sqrt(_total((sizes / peak) ** 2))
        is_done = reductions.all(tail == 0, axis=-1, keepdims=True) & (head == _conjugate(head))
        top = where(is_done, head, where(signbit(converted(head, length.dtype)), length, -length))
        scale, tail = where(is_done, 0, (top - head) / top), where(is_done, 0, tail / (head - top))
        rest = _reflected(packed, where(down == number, 1, tail), _conjugate(scale))
        column = expand_dims(where(down < number, column, where(down == number, top, tail)), -1)
        return where(across > number, rest, where(across == number, column, packed)), scale[..., 0]

    if is_empty(x):
        return x, full((*x.shape[:-2], count), 0, dtype=x.dtype)
    packed, scales = scan(step, x, indices_up_to(count))
    return packed, moveaxis(scales, 0, -1)


@row("ormqr")
def ormqr(packed: Any, scales: Any, x: Any, left: bool, transpose: bool) -> Any:
    if not left:
        return adjoint(ormqr(packed, scales, adjoint(x), True, not transpose))
    vectors = triangle(narrow(packed, packed.ndim - 1, 0, scales.shape[-1]), False, True)
    steps = (
        moveaxis(vectors, -1, 0),
        expand_dims(moveaxis(_conjugate(scales) if transpose else scales, -1, 0), -1),
    )
    return scan(lambda x, step: (_reflected(x, *step), None), x, steps, reverse=not transpose)[0]


@row("triangular_solve")
def triangular_solve(b: Any, a: Any, upper: bool, transpose: bool, unitriangular: bool) -> Any:
    solution = linalg.solve_triangular(
        matrix_transpose(a) if transpose else a, b, upper != transpose, True, unitriangular
    )
    return solution, stretched(a, (*broadcast_shapes(a.shape[:-2], b.shape[:-2]), *a.shape[-2:]))


rows(
    {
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
