"""The distinct values of an array, in ascending order. Each NaN is distinct from every other."""

import math
from typing import Any, NamedTuple

from vinea._core.declare import op
from vinea._core.dtypes import ALL, COMPLEX, REAL_FLOATING, int64
from vinea._core.parameters import ArrayT
from vinea._core.samples import Given, Random, Sample
from vinea._ops.casting import cast
from vinea._ops.complex_numbers import imag, real
from vinea._ops.creation import full, indices_up_to, zeros
from vinea._ops.gathering import gather, scatter, true_positions
from vinea._ops.reductions import accumulate
from vinea._ops.repeating import roll
from vinea._ops.shaping import flat, with_shape
from vinea._ops.slicing import concatenate, narrow
from vinea._ops.sorting import ascending_order

_SETS = [
    Sample(Random((4, 5), 0, 2, then=lambda values: values.round())),
    Sample(Random(())),
    Sample(Random((0, 2))),
    Sample(Given([2, math.nan, 0.0, -0.0, math.nan, 2])).only(REAL_FLOATING),
]


class UniqueAllResult(NamedTuple):
    values: Any
    indices: Any
    inverse_indices: Any
    counts: Any


class UniqueCountsResult(NamedTuple):
    values: Any
    counts: Any


class UniqueInverseResult(NamedTuple):
    values: Any
    inverse_indices: Any


@op(dtypes=ALL, samples=_SETS)
def unique_values(x: ArrayT, /) -> ArrayT:
    """Return the distinct values.

    >>> vn.unique_values(vn.asarray([3, 1, 3])).tolist()
    [1, 3]
    """
    return _Runs(x).values


@op(dtypes=ALL, samples=_SETS)
def unique_counts(x: ArrayT, /) -> UniqueCountsResult:
    """Return the distinct values, and how often each occurs."""
    runs = _Runs(x)
    return UniqueCountsResult(runs.values, runs.lengths())


@op(dtypes=ALL, samples=_SETS)
def unique_inverse(x: ArrayT, /) -> UniqueInverseResult:
    """Return the distinct values, and for each element of `x` the position of its value among them."""
    runs = _Runs(x)
    return UniqueInverseResult(runs.values, runs.numbers())


@op(dtypes=ALL, samples=_SETS)
def unique_all(x: ArrayT, /) -> UniqueAllResult:
    """Return the distinct values, where each first occurs in the flattened `x`, the inverse and the counts."""
    runs = _Runs(x)
    return UniqueAllResult(runs.values, gather(runs.order, runs.starts, 0), runs.numbers(), runs.lengths())


class _Runs:
    """The runs of equal values in an array once it is flattened and sorted."""

    def __init__(self, x: Any) -> None:
        self._shape, x = x.shape, flat(x)
        if x.dtype in COMPLEX:
            order = ascending_order(imag(x), 0)
            self.order = gather(order, ascending_order(gather(real(x), order, 0), 0), 0)
        else:
            self.order = ascending_order(x, 0)
        ordered = gather(x, self.order, 0)
        self._is_start = (ordered != roll(ordered, 1, axis=0)) | (indices_up_to(x.shape[0]) == 0)
        self.starts = true_positions(self._is_start)
        self.values = gather(ordered, self.starts, 0)

    def lengths(self) -> Any:
        edges = concatenate([self.starts, full((1,), self.order.shape[0], dtype=int64)], 0)
        return narrow(edges, 0, 1, edges.shape[0]) - self.starts

    def numbers(self) -> Any:
        """Return the number of each element's run, in the array's own order and shape."""
        in_order = accumulate(cast(self._is_start, int64), 0, "add") - 1
        return with_shape(
            scatter(zeros(self.order.shape, dtype=int64), self.order, in_order, "set"), self._shape
        )
