"""How far apart two arrays are, and how far they may be."""

import math

import numpy as np

from vinea._core import dtypes
from vinea._core.backend import NumpyArray

#: The error allowed in an element, as a share of the largest value of its output.
TOLERANCES = {dtypes.float16: 1e-2, dtypes.bfloat16: 8e-2, dtypes.float32: 5e-5, dtypes.float64: 1e-9}


def tolerance_for(array: NumpyArray) -> float:
    return TOLERANCES.get(dtypes.real_of(dtypes.as_dtype(array.dtype)), 0.0)


def relative_difference(found: NumpyArray, wanted: NumpyArray) -> float:
    """Return the largest error over the largest finite value. NaN and infinities must match exactly."""
    if np.array_equal(found, wanted):
        return 0.0
    wide = np.complex128 if wanted.dtype.kind == "c" else np.float64
    mine, theirs = found.astype(wide), wanted.astype(wide)
    finite = np.isfinite(theirs)
    if not np.isfinite(mine[finite]).all() or not np.array_equal(
        mine[~finite], theirs[~finite], equal_nan=True
    ):
        return math.inf
    error, largest = (
        float(np.abs(values).max(initial=0)) for values in (mine[finite] - theirs[finite], theirs[finite])
    )
    # Integers that differ by less than float64 can show still differ.
    error = max(error, 1.0) if wanted.dtype.kind in "iu" else error
    return error / largest if largest else math.inf if error else 0.0
