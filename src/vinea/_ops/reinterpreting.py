"""Reading the same memory as another dtype or layout."""

from collections.abc import Callable
from typing import Any

from vinea._core import dtypes
from vinea._core.declare import fronts, op, primitive
from vinea._core.dtypes import (
    ALL,
    BOOL,
    COMPLEX,
    HALF,
    INTEGRAL,
    NUMERIC,
    REAL_FLOATING,
    DType,
    as_dtype,
    uint8,
)
from vinea._core.op import op_of
from vinea._core.parameters import ArrayT, DTypeLike, Length, Shape, as_shape
from vinea._core.registry import backend_of
from vinea._core.samples import Given, Random, Sample, Tested
from vinea._core.spec import Spec, show_shape
from vinea._core.wrapper import View, Wrapper, unwrap, wrap
from vinea._ops import casting
from vinea._ops.creation import full, indices_up_to
from vinea._ops.gathering import gather
from vinea._ops.layouts import LAYOUT_RULES
from vinea._ops.rules import require_rank, require_sizes
from vinea._ops.shaping import along, flat, reshaped
from vinea._shapes import any_of, require, sym_max, sym_min
from vinea.errors import BackendError, ShapeError


@primitive(
    name="view_dtype",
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
def reinterpret(x: ArrayT, dtype: DTypeLike, /) -> ArrayT:
    """Read the bytes of `x` as another dtype. If the item size differs, the last axis grows or shrinks."""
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


@op(
    name="view_as_complex",
    dtypes=REAL_FLOATING - HALF,
    lift=lambda dtype: dtype,
    samples=[
        Sample(Random((3, 2))),
        Sample(Random((2,))),
        Sample(Random((0, 2))),
        Sample(Given([[1, float("inf")], [float("nan"), -0.0]])),
        Sample(Random((2, 4))).raises(ShapeError),
    ],
)
def join_pairs(x: ArrayT, /) -> ArrayT:
    """Read pairs along the last axis as complex numbers."""
    require_rank("x", x, 1)
    require(
        x.shape[-1] == 2, lambda: f"the last axis must have size 2, but the shape is {show_shape(x.shape)}"
    )
    return reshaped(reinterpret(x, dtypes.complex_of(x.dtype)), x.shape[:-1])


@op(
    name="view_as_real",
    dtypes=COMPLEX,
    lift=lambda dtype: dtype,
    samples=[Sample(Random((3, 2))), Sample(Random(())), Sample(Random((0,)))],
)
def split_pairs(x: ArrayT, /) -> ArrayT:
    """Read complex numbers as pairs along a new last axis."""
    return reinterpret(reshaped(x, (*x.shape, 1)), dtypes.real_of(x.dtype))


@fronts(reinterpret)
def view_dtype(x: ArrayT, dtype: DTypeLike, /, *, copy: bool | None = None, out: Any = None) -> ArrayT:
    """Read the bytes of `x` as another dtype. If the item size differs, the last axis grows or shrinks.

    The result shares memory where the layout allows. `copy=False` raises where it does not.

    >>> vn.view_dtype(vn.asarray([1.0]), "int32").tolist()
    [1065353216]
    """
    return _view(reinterpret, x, (as_dtype(dtype),), copy, out, lambda part: reinterpret(part, x.dtype))


@fronts(join_pairs)
def view_as_complex(x: ArrayT, /, *, copy: bool | None = None, out: Any = None) -> ArrayT:
    """Read pairs along the last axis as complex numbers. Gradients pass, and `copy` is as in `view_dtype`.

    >>> vn.view_as_complex(vn.asarray([[1.0, 2.0]])).tolist()
    [(1+2j)]
    """
    return _view(join_pairs, x, (), copy, out, split_pairs)


@fronts(split_pairs)
def view_as_real(x: ArrayT, /, *, copy: bool | None = None, out: Any = None) -> ArrayT:
    """Read complex numbers as pairs along a new last axis. Gradients pass, and `copy` is as in `view_dtype`."""
    return _view(split_pairs, x, (), copy, out, join_pairs)


@op(
    dtypes=ALL,
    samples=[
        Sample(Random((3, 4)), (2, 3), (5, 2), 1),
        Sample(Random((6,)), (2, 2, 3), (0, 3, -1), 2),
        Sample(Random((4,)), (), (), 3),
        Sample(Random((2,)), (0, 9), (7, 7)),
        Sample(Random((3, 4)), (2, 3), (5, 2), 3).raises(ShapeError),
        Sample(Random((3,)), (2,), (-1,)).raises(ShapeError),
        Sample(Random((3,)), (2,), (1, 1)).raises(ShapeError),
    ],
)
def as_strided(x: ArrayT, /, shape: Shape, strides: Shape, offset: Length = 0) -> ArrayT:
    """Return the elements at `offset + sum(index * strides)` in the row-major flattening of `x`.

    >>> vn.as_strided(vn.arange(5), (3, 2), (1, 1), 1).tolist()
    [[1, 2], [2, 3], [3, 4]]
    """
    sizes, steps = as_shape(shape), as_shape(strides)
    require(len(sizes) == len(steps), lambda: f"the shape {show_shape(sizes)} needs one stride for each axis")
    require_sizes(sizes)
    reaches = [(size - 1) * step for size, step in zip(sizes, steps, strict=True)]
    first = offset + sum([sym_min(reach, 0) for reach in reaches])
    last = offset + sum([sym_max(reach, 0) for reach in reaches])
    require(
        any_of([(first >= 0) & (last < x.size), *[size == 0 for size in sizes]]),
        lambda: f"this view reads elements {first} to {last} of an array that has {x.size}",
    )
    positions = full((), offset, dtype=dtypes.int64)
    for axis, (size, step) in enumerate(zip(sizes, steps, strict=True)):
        positions = positions + along(indices_up_to(size) * step, axis, len(sizes))
    return gather(flat(x), positions, 0)


def _view(
    entry: Callable[..., Any],
    x: Any,
    args: tuple[Any, ...],
    copy: bool | None,
    out: Any,
    inverse: Callable[[Any], Any],
) -> Any:
    result = entry(x, *args, out=out)
    backend = backend_of(unwrap(x))
    if copy is None or out is not None or backend is None:
        return result
    if copy:
        return casting.copy(result)
    spec, name = backend.spec_of(unwrap(x)), op_of(entry).name
    if LAYOUT_RULES[name](spec, spec, *args) is None:
        raise BackendError(f"{name}: copy=False, but the layout of {spec} needs a copy; leave copy as None")
    if not isinstance(x, Wrapper):
        return result
    return wrap(result.native, View(x, lambda whole: entry(whole, *args), lambda _, part: inverse(part)))
