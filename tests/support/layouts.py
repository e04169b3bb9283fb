"""NumPy arrays in every layout that a framework might be handed."""

import numpy as np

from vinea._core.backend import aligned_copy
from vinea._core.dtypes import TO_NUMPY, as_dtype


def values(dtype, shape=(3, 4)):
    counted = np.arange(np.prod(shape, dtype=int)).reshape(shape)
    counted = counted % 3 == 0 if dtype == "bool" else counted * (1 - 2j) if "complex" in dtype else counted
    return aligned_copy(np.asarray(counted).astype(TO_NUMPY[as_dtype(dtype)]))


def shifted(array, distance):
    """Return a copy that starts `distance` bytes past an aligned address."""
    memory = aligned_copy(np.zeros(array.nbytes + distance, np.uint8))
    result = np.ndarray(array.shape, array.dtype, memory, distance)
    result[...] = array
    return result


def layouts(dtype):
    base = values(dtype)
    frozen = values(dtype)
    frozen.flags.writeable = False
    records = np.zeros(base.shape, [("pad", np.uint8), ("field", base.dtype)])
    records["field"] = base
    return {
        "plain": base,
        "transposed": values(dtype, (4, 3)).T,
        "stepped": values(dtype, (3, 8))[:, ::2],
        "reversed": base[::-1, ::-1],
        "reversed row": base[:1][::-1],
        "broadcast": np.broadcast_to(base[0], base.shape),
        "offset": shifted(base, base.itemsize),
        "misaligned": shifted(base, 1),
        "field": records["field"],
        "read-only": frozen,
        "empty": base[:0],
        "empty reversed": base[:0, ::-1],
        "0-d": values(dtype, (2,))[1, ...],
    }
