"""Fully connected layers."""

import math
from typing import Any

import numpy as np

from vinea._backends.numpy.backend import kernel
from vinea._backends.numpy.blocks import FULL_PRECISION
from vinea._core.backend import NumpyArray
from vinea._ops.nn import dense

# Up to this many rows, BLAS is quicker with the weight on the left.
_FEW_ROWS = 48


@kernel(dense.linear, dtypes=FULL_PRECISION, when=dense.is_plain_layer)
def linear(x: NumpyArray, weight: NumpyArray, bias: Any) -> NumpyArray:
    rows = x.reshape(math.prod(x.shape[:-1]), x.shape[-1])
    if 1 < len(rows) <= _FEW_ROWS:
        rows = np.ascontiguousarray(np.matmul(weight, rows.T).T)
    else:
        rows = np.matmul(rows, weight.T)
    if bias is not None:
        rows += bias
    return rows.reshape(*x.shape[:-1], len(weight))
