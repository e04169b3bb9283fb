"""The few things that differ between frameworks, and the dtypes that kernels take."""

import enum
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np


class DType(enum.Enum):
    """An element type."""

    bool = "bool"
    int8 = "int8"
    int16 = "int16"
    int32 = "int32"
    int64 = "int64"
    uint8 = "uint8"
    uint16 = "uint16"
    uint32 = "uint32"
    uint64 = "uint64"
    float16 = "float16"
    bfloat16 = "bfloat16"
    float32 = "float32"
    float64 = "float64"
    complex64 = "complex64"
    complex128 = "complex128"

    @property
    def itemsize(self) -> int:
        return 2 if self is DType.bfloat16 else np.dtype(self.name).itemsize

    def __str__(self) -> str:
        return self.name


def numpy_dtype(dtype: DType) -> np.dtype[Any]:
    if dtype is not DType.bfloat16:
        return np.dtype(dtype.name)
    import ml_dtypes

    return np.dtype(ml_dtypes.bfloat16)  # type: ignore[no-any-return]


def narrow(dtype: DType) -> DType:
    """Return the dtype that values of `dtype` are held in."""
    return dtype


def is_native(x: object) -> bool:
    return False


def dtype_name(x: Any) -> str:
    return str(x.dtype.name)


def is_concrete(x: Any) -> bool:
    """Whether `x` has values that Python can read."""
    return True


def from_numpy(array: Any) -> Any:
    return array


def to_numpy(x: Any) -> Any:
    return np.asarray(x)


def scalar(value: Any, dtype: DType, like: Any = None) -> Any:
    return np.array(value, numpy_dtype(dtype))


def arange(size: int) -> Any:
    return np.arange(size, dtype=np.int64)


def stack(arrays: Sequence[Any]) -> Any:
    return np.stack(arrays)


class Model:
    """A callable with the trained weights in `params`, and the others in `buffers`."""

    def __init__(
        self,
        function: Callable[..., Any],
        weights: Mapping[str, Any],
        roles: Mapping[str, str],
        tied: Mapping[str, str],
    ) -> None:
        self._function = function
        self.params = {name: array for name, array in weights.items() if name not in roles}
        self.buffers = {name: array for name, array in weights.items() if name in roles}

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self.apply(self.params, *args, **kwargs)

    def apply(self, params: Mapping[str, Any], /, *args: Any, **kwargs: Any) -> Any:
        """Run with other values for `params`."""
        return self._function({**self.buffers, **params}, *args, **kwargs)
