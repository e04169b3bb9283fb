"""Shortcuts on the CPU: windows by gathering rows, and writes to memory that is no longer needed."""

import math
from typing import Any

from paddle import _C_ops as native

from vinea._backends.paddle import movement, nn_convolution, nn_fused, nn_pooling, rows
from vinea._backends.paddle.backend import shortcut
from vinea._backends.paddle.dense import affine_onto
from vinea._backends.paddle.nn_convolution import Ints, Pairs
from vinea._backends.paddle.tensors import LARGE, Tensor
from vinea._backends.paddle.windows import convolved, is_pointwise, window_maxima
from vinea._ops import shaping
from vinea._ops.nn import convolution, fused, pooling

# A longer window is quicker in Paddle's kernel than tap by tap.
_MOST_TAPS = 16


@shortcut(convolution.convolve)
def convolve(
    x: Tensor,
    weight: Tensor,
    bias: Any,
    stride: Ints,
    padding: Pairs,
    dilation: Ints,
    groups: int,
    last: bool,
) -> Tensor:
    if last and groups == 1 and 0 not in weight.shape:
        return convolved(x, weight, bias, None, "none", stride, padding, dilation)
    return nn_convolution.convolve(x, weight, bias, stride, padding, dilation, groups, last)


@shortcut(fused.fused_convolve, overwrites=3)
def convolve_onto(
    x: Tensor, weight: Tensor, bias: Any, residual: Tensor, activation: str, *options: Any
) -> Tensor:
    if not is_pointwise(weight, *options[:2]) or not residual.is_contiguous():
        return nn_fused.fused_convolve(x, weight, bias, residual, activation, *options)
    channels, outputs = weight.shape[-2:]
    pixels, filters = native.reshape(x, [-1, channels]), native.reshape(weight, [channels, outputs])
    affine_onto(native.reshape(residual, [-1, outputs]), pixels, filters, bias, activation)
    return residual


@shortcut(pooling.window_max)
def window_max(x: Tensor, size: Ints, stride: Ints, padding: Pairs, dilation: Ints, last: bool) -> Tensor:
    if last and max(size) <= _MOST_TAPS:
        return window_maxima(x, size, stride, padding)
    return nn_pooling.window_max(x, size, stride, padding, dilation, last)


@shortcut(shaping.permute_dims)
def permute_dims(x: Tensor, axes: Ints) -> Tensor:
    shape = x.shape
    if math.prod(shape) < LARGE or axes[-1] != len(axes) - 1 or shape[-1] < rows.NARROW:
        return movement.permute_dims(x, axes)
    return rows.permuted(x, axes)
