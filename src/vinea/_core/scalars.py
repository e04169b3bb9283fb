"""Python scalars and symbolic sizes as operands: the dtype they take, and whether they fit it."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from vinea._core import dtypes
from vinea._core.dtypes import DType
from vinea._shapes import SymBool, SymFloat, SymInt, require
from vinea.errors import DTypeError

# The smallest magnitudes that round to infinity.
_OVERFLOW: dict[DType, float] = {
    dtypes.float16: 2.0**16 - 2.0**4,
    dtypes.bfloat16: 2.0**128 - 2.0**119,
    dtypes.float32: 2.0**128 - 2.0**103,
    dtypes.float64: 2**1024 - 2**970,
}
# What `torch.export` puts in place of a size, and of a number computed from one.
_TORCH_SYMBOLS = {"SymInt": dtypes.int64, "SymFloat": dtypes.float32}


class RangeError(DTypeError, OverflowError):
    """A scalar that is too large for its dtype. NumPy raises OverflowError for one."""


def scalar_dtype(value: object) -> DType | None:
    """Return the default dtype of a scalar's kind, or None if `value` is not a scalar."""
    if isinstance(value, (bool, SymBool)):
        return dtypes.bool_
    if isinstance(value, (int, SymInt)):
        return dtypes.int64
    if isinstance(value, (float, SymFloat)):
        return dtypes.float32
    # Of NumPy's scalars only float64 counts as Python's, though complex128 also derives from it.
    if isinstance(value, complex) and not isinstance(value, np.generic):
        return dtypes.complex64
    return _TORCH_SYMBOLS.get(type(value).__name__)


def result_dtype(arrays: Iterable[DType], scalars: Iterable[DType] = ()) -> DType | None:
    """Promote arrays' dtypes, then scalars' default dtypes, which count only if their kind is higher."""
    result = None
    for dtype in arrays:
        result = dtype if result is None else dtypes.promote(result, dtype)
    for dtype in scalars:
        if result is None or dtypes.RANK[dtype] > dtypes.RANK[result]:
            result = dtypes.complex128 if result is dtypes.float64 else dtype
    return result


def fit_scalar(value: Any, dtype: DType) -> Any:
    """Return `value` as the Python type of `dtype`'s kind, or refuse it if it does not fit."""
    if isinstance(value, (SymInt, SymBool, SymFloat)):
        # Sizes fit 32 bits, or no array of that size could exist on every backend.
        if isinstance(value, SymInt) and dtype in dtypes.INTEGRAL:
            low, high = dtypes.INTEGER_RANGE[dtype]
            fits = value >= low if low == 0 else True
            if dtype.bits < 32:
                fits = (value >= low) & (value <= high)
            require(fits, lambda: f"{value} does not fit {dtype}", DTypeError)
        return value
    if type(value).__name__ in _TORCH_SYMBOLS and dtype.bits >= 32:
        return value
    if dtype in dtypes.COMPLEX:
        part = dtypes.real_of(dtype)
        if isinstance(value, complex):
            return complex(fit_scalar(value.real, part), fit_scalar(value.imag, part))
        return complex(fit_scalar(value, part))
    if isinstance(value, complex):
        raise DTypeError(f"the complex scalar {value} does not fit {dtype}; use a complex dtype")
    if dtype is dtypes.bool_:
        return bool(value)
    if dtype in dtypes.INTEGRAL:
        low, high = dtypes.INTEGER_RANGE[dtype]
        if low <= value <= high:
            return int(value)
    # `np.float64` cannot be compared with an integer as large as the limit of float64.
    elif not _OVERFLOW[dtype] <= abs(float(value) if isinstance(value, np.floating) else value) < math.inf:
        return float(value)
    raise RangeError(f"the scalar {value} does not fit {dtype}; convert the array to a wider dtype first")
