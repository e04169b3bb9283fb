"""Arrays made from a shape. With no operand to follow, they come back as `vn.Array`."""

import math
from typing import Any

from vinea._core import dtypes
from vinea._core.declare import op, primitive
from vinea._core.dtypes import ALL, BOOL, COMPLEX, INTEGRAL, NUMERIC, REAL, REAL_FLOATING, SIGNED, DType
from vinea._core.parameters import ArrayT, ComputeDType, Device, DTypeLike, Indices, Length, Scalar, Shape
from vinea._core.registry import creation_backend
from vinea._core.samples import Given, Random, Sample, Tested
from vinea._core.scalars import fit_scalar, result_dtype, scalar_dtype
from vinea._core.spec import Spec
from vinea._ops.casting import cast
from vinea._ops.rules import data_dependent_size, require_rank, require_sizes
from vinea._shapes import SymInt, sym_max
from vinea.errors import ArgumentError, DTypeError, ShapeError

_SHAPES = [
    Sample((2, 3), dtype=Tested),
    Sample(0, dtype=Tested),
    Sample(()),
    Sample((2, -1)).raises(ShapeError),
]
_LIKE = [Sample(Random((2, 3))), Sample(Random(()), dtype="int8")]


@primitive(
    dtypes=ALL,
    samples=[
        Sample((2, 3), 1, Tested, None).only(INTEGRAL),
        Sample((2, 3), True, Tested, None).only(BOOL),
        Sample((), 2**64 - 1, Tested, None).only(frozenset({dtypes.uint64})),
        Sample((2,), 2**62 + 1, Tested, None).only(frozenset({dtypes.int64})),
        Sample((3,), 0.1, Tested, None).only(REAL_FLOATING),
        Sample((3,), -0.0, Tested, None).only(REAL_FLOATING),
        Sample((0, 3), -math.inf, Tested, None).only(REAL_FLOATING),
        Sample((2,), complex(0.1, math.inf), Tested, None).only(COMPLEX),
    ],
)
def fill(shape: Shape, value: Any, dtype: ComputeDType, device: Device | None) -> ArrayT:
    """Return an array of one value: a Python scalar that fits `dtype`, and is of its kind or a lower one."""
    sizes: Any = shape
    require_sizes(sizes)
    return Spec(sizes, dtype)


@primitive(dtypes=frozenset({dtypes.int64}), samples=[Sample(5, Tested, None), Sample(0, Tested, None)])
def iota(size: Length, dtype: ComputeDType, device: Device | None) -> ArrayT:
    """Return 0, 1, ..., `size - 1`."""
    require_sizes([size])
    return Spec([size], dtype)


@primitive(dtypes=INTEGRAL, data_dependent=True, samples=[Sample(Given(3)), Sample(Given(0))])
def count_up_to(count: Indices, /) -> ArrayT:
    """Return 0, 1, ..., `count - 1` for a 0-d array, or nothing if it is negative. So a value becomes a size."""
    require_rank("count", count, 0, 0)
    return Spec([data_dependent_size(None)], dtypes.int64)


def indices_up_to(size: Any) -> Any:
    """Return 0, 1, ..., `size - 1` as indices. For bodies."""
    return iota(size, dtypes.int64, None)


@op(
    dtypes=ALL,
    samples=[
        Sample((2, 3), 1, dtype=Tested),
        Sample(2, 1.5),
        Sample((), True),
        Sample(2, 300, dtype="int8").raises(DTypeError),
    ],
)
def full(
    shape: Shape, fill_value: Scalar, *, dtype: DTypeLike | None = None, device: Device | None = None
) -> ArrayT:
    """Return an array of one value. Its dtype is by default that of the value's kind.

    >>> vn.full((2,), 7).tolist()
    [7, 7]
    """
    own = scalar_dtype(fill_value)
    if own is None:
        raise DTypeError(
            f"fill_value must be a Python scalar, not {type(fill_value).__name__}; see vn.broadcast_to"
        )
    target: Any = dtype or own
    return fill(shape, fit_scalar(fill_value, creation_backend().narrow(target)), target, device)


@op(dtypes=ALL, samples=_SHAPES)
def zeros(shape: Shape, *, dtype: DTypeLike | None = None, device: Device | None = None) -> ArrayT:
    """Return an array of zeros, float32 by default."""
    return full(shape, 0, dtype=dtype or dtypes.float32, device=device)


@op(dtypes=ALL, samples=_SHAPES)
def ones(shape: Shape, *, dtype: DTypeLike | None = None, device: Device | None = None) -> ArrayT:
    """Return an array of ones, float32 by default."""
    return full(shape, 1, dtype=dtype or dtypes.float32, device=device)


@op(dtypes=ALL, samples=_SHAPES)
def empty(shape: Shape, *, dtype: DTypeLike | None = None, device: Device | None = None) -> ArrayT:
    """Return an array to be assigned to. It holds zeros, so that every backend gives the same answers."""
    return zeros(shape, dtype=dtype, device=device)


@op(dtypes=ALL, samples=[Sample(Random((2, 3)), True), Sample(Random((2,)), 2.5, dtype="float32")])
def full_like(
    x: ArrayT, /, fill_value: Scalar, *, dtype: DTypeLike | None = None, device: Device | None = None
) -> ArrayT:
    """Return an array of one value, with the shape, and by default the dtype and device, of `x`."""
    return full(x.shape, fill_value, dtype=dtype or x.dtype, device=device)


@op(dtypes=ALL, samples=_LIKE)
def zeros_like(x: ArrayT, /, *, dtype: DTypeLike | None = None, device: Device | None = None) -> ArrayT:
    """Return zeros with the shape, and by default the dtype and device, of `x`."""
    return full_like(x, 0, dtype=dtype, device=device)


@op(dtypes=ALL, samples=_LIKE)
def ones_like(x: ArrayT, /, *, dtype: DTypeLike | None = None, device: Device | None = None) -> ArrayT:
    """Return ones with the shape, and by default the dtype and device, of `x`."""
    return full_like(x, 1, dtype=dtype, device=device)


@op(dtypes=ALL, samples=_LIKE)
def empty_like(x: ArrayT, /, *, dtype: DTypeLike | None = None, device: Device | None = None) -> ArrayT:
    """Return `empty` with the shape, and by default the dtype and device, of `x`."""
    return zeros_like(x, dtype=dtype, device=device)


@op(
    dtypes=NUMERIC,
    samples=[
        Sample(1, 9, 3, dtype=Tested),
        Sample(5),
        Sample(9, -4, -3, dtype=Tested).only(SIGNED | REAL_FLOATING),
        Sample(3, 3, dtype=Tested).only(REAL),
        Sample(0.5, 2, 0.25),
        Sample(0, 1, 0).raises(ArgumentError),
        Sample(3, dtype="bool").raises(DTypeError),
    ],
)
def arange(
    start: Scalar,
    /,
    stop: Scalar = None,
    step: Scalar = 1,
    *,
    dtype: DTypeLike | None = None,
    device: Device | None = None,
) -> ArrayT:
    """Return evenly spaced values from `start` up to, and without, `stop`.

    >>> vn.arange(1, 7, 2).tolist()
    [1, 3, 5]
    """
    if stop is None:
        start, stop = 0, start
    kinds = [scalar_dtype(value) for value in (start, stop, step)]
    if not all([kind in dtypes.ORDERED for kind in kinds]):
        raise DTypeError(
            f"start, stop and step must be real Python scalars, got {start!r}, {stop!r} and {step!r}"
        )
    if step == 0:
        raise ArgumentError("step cannot be zero")
    if dtype is dtypes.bool_:
        raise DTypeError("a range cannot be boolean; use an integer dtype")
    whole = dtypes.float32 not in kinds
    target: Any = dtype or result_dtype([], [dtypes.int64, *[kind for kind in kinds if kind]])
    count = sym_max(-((start - stop) // step) if whole else math.ceil((stop - start) / step), 0)
    steps = iota(count, dtypes.int64, device)
    if whole and target in INTEGRAL:
        return _whole_range(steps, start, step, target)
    wide = widest_float(target)
    return cast(cast(steps, wide) * step + start, target)


def widest_float(target: DType) -> DType:
    """Return the dtype to compute values of `target` in: float64, unless a backend may lack it."""
    is_double = dtypes.real_of(target) is dtypes.float64
    return dtypes.float64 if is_double or creation_backend().always_has_float64 else dtypes.float32


def _whole_range(steps: Any, start: Any, step: Any, dtype: DType) -> Any:
    stored = creation_backend().narrow(dtype)
    count = steps.shape[0]
    if isinstance(count, SymInt) or count > 0:
        fit_scalar(start, stored)
        fit_scalar(start + sym_max(count - 1, 0) * step, stored)
    values = cast(steps, dtype)
    if not (isinstance(step, int) and step == 1):
        values = values * _wrapped(step, stored)
    return values if isinstance(start, int) and start == 0 else values + _wrapped(start, stored)


def _wrapped(value: Any, dtype: DType) -> Any:
    """Reduce an integer to the range of `dtype`. Wrapping arithmetic then still ends on values that fit."""
    low = dtypes.INTEGER_RANGE[dtype][0]
    return (value - low) % 2**dtype.bits + low if isinstance(value, int) else value
