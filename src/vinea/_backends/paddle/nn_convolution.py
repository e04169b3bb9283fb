"""Convolutions."""

from typing import Any

import paddle
from paddle.nn import functional

from vinea._backends.paddle.backend import kernel
from vinea._backends.paddle.movement import permute_dims
from vinea._core.dtypes import REAL_FLOATING
from vinea._core.kernel import VIA_FLOAT32
from vinea._ops.nn import convolution, transposed_convolution
from vinea._shapes import Condition, all_of

Ints = tuple[int, ...]
Pairs = tuple[tuple[int, int], ...]


@kernel(convolution.convolve, dtypes=REAL_FLOATING, via=VIA_FLOAT32, when=lambda x, *_: x.size > 0)
def convolve(
    x: paddle.Tensor,
    weight: paddle.Tensor,
    bias: paddle.Tensor | None,
    stride: Ints,
    padding: Pairs,
    dilation: Ints,
    groups: int,
    channels_last: bool,
) -> paddle.Tensor:
    if channels_last:
        last = x.ndim - 1
        x, weight = to_channels_first(x), permute_dims(weight, (last, last - 1, *range(last - 1)))
    widths = [width for pair in padding for width in pair]
    if len(stride) == 1:
        options = [1, *stride], [0, 0, *widths], [1, *dilation]
        result = functional.conv2d(x.unsqueeze(2), weight.unsqueeze(2), bias, *options, groups).squeeze(2)
    else:
        conv = functional.conv2d if len(stride) == 2 else functional.conv3d
        result = conv(x, weight, bias, list(stride), widths, list(dilation), groups)
    return to_channels_last(result) if channels_last else result


def to_channels_first(x: paddle.Tensor) -> paddle.Tensor:
    return permute_dims(x, (0, x.ndim - 1, *range(1, x.ndim - 1)))


def to_channels_last(x: paddle.Tensor) -> paddle.Tensor:
    return permute_dims(x, (0, *range(2, x.ndim), 1))


def transposes(
    x: Any, weight: Any, bias: Any, stride: Ints, padding: Ints, extra: Ints, *_rest: Any
) -> Condition:
    return all_of([x.size > 0, *[added < step for added, step in zip(extra, stride, strict=True)]])


@kernel(transposed_convolution.convolve_transposed, dtypes=REAL_FLOATING, via=VIA_FLOAT32, when=transposes)
def convolve_transposed(
    x: paddle.Tensor,
    weight: paddle.Tensor,
    bias: paddle.Tensor | None,
    stride: Ints,
    padding: Ints,
    output_padding: Ints,
    dilation: Ints,
    groups: int,
) -> paddle.Tensor:
    options = {"stride": stride, "padding": padding, "output_padding": output_padding, "dilation": dilation}
    conv = (functional.conv1d_transpose, functional.conv2d_transpose, functional.conv3d_transpose)[
        len(stride) - 1
    ]
    return conv(x, weight, bias, groups=groups, **{name: list(values) for name, values in options.items()})
