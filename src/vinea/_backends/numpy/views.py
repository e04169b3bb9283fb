"""Kernels that read memory with other strides."""

import numpy as np

from vinea._backends.numpy.backend import kernel
from vinea._core.backend import NumpyArray
from vinea._ops import reinterpreting


@kernel(reinterpreting.as_strided)
def as_strided(x: NumpyArray, shape: tuple[int, ...], strides: tuple[int, ...], offset: int) -> NumpyArray:
    # As plain bytes, since NumPy's own function cannot describe bfloat16.
    items = np.ascontiguousarray(x).reshape(-1).view(f"V{x.itemsize}")[max(offset, 0) :]
    steps = [stride * x.itemsize for stride in strides]
    return np.lib.stride_tricks.as_strided(items, shape, steps, writeable=False).view(x.dtype)
