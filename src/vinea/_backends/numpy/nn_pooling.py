"""Pooling, one axis at a time."""

import numpy as np

from vinea._backends.numpy.backend import kernel
from vinea._backends.numpy.movement import sliding_windows
from vinea._backends.numpy.nn_convolution import Ints, Pairs, pad_spatial
from vinea._core.backend import NumpyArray
from vinea._core.kernel import VIA_FLOAT32
from vinea._ops.nn import pooling

# NumPy reduces a short axis slowly, so up to this width whole slices are combined instead.
NARROW_WINDOW = 32


@kernel(pooling.window_max, via=VIA_FLOAT32)
def window_max(
    x: NumpyArray, size: Ints, stride: Ints, padding: Pairs, dilation: Ints, channels_last: bool
) -> NumpyArray:
    x = pad_spatial(x, padding, channels_last, -np.inf if x.dtype.kind == "f" else np.iinfo(x.dtype).min)
    return _reduce_windows(np.maximum, x, size, stride, dilation, channels_last)


@kernel(pooling.window_sum, via=VIA_FLOAT32)
def window_sum(
    x: NumpyArray, size: Ints, stride: Ints, padding: Pairs, dilation: Ints, channels_last: bool
) -> NumpyArray:
    x = pad_spatial(x, padding, channels_last, 0)
    return _reduce_windows(np.add, x, size, stride, dilation, channels_last)


def _reduce_windows(
    combine: np.ufunc, x: NumpyArray, size: Ints, stride: Ints, dilation: Ints, channels_last: bool
) -> NumpyArray:
    for axis, (width, step, gap) in enumerate(zip(size, stride, dilation, strict=True), 2 - channels_last):
        windows = sliding_windows(x, axis, width, step, gap)
        if not 1 < width <= NARROW_WINDOW:
            x = combine.reduce(windows, axis=-1)
            continue
        x = combine(windows[..., 0], windows[..., 1])
        for tap in range(2, width):
            combine(x, windows[..., tap], out=x)
    return x
