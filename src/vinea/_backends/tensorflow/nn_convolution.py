"""Convolutions. TensorFlow's CPU kernels take the channels last, so the other layout is transposed."""

from typing import Any

import tensorflow as tf

from vinea._backends.tensorflow.backend import kernel
from vinea._backends.tensorflow.helpers import is_known, sizes
from vinea._core.dtypes import REAL_FLOATING
from vinea._core.kernel import VIA_FLOAT32
from vinea._ops.nn import convolution, transposed_convolution
from vinea._shapes import Condition, all_of

Ints = tuple[int, ...]
Pairs = tuple[tuple[int, int], ...]


@kernel(convolution.convolve, dtypes=REAL_FLOATING, via=VIA_FLOAT32, when=lambda x, *_: x.size > 0)
def convolve(
    x: tf.Tensor,
    weight: tf.Tensor,
    bias: tf.Tensor | None,
    stride: Ints,
    padding: Pairs,
    dilation: Ints,
    groups: int,
    channels_last: bool,
) -> tf.Tensor:
    if not channels_last:
        x, weight = to_channels_last(x), tf.transpose(weight, [*range(2, len(stride) + 2), 1, 0])
    if len(stride) == 1:
        options = (1, *stride), ((0, 0), *padding), (1, *dilation)
        result = _grouped(tf.expand_dims(x, 1), tf.expand_dims(weight, 0), *options, groups)
    else:
        result = _grouped(x, weight, stride, padding, dilation, groups)
    # Straight after the convolution, where Grappler fuses the two with a following activation.
    result = result if bias is None else tf.nn.bias_add(result, bias)
    result = tf.squeeze(result, 1) if len(stride) == 1 else result
    return result if channels_last else to_channels_first(result)


def to_channels_last(x: tf.Tensor) -> tf.Tensor:
    return tf.transpose(x, [0, *range(2, len(x.shape)), 1])


def to_channels_first(x: tf.Tensor) -> tf.Tensor:
    return tf.transpose(x, [0, len(x.shape) - 1, *range(1, len(x.shape) - 1)])


def pad_spatial(x: tf.Tensor, padding: Pairs, value: float = 0) -> tf.Tensor:
    if all([is_known(width, 0) for pair in padding for width in pair]):
        return x
    return tf.pad(x, [[0, 0], *map(list, padding), [0, 0]], constant_values=value)


def _grouped(
    x: tf.Tensor, weight: tf.Tensor, stride: Ints, padding: Pairs, dilation: Ints, groups: int
) -> tf.Tensor:
    if groups == 1:
        return _dense(x, weight, stride, padding, dilation)
    if weight.shape[-2] == 1 and len(stride) == 2:
        return _depthwise(x, tf.reshape(weight, (*weight.shape[:2], groups, -1)), stride, padding, dilation)
    # TensorFlow's own grouped convolution has no gradient on a CPU.
    parts = zip(tf.split(x, groups, -1), tf.split(weight, groups, -1), strict=True)
    return tf.concat([_dense(part, filters, stride, padding, dilation) for part, filters in parts], -1)


def _dense(x: tf.Tensor, weight: tf.Tensor, stride: Ints, padding: Pairs, dilation: Ints) -> tf.Tensor:
    is_fixed = all([isinstance(width, int) for pair in padding for width in pair])
    if len(stride) == 2 and max(dilation) == 1 and is_fixed:
        return tf.nn.conv2d(x, weight, stride, _explicit(padding))
    x = pad_spatial(x, padding)
    plain, steps = tf.nn.conv2d if len(stride) == 2 else tf.nn.conv3d, (1,) * (len(stride) + 2)
    if max(dilation) == 1:
        return plain(x, weight, (1, *stride, 1), "VALID")
    # On a CPU, dilation has no kernel in three dimensions and no gradient in two. So the gaps move into the batch.
    dilated = tf.nn.with_space_to_batch(
        x, dilation, "VALID", lambda part, *_: plain(part, weight, steps, "VALID")
    )
    return _every(dilated, stride)


def _depthwise(x: tf.Tensor, weight: tf.Tensor, stride: Ints, padding: Pairs, dilation: Ints) -> tf.Tensor:
    """The kernel takes only equal strides, and none beside a dilation."""
    # Not the op's own padding: Grappler can lose its widths in a rewrite, and then ends the process.
    x = pad_spatial(x, padding)
    if max(dilation) == 1 and stride[0] == stride[1]:
        return tf.nn.depthwise_conv2d(x, weight, (1, *stride, 1), "VALID")
    return _every(tf.nn.depthwise_conv2d(x, weight, (1, 1, 1, 1), "VALID", dilations=dilation), stride)


def _explicit(padding: Pairs) -> str | list[list[int]]:
    return [[0, 0], *map(list, padding), [0, 0]] if any(map(any, padding)) else "VALID"


def _every(x: tf.Tensor, stride: Ints) -> tf.Tensor:
    return x if max(stride) == 1 else x[(slice(None), *[slice(None, None, step) for step in stride])]


def _is_plain(
    x: Any, weight: Any, bias: Any, stride: Ints, padding: Ints, extra: Ints, dilation: Ints, groups: int
) -> Condition:
    return all_of([x.size > 0, groups == 1, *[gap == 1 for gap in dilation]])


@kernel(transposed_convolution.convolve_transposed, dtypes=REAL_FLOATING, via=VIA_FLOAT32, when=_is_plain)
def convolve_transposed(
    x: tf.Tensor,
    weight: tf.Tensor,
    bias: tf.Tensor | None,
    stride: Ints,
    padding: Ints,
    output_padding: Ints,
    dilation: Ints,
    groups: int,
) -> tf.Tensor:
    options = zip(sizes(x)[2:], sizes(weight)[2:], stride, output_padding, strict=True)
    whole = [(size - 1) * step + width + extra for size, width, step, extra in options]
    filters = tf.transpose(weight, [*range(2, len(stride) + 2), 1, 0])
    shape = [sizes(x)[0], *whole, sizes(weight)[1]]
    result = tf.nn.conv_transpose(to_channels_last(x), filters, shape, stride, "VALID")
    result = result[
        (slice(None), *[slice(cut, size - cut) for cut, size in zip(padding, whole, strict=True)])
    ]
    return to_channels_first(result if bias is None else tf.nn.bias_add(result, bias))
