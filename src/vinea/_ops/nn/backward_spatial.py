"""The gradients of convolutions and pools, as ops, so that a backend can give each its own kernel.

They take the options of `convolve` and `window_max`, and have no samples: the tests of gradients reach them.
"""

from typing import Any

from vinea._core.declare import op
from vinea._core.dtypes import REAL_FLOATING
from vinea._core.parameters import ArrayT, Indices, Length, Scalar
from vinea._core.spec import product
from vinea._ops.creation import indices_up_to, zeros
from vinea._ops.gathering import scatter
from vinea._ops.nn.pooling import positions_of_largest, window_max
from vinea._ops.nn.spatial import padded, spatial_axes, windows_of
from vinea._ops.nn.transposed_convolution import convolve_transposed
from vinea._ops.shaping import along, flat, moveaxis, permuted, with_shape
from vinea._ops.slicing import narrow
from vinea._shapes import same_size, sym_max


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
    for axis, (size, (before, _)) in enumerate(zip(sizes, padding, strict=True), 2):
        # A stride may leave the last elements out of every window.
        missing = sym_max(before + size - found.shape[axis], 0)
        found = narrow(padded(found, range(axis, axis + 1), [(0, missing)], 0), axis, before, before + size)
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
    if channels_last:
        g, places = moveaxis(g, -1, 1), moveaxis(places, -1, 1)
    planes, area = product(g.shape[:2]), product(sizes)
    starts = along(indices_up_to(planes) * (area + 1), 0, 2)
    positions = flat(with_shape(places, (planes, product(g.shape[2:]))) + starts)
    totals = scatter(zeros((planes * (area + 1),), dtype=g.dtype), positions, flat(g), "add")
    found = with_shape(narrow(with_shape(totals, (planes, area + 1)), 1, 0, area), (*g.shape[:2], *sizes))
    return moveaxis(found, 1, -1) if channels_last else found
