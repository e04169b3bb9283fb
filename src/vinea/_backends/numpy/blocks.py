"""Takes an array through several steps a block at a time, so that it stays in the processor's cache."""

from collections.abc import Callable
from typing import Any

import numpy as np

from vinea._core.backend import NumpyArray
from vinea._core.dtypes import float32, float64

#: How many elements a block has.
BLOCK = 2**15
FULL_PRECISION = frozenset({float32, float64})
_CACHE_LINE = 64

#: Takes a block of values and the block to fill, which may be the same.
Step = Callable[[NumpyArray, NumpyArray], object]


def in_blocks(x: NumpyArray, step: Step, overwrite: bool) -> NumpyArray:
    """Return the array that `step` fills. It keeps the layout of `x`, and with `overwrite` may be `x`."""
    result = x if overwrite and x.flags.c_contiguous else np.empty_like(x)
    if x.flags.c_contiguous:
        values, out = x.reshape(-1), result.reshape(-1)
    else:
        order = sorted(range(x.ndim), key=lambda axis: -result.strides[axis])
        values, out = x.transpose(order).reshape(-1), result.transpose(order).reshape(-1)
    with np.errstate(all="ignore"):
        for start in range(0, x.size, BLOCK):
            step(values[start : start + BLOCK], out[start : start + BLOCK])
    return result


def scratch(size: int, dtype: np.dtype[Any]) -> NumpyArray:
    """Return room for a block. A large one starts on a cache line, where vector loops run fastest."""
    if size < BLOCK // 4:
        return np.empty(size, dtype)
    memory = np.empty(size + _CACHE_LINE, dtype)
    start = -memory.ctypes.data % _CACHE_LINE // dtype.itemsize
    return memory[start : start + size]
