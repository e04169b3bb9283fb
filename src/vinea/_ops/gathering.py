"""Reading and writing at positions that arrays give."""

import math
from typing import Annotated, Any

from vinea._core.declare import op, primitive
from vinea._core.dtypes import ALL, BOOL, NUMERIC, ORDERED, REAL_FLOATING, bool_, int8, int64, uint8
from vinea._core.parameters import ArrayT, Axis, Indices, Mask, one_of
from vinea._core.samples import Given, Random, Sample
from vinea._core.spec import Spec, product
from vinea._ops.checks import checked_indices
from vinea._ops.comparison import where
from vinea._ops.creation import indices_up_to
from vinea._ops.rules import broadcast_shapes, data_dependent_size, replaced, require_rank, require_shape
from vinea._ops.shaping import along, flat, stretched
from vinea._shapes import require
from vinea.errors import DTypeError, IndexingError, ShapeError

_CUBE = Random((2, 5, 4))
_REPEATED = Given([3, 0, 3, 1, 3, 0], int64)


@primitive(
    dtypes=ALL,
    samples=[
        Sample(_CUBE, Random((3, 2), 0, 4, int64), 1),
        Sample(_CUBE, Given(3, int64), 2),
        Sample(_CUBE, Given([], int64), 0),
        Sample(Random((0, 3)), Given([2, 2], int64), 1),
        Sample(Random((2, 1, 2, 1, 2, 3, 1, 2)), Given([2, 0], int64), 5),
    ],
)
def gather(x: ArrayT, indices: Indices, /, axis: Axis) -> ArrayT:
    """Replace one axis by the axes of `indices`, which are int64 and have been checked to be in range.

    Under a compiler the check comes later, so an index out of range, a negative one included, must
    then read no stray memory, and should give NaN from a float array.
    """
    return Spec(replaced(x.shape, axis, *indices.shape), x.dtype)


@primitive(
    dtypes=ALL,
    samples=[
        Sample(Random((5, 2)), _REPEATED, Random((6, 2)), "set"),
        Sample(Random((5,)), _REPEATED, Random((6,)), "add"),
        Sample(Random((5, 2)), _REPEATED, Random((6, 2), 1, 2), "multiply"),
        Sample(Random((5, 2, 1)), _REPEATED, Random((6, 2, 1)), "min").only(ORDERED),
        Sample(Random((5,)), _REPEATED, Random((6,)), "max").only(ORDERED),
        Sample(Given([0, math.nan, 0, 0]), _REPEATED, Given([1, 1, math.nan, 1, 2, 0]), "max").only(
            REAL_FLOATING
        ),
        Sample(Random((5,)), Given([], int64), Random((0,)), "set"),
        Sample(Random((9,)), Random((5000,), 0, 8, int64), Random((5000,)), "set"),
        Sample(Random((5,)), _REPEATED, Random((6,)), "max").only(NUMERIC - ORDERED).raises(DTypeError),
    ],
)
def scatter(
    x: ArrayT,
    indices: Indices,
    updates: ArrayT,
    /,
    mode: Annotated[str, one_of("set", "add", "multiply", "min", "max")],
) -> ArrayT:
    """Combine each row of `updates` into the row of `x` that its index names. For "set" the last one wins.

    The indices are one axis of int64, checked as for `gather`. Under a compiler, a write out of range
    must touch no stray memory.
    """
    require_rank("x", x, 1)
    require_rank("indices", indices, 1, 1)
    require_shape("the updates", updates, replaced(x.shape, 0, indices.shape[0]))
    if mode in ("min", "max") and x.dtype not in ORDERED:
        raise DTypeError("complex numbers have no order, so there is no smallest or largest")
    return Spec(x.shape, x.dtype)


@primitive(
    dtypes=BOOL,
    data_dependent=True,
    samples=[Sample(Random((9,), dtype=bool_)), Sample(Given([False], bool_)), Sample(Given([], bool_))],
)
def true_positions(mask: Mask, /) -> ArrayT:
    """Return the positions where a mask of one axis is true."""
    require_rank("the mask", mask, 1, 1)
    return Spec([data_dependent_size(mask.shape[0])], int64)


@op(
    dtypes=ALL,
    samples=[
        Sample(_CUBE, Given([4, -5, 0], int8), axis=1),
        Sample(Random((200,)), Given([[199], [3]], uint8)),
        Sample(_CUBE, Given([1, 7], int64), axis=1).raises(IndexingError),
        Sample(_CUBE, Given([-6], int64), axis=1).raises(IndexingError),
        Sample(Random((0,)), Given([0], int64)).raises(IndexingError),
        Sample(_CUBE, Given([0], int64)).raises(ShapeError),
    ],
)
def take(x: ArrayT, indices: Indices, /, *, axis: Axis | None = None) -> ArrayT:
    """Return the elements at `indices` along an axis. Negative indices count from the end.

    >>> vn.take(vn.asarray([4, 5, 6]), vn.asarray([-1, 0])).tolist()
    [6, 4]
    """
    if axis is None:
        require(x.ndim == 1, lambda: f"an array of rank {x.ndim} needs an axis")
        axis = 0
    return gather(x, checked_indices(indices, x.shape[axis], f"axis {axis}"), axis)


@op(
    dtypes=ALL,
    samples=[
        Sample(_CUBE, Random((2, 3, 4), 0, 4, int64), 1),
        Sample(_CUBE, Random((2, 5, 0), 0, 3, int64), 2),
    ],
)
def gather_along(x: ArrayT, indices: Indices, /, axis: Axis) -> ArrayT:
    """`take_along_axis` for indices as `gather` takes them, whose other axes have the sizes of `x`."""
    require_shape("indices", indices, replaced(x.shape, axis, indices.shape[axis]))
    return gather(flat(x), flat_positions(x.shape, indices, axis), 0)


def flat_positions(shape: Any, indices: Any, axis: int) -> Any:
    """Turn positions along one axis into positions in the flattened array. One out of range becomes -1."""
    positions = indices * product(shape[axis + 1 :])
    for other in range(len(shape)):
        if other != axis:
            offsets = indices_up_to(indices.shape[other]) * product(shape[other + 1 :])
            positions = positions + along(offsets, other, len(shape))
    return where((indices >= 0) & (indices < shape[axis]), positions, -1)


@op(
    dtypes=ALL,
    samples=[
        Sample(_CUBE, Random((2, 5, 3), -4, 3, int64)),
        Sample(Random((3, 1)), Random((2, 4), -3, 2, int8), axis=0),
        Sample(_CUBE, Random((1, 2, 1), 0, 4, int64), axis=1),
        Sample(Random((3,)), Given([3], int64)).raises(IndexingError),
        Sample(_CUBE, Given([0], int64)).raises(ShapeError),
    ],
)
def take_along_axis(x: ArrayT, indices: Indices, /, *, axis: Axis = -1) -> ArrayT:
    """Pick from each line along `axis` the elements that the matching line of `indices` names."""
    require_rank("indices", indices, x.ndim, x.ndim)
    others = broadcast_shapes(replaced(x.shape, axis, 1), replaced(indices.shape, axis, 1))
    checked = checked_indices(indices, x.shape[axis], f"axis {axis}")
    return gather_along(
        stretched(x, replaced(others, axis, x.shape[axis])),
        stretched(checked, replaced(others, axis, indices.shape[axis])),
        axis,
    )
