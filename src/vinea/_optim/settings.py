"""Checks on hyperparameters, and the precision that updates are computed in."""

import math
import numbers
from typing import Any

from vinea._core import dtypes
from vinea._core.dtypes import DType
from vinea._ops.casting import cast
from vinea._ops.complex_numbers import imag, real
from vinea._ops.conversion import asarray
from vinea._ops.reinterpreting import view_as_complex
from vinea._ops.slicing import stack
from vinea._program.templates import is_array
from vinea.errors import ArgumentError, ShapeError


def number(name: str, value: Any, *, below: float = math.inf) -> float:
    """Return a setting as a Python float, which takes the dtype of the array beside it."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not 0 <= float(value) < below:
        wanted = "a finite number that is not negative" if below == math.inf else f"from 0 to below {below}"
        raise ArgumentError(f"{name} must be {wanted}, not {value!r}")
    return float(value)


def count(name: str, value: Any, *, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise ArgumentError(f"{name} must be an integer of at least {least}, not {value!r}")
    return int(value)


def scalar(name: str, value: Any, dtype: DType) -> Any:
    """Return a setting that may also be a 0-d array, so that it can change under `vn.jit`."""
    if isinstance(value, numbers.Real) or not is_array(value):
        return number(name, value)
    if len(value.shape) != 0:
        raise ShapeError(f"{name} must be one number, not an array of shape {tuple(value.shape)}")
    return cast(asarray(value), dtype)


def working_dtype(dtype: DType) -> DType:
    """Half precision cannot hold a small `eps` or a squared gradient, so it is widened."""
    return dtypes.float64 if dtype in (dtypes.float64, dtypes.complex128) else dtypes.float32


def as_working(x: Any) -> Any:
    """Return `x` in its working dtype. A complex number becomes a pair on a last axis, as in PyTorch."""
    if x.dtype in dtypes.COMPLEX:
        return stack([real(x), imag(x)], axis=-1)
    return cast(x, working_dtype(x.dtype))


def from_working(x: Any, dtype: DType) -> Any:
    return view_as_complex(x) if dtype in dtypes.COMPLEX else cast(x, dtype)
