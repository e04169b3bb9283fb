"""Systems of linear equations with a square matrix."""

import math
from collections.abc import Callable
from typing import Any

from vinea._core.declare import op
from vinea._core.dtypes import FLOATING
from vinea._core.parameters import ArrayT
from vinea._core.samples import Sample
from vinea._core.spec import product, show_shape
from vinea._ops import reductions
from vinea._ops.checks import refuse_where
from vinea._ops.comparison import isfinite, where
from vinea._ops.linalg.matrices import (
    MATRIX_AXES,
    for_each,
    height,
    identity_like,
    or_nan,
    require_square,
    screened,
)
from vinea._ops.linalg.primitives import general_solution, triangular_solution
from vinea._ops.linalg.samples import EMPTY, SHUFFLED, SQUARE, TALL, VECTOR, WIDE, WITH_NAN, ZEROS, square
from vinea._ops.rules import broadcast_shapes, require_rank
from vinea._ops.sampling import thinned
from vinea._ops.shaping import expand_dims, moveaxis, squeeze, stretched, with_shape
from vinea._shapes import proved, require
from vinea.errors import LinAlgError, ShapeError

_SINGULAR = "a matrix is singular; vn.linalg.lstsq and vn.linalg.pinv take such matrices"


@op(
    dtypes=FLOATING,
    samples=thinned(
        [
            Sample(SHUFFLED, SQUARE),
            Sample(SHUFFLED, VECTOR),
            Sample(SHUFFLED, WIDE),
            Sample(WITH_NAN, SQUARE),
            Sample(SQUARE, WITH_NAN),
            Sample(EMPTY, EMPTY),
            Sample(ZEROS, SQUARE).raises(LinAlgError),
            Sample(SQUARE, TALL).raises(ShapeError),
        ]
    ),
)
def solve(x1: ArrayT, x2: ArrayT, /) -> ArrayT:
    """Return `y` with `x1 @ y == x2`. `x2` is one vector, or matrices whose stack broadcasts with that of `x1`.

    A matrix in which elimination meets a pivot of exactly zero raises `LinAlgError`.

    >>> vn.linalg.solve(vn.asarray([[2.0, 0.0], [1.0, 1.0]]), vn.asarray([4.0, 5.0])).tolist()
    [2.0, 3.0]
    """
    require_square("x1", x1)
    return _solved(general_solution, x1, x2)


@op(
    dtypes=FLOATING,
    samples=thinned(
        [
            Sample(SQUARE, SHUFFLED, upper=True),
            Sample(SQUARE, VECTOR, upper=False),
            Sample(WITH_NAN, SQUARE, upper=False, unit_diagonal=True),
            Sample(WITH_NAN, SQUARE, upper=True),
            Sample(ZEROS, SQUARE, upper=True).raises(LinAlgError),
        ]
    ),
)
def solve_triangular(x1: ArrayT, x2: ArrayT, /, *, upper: bool, unit_diagonal: bool = False) -> ArrayT:
    """`solve` for the upper or the lower triangle of `x1`. With `unit_diagonal`, its diagonal is taken as ones.

    >>> lower = vn.asarray([[2.0, 9.0], [1.0, 1.0]])
    >>> vn.linalg.solve_triangular(lower, vn.asarray([4.0, 5.0]), upper=False).tolist()
    [2.0, 3.0]
    """
    require_square("x1", x1)

    def substitute(matrices: Any, columns: Any) -> tuple[Any, Any]:
        gaps = (matrices == 0) & (height(matrices) == 0)
        singular = reductions.any(gaps, axis=MATRIX_AXES)
        solution = triangular_solution(where(gaps, 1, matrices), columns, bool(upper))
        return or_nan(~singular, solution), singular

    return _solved(substitute, triangle(x1, upper, unit_diagonal), x2)


@op(dtypes=FLOATING, samples=thinned([*square(SHUFFLED), Sample(ZEROS).raises(LinAlgError)]))
def inv(x: ArrayT, /) -> ArrayT:
    """Return the inverse of each matrix. A singular one raises `LinAlgError`, as in `solve`.

    >>> vn.linalg.inv(vn.asarray([[2.0, 0.0], [2.0, 1.0]])).tolist()
    [[0.5, 0.0], [-1.0, 1.0]]
    """
    require_square("x", x)
    matrices, finite = screened(x)
    inverse, singular = general_solution(matrices, stretched(identity_like(x), x.shape))
    refuse_where(singular, "linalg", (_SINGULAR,))
    return or_nan(finite, inverse)


def triangle(x: Any, upper: bool, unit_diagonal: bool) -> Any:
    """Return the triangular matrices that `x` stands for."""
    inward = height(x) if upper else -height(x)
    return where(inward >= int(unit_diagonal), x, identity_like(x) if unit_diagonal else 0)


def as_columns(x1: Any, x2: Any) -> Any:
    """Return the right-hand sides as matrices, having checked that they fit `x1`."""
    require_rank("x2", x2, 1)
    columns = expand_dims(x2, 1) if x2.ndim == 1 else x2
    require(
        columns.shape[-2] == x1.shape[-2],
        lambda: (
            f"x1 has {x1.shape[-2]} rows, so x2 must be a vector of that size or matrices with as many rows, "
            f"but has shape {show_shape(x2.shape)}"
        ),
    )
    return columns


def _solved(method: Callable[[Any, Any], Any], x1: Any, x2: Any) -> Any:
    columns = as_columns(x1, x2)
    *stack, size, count = columns.shape
    if x1.ndim == 2 and stack:
        # Side by side, so that the one matrix is factored once.
        joined = _solved(method, x1, with_shape(moveaxis(x2, -2, 0), (size, product(stack) * count)))
        return moveaxis(with_shape(joined, (size, *stack, count)), 0, -2)
    batch = broadcast_shapes(x1.shape[:-2], stack)
    matrices, finite = screened(x1)
    usable = reductions.all(isfinite(columns), axis=-2, keepdims=True)
    solution, singular = method(
        stretched(matrices, (*batch, size, size)), stretched(where(usable, columns, 0), (*batch, size, count))
    )
    # With nothing to solve for, some frameworks do not look at the matrix.
    singular = singular if proved(count > 0) else stretched(expand_dims(singular, -1), (*batch, count))
    refuse_where(singular, "linalg", (_SINGULAR,))
    solution = where(for_each(finite, x1) & usable, solution, math.nan)
    return squeeze(solution, -1) if x2.ndim == 1 else solution
