"""Diagonals, traces, and the outer and cross products of vectors."""

from typing import Any

from vinea._core import dtypes
from vinea._core.declare import op
from vinea._core.dtypes import ALL, NUMERIC
from vinea._core.parameters import ArrayT, ComputeDType, Length, as_axis, as_int
from vinea._core.samples import Random, Sample
from vinea._core.spec import show_shape
from vinea._ops import reductions
from vinea._ops.creation import indices_up_to
from vinea._ops.gathering import gather
from vinea._ops.linalg.samples import EMPTY, VECTOR
from vinea._ops.rules import require_rank
from vinea._ops.sampling import thinned
from vinea._ops.shaping import expand_dims, with_shape
from vinea._ops.slicing import concatenate, narrow
from vinea._shapes import require, sym_max, sym_min
from vinea.errors import ShapeError

_DIAGONALS = thinned(
    [
        Sample(Random((2, 3, 3))),
        Sample(Random((3, 4)), offset=2),
        Sample(Random((4, 3)), offset=-1),
        Sample(Random((3, 4)), offset=-(2**40)),
        Sample(EMPTY),
        Sample(VECTOR).raises(ShapeError),
    ]
)


@op(dtypes=ALL, samples=_DIAGONALS)
def diagonal(x: ArrayT, /, *, offset: Length = 0) -> ArrayT:
    """Return a diagonal of each matrix: above the main one if `offset` is positive.

    >>> vn.linalg.diagonal(vn.asarray([[1, 2], [3, 4]]), offset=-1).tolist()
    [3]
    """
    require_rank("x", x, 2)
    *batch, rows, columns = x.shape
    top, left = sym_min(sym_max(-offset, 0), rows), sym_min(sym_max(offset, 0), columns)
    positions = indices_up_to(sym_min(rows - top, columns - left)) * (columns + 1) + (top * columns + left)
    return gather(with_shape(x, (*batch, rows * columns)), positions, len(batch))


@op(dtypes=NUMERIC, lift=dtypes.accumulator_of, samples=_DIAGONALS)
def trace(x: ArrayT, /, *, offset: Length = 0, dtype: ComputeDType | None = None) -> ArrayT:
    """Add up a diagonal of each matrix. Integers are added in 64 bits unless `dtype` says otherwise.

    >>> vn.linalg.trace(vn.asarray([[1, 2], [3, 4]])).item()
    5
    """
    return reductions.sum(diagonal(x, offset=offset), axis=-1, dtype=x.dtype)


@op(dtypes=NUMERIC, samples=[Sample(VECTOR, VECTOR), Sample(EMPTY, VECTOR).raises(ShapeError)])
def outer(x1: ArrayT, x2: ArrayT, /) -> ArrayT:
    """Return the product of each element of one vector with each of another.

    >>> vn.linalg.outer(vn.asarray([1, 2]), vn.asarray([3, 4])).tolist()
    [[3, 4], [6, 8]]
    """
    require_rank("x1", x1, 1, 1)
    require_rank("x2", x2, 1, 1)
    return expand_dims(x1, 1) * x2


@op(
    dtypes=NUMERIC,
    widens_half=True,
    samples=[
        Sample(VECTOR, VECTOR),
        Sample(Random((2, 3, 1)), Random((3, 4)), axis=-2),
        Sample(Random((3, 4)), Random((3, 4))).raises(ShapeError),
        Sample(Random((3, 3)), Random((1,))).raises(ShapeError),
    ],
)
def cross(x1: ArrayT, x2: ArrayT, /, *, axis: int = -1) -> ArrayT:
    """Return the cross product of the vectors of size 3 along an axis. The other axes broadcast.

    >>> vn.linalg.cross(vn.asarray([1, 0, 0]), vn.asarray([0, 1, 0])).tolist()
    [0, 0, 1]
    """
    require(
        as_int(axis) < 0 or x1.ndim == x2.ndim,
        lambda: f"the arrays differ in rank, so axis must count from the end, but is {axis}",
    )

    def turned(x: Any, by: int) -> Any:
        own = as_axis(axis, x.ndim)
        require(
            x.shape[own] == 3, lambda: f"axis {axis} must have size 3, but the shape is {show_shape(x.shape)}"
        )
        return concatenate([narrow(x, own, by, 3), narrow(x, own, 0, by)], own)

    return turned(x1, 1) * turned(x2, 2) - turned(x1, 2) * turned(x2, 1)
