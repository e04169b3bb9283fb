"""Reductions and running totals. Half precision accumulates in float32."""

import math
from typing import Annotated, Any

from vinea._core.declare import op, primitive
from vinea._core.dtypes import (
    BOOL,
    COMPLEX,
    FLOATING,
    HALF,
    NUMERIC,
    ORDERED,
    REAL,
    REAL_FLOATING,
    accumulator_of,
    int64,
)
from vinea._core.parameters import ArrayT, Axes, Axis, ComputeDType, Scalar, as_axes, one_of
from vinea._core.samples import Given, Random, Sample, Tested
from vinea._core.spec import Spec, product
from vinea._ops.arithmetic import square
from vinea._ops.bitwise import truth_of
from vinea._ops.comparison import where
from vinea._ops.complex_numbers import imag, make_complex, real
from vinea._ops.creation import full
from vinea._ops.rules import reduced, require_elements
from vinea._ops.sampling import reduction
from vinea._ops.shaping import flat, with_shape
from vinea._ops.transcendental import sqrt
from vinea.errors import DTypeError, ShapeError

_NOTHING = Sample(Random((0, 3)), axis=0)
_LONG_NAN = Given([1.0] * 4500 + [math.nan] + [2.0] * 499)
_EXTREMES = [
    *reduction(),
    Sample(_LONG_NAN).only(REAL_FLOATING),
    Sample(Given([-math.inf, -math.inf])).only(REAL_FLOATING),
    Sample(Given([math.inf, math.inf])).only(REAL_FLOATING),
    Sample(Random((0, 3)), axis=0).raises(ShapeError),
]
_POSITIONS = [
    Sample(Random((2, 5, 4), 0, 2), axis=1),
    Sample(Random((2, 3)), keepdims=True),
    Sample(Random((2, 3)), axis=-1, keepdims=True),
    Sample(Random(())),
    Sample(Random((0,))).raises(ShapeError),
]
_SPREAD = [
    *reduction(),
    Sample(Random((3, 5)), axis=1, correction=1),
    Sample(Given([1e4, 1e4 + 1, 1e4 + 2])).only(FLOATING - HALF),
]


@primitive(
    dtypes=NUMERIC,
    lift=accumulator_of,
    samples=[
        *reduction(),
        _NOTHING,
        Sample(Given([100, 100, 100])),
        Sample(Given([100, 100, 100]), dtype=Tested).only(NUMERIC),
        Sample(Random((5000, 2), 1, 1), axis=0),
        Sample(Random((2, 1, 2, 2, 2, 3, 2, 2)), axis=(0, 3, 5, 7)),
    ],
)
def sum(
    x: ArrayT, /, *, axis: Axes = None, dtype: ComputeDType | None = None, keepdims: bool = False
) -> ArrayT:
    """Add along the given axes, or all. Integers are added in 64 bits unless `dtype` says otherwise.

    >>> vn.sum(vn.asarray([[1, 2], [3, 4]]), axis=0).tolist()
    [4, 6]
    """
    return reduced(x, axis, keepdims)


@primitive(
    dtypes=NUMERIC,
    lift=accumulator_of,
    samples=[*reduction(1, 1.4), _NOTHING, Sample(Given([9, 9, 9]), dtype=Tested).only(NUMERIC)],
)
def prod(
    x: ArrayT, /, *, axis: Axes = None, dtype: ComputeDType | None = None, keepdims: bool = False
) -> ArrayT:
    """Multiply along the given axes, or all. Integers are multiplied in 64 bits unless `dtype` says otherwise."""
    return reduced(x, axis, keepdims)


@primitive(dtypes=ORDERED, samples=_EXTREMES)
def max(x: ArrayT, /, *, axis: Axes = None, keepdims: bool = False) -> ArrayT:
    """Return the largest value, or NaN if there is one."""
    require_elements(x, axis)
    return reduced(x, axis, keepdims)


@primitive(dtypes=ORDERED, samples=_EXTREMES)
def min(x: ArrayT, /, *, axis: Axes = None, keepdims: bool = False) -> ArrayT:
    """Return the smallest value, or NaN if there is one."""
    require_elements(x, axis)
    return reduced(x, axis, keepdims)


@primitive(dtypes=BOOL, lift=truth_of, samples=[*reduction(0, 1), _NOTHING])
def any(x: ArrayT, /, *, axis: Axes = None, keepdims: bool = False) -> ArrayT:
    """Return whether any value is nonzero."""
    return reduced(x, axis, keepdims)


@op(dtypes=BOOL, lift=truth_of, samples=[*reduction(0, 1), _NOTHING])
def all(x: ArrayT, /, *, axis: Axes = None, keepdims: bool = False) -> ArrayT:
    """Return whether every value is nonzero."""
    return ~any(~x, axis=axis, keepdims=keepdims)


@op(dtypes=FLOATING, samples=[*reduction(), _NOTHING, Sample(Random((5000, 2), 30, 30), axis=0)])
def mean(x: ArrayT, /, *, axis: Axes = None, keepdims: bool = False) -> ArrayT:
    """Return the arithmetic mean, which is NaN for no elements."""
    total, count = sum(x, axis=axis, keepdims=keepdims), _count(x, axis)
    return make_complex(real(total) / count, imag(total) / count) if x.dtype in COMPLEX else total / count


@op(dtypes=FLOATING, samples=_SPREAD)
def var(x: ArrayT, /, *, axis: Axes = None, correction: Scalar = 0.0, keepdims: bool = False) -> ArrayT:
    """Return the variance: the sum of squared deviations over `count - correction`, or NaN if that is not positive."""
    deviations = x - mean(x, axis=axis, keepdims=True)
    squares = (
        square(real(deviations)) + square(imag(deviations)) if x.dtype in COMPLEX else square(deviations)
    )
    freedom = full((), _count(x, axis), dtype=squares.dtype) - correction
    return sum(squares, axis=axis, keepdims=keepdims) / where(freedom > 0, freedom, math.nan)


@op(dtypes=FLOATING, samples=_SPREAD)
def std(x: ArrayT, /, *, axis: Axes = None, correction: Scalar = 0.0, keepdims: bool = False) -> ArrayT:
    """Return the square root of `var`."""
    variance = var(x, axis=axis, correction=correction, keepdims=keepdims)
    # Equal values get no gradient, where that of the square root is infinite.
    is_zero = variance == 0
    return where(is_zero, 0, sqrt(where(is_zero, 1, variance)))


@primitive(
    dtypes=ORDERED,
    samples=[
        Sample(Random((2, 5, 4), 0, 2), 1, True),
        Sample(Random((2, 5, 4), 0, 2), 2, False),
        Sample(Random((5000,), -99, 99), 0, True),
        Sample(Random((0, 3)), 1, True),
        Sample(Given([[1, math.nan, 3, math.nan], [-math.inf] * 4]), 1, True).only(REAL_FLOATING),
        Sample(_LONG_NAN, 0, False).only(REAL_FLOATING),
        Sample(Given([-math.inf, -65504]), 0, True).only(REAL_FLOATING),
        Sample(Given([math.inf, 2.0**128 - 2.0**104]), 0, False).only(REAL_FLOATING - HALF),
        Sample(Random((0, 3)), 0, True).raises(ShapeError),
    ],
)
def arg_extreme(x: ArrayT, /, axis: Axis, largest: bool) -> ArrayT:
    """Return the position of the first NaN along an axis, or else of the first largest or smallest value."""
    require_elements(x, (axis,))
    return reduced(x, (axis,), False, int64)


@op(dtypes=ORDERED, samples=_POSITIONS)
def argmax(x: ArrayT, /, *, axis: Axis | None = None, keepdims: bool = False) -> ArrayT:
    """Return the position of the first largest value along an axis, or in the flattened array. NaN is largest."""
    return _position(x, axis, keepdims, largest=True)


@op(dtypes=ORDERED, samples=_POSITIONS)
def argmin(x: ArrayT, /, *, axis: Axis | None = None, keepdims: bool = False) -> ArrayT:
    """Return the position of the first smallest value along an axis, or in the flattened array. NaN is smallest."""
    return _position(x, axis, keepdims, largest=False)


@primitive(
    dtypes=NUMERIC,
    samples=[
        Sample(Random((2, 5, 4), -99, 99), 1, "add"),
        Sample(Random((3, 4), 1, 3), 1, "multiply"),
        Sample(Random((2, 7)), 1, "max").only(REAL),
        Sample(Random((7, 2)), 0, "min").only(REAL),
        Sample(Given([-math.inf, 1, math.nan, 3]), 0, "max").only(REAL_FLOATING),
        Sample(_LONG_NAN, 0, "min").only(REAL_FLOATING),
        Sample(Random((3000,), 1, 1), 0, "add"),
        Sample(Random((0, 3)), 0, "add"),
        Sample(Random((3,)), 0, "max").only(COMPLEX).raises(DTypeError),
    ],
)
def accumulate(
    x: ArrayT, /, axis: Axis, mode: Annotated[str, one_of("add", "multiply", "min", "max")]
) -> ArrayT:
    """Return the running sum, product, minimum or maximum along an axis, in the dtype of `x`."""
    if mode in ("min", "max") and x.dtype in COMPLEX:
        raise DTypeError("complex numbers have no order, so there is no smallest or largest")
    return Spec(x.shape, x.dtype)


def _count(x: Any, axis: Any) -> Any:
    return product([x.shape[position] for position in as_axes(axis, x.ndim)])


def _position(x: Any, axis: int | None, keepdims: bool, *, largest: bool) -> Any:
    found = arg_extreme(flat(x), 0, largest) if axis is None else arg_extreme(x, axis, largest)
    return with_shape(found, reduced(x, as_axes(axis, x.ndim), keepdims).shape)
