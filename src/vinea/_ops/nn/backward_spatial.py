"""The gradients of convolutions and pools, as ops, so that a backend can give each its own kernel.

They take the options of `convolve` and `window_max`, and have no samples: the tests of gradients reach them.
"""

import itertools
from typing import Any

from vinea._core.declare import op
from vinea._core.dtypes import REAL_FLOATING
from vinea._core.parameters import ArrayT, Indices, Length, Scalar
from vinea._core.spec import product
from vinea._ops.comparison import isnan, where
from vinea._ops.creation import indices_up_to, zeros
from vinea._ops.gathering import scatter
from vinea._ops.nn.pooling import positions_of_largest, window_max
from vinea._ops.nn.spatial import padded, spatial_axes, windows_of
from vinea._ops.nn.transposed_convolution import convolve_transposed
from vinea._ops.rules import replaced
from vinea._ops.shaping import along, flat, moveaxis, permuted, stretched, with_shape
from vinea._ops.slicing import narrow
from vinea._shapes import same_size, sym_max

# Beyond this, comparing shifted copies makes too long a graph.
_MOST_TAPS = 27


@op(dtypes=REAL_FLOATING, samples=[])
def convolve_input_gradient(
    g: ArrayT,
    weight: ArrayT,
    /,
    sizes: Scalar,
    stride: Scalar,
    padding: Scalar,
    dilation: Scalar,
    groups: Length,
    channels_last: bool,
) -> ArrayT:
    """Return the gradient of a convolution's input, which has these spatial sizes."""
    if channels_last:
        g, weight = moveaxis(g, -1, 1), moveaxis(weight, (-1, -2), (0, 1))
    none = (0,) * len(sizes)
    found = convolve_transposed(g, weight, None, stride, none, none, dilation, groups)
    found = unpadded(found, spatial_axes(found, False), sizes, padding)
    return moveaxis(found, 1, -1) if channels_last else found


@op(dtypes=REAL_FLOATING, samples=[])
def convolve_weight_gradient(
    g: ArrayT,
    x: ArrayT,
    /,
    sizes: Scalar,
    stride: Scalar,
    padding: Scalar,
    dilation: Scalar,
    groups: Length,
    channels_last: bool,
) -> ArrayT:
    """Return the gradient of a convolution's weight, which has these spatial sizes."""
    if not channels_last:
        g, x = moveaxis(g, 1, -1), moveaxis(x, 1, -1)
    rows, filters, channels = product(g.shape[:-1]), g.shape[-1], x.shape[-1] // groups
    windows = windows_of(x, spatial_axes(x, True), sizes, stride, padding, dilation, 0)
    if same_size(groups, 1):
        found = with_shape(g, (rows, filters)).mT @ with_shape(windows, (rows, channels * product(sizes)))
    else:
        left = permuted(with_shape(g, (rows, groups, filters // groups)), (1, 2, 0))
        found = left @ permuted(with_shape(windows, (rows, groups, channels * product(sizes))), (1, 0, 2))
    found = with_shape(found, (filters, channels, *sizes))
    return moveaxis(found, (0, 1), (-1, -2)) if channels_last else found


@op(dtypes=REAL_FLOATING, widens_half=False, samples=[])
def window_argmax(
    x: ArrayT, /, size: Scalar, stride: Scalar, padding: Scalar, dilation: Scalar, channels_last: bool
) -> ArrayT:
    """Return `window_max`, and where each value is in its flattened plane, or the plane's size for padding."""
    largest = window_max(x, size, stride, padding, dilation, channels_last)
    if all([isinstance(width, int) for width in size]) and product(size) <= _MOST_TAPS:
        return largest, _places_by_taps(x, largest, size, stride, padding, dilation, channels_last)

    def cut(array: Any, fill: Any) -> Any:
        axes = range(array.ndim - len(size), array.ndim)
        return windows_of(array, axes, size, stride, padding, dilation, fill)

    if not channels_last:
        return largest, positions_of_largest(x, largest, len(size), cut)
    places = positions_of_largest(moveaxis(x, -1, 1), moveaxis(largest, -1, 1), len(size), cut)
    return largest, moveaxis(places, 1, -1)


@op(dtypes=REAL_FLOATING, samples=[])
def window_max_gradient(
    g: ArrayT,
    places: Indices,
    /,
    sizes: Scalar,
    size: Scalar,
    stride: Scalar,
    padding: Scalar,
    dilation: Scalar,
    channels_last: bool,
) -> ArrayT:
    """Return the gradient of the input of `window_argmax`, which has these spatial sizes."""
    if tile_exactly(size, stride, dilation):
        axes = spatial_axes(g, channels_last)
        spread = [untiled(item, axes, sizes, size, padding) for item in (g, places)]
        return where(spread[1] == _plane(sizes, channels_last), spread[0], 0)
    if channels_last:
        g, places = moveaxis(g, -1, 1), moveaxis(places, -1, 1)
    planes, area = product(g.shape[:2]), product(sizes)
    starts = along(indices_up_to(planes) * (area + 1), 0, 2)
    positions = flat(with_shape(places, (planes, product(g.shape[2:]))) + starts)
    totals = scatter(zeros((planes * (area + 1),), dtype=g.dtype), positions, flat(g), "add")
    found = with_shape(narrow(with_shape(totals, (planes, area + 1)), 1, 0, area), (*g.shape[:2], *sizes))
    return moveaxis(found, 1, -1) if channels_last else found


def unpadded(x: Any, axes: range, sizes: Any, padding: Any) -> Any:
    """Cut an array over all the windows down to the input, whose end a stride may leave out of every window."""
    for axis, size, (before, _) in zip(axes, sizes, padding, strict=True):
        missing = sym_max(before + size - x.shape[axis], 0)
        x = narrow(padded(x, range(axis, axis + 1), [(0, missing)], 0), axis, before, before + size)
    return x


def tile_exactly(size: Any, stride: Any, dilation: Any) -> bool:
    """Whether windows neither overlap nor leave gaps."""
    return all(
        [same_size(*pair) for pair in (*zip(size, stride, strict=True), *[(gap, 1) for gap in dilation])]
    )


def untiled(x: Any, axes: range, sizes: Any, size: Any, padding: Any) -> Any:
    """Give each element of an input the value of its window, among windows that tile exactly."""
    for axis, width in zip(axes, size, strict=True):
        count = x.shape[axis]
        apart = with_shape(x, replaced(x.shape, axis, count, 1))
        copies = stretched(apart, replaced(x.shape, axis, count, width))
        x = with_shape(copies, replaced(x.shape, axis, count * width))
    return unpadded(x, axes, sizes, padding)


def _plane(sizes: Any, channels_last: bool) -> Any:
    """Return the place of each element of a plane, in a shape that broadcasts against a batch."""
    return with_shape(indices_up_to(product(sizes)), (1, *sizes, 1) if channels_last else (1, 1, *sizes))


def _places_by_taps(
    x: Any, largest: Any, size: Any, stride: Any, padding: Any, dilation: Any, last: bool
) -> Any:
    """Find the last NaN of each window, or else its first largest value, by steps that a compiler can fuse."""
    axes = spatial_axes(x, last)
    sizes = x.shape[axes.start : axes.stop]
    area = product(sizes)
    arrays = padded(x, axes, padding, 0), padded(_plane(sizes, last), axes, padding, area)
    found = area
    for tap in itertools.product(*map(range, size)):
        values, places = arrays
        for axis, at, step, gap in zip(axes, tap, stride, dilation, strict=True):
            stop = at * gap + (largest.shape[axis] - 1) * step + 1
            values, places = [narrow(item, axis, at * gap, stop, step) for item in (values, places)]
        found = where(((values == largest) & (found == area)) | isnan(values), places, found)
    return with_shape(found, largest.shape)
