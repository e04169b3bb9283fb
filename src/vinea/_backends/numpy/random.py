"""The random generator, in place and a block at a time, so that its hundred passes stay in the cache."""

import numpy as np

from vinea._backends.numpy.backend import kernel
from vinea._core.backend import NumpyArray
from vinea._ops.random import keys

_BLOCK = 1 << 15
# A ufunc takes a 0-d array sooner than a Python integer.
_SHIFTS = [
    [(np.array(distance, np.uint32), np.array(32 - distance, np.uint32)) for distance in distances]
    for distances in keys.ROTATIONS
]


@kernel(keys.threefry)
def threefry(key: NumpyArray, counters: NumpyArray) -> NumpyArray:
    first, second = key.astype(np.uint32).tolist()
    schedule = (first, second, first ^ second ^ keys.PARITY)
    result = np.empty((len(counters), 2), np.uint32)
    for start in range(0, len(counters), _BLOCK):
        right = counters[start : start + _BLOCK].astype(np.uint32)
        left, spare = np.full_like(right, first), np.empty_like(right)
        right += np.uint32(second)
        for group, shifts in enumerate(_SHIFTS, 1):
            for up, down in shifts:
                left += right
                np.right_shift(right, down, spare)
                right <<= up
                right |= spare
                right ^= left
            left += np.uint32(schedule[group % 3])
            right += np.uint32((schedule[(group + 1) % 3] + group) % 2**32)
        result[start : start + _BLOCK, 0], result[start : start + _BLOCK, 1] = left, right
    return result.view(np.int32)
