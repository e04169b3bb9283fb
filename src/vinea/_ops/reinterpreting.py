"""Reading the same memory as another dtype or layout."""

from vinea._core.declare import primitive
from vinea._core.dtypes import ALL, BOOL, COMPLEX, INTEGRAL, NUMERIC, DType, uint8
from vinea._core.parameters import ArrayT, DTypeLike
from vinea._core.samples import Given, Random, Sample, Tested
from vinea._core.spec import Spec
from vinea._ops.rules import require_rank
from vinea._shapes import require
from vinea.errors import ShapeError


@primitive(
    dtypes=ALL,
    samples=[
        Sample(Random((3, 2)), "uint8"),
        Sample(Random((2, 4), 1, 9), "int32"),
        Sample(Random((2, 16), 33, 66, uint8), Tested).only(NUMERIC),
        Sample(Given([0, 1], uint8), Tested).only(BOOL),
        Sample(Random((3, 2)), "float32").only(COMPLEX),
        Sample(Given([complex(1, float("inf"))]), "uint8").only(COMPLEX),
        Sample(Random((0, 4)), "int32"),
        Sample(Random((), dtype=uint8), "int8"),
        Sample(Random((3,), dtype=uint8), "int16").only(INTEGRAL).raises(ShapeError),
        Sample(Random((), dtype=uint8), "int16").only(INTEGRAL).raises(ShapeError),
    ],
)
def view_dtype(x: ArrayT, dtype: DTypeLike, /) -> ArrayT:
    """Read the bytes of `x` as another dtype. If the item size differs, the last axis grows or shrinks.

    >>> vn.view_dtype(vn.asarray([1.0]), "int32").tolist()
    [1065353216]
    """
    assert isinstance(dtype, DType)
    if dtype.bits == x.dtype.bits:
        return Spec(x.shape, dtype)
    require_rank("an array that changes its item size", x, 1)
    size = x.shape[-1] * x.dtype.itemsize
    require(
        size % dtype.itemsize == 0,
        lambda: f"the last axis has {size} bytes, which is not a multiple of the {dtype.itemsize} of {dtype}",
    )
    return Spec((*x.shape[:-1], size // dtype.itemsize), dtype)
