"""Matrix and tensor products."""

from vinea._core.declare import primitive
from vinea._core.dtypes import ALL, int32
from vinea._core.parameters import ArrayT
from vinea._core.samples import Given, Random, Sample
from vinea._core.spec import Spec, show_shape
from vinea._ops.rules import broadcast_shapes, require_rank
from vinea._shapes import require
from vinea.errors import ShapeError


@primitive(
    dtypes=ALL,
    samples=[
        Sample(Random((3, 4)), Random((4, 5))),
        Sample(Random((2, 1, 3, 4)), Random((5, 4, 2))),
        Sample(Random((4,)), Random((2, 4, 3))),
        Sample(Random((2, 3, 4)), Random((4,))),
        Sample(Random((4,)), Random((4,))),
        Sample(Random((3, 0)), Random((0, 2))),
        Sample(Random((1, 3000), 1, 1), Random((3000, 2), 1, 1)),
        Sample(Given([[2**24 + 1]]), Given([[1]])).only(frozenset({int32})),
        Sample(Random((3, 4)), Random((3, 4))).raises(ShapeError),
        Sample(Random((0, 3, 3)), Random((4, 3, 3))).raises(ShapeError),
        Sample(Random((0, 2, 3)), Random((1, 3, 2))),
        Sample(Random(()), Random((3,))).raises(ShapeError),
    ],
)
def matmul(x1: ArrayT, x2: ArrayT, /) -> ArrayT:
    """Return the matrix product `x1 @ x2`. Leading axes broadcast, and a vector counts as a row or a column.

    >>> vn.matmul(vn.asarray([[1, 2]]), vn.asarray([3, 4])).tolist()
    [11]
    """
    require_rank("x1", x1, 1)
    require_rank("x2", x2, 1)
    left, right = x1.shape[-1], x2.shape[-2 if x2.ndim > 1 else 0]
    require(
        left == right,
        lambda: (
            f"the shapes {show_shape(x1.shape)} and {show_shape(x2.shape)} meet at sizes {left} and {right}"
        ),
    )
    batch = broadcast_shapes(x1.shape[:-2], x2.shape[:-2])
    return Spec((*batch, *x1.shape[-2:-1], *(x2.shape[-1:] if x2.ndim > 1 else ())), x1.dtype)
