"""Convolution and pooling with the channels last, for inference on a CPU. No size may be 0 here."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from paddle import _C_ops as native

from vinea._backends.paddle import dense
from vinea._backends.paddle.elementwise import maximum
from vinea._backends.paddle.nn_convolution import Ints, Pairs
from vinea._backends.paddle.rows import NARROW, gathered, listing
from vinea._backends.paddle.tensors import Tensor, blocks, joined


class _Axis(NamedTuple):
    """How windows move along one axis."""

    size: int
    taps: int = 1
    step: int = 1
    widths: tuple[int, int] = (0, 0)
    gap: int = 1

    @property
    def windows(self) -> int:
        return (self.size + sum(self.widths) - (self.taps - 1) * self.gap - 1) // self.step + 1

    def places(self) -> Any:
        """Return where each tap of each window is. The padding is before 0 and from `size` on."""
        starts = np.arange(self.windows) * self.step - self.widths[0]
        return starts[:, None] + np.arange(self.taps) * self.gap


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
    filters = native.reshape(weight, [-1, outputs])
    if is_pointwise(weight, stride, padding):
        rows = dense.layer(native.reshape(x, [-1, channels]), filters, bias, residual, activation)
        return native.reshape(rows, [count, *sizes, outputs])
    axes = tuple([_Axis(*axis) for axis in zip(sizes, taps, stride, padding, dilation, strict=True)])
    lengths = [axis.windows for axis in axes]
    # A block of windows at a time, since they are several times as large as the images.
    step = dense.rows_in_block(filters.shape[0])
    early, late = (activation, "none") if residual is None else ("none", activation)
    parts = [
        dense.layer(rows, filters, bias, None, early)
        for images in blocks(x, max(1, step // math.prod(lengths)))
        for rows in _windows(images, axes, step)
    ]
    return native.reshape(dense.finish(joined(parts), residual, late), [count, *lengths, outputs])


def _windows(x: Tensor, axes: tuple[_Axis, ...], step: int) -> Iterator[Tensor]:
    """Yield matrices of about `step` rows, one for each window: the channels under one tap after another."""
    count, channels, last = x.shape[0], x.shape[-1], axes[-1]
    if channels < NARROW and len(axes) > 1 and last.taps > 1:
        # Along the last axis first, which makes wider rows for the others to move.
        lines = count * math.prod([axis.size for axis in axes[:-1]])
        x = gathered(x, channels, _pixels(lines, (last,)))
        axes, channels = (*axes[:-1], _Axis(last.windows)), channels * last.taps
    taps, windows = math.prod([axis.taps for axis in axes]), count * math.prod([a.windows for a in axes])
    even = math.ceil(windows / max(1, round(windows / step)))
    for numbers in blocks(_pixels(count, axes), even * taps):
        yield native.reshape(gathered(x, channels, numbers), [-1, taps * channels])


@listing
def _pixels(count: int, axes: tuple[_Axis, ...]) -> Any:
    """Return the pixel under each tap of each window, and the number of pixels for one in the padding."""
    total = count * math.prod([axis.size for axis in axes])
    pixels = np.arange(count)[:, None]
    for axis in axes:
        places = axis.places()
        places[(places < 0) | (places >= axis.size)] = total
        pixels = pixels[:, None, :, None] * axis.size + places[:, None, :]
        pixels = pixels.reshape(-1, pixels.shape[2] * pixels.shape[3])
    return np.minimum(pixels, total, out=pixels)


def window_maxima(x: Tensor, size: Ints, stride: Ints, padding: Pairs) -> Tensor:
    """Pool along each axis in turn. Every window must reach into `x`, whose edge stands in for the padding."""
    parts = []
    for part in blocks(x, max(1, dense.BLOCK // math.prod(x.shape[1:]))):
        for at, window in enumerate(zip(size, stride, padding, strict=True), 1):
            part = _maxima_along(part, at, _Axis(part.shape[at], *window))
        parts.append(part)
    return joined(parts)


def _maxima_along(x: Tensor, at: int, axis: _Axis) -> Tensor:
    before, after = x.shape[:at], x.shape[at + 1 :]
    lines = math.prod(before)
    numbers = _clipped_taps(lines, axis)
    largest = None
    for tap in blocks(numbers, lines * axis.windows):
        found = gathered(x, math.prod(after), tap)
        largest = found if largest is None else maximum(largest, found)
    return native.reshape(largest, [*before, axis.windows, *after])


@listing
def _clipped_taps(lines: int, axis: _Axis) -> Any:
    """Return for one tap after another where it is in each window of each line."""
    return np.clip(axis.places(), 0, axis.size - 1).T[:, None] + np.arange(lines)[:, None] * axis.size
