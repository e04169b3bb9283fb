"""Questions about dtypes, and the standard's inspection API."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from vinea._core import dtypes
from vinea._core.backend import Backend, Framework
from vinea._core.dtypes import DType, DTypes, as_dtype
from vinea._core.entry import unconverted
from vinea._core.parameters import as_device
from vinea._core.registry import backend_of, creation_backend
from vinea._core.scalars import result_dtype, scalar_dtype
from vinea._core.wrapper import unwrap
from vinea.errors import ArgumentError, DTypeError


@dataclass(frozen=True)
class FloatInfo:
    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: DType


@dataclass(frozen=True)
class IntegerInfo:
    bits: int
    max: int
    min: int
    dtype: DType


def _float_info(dtype: DType) -> FloatInfo:
    if dtype is dtypes.bfloat16:
        most = (2 - 2.0**-7) * 2.0**127
        return FloatInfo(dtype.bits, 2.0**-7, most, -most, 2.0**-126, dtype)
    info = np.finfo(dtypes.TO_NUMPY[dtype])
    eps, most, least, smallest = map(float, (info.eps, info.max, info.min, info.smallest_normal))
    return FloatInfo(dtype.bits, eps, most, least, smallest, dtype)


_FLOAT_INFO = {dtype: _float_info(dtype) for dtype in dtypes.REAL_FLOATING}


@unconverted
def finfo(type: Any, /) -> FloatInfo:
    """Return the limits of a floating dtype, or of an array's. Those of a complex one are its parts'.

    >>> vn.finfo("float16").max
    65504.0
    """
    dtype = dtypes.real_of(_dtype_of(type))
    if dtype not in _FLOAT_INFO:
        raise DTypeError(f"finfo takes a floating dtype, not {dtype}; for integers use iinfo")
    return _FLOAT_INFO[dtype]


@unconverted
def iinfo(type: Any, /) -> IntegerInfo:
    """Return the limits of an integer dtype, or of an array's."""
    dtype = _dtype_of(type)
    if dtype not in dtypes.INTEGRAL:
        raise DTypeError(f"iinfo takes an integer dtype, not {dtype}; for floats use finfo")
    low, high = dtypes.INTEGER_RANGE[dtype]
    return IntegerInfo(dtype.bits, high, low, dtype)


@unconverted
def can_cast(from_: Any, to: Any, /) -> bool:
    """Return whether the dtype `to` holds every value of a dtype, or of an array's."""
    return dtypes.casts_exactly(_dtype_of(from_), as_dtype(to))


@unconverted
def isdtype(dtype: Any, kind: Any) -> bool:
    """Return whether a dtype is `kind`: a dtype, a group such as "integral" or "real floating", or a tuple of those."""
    return as_dtype(dtype) in _group(kind)


@unconverted
def result_type(*arrays_and_dtypes: Any) -> DType:
    """Return the dtype that arrays, dtypes and Python scalars promote to.

    >>> vn.result_type("int8", "uint8", 1)
    vinea.int16
    """
    scalars = [scalar_dtype(value) for value in arrays_and_dtypes]
    others = [
        _dtype_of(value) for value, kind in zip(arrays_and_dtypes, scalars, strict=True) if kind is None
    ]
    # Highest kind first, so that integers that fit no common dtype do not fail beside a float.
    others = sorted(others, key=lambda dtype: -dtypes.RANK[dtype])
    result = result_dtype(others, [kind for kind in scalars if kind])
    if not others or result is None:
        raise ArgumentError("result_type needs at least one array or dtype")
    return result


class Info:
    """What one backend can do. `__array_namespace_info__` returns it."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def capabilities(self) -> dict[str, Any]:
        return {
            "boolean indexing": True,
            "data-dependent shapes": True,
            "max dimensions": self._backend.most_axes,
        }

    def devices(self) -> tuple[str, ...]:
        return self._backend.devices() if isinstance(self._backend, Framework) else ("cpu",)

    def default_device(self) -> str:
        return self._backend.device_of(self._backend.from_python([0], (), dtypes.int32, None))

    def default_dtypes(self, *, device: str | None = None) -> dict[str, DType]:
        self._check(device)
        index = self._backend.narrow(dtypes.int64)
        return {
            "real floating": dtypes.float32,
            "complex floating": dtypes.complex64,
            "integral": index,
            "indexing": index,
        }

    def dtypes(self, *, device: str | None = None, kind: Any = None) -> dict[str, DType]:
        """Return the standard's dtypes that the backend stores, by name. Half precision is not among those."""
        self._check(device)
        wanted = (dtypes.ALL if kind is None else _group(kind)) - dtypes.HALF
        return {
            name: dtype for name, dtype in dtypes.BY_NAME.items() if dtype in wanted and self._stores(dtype)
        }

    def _stores(self, dtype: DType) -> bool:
        try:
            return self._backend.narrow(dtype) is dtype
        except DTypeError:
            return False

    def _check(self, device: str | None) -> None:
        if device is not None and isinstance(self._backend, Framework):
            self._backend.check_device(as_device(device))


def __array_namespace_info__(*, backend: str | None = None) -> Info:
    """Return the standard's inspection object for a backend, by default the one that creation follows."""
    return Info(creation_backend(backend))


def _dtype_of(value: Any) -> DType:
    backend = backend_of(unwrap(value))
    return as_dtype(value) if backend is None else backend.dtype_of(unwrap(value))


def _group(kind: Any) -> DTypes:
    if isinstance(kind, tuple):
        return frozenset([dtype for item in kind for dtype in _group(item)])
    if isinstance(kind, str) and kind not in dtypes.BY_NAME:
        if kind not in dtypes.KINDS:
            raise ArgumentError(f"{kind!r} is neither a dtype nor one of the kinds {', '.join(dtypes.KINDS)}")
        return dtypes.KINDS[kind]
    return frozenset([as_dtype(kind)])
