"""Covariance."""

import math
from typing import Annotated, Any

from vinea._core.declare import op
from vinea._core.dtypes import COMPLEX, FLOATING, REAL, float32, int32, real_of
from vinea._core.parameters import ArrayT, Operand, Scalar
from vinea._core.samples import Given, Random, Sample
from vinea._ops import reductions
from vinea._ops.casting import cast
from vinea._ops.checks import refuse_where
from vinea._ops.comparison import where
from vinea._ops.complex_numbers import conj
from vinea._ops.creation import full
from vinea._ops.rules import require_rank, require_shape
from vinea._ops.sampling import ONE_DTYPE
from vinea._ops.shaping import with_shape
from vinea._ops.slicing import concatenate
from vinea._shapes import require
from vinea.errors import ArgumentError, ShapeError

Weights = Annotated[Any, Operand(REAL)]

_MATRIX = Random((3, 5))


@op(
    dtypes=FLOATING,
    samples=[
        Sample(_MATRIX),
        Sample(Random((5, 2)), Random((5,)), rowvar=False, correction=0).only(ONE_DTYPE),
        Sample(_MATRIX, fweights=Random((5,), 1, 3, int32), aweights=Random((5,), 1, 2, float32)),
        Sample(_MATRIX, aweights=Given([1, 1, -1, 1, 1], float32)).raises(ArgumentError),
        Sample(_MATRIX, Random((4,))).raises(ShapeError),
    ],
)
def cov(
    x: ArrayT,
    /,
    y: ArrayT | None = None,
    rowvar: bool = True,
    *,
    correction: Scalar = 1,
    fweights: Weights | None = None,
    aweights: Weights | None = None,
) -> ArrayT:
    """Return the covariance matrix of the rows of `x` and then `y`, or without `rowvar` of their columns.

    A vector is one variable, and one vector alone gives a 0-d result. `correction` is NumPy's `ddof`,
    and the result is NaN if it leaves no degrees of freedom. `fweights` says how often each observation
    occurred, and `aweights` how much it matters.

    >>> vn.cov(vn.asarray([[0, 1, 2], [4, 2, 0]])).tolist()
    [[1.0, -2.0], [-2.0, 4.0]]
    """
    rows = _variables("x", x, rowvar)
    count = rows.shape[1]
    if y is not None:
        more = _variables("y", y, rowvar)
        require(more.shape[1] == count, lambda: f"x has {count} observations, but y has {more.shape[1]}")
        rows = concatenate([rows, more], 0)
    if fweights is not None and fweights.dtype in FLOATING:
        refuse_where(fweights % 1 != 0, "value", ("fweights must be whole numbers, not ", None), fweights)
    frequencies, importances = _checked("fweights", fweights, rows), _checked("aweights", aweights, rows)
    given = [item for item in (frequencies, importances) if item is not None]
    if given:
        weights = given[0] if len(given) == 1 else given[0] * given[1]
        total = reductions.sum(weights)
        deviations = rows - reductions.sum(rows * weights, axis=1, keepdims=True) / total
        weighted = deviations * weights
        freedom = total - correction * (
            1 if importances is None else reductions.sum(weights * importances) / total
        )
    else:
        weighted = deviations = rows - reductions.mean(rows, axis=1, keepdims=True)
        freedom = full((), count, dtype=real_of(x.dtype)) - correction
    products = deviations @ (conj(weighted) if x.dtype in COMPLEX else weighted).mT
    result = products / where(freedom > 0, freedom, math.nan)
    return with_shape(result, ()) if x.ndim < 2 and y is None else result


def _variables(name: str, x: Any, rowvar: bool) -> Any:
    require_rank(name, x, 0, 2)
    return with_shape(x, (1, x.size)) if x.ndim < 2 else x if rowvar else x.mT


def _checked(name: str, weights: Any, rows: Any) -> Any:
    if weights is None:
        return None
    require_shape(name, weights, rows.shape[1:])
    refuse_where(weights < 0, "value", (f"{name} cannot be negative, but one is ", None), weights)
    return cast(weights, real_of(rows.dtype))
