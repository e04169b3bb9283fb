"""A convolution with its bias, residual and activation, which are applied while a block is in cache.

`fused_linear` has no kernel here: it would need a transposed copy of each weight, where `linear` reads
the program's own memory.
"""

from typing import Any

import numpy as np

from vinea._backends.numpy.backend import kernel
from vinea._backends.numpy.blocks import BLOCK, FULL_PRECISION
from vinea._backends.numpy.nn_activations import step_of
from vinea._backends.numpy.nn_convolution import Ints, Pairs, convolve
from vinea._core.backend import NumpyArray
from vinea._core.dtypes import float32
from vinea._ops.nn import fused


def _is_served(x: Any, _weight: Any, _bias: Any, _residual: Any, activation: str, *options: Any) -> bool:
    channels_last = bool(options[-1])
    # The polynomial for `gelu` is as exact as float32.
    return channels_last and (activation != "gelu" or x.dtype is float32)


@kernel(fused.fused_convolve, dtypes=FULL_PRECISION, when=_is_served)
def fused_convolve(
    x: NumpyArray,
    weight: NumpyArray,
    bias: Any,
    residual: Any,
    activation: str,
    stride: Ints,
    padding: Pairs,
    dilation: Ints,
    groups: int,
    channels_last: bool,
) -> NumpyArray:
    result = convolve(x, weight, None, stride, padding, dilation, groups, channels_last)
    if result.size == 0:
        return result
    values = result.reshape(-1)
    added = None if residual is None else residual.reshape(-1)
    rows = min(max(1, BLOCK // result.shape[-1]), result.size // result.shape[-1])
    size = rows * result.shape[-1]
    # One long loop is twice as quick as a loop for each place.
    biases = None if bias is None else np.tile(bias, rows)
    step = None if activation == "none" else step_of(activation, size, result.dtype)
    with np.errstate(all="ignore"):
        for start in range(0, result.size, size):
            block = values[start : start + size]
            if biases is not None:
                block += biases[: block.size]
            if added is not None:
                block += added[start : start + size]
            if step is not None:
                step(block, block)
    return result
