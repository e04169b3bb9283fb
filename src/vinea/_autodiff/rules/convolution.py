"""Convolutions and pools."""

from typing import Any

from vinea._autodiff.table import expansion, rule
from vinea._core.dtypes import REAL_FLOATING
from vinea._ops.nn.backward_spatial import (
    convolve_input_gradient,
    convolve_weight_gradient,
    tile_exactly,
    unpadded,
    untiled,
    window_argmax,
    window_max_gradient,
)
from vinea._ops.nn.convolution import convolve
from vinea._ops.nn.pooling import window_max, window_sum
from vinea._ops.nn.spatial import span_of, spatial_axes
from vinea._ops.nn.transposed_convolution import convolve_transposed, spread
from vinea._ops.reductions import sum
from vinea._ops.slicing import narrow
from vinea._shapes import sym_max


def _is_real(x: Any, *_options: Any) -> bool:
    return x.dtype in REAL_FLOATING


def _sizes(x: Any, channels_last: bool) -> tuple[Any, ...]:
    return tuple([x.shape[axis] for axis in spatial_axes(x, channels_last)])


@rule(convolve, when=_is_real)
def _convolve(g: Any, y: Any, x: Any, weight: Any, bias: Any, *options: Any) -> Any:
    last = options[-1]
    taps = weight.shape[:-2] if last else weight.shape[2:]
    return (
        lambda: convolve_input_gradient(g, weight, _sizes(x, last), *options),
        lambda: convolve_weight_gradient(g, x, taps, *options),
        lambda: sum(g, axis=(0, *spatial_axes(g, last))),
    )


@rule(convolve_transposed, when=_is_real)
def _transposed(g: Any, y: Any, x: Any, weight: Any, bias: Any, *options: Any) -> Any:
    stride, padding, output_padding, dilation, groups = options
    # What output_padding adds beyond the last tap depends on the bias alone.
    reached, pairs = g, []
    for axis, (cut, extra) in enumerate(zip(padding, output_padding, strict=True), 2):
        reached = narrow(reached, axis, 0, g.shape[axis] - sym_max(extra - cut, 0))
        pairs.append((cut, sym_max(cut - extra, 0)))
    forward = (stride, tuple(pairs), dilation, groups, False)
    return (
        lambda: convolve(reached, weight, None, *forward),
        lambda: convolve_weight_gradient(x, reached, weight.shape[2:], *forward),
        lambda: sum(g, axis=(0, *range(2, g.ndim))),
    )


@expansion(window_max)
def _window_max(x: Any, *window: Any) -> Any:
    return window_argmax(x, *window)[0]


@rule(window_argmax)
def _window_argmax(g: Any, y: Any, x: Any, *window: Any) -> Any:
    return window_max_gradient(g[0], y[1], _sizes(x, window[-1]), *window)


@rule(window_sum)
def _window_sum(
    g: Any, y: Any, x: Any, size: Any, stride: Any, padding: Any, dilation: Any, last: bool
) -> Any:
    axes, sizes = spatial_axes(x, last), _sizes(x, last)
    if tile_exactly(size, stride, dilation):
        return untiled(g, axes, sizes, size, padding)
    for axis, step in zip(axes, stride, strict=True):
        g = spread(g, axis, step)
    reach = tuple([(span_of(width, gap) - 1,) * 2 for width, gap in zip(size, dilation, strict=True)])
    return unpadded(window_sum(g, size, (1,) * len(size), reach, dilation, last), axes, sizes, padding)
