"""Ranks, pseudo-inverses and least squares: what follows from leaving out the small singular values.

A tolerance enters these ops either as an array or as a number, so that a number keeps its precision.
"""

import math
from typing import Annotated, Any, NamedTuple, TypeAlias

from vinea._core import dtypes
from vinea._core.declare import fronts, op
from vinea._core.dtypes import FLOATING, REAL
from vinea._core.parameters import ArrayT, Operand, Scalar
from vinea._core.samples import Given, Sample
from vinea._ops import reductions
from vinea._ops.arithmetic import abs, square
from vinea._ops.casting import cast
from vinea._ops.checks import refuse_where
from vinea._ops.comparison import isfinite, where
from vinea._ops.linalg.matrices import adjoint, for_each, moderated, or_nan, screened
from vinea._ops.linalg.primitives import singular_factors
from vinea._ops.linalg.samples import EMPTY, SHUFFLED, SQUARE, TALL, VECTOR, WIDE, WITH_NAN, ZEROS
from vinea._ops.linalg.solving import as_columns
from vinea._ops.rules import require_broadcast, require_rank
from vinea._ops.sampling import thinned
from vinea._ops.shaping import expand_dims, squeeze, stretched
from vinea._ops.slicing import narrow
from vinea._shapes import sym_max, sym_min
from vinea.errors import ArgumentError, LinAlgError, ShapeError

Tolerances: TypeAlias = Annotated[Any, Operand(REAL)]

_SAMPLES = thinned(
    [
        Sample(SQUARE, None, None),
        Sample(WIDE, None, 0.5),
        Sample(SQUARE, Given([0.5, 0], dtypes.float32), None),
        Sample(ZEROS, None, None),
        Sample(EMPTY, None, None),
        Sample(VECTOR, None, None).raises(ShapeError),
    ]
)


class LstsqResult(NamedTuple):
    solution: Any
    residuals: Any
    rank: Any
    singular_values: Any


@op(
    name="matrix_rank", dtypes=FLOATING, samples=[*_SAMPLES, Sample(WITH_NAN, None, None).raises(LinAlgError)]
)
def numerical_rank(x: ArrayT, rtols: Tolerances | None, /, rtol: Scalar) -> ArrayT:
    """Count the singular values that are not negligible."""
    matrices, finite = screened(x)
    refuse_where(~finite, "linalg", ("a matrix holds NaN or infinity, so it has no rank",))
    (values,) = singular_factors(moderated(matrices)[0], "values")
    return reductions.sum(significant(x, values, rtols, rtol), axis=-1)


@op(name="pinv", dtypes=FLOATING, samples=[*_SAMPLES, Sample(WITH_NAN, None, None)])
def pseudo_inverse(x: ArrayT, rtols: Tolerances | None, /, rtol: Scalar) -> ArrayT:
    """Invert the singular values that are not negligible."""
    matrices, finite = screened(x)
    left, right, _, _ = _inverse_factors(matrices, rtols, rtol)
    return or_nan(finite, left @ right)


@op(
    name="lstsq",
    dtypes=FLOATING,
    samples=thinned(
        [
            Sample(SQUARE, SHUFFLED, None, 0.5),
            Sample(WIDE, VECTOR, None, 0.5),
            Sample(TALL, WIDE, None, None).raises(ShapeError),
            Sample(WITH_NAN, SQUARE, None, None).raises(LinAlgError),
        ]
    ),
)
def least_squares(x1: ArrayT, x2: ArrayT, rtols: Tolerances | None, /, rtol: Scalar) -> LstsqResult:
    """Apply the pseudo-inverse of `x1` to `x2`, one factor after the other."""
    require_rank("x1", x1, 2)
    columns = as_columns(x1, x2)
    matrices, finite = screened(x1)
    refuse_where(~finite, "linalg", ("a matrix holds NaN or infinity, so it has no rank",))
    left, right, values, kept = _inverse_factors(matrices, rtols, rtol)
    usable = for_each(finite, x1) & reductions.all(isfinite(columns), axis=-2, keepdims=True)
    solution = where(usable, left @ (right @ columns), math.nan)
    residuals = reductions.sum(square(abs(x1 @ solution - columns)), axis=-2)
    if x2.ndim == 1:
        solution, residuals = squeeze(solution, -1), squeeze(residuals, -1)
    return LstsqResult(solution, residuals, reductions.sum(kept, axis=-1), or_nan(finite, values))


@fronts(numerical_rank)
def matrix_rank(x: ArrayT, /, *, rtol: Any = None, out: Any = None) -> ArrayT:
    """Count the singular values above `rtol` times the largest. NaN or infinity raises `LinAlgError`.

    `rtol` is a number, or an array with one for each matrix. By default it is the longer side times the
    machine epsilon, which for half precision is that of float32.

    >>> vn.linalg.matrix_rank(vn.ones((3, 3))).item()
    1
    """
    return numerical_rank(x, *_by_kind(rtol), out=out)  # type: ignore[call-arg]


@fronts(pseudo_inverse)
def pinv(x: ArrayT, /, *, rtol: Any = None, out: Any = None) -> ArrayT:
    """Return the Moore-Penrose pseudo-inverse, without the singular values that `matrix_rank` leaves out.

    >>> vn.linalg.pinv(vn.asarray([[2.0, 0.0], [0.0, 0.0]])).tolist()
    [[0.5, 0.0], [0.0, 0.0]]
    """
    return pseudo_inverse(x, *_by_kind(rtol), out=out)  # type: ignore[call-arg]


@fronts(least_squares)
def lstsq(x1: ArrayT, x2: ArrayT, /, *, rtol: Any = None, out: Any = None) -> LstsqResult:
    """Return the shortest `y` that minimises the length of `x1 @ y - x2`. `x2` is as in `solve`.

    The `solution` comes with the `residuals`, the squared length of that difference for each column, and
    with the `rank` and the `singular_values` of `x1`. `rtol` and the rank are as in `matrix_rank`. Unlike
    NumPy's, the residuals are there whatever the rank, so that no shape depends on values.

    >>> line = vn.linalg.lstsq(vn.asarray([[1.0], [1.0]]), vn.asarray([1.0, 3.0]))
    >>> round(line.solution.item(), 5), round(line.residuals.item(), 5)
    (2.0, 2.0)
    """
    return least_squares(x1, x2, *_by_kind(rtol), out=out)  # type: ignore[call-arg]


def _by_kind(rtol: Any) -> tuple[Any, Any]:
    return (None, rtol) if isinstance(rtol, (int, float)) else (rtol, None)


def significant(x: Any, values: Any, rtols: Any, rtol: Any) -> Any:
    """Return which of the singular values of `x` count."""
    largest = narrow(values, values.ndim - 1, 0, sym_min(values.shape[-1], 1))
    if rtols is not None:
        require_broadcast(rtols.shape, x.shape[:-2])
        floor = largest * expand_dims(cast(rtols, values.dtype), -1)
    elif rtol is None:
        epsilon = 2.0**-52 if values.dtype is dtypes.float64 else 2.0**-23
        floor = largest * epsilon * sym_max(*x.shape[-2:])
    elif math.isnan(rtol):
        raise ArgumentError("rtol cannot be NaN")
    else:
        floor = largest * min(max(rtol, 0), 1)
    return (values > stretched(floor, values.shape)) & (values > 0)


def _inverse_factors(x: Any, rtols: Any, rtol: Any) -> tuple[Any, Any, Any, Any]:
    """Return two matrices whose product is the pseudo-inverse, the singular values, and which of them count."""
    matrices, factor = moderated(x)
    values, left, right = singular_factors(matrices, "reduced")
    kept = significant(x, values, rtols, rtol)
    factor = for_each(factor, values)
    inverses = where(kept, 1 / where(kept, values, 1), 0) / factor
    return adjoint(right) * expand_dims(inverses, -2), adjoint(left), values * factor, kept
