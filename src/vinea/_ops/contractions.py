"""Sums of products over chosen axes."""

from vinea._core.declare import op
from vinea._core.dtypes import ALL, COMPLEX, NUMERIC
from vinea._core.parameters import ArrayT, Scalar, as_axes, as_axis, as_int
from vinea._core.samples import Random, Sample
from vinea._core.spec import product, show_shape
from vinea._ops import reductions
from vinea._ops.complex_numbers import conj
from vinea._ops.products import matmul
from vinea._ops.shaping import moveaxis, permuted, reshaped, with_shape
from vinea._shapes import require
from vinea.errors import ShapeError


@op(
    dtypes=ALL,
    samples=[
        Sample(Random((2, 3, 4)), Random((3, 4, 5))),
        Sample(Random((2, 3, 4)), Random((4, 5, 2)), axes=((0, -1), (2, 0))),
        Sample(Random((2,)), Random((3,)), axes=0),
        Sample(Random((2, 0)), Random((0, 3)), axes=1),
        Sample(Random((2, 3)), Random((3, 2))).raises(ShapeError),
    ],
)
def tensordot(x1: ArrayT, x2: ArrayT, /, *, axes: Scalar = 2) -> ArrayT:
    """Contract the last `axes` axes of `x1` with the first of `x2`, or two given sequences of axes."""
    if not isinstance(axes, tuple):
        require(as_int(axes) >= 0, lambda: f"the number of axes cannot be negative, got {axes}")
        axes = (tuple(range(-axes, 0)), tuple(range(axes)))
    require(len(axes) == 2, lambda: f"axes must be a number or a pair of sequences, got {axes}")
    first, second = as_axes(axes[0], x1.ndim), as_axes(axes[1], x2.ndim)
    left, right = [x1.shape[axis] for axis in first], [x2.shape[axis] for axis in second]
    for equal in (
        len(left) == len(right),
        *[mine == theirs for mine, theirs in zip(left, right, strict=False)],
    ):
        require(
            equal, lambda: f"axes of sizes {show_shape(left)} and {show_shape(right)} cannot be contracted"
        )
    rows = permuted(x1, [*[axis for axis in range(x1.ndim) if axis not in first], *first])
    columns = permuted(x2, [*second, *[axis for axis in range(x2.ndim) if axis not in second]])
    before, after = rows.shape[: x1.ndim - len(first)], columns.shape[len(second) :]
    rows = with_shape(rows, (product(before), product(left)))
    return reshaped(matmul(rows, with_shape(columns, (product(left), product(after)))), (*before, *after))


@op(
    dtypes=NUMERIC,
    widens_half=True,
    samples=[
        Sample(Random((2, 1, 4)), Random((3, 4))),
        Sample(Random((4, 2)), Random((3, 4, 1)), axis=-2),
        Sample(Random((0,)), Random((0,))),
        Sample(Random((3,)), Random((1,))).raises(ShapeError),
    ],
)
def vecdot(x1: ArrayT, x2: ArrayT, /, *, axis: int = -1) -> ArrayT:
    """Return the dot product of the vectors along an axis, with those of `x1` conjugated. Other axes broadcast."""
    x1, x2 = moveaxis(x1, as_axis(axis, x1.ndim), -1), moveaxis(x2, as_axis(axis, x2.ndim), -1)
    require(x1.shape[-1] == x2.shape[-1], lambda: f"the vectors have sizes {x1.shape[-1]} and {x2.shape[-1]}")
    return reductions.sum((conj(x1) if x1.dtype in COMPLEX else x1) * x2, axis=-1, dtype=x1.dtype)
