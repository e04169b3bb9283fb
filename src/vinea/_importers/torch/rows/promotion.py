"""PyTorch's promotion, which unlike Vinea's ranks tensors with axes above 0-d ones, and those above scalars."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from vinea._core import dtypes
from vinea._core.dtypes import DType, as_dtype
from vinea._core.scalars import scalar_dtype
from vinea._core.wrapper import Wrapper
from vinea._ops.casting import cast
from vinea._ops.complex_numbers import real
from vinea._ops.creation import full
from vinea._shapes import Symbolic, SymFloat, SymInt


def default_float() -> DType:
    return as_dtype(torch.get_default_dtype())


def result_type(*operands: Any) -> DType:
    """Return what `torch.result_type` does. An operand of a lower class counts only by a higher kind."""
    classes: list[list[DType]] = [[], [], []]
    for operand in operands:
        if operand is not None:
            rank = (0 if operand.ndim else 1) if hasattr(operand, "ndim") else 2
            classes[rank].append(dtype_of(operand))
    result, *lower = [functools.reduce(dtypes.promote, group) for group in classes if group]
    for dtype in lower:
        if dtypes.RANK[dtype] > dtypes.RANK[result]:
            result = dtypes.complex_of(result) if result in dtypes.REAL_FLOATING else dtype
    return result


def floating_type(*operands: Any) -> DType:
    dtype = result_type(*operands)
    return dtype if dtype in dtypes.FLOATING else default_float()


def dtype_of(operand: Any) -> DType:
    dtype: DType = scalar_dtype(operand) or operand.dtype
    return default_float() if isinstance(operand, (float, SymFloat)) else dtype


def converted(value: Any, dtype: DType) -> Any:
    """Return a tensor or a scalar as an array of `dtype`. Integers wrap and floats overflow, as in PyTorch."""
    if isinstance(value, Wrapper):
        array: Any = value
        drops_imaginary = array.dtype in dtypes.COMPLEX and dtype in dtypes.REAL
        return cast(real(array) if drops_imaginary else array, dtype)
    if isinstance(value, Symbolic):
        is_narrow = isinstance(value, SymInt) and dtype in dtypes.INTEGRAL | dtypes.BOOL
        own = dtypes.int64 if is_narrow else dtype if dtype in dtypes.FLOATING else dtype_of(value)
        return cast(full((), value, dtype=own), dtype)
    return full((), fitted(value, dtype), dtype=dtype)


def fitted(number: Any, dtype: DType) -> Any:
    """Return the Python number that `number` becomes when it is stored as `dtype`."""
    if dtype in dtypes.INTEGRAL and math.isfinite(number):
        low = dtypes.INTEGER_RANGE[dtype][0]
        return (int(number) - low) % 2**dtype.bits + low
    if dtype in dtypes.REAL_FLOATING:
        with np.errstate(over="ignore"):
            stored = float(np.float64(number).astype(dtypes.TO_NUMPY[dtype]))
        return stored if math.isinf(stored) else number
    return number


def promoted(*operands: Any, dtype: DType | None = None) -> list[Any]:
    """Return the operands as arrays of their common dtype, or of the one given. None stays None."""
    dtype = dtype or result_type(*operands)
    return [None if operand is None else converted(operand, dtype) for operand in operands]


def promoting(function: Callable[..., Any], rule: Callable[..., DType] = result_type) -> Callable[..., Any]:
    """Return a row that calls `function` on its operands in the dtype that `rule` gives."""
    return lambda *operands: function(*promoted(*operands, dtype=rule(*operands)))


def widened(function: Callable[..., Any], dtype: DType, *operands: Any) -> Any:
    """Compute a result of `dtype`. Beside half precision, a scalar keeps the precision of float32."""
    is_mixed = any(scalar_dtype(operand) is not None or operand.dtype is not dtype for operand in operands)
    wide = dtypes.float32 if dtype in dtypes.HALF and is_mixed else dtype
    return cast(function(*promoted(*operands, dtype=wide)), dtype)


def is_number(value: Any, number: float) -> bool:
    """Say whether an argument is this plain number, without asking a symbolic one for its value."""
    return isinstance(value, (int, float)) and value == number
