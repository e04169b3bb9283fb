"""The largest or smallest few."""

import math
from typing import Any, NamedTuple

from vinea._core.declare import op
from vinea._core.dtypes import ORDERED, REAL_FLOATING
from vinea._core.parameters import ArrayT, Axis, Length
from vinea._core.samples import Given, Random, Sample
from vinea._ops.gathering import gather_along
from vinea._ops.sampling import ONE_DTYPE
from vinea._ops.slicing import narrow
from vinea._ops.sorting import argsort
from vinea._shapes import require
from vinea.errors import ShapeError

_TIES = Random((2, 40), -2, 3, then=lambda values: values.round())
_UNORDERED = Given([-0.0, math.nan, 0.0, math.inf, -0.0, -math.inf, -math.nan, 0.0])


class TopKResult(NamedTuple):
    values: Any
    indices: Any


@op(
    dtypes=ORDERED,
    samples=[
        Sample(_TIES, 12),
        Sample(_TIES, 1, axis=0, largest=False).only(ONE_DTYPE),
        Sample(_UNORDERED, 5).only(REAL_FLOATING),
        Sample(_UNORDERED, 5, largest=False).only(REAL_FLOATING),
        Sample(_TIES, 0).only(ONE_DTYPE),
        Sample(_TIES, 3, axis=0).raises(ShapeError),
    ],
)
def top_k(x: ArrayT, /, k: Length, *, axis: Axis = -1, largest: bool = True) -> TopKResult:
    """Return the `k` largest or smallest values along an axis, the most extreme first, and their positions.

    This is PyTorch's `topk`, except that equal values always keep their order. NaN is largest.

    >>> values, indices = vn.top_k(vn.asarray([1, 3, 2, 3]), 3)
    >>> values.tolist(), indices.tolist()
    ([3, 3, 2], [1, 3, 2])
    """
    size = x.shape[axis]
    require((k >= 0) & (k <= size), lambda: f"k must be from 0 to the size of the axis, {size}, but is {k}")
    indices = narrow(argsort(x, axis=axis, descending=largest), axis, 0, k)
    return TopKResult(gather_along(x, indices, axis), indices)
