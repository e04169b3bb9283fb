"""Reading and writing at coordinates that lie along the last axis of an array, as TensorFlow does."""

from collections.abc import Sequence
from typing import Any

from vinea._core.declare import op
from vinea._core.dtypes import ALL, int8, int64
from vinea._core.parameters import ArrayT, Indices, Shape, as_int, as_shape
from vinea._core.samples import Given, Random, Sample
from vinea._core.spec import product, show_shape
from vinea._ops.checks import checked_indices
from vinea._ops.comparison import where
from vinea._ops.creation import indices_up_to, ones, zeros
from vinea._ops.gathering import gather, scatter
from vinea._ops.rules import require_rank, require_shape, require_sizes
from vinea._ops.sampling import ONE_DTYPE
from vinea._ops.shaping import flat, with_shape
from vinea._ops.slicing import narrow
from vinea._shapes import Size, require
from vinea.errors import IndexingError, ShapeError

_CUBE = Random((2, 3, 4))
_PAIRS = Given([[1, 2], [0, -1], [1, 2]], int64)


@op(
    dtypes=ALL,
    samples=[
        Sample(_CUBE, _PAIRS),
        Sample(_CUBE, Given([[[2], [0]], [[1], [1]]], int8), 1).only(ONE_DTYPE),
        Sample(_CUBE, Given([[1, 2], [0, 3], [1, 2]], int64)).only(ONE_DTYPE).raises(IndexingError),
        Sample(Random((3,)), _PAIRS).raises(ShapeError),
    ],
)
def gather_nd(x: ArrayT, indices: Indices, /, batch_dims: int = 0) -> ArrayT:
    """Return the element or slice of `x` at each row of coordinates in `indices`, as TensorFlow does.

    The first `batch_dims` axes are shared by both. A negative coordinate counts from the end, and one
    out of range raises IndexError.

    >>> vn.gather_nd(vn.asarray([[1, 2], [3, 4]]), vn.asarray([[1, 0], [0, 1]])).tolist()
    [3, 2]
    """
    first = as_int(batch_dims)
    require(0 <= first < indices.ndim, lambda: f"indices need more axes than batch_dims, which is {first}")
    last = first + _depth(indices, x.shape, first)
    require_shape("indices", indices, (*x.shape[:first], *indices.shape[first:]))
    rows = with_shape(x, (product(x.shape[:last]), *x.shape[last:]))
    return gather(rows, _row_numbers(indices, x.shape[:last], first), 0)


@op(
    dtypes=ALL,
    samples=[
        Sample(_PAIRS, Random((3, 4)), (2, 3, 4)),
        Sample(_PAIRS, Random((3,)), (2, 3)).only(ONE_DTYPE),
        Sample(_PAIRS, Random((3,)), (2, 2)).only(ONE_DTYPE).raises(IndexingError),
        Sample(_PAIRS, Random((3, 4)), (2, 3)).raises(ShapeError),
    ],
)
def scatter_nd(indices: Indices, updates: ArrayT, /, shape: Shape) -> ArrayT:
    """Return zeros of `shape`, with each of `updates` added at its row of coordinates, as TensorFlow does.

    A negative coordinate counts from the end, and one out of range raises IndexError. To write into an
    existing array, or to let the last of several updates win, use `vn.at`.

    >>> vn.scatter_nd(vn.asarray([[2], [0], [2]]), vn.asarray([1, 2, 4]), (4,)).tolist()
    [2, 0, 5, 0]
    """
    sizes = as_shape(shape)
    require_sizes(sizes)
    require_rank("indices", indices, 1)
    depth = _depth(indices, sizes, 0)
    require_shape("updates", updates, (*indices.shape[:-1], *sizes[depth:]))
    rows = flat(_row_numbers(indices, sizes[:depth], 0))
    blank = zeros((product(sizes[:depth]), *sizes[depth:]), dtype=updates.dtype)
    return with_shape(
        scatter(blank, rows, with_shape(updates, (rows.shape[0], *sizes[depth:])), "add"), sizes
    )


def _depth(indices: Any, shape: Sequence[Size], batch: int) -> int:
    """Return the number of coordinates in a row. It decides the rank of the result, so it must be fixed."""
    depth = int(indices.shape[-1])
    require(
        batch + depth <= len(shape),
        lambda: f"{batch + depth} coordinates are too many for the shape {show_shape(shape)}",
    )
    return depth


def _row_numbers(indices: Any, sizes: Sequence[Size], batch: int) -> Any:
    """Return row-major positions among `sizes`. Where a check cannot raise, one out of range becomes -1."""
    shape = indices.shape[:-1]
    rows = with_shape(indices_up_to(product(sizes[:batch])), (*sizes[:batch], *[1] * (len(shape) - batch)))
    valid = ones(shape, dtype="bool")
    for place, size in enumerate(sizes[batch:]):
        column = with_shape(narrow(indices, len(shape), place, place + 1), shape)
        column = checked_indices(column, size, f"axis {batch + place}")
        rows, valid = rows * size + column, valid & (column >= 0) & (column < size)
    return where(valid, rows, -1)
