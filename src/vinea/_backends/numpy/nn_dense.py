"""Fully connected layers."""

import math
from typing import Any

import numpy as np

from vinea._backends.numpy.backend import kernel
from vinea._core.backend import NumpyArray
from vinea._core.dtypes import float32, float64
from vinea._ops.nn import dense


@kernel(dense.linear, dtypes=frozenset({float32, float64}), when=dense.is_plain_layer)
def linear(x: NumpyArray, weight: NumpyArray, bias: Any) -> NumpyArray:
    rows: NumpyArray = np.matmul(x.reshape(math.prod(x.shape[:-1]), x.shape[-1]), weight.T)
    if bias is not None:
        rows += bias
    return rows.reshape(*x.shape[:-1], len(weight))
