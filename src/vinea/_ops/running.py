"""Running totals, and the differences that undo them."""

import math
from typing import Any

from vinea._core.declare import op
from vinea._core.dtypes import ALL, NUMERIC, ORDERED, REAL_FLOATING, accumulator_of, bool_, int8
from vinea._core.parameters import ArrayT, Axis, ComputeDType, as_int
from vinea._core.samples import Given, Random, Sample, Tested
from vinea._ops.casting import cast, copy
from vinea._ops.creation import full
from vinea._ops.reductions import accumulate
from vinea._ops.rules import replaced
from vinea._ops.shaping import flat, stretched
from vinea._ops.slicing import concatenate, narrow
from vinea._shapes import require, sym_min
from vinea.errors import ArgumentError, ShapeError

_TOTALS = [
    Sample(Random((3, 4), 1, 3), axis=1),
    Sample(Given([50, 3, 100])),
    Sample(Given([2, 3]), dtype=Tested, include_initial=True).only(NUMERIC),
    Sample(Random((0, 2)), axis=0, include_initial=True),
    Sample(Random((2, 2))).raises(ShapeError),
]
_EXTREMES = [
    Sample(Random((2, 7)), axis=1),
    Sample(Given([-math.inf, 1, math.nan, 3])).only(REAL_FLOATING),
    Sample(Random((2, 2))).raises(ShapeError),
]


@op(dtypes=NUMERIC, lift=accumulator_of, samples=_TOTALS)
def cumulative_sum(
    x: ArrayT,
    /,
    *,
    axis: Axis | None = None,
    dtype: ComputeDType | None = None,
    include_initial: bool = False,
) -> ArrayT:
    """Return the running sum along an axis, after a zero with `include_initial`. The dtype is as for `sum`.

    >>> vn.cumulative_sum(vn.asarray([1, 2, 3]), include_initial=True).tolist()
    [0, 1, 3, 6]
    """
    return _running(x, axis, "add", 0 if include_initial else None)


@op(dtypes=NUMERIC, lift=accumulator_of, samples=_TOTALS)
def cumulative_prod(
    x: ArrayT,
    /,
    *,
    axis: Axis | None = None,
    dtype: ComputeDType | None = None,
    include_initial: bool = False,
) -> ArrayT:
    """Return the running product along an axis, after a one with `include_initial`. The dtype is as for `prod`."""
    return _running(x, axis, "multiply", 1 if include_initial else None)


@op(dtypes=ORDERED, samples=_EXTREMES)
def cummax(x: ArrayT, /, axis: Axis | None = None) -> ArrayT:
    """Return the running maximum along an axis, without positions, as JAX does. From a NaN on, it is NaN.

    >>> vn.cummax(vn.asarray([1, 3, 2])).tolist()
    [1, 3, 3]
    """
    return cast(_running(cast(x, int8) if x.dtype is bool_ else x, axis, "max", None), x.dtype)


@op(dtypes=ORDERED, samples=_EXTREMES)
def cummin(x: ArrayT, /, axis: Axis | None = None) -> ArrayT:
    """Return the running minimum along an axis, without positions, as JAX does. From a NaN on, it is NaN."""
    return cast(_running(cast(x, int8) if x.dtype is bool_ else x, axis, "min", None), x.dtype)


@op(
    dtypes=ALL,
    samples=[
        Sample(Random((3, 5))),
        Sample(Random((4, 2)), axis=0, n=2, prepend=Random((2, 2)), append=Random(())),
        Sample(Random((2,)), n=3),
        Sample(Random((2,)), n=0),
        Sample(Random((2,)), n=-1).raises(ArgumentError),
    ],
)
def diff(
    x: ArrayT, /, *, axis: Axis = -1, n: int = 1, prepend: ArrayT | None = None, append: ArrayT | None = None
) -> ArrayT:
    """Return each element less the one before it, `n` times over, after joining `prepend` and `append` to `x`."""
    require(as_int(n) >= 0, lambda: f"n cannot be negative, got {n}", ArgumentError)
    if n == 0:
        return copy(x)
    edge = replaced(x.shape, axis, 1)
    parts = [
        part if part.ndim else stretched(part, edge) for part in (prepend, x, append) if part is not None
    ]
    x = concatenate(parts, axis) if len(parts) > 1 else x
    for _ in range(n):
        size = x.shape[axis]
        first = sym_min(size, 1)
        later, earlier = narrow(x, axis, first, size), narrow(x, axis, 0, size - first)
        x = later != earlier if x.dtype is bool_ else later - earlier
    return x


def _running(x: Any, axis: int | None, mode: str, initial: int | None) -> Any:
    if axis is None:
        require(x.ndim <= 1, lambda: f"an array of rank {x.ndim} needs an axis")
        x, axis = flat(x), 0
    totals = accumulate(x, axis, mode)
    if initial is None:
        return totals
    return concatenate([full(replaced(x.shape, axis, 1), initial, dtype=x.dtype), totals], axis)
