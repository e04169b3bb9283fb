"""Convolution and pooling with the channels last, for inference on a CPU.

There Paddle's own move one element at a time. These move a pixel's channels at once, by gathering rows.
NumPy only works out which rows, from the sizes. No size may be 0 here.
"""

import math
from typing import Any

import numpy as np
import paddle
from paddle import _C_ops as native

from vinea._backends.paddle.dense import PRODUCT_BLOCK, affine, finish
from vinea._backends.paddle.elementwise import maximum
from vinea._backends.paddle.movement import permute_dims
from vinea._backends.paddle.nn_convolution import Ints, Pairs
from vinea._backends.paddle.tensors import CPU, Tensor, blocks, joined

# With fewer channels than this, a row is too short to be worth gathering.
_NARROW = 8


def is_pointwise(weight: Tensor, stride: Ints, padding: Pairs) -> bool:
    """Whether a convolution multiplies each pixel by one matrix."""
    return max(*weight.shape[:-2], *stride) == 1 and not any(map(any, padding))


def convolved(
    x: Tensor,
    weight: Tensor,
    bias: Any,
    residual: Any,
    activation: str,
    stride: Ints,
    padding: Pairs,
    dilation: Ints,
) -> Tensor:
    """Return `activation(convolution + residual)` for one group, as the product of windows and filters."""
    (count, *sizes, channels), (*taps, _, outputs) = x.shape, weight.shape
    if is_pointwise(weight, stride, padding):
        product = affine(native.reshape(x, [-1, channels]), native.reshape(weight, [-1, outputs]), bias)
        return native.reshape(finish(product, residual, activation), [count, *sizes, outputs])
    places = [_places(*axis) for axis in zip(sizes, taps, stride, padding, dilation, strict=True)]
    lengths = [len(along) for along in places]
    # A few images at a time, since their windows are several times as large as they are.
    images = blocks(x, max(1, PRODUCT_BLOCK // (math.prod(lengths) * math.prod(taps) * channels)))
    if len(taps) == 2 and channels < _NARROW < math.prod(taps):
        filters = native.reshape(permute_dims(weight, (2, 0, 1, 3)), [-1, outputs])
        parts = [_by_unfolding(part, filters, bias, taps, stride, padding, dilation) for part in images]
    else:
        filters = native.reshape(weight, [-1, outputs])
        parts = [affine(_windows(part, places, padding), filters, bias) for part in images]
    return native.reshape(finish(joined(parts), residual, activation), [count, *lengths, outputs])


def window_maxima(x: Tensor, size: Ints, stride: Ints, padding: Pairs) -> Tensor:
    """Pool along each axis in turn. Every window must reach into `x`, whose edge stands in for the padding."""
    parts = []
    for part in blocks(x, max(1, PRODUCT_BLOCK // math.prod(x.shape[1:]))):
        for axis, window in enumerate(zip(size, stride, padding, strict=True), 1):
            part = _maxima_along(part, axis, *window)
        parts.append(part)
    return joined(parts)


def _maxima_along(x: Tensor, axis: int, taps: int, step: int, widths: tuple[int, int]) -> Tensor:
    length = x.shape[axis]
    places = np.clip(_places(length, taps, step, widths, 1) - widths[0], 0, length - 1)
    largest = native.gather(x, _indices(places[:, 0]), axis)
    for tap in range(1, taps):
        largest = maximum(largest, native.gather(x, _indices(places[:, tap]), axis))
    return largest


def _places(length: int, taps: int, step: int, widths: tuple[int, int], gap: int) -> Any:
    """Return where each tap of each window is, along one padded axis."""
    starts = np.arange(0, length + sum(widths) - (taps - 1) * gap, step)
    return starts[:, None] + np.arange(taps) * gap


def _windows(x: Tensor, places: list[Any], padding: Pairs) -> Tensor:
    """Return a matrix with a row for each window: the channels under one tap after another."""
    if any(map(any, padding)):
        x = native.pad(x, [0, 0, *[width for pair in padding for width in pair], 0, 0], 0.0)
    count, *sizes, channels = x.shape
    pixels = np.arange(count)[:, None]
    for size, along in zip(sizes, places, strict=True):
        pixels = pixels[:, None, :, None] * size + along[:, None, :]
        pixels = pixels.reshape(-1, pixels.shape[2] * pixels.shape[3])
    # Unlike `gather`, `embedding` copies on every thread.
    rows = native.embedding(_indices(pixels), native.reshape(x, [-1, channels]), -1, False)
    return native.reshape(rows, [len(pixels), -1])


def _by_unfolding(
    x: Tensor, filters: Tensor, bias: Any, taps: list[int], stride: Ints, padding: Pairs, dilation: Ints
) -> Tensor:
    """Multiply the windows of images by filters whose rows have the channels before the taps."""

    x = permute_dims(x, (0, 3, 1, 2))
    x = native.pad(x, [0, 0, 0, 0, *padding[0], *padding[1]], 0.0) if any(map(any, padding)) else x
    columns = native.unfold(x, taps, list(stride), [0, 0, 0, 0], list(dilation))
    product = native.reshape(native.matmul(columns, filters, True, False), [-1, filters.shape[1]])
    return product if bias is None else native.add_(product, bias)


def _indices(places: Any) -> Tensor:
    return paddle.base.core.eager.Tensor(places.astype(np.int64).ravel(), CPU, False, False, "", True)
