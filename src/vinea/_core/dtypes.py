"""The dtypes, their groups, and promotion."""

import enum
from typing import Any

import numpy as np

from vinea.errors import DTypeError


class DType(enum.Enum):
    """An element type. It is the same object on every backend, and `str` gives its name."""

    bool = ("bool", 8)
    int8 = ("signed integer", 8)
    int16 = ("signed integer", 16)
    int32 = ("signed integer", 32)
    int64 = ("signed integer", 64)
    uint8 = ("unsigned integer", 8)
    uint16 = ("unsigned integer", 16)
    uint32 = ("unsigned integer", 32)
    uint64 = ("unsigned integer", 64)
    float16 = ("real floating", 16)
    bfloat16 = ("real floating", 16, "brain")
    float32 = ("real floating", 32)
    float64 = ("real floating", 64)
    complex64 = ("complex floating", 64)
    complex128 = ("complex floating", 128)

    def __init__(self, kind: str, bits: int, _variant: str = "") -> None:
        self.kind = kind
        self.bits = bits
        self.itemsize = bits // 8

    # Enum's own hash runs in Python, and dtypes are hashed on every call.
    __hash__ = object.__hash__

    def __eq__(self, other: object) -> Any:
        # NumPy code asks `x.dtype == np.float32`, and a plain False would send it down the wrong branch.
        if type(other) is DType:
            return self is other
        return TO_NUMPY[self] == other if isinstance(other, (np.dtype, type, str)) else NotImplemented

    @property
    def dtype(self) -> np.dtype[Any]:
        """NumPy's dtype. NumPy looks for this, so that `np.zeros(3, x.dtype)` works."""
        return TO_NUMPY[self]

    def __str__(self) -> str:
        return self._name_

    def __repr__(self) -> str:
        return f"vinea.{self._name_}"


DTypes = frozenset[DType]

bool_ = DType.bool
int8, int16, int32, int64 = DType.int8, DType.int16, DType.int32, DType.int64
uint8, uint16, uint32, uint64 = DType.uint8, DType.uint16, DType.uint32, DType.uint64
float16, bfloat16, float32, float64 = DType.float16, DType.bfloat16, DType.float32, DType.float64
complex64, complex128 = DType.complex64, DType.complex128

BOOL = frozenset({bool_})
SIGNED = frozenset({int8, int16, int32, int64})
UNSIGNED = frozenset({uint8, uint16, uint32, uint64})
HALF = frozenset({float16, bfloat16})
REAL_FLOATING = HALF | {float32, float64}
COMPLEX = frozenset({complex64, complex128})
INTEGRAL = SIGNED | UNSIGNED
FLOATING = REAL_FLOATING | COMPLEX
REAL = INTEGRAL | REAL_FLOATING
NUMERIC = REAL | COMPLEX
ORDERED = BOOL | REAL
ALL = BOOL | NUMERIC

#: The standard's kinds, as `isdtype` names them.
KINDS: dict[str, DTypes] = {
    "bool": BOOL,
    "signed integer": SIGNED,
    "unsigned integer": UNSIGNED,
    "integral": INTEGRAL,
    "real floating": REAL_FLOATING,
    "complex floating": COMPLEX,
    "numeric": NUMERIC,
}

BY_NAME: dict[str, DType] = {dtype.name: dtype for dtype in DType}


class _ToNumpy(dict[DType, np.dtype[Any]]):
    """bfloat16 is added at its first use, since ml_dtypes takes several times as long to import as NumPy."""

    def __missing__(self, dtype: DType) -> np.dtype[Any]:
        if dtype is not bfloat16:
            raise KeyError(dtype)
        import ml_dtypes

        return self.setdefault(dtype, np.dtype(ml_dtypes.bfloat16))


class _FromNumpy(dict[np.dtype[Any], DType]):
    def __missing__(self, native: np.dtype[Any]) -> DType:
        if native.name != "bfloat16" or not native.isnative:
            raise KeyError(native)
        return self.setdefault(native, bfloat16)


TO_NUMPY = _ToNumpy({dtype: np.dtype(dtype.name) for dtype in DType if dtype is not bfloat16})
FROM_NUMPY = _FromNumpy({native: dtype for dtype, native in TO_NUMPY.items()})

#: bool < integer < float < complex.
RANK: dict[DType, int] = {
    dtype: rank for rank, group in enumerate((BOOL, INTEGRAL, REAL_FLOATING, COMPLEX)) for dtype in group
}
DEFAULTS = (bool_, int64, float32, complex64)

INTEGER_RANGE: dict[DType, tuple[int, int]] = {
    dtype: (int(np.iinfo(dtype.name).min), int(np.iinfo(dtype.name).max)) for dtype in INTEGRAL
}

_PYTHON_TYPES = dict(zip((bool, int, float, complex), DEFAULTS, strict=True))


def as_dtype(value: object) -> DType:
    """Return the dtype that `value` names: Vinea's own, a name, a Python type or a framework's dtype."""
    if isinstance(value, DType):
        return value
    if isinstance(value, str):
        name = value
    elif isinstance(value, type):
        if value in _PYTHON_TYPES:
            return _PYTHON_TYPES[value]
        name = np.dtype(value).name
    else:
        # NumPy, TensorFlow and Paddle dtypes have a name, and PyTorch's print as "torch.float32".
        name = str(getattr(value, "name", value)).lower().removeprefix("torch.")
    if name not in BY_NAME:
        raise DTypeError(f"{value!r} is not a dtype that Vinea has; use one of {listed(ALL)}")
    return BY_NAME[name]


def load_bfloat16() -> None:
    """Add bfloat16 to both tables now."""
    FROM_NUMPY[TO_NUMPY[bfloat16]] = bfloat16


def listed(dtypes: DTypes) -> str:
    """Name a set of dtypes in a message."""
    return ", ".join([name for name, dtype in BY_NAME.items() if dtype in dtypes])


def real_of(dtype: DType) -> DType:
    """Return the dtype of the real part."""
    return float32 if dtype is complex64 else float64 if dtype is complex128 else dtype


def complex_of(dtype: DType) -> DType:
    """Return the narrowest complex dtype that a value of `dtype` promotes to."""
    return complex128 if dtype is float64 or dtype is complex128 else complex64


def floating_of(dtype: DType) -> DType:
    """Return the dtype that a float function of `dtype` computes in."""
    return dtype if dtype in FLOATING else float32


def accumulator_of(dtype: DType) -> DType:
    """Return the dtype of a sum or product of `dtype` values."""
    if dtype in FLOATING:
        return dtype
    return uint64 if dtype in UNSIGNED else int64


def promote(first: DType, second: DType) -> DType:
    """Return the dtype that two arrays are brought to. It never depends on rank or value."""
    if first is second:
        return first
    low, high = (first, second) if RANK[first] <= RANK[second] else (second, first)
    if low is float64 and high in COMPLEX:
        return complex128
    if RANK[low] < RANK[high]:
        return high
    if low in HALF and high in HALF:
        return float32
    if low.kind == high.kind:
        return low if low.bits > high.bits else high
    signed, unsigned = (low, high) if low in SIGNED else (high, low)
    if unsigned is uint64:
        raise DTypeError(f"no dtype holds both uint64 and {signed}; convert one of them with astype")
    return BY_NAME[f"int{max(signed.bits, 2 * unsigned.bits)}"]


_MANTISSA_BITS = {float16: 11, bfloat16: 8, float32: 24, float64: 53}


def casts_exactly(source: DType, target: DType) -> bool:
    """Whether `target` holds every value of `source`."""
    if source in INTEGRAL and target in INTEGRAL:
        (low, high), (lowest, highest) = INTEGER_RANGE[source], INTEGER_RANGE[target]
        return lowest <= low and high <= highest
    if source in INTEGRAL and target in FLOATING:
        return source.bits <= _MANTISSA_BITS[real_of(target)]
    return promote(source, target) is target
