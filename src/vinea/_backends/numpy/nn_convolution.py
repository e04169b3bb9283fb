"""Convolutions as matrix products of windows, copied out a block at a time."""

import math
from collections.abc import Iterator

import numpy as np

from vinea._backends.numpy.backend import kernel
from vinea._backends.numpy.movement import pad_constant
from vinea._core.backend import NumpyArray
from vinea._core.kernel import VIA_FLOAT32
from vinea._ops.nn import convolution, transposed_convolution

Ints = tuple[int, ...]
Pairs = tuple[tuple[int, int], ...]

# Large enough for BLAS to run at full speed, and small enough to stay in cache.
SCRATCH_BYTES = 8 << 20
# With fewer channels in a group, windows are quicker to copy along rows than along channels.
THIN_GROUP = 16


@kernel(convolution.convolve, via=VIA_FLOAT32)
def convolve(
    x: NumpyArray,
    weight: NumpyArray,
    bias: NumpyArray | None,
    stride: Ints,
    padding: Pairs,
    dilation: Ints,
    groups: int,
    channels_last: bool,
) -> NumpyArray:
    if channels_last and 1 < groups < weight.shape[-1] and weight.shape[-2] < THIN_GROUP:
        operands = np.ascontiguousarray(np.moveaxis(x, -1, 1)), np.moveaxis(weight, (-1, -2), (0, 1)), bias
        return np.ascontiguousarray(
            np.moveaxis(convolve(*operands, stride, padding, dilation, groups, False), 1, -1)
        )
    x = pad_spatial(x, padding, channels_last, 0)
    if channels_last:
        result = _channels_last(_windows(x, 1, weight.shape[:-2], stride, dilation), weight, groups)
    else:
        result = _channels_first(_windows(x, 2, weight.shape[2:], stride, dilation), weight, groups)
    if bias is not None:
        result += bias if channels_last else bias.reshape(-1, *[1] * len(stride))
    return result


def pad_spatial(x: NumpyArray, padding: Pairs, channels_last: bool, value: float) -> NumpyArray:
    if not any(map(any, padding)):
        return x
    widths = ((0, 0), *padding, (0, 0)) if channels_last else ((0, 0), (0, 0), *padding)
    return pad_constant(x, widths, value)


def _windows(x: NumpyArray, first: int, size: Ints, stride: Ints, dilation: Ints) -> NumpyArray:
    """View the spatial axes, from `first`, as axes that count windows followed by axes within them."""
    stop = first + len(size)
    options = zip(x.shape[first:stop], size, stride, dilation, strict=True)
    counts = [(length - (width - 1) * gap - 1) // step + 1 for length, width, step, gap in options]
    jumps = [jump * step for jump, step in zip(x.strides[first:stop] * 2, stride + dilation, strict=True)]
    return np.lib.stride_tricks.as_strided(
        x,
        (*x.shape[:first], *counts, *size, *x.shape[stop:]),
        (*x.strides[:first], *jumps, *x.strides[stop:]),
        writeable=False,
    )


def _blocks(images: int, rows: int, total_bytes: int) -> Iterator[tuple[slice, slice]]:
    """Cover a batch with runs of whole images, or of one image's rows, that fit the scratch space."""
    if total_bytes == 0:
        return
    fitting = max(SCRATCH_BYTES * images * rows // total_bytes, 1)
    together = max(fitting // rows, 1)
    for image in range(0, images, together):
        for row in range(0, rows, fitting):
            yield slice(image, image + together), slice(row, row + fitting)


def _channels_last(windows: NumpyArray, weight: NumpyArray, groups: int) -> NumpyArray:
    rank, filters = weight.ndim - 2, weight.shape[-1]
    result = np.empty((*windows.shape[: rank + 1], filters), windows.dtype)
    if groups == filters == windows.shape[-1] > 1:
        taps = "ijk"[:rank]
        return np.einsum(f"...{taps}c,{taps}c->...c", windows, weight[..., 0, :], out=result)
    matrix = weight.reshape(-1, filters)
    if groups == 1 and windows.flags.c_contiguous:
        np.matmul(windows.reshape(-1, len(matrix)), matrix, out=result.reshape(-1, filters))
        return result
    matrices = matrix.reshape(len(matrix), groups, -1).swapaxes(0, 1)
    for block in _blocks(len(windows), windows.shape[1], windows.nbytes):
        part, target = windows[block], result[block].reshape(-1, groups, filters // groups)
        by_group = np.moveaxis(part.reshape(*part.shape[:-1], groups, -1), -2, 0)
        columns = np.ascontiguousarray(by_group).reshape(groups, len(target), -1)
        np.matmul(columns, matrices, out=target.swapaxes(0, 1))
    return result


def _channels_first(windows: NumpyArray, weight: NumpyArray, groups: int) -> NumpyArray:
    rank, filters = weight.ndim - 2, len(weight)
    images, counts = len(windows), windows.shape[2 : rank + 2]
    row_size = math.prod(counts[1:])
    matrices = weight.reshape(groups, filters // groups, -1)
    windows = windows.transpose(0, 1, *range(rank + 2, 2 * rank + 2), *range(2, rank + 2))
    result = np.empty((images, groups, filters // groups, counts[0] * row_size), windows.dtype)
    for batch, rows in _blocks(images, counts[0], windows.nbytes):
        part = np.ascontiguousarray(windows[(batch, *[slice(None)] * (rank + 1), rows)])
        target = result[batch, ..., rows.start * row_size : rows.stop * row_size]
        np.matmul(matrices, part.reshape(len(part), groups, matrices.shape[-1], -1), out=target)
    return result.reshape(images, filters, *counts)


@kernel(transposed_convolution.convolve_transposed, via=VIA_FLOAT32)
def convolve_transposed(
    x: NumpyArray,
    weight: NumpyArray,
    bias: NumpyArray | None,
    stride: Ints,
    padding: Ints,
    output_padding: Ints,
    dilation: Ints,
    groups: int,
) -> NumpyArray:
    images, channels, *sizes = x.shape
    filters, taps = weight.shape[1] * groups, weight.shape[2:]
    options = zip(sizes, taps, stride, dilation, output_padding, strict=True)
    whole = [(size - 1) * step + (width - 1) * gap + 1 + extra for size, width, step, gap, extra in options]
    result = np.zeros((images, filters, *whole), x.dtype)
    columns = np.ascontiguousarray(x).reshape(images, groups, channels // groups, math.prod(sizes))
    matrices = np.ascontiguousarray(
        np.moveaxis(weight.reshape(groups, channels // groups, filters // groups, -1), (3, 2), (0, 2))
    )
    for matrix, tap in zip(matrices, np.ndindex(taps), strict=True):
        places = zip(tap, dilation, sizes, stride, strict=True)
        target = result[
            (
                slice(None),
                slice(None),
                *[slice(at * gap, at * gap + size * step, step) for at, gap, size, step in places],
            )
        ]
        target += np.matmul(matrix, columns).reshape(target.shape)
    result = result[
        (
            slice(None),
            slice(None),
            *[slice(cut, size - cut) for cut, size in zip(padding, whole, strict=True)],
        )
    ]
    return result if bias is None else result + bias.reshape(-1, *[1] * len(sizes))
