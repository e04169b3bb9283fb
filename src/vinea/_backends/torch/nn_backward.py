"""PyTorch's own backward kernels, and the forward ones that return what those need."""

import contextlib
import math
from typing import Any

import torch

from vinea._backends.torch.backend import kernel
from vinea._backends.torch.nn_convolution import Ints, Pairs, pad_beyond
from vinea._backends.torch.tensors import Tensor
from vinea._core.dtypes import float32, float64
from vinea._core.spec import Spec
from vinea._ops.nn import backward, backward_spatial, normalization
from vinea._ops.shaping import has_shape
from vinea._shapes import Condition, all_of

aten = torch.ops.aten
_FULL = frozenset({float32, float64})


@kernel(backward.activation_gradient, dtypes=_FULL)
def activation_gradient(g: Tensor, at: Tensor, kind: str) -> Tensor:
    if kind == "relu":
        return aten.threshold_backward.default(g, at, 0)
    if kind == "sigmoid":
        return aten.sigmoid_backward.default(g, at)
    if kind == "tanh":
        return aten.tanh_backward.default(g, at)
    if kind != "silu":
        return aten.gelu_backward.default(g, at, approximate=kind.removeprefix("gelu_"))
    if not (g.requires_grad or at.requires_grad):
        return aten.silu_backward.default(g, at)
    # PyTorch cannot differentiate that kernel.
    gate = torch.sigmoid(at)
    return g * gate * (1 + at * (1 - gate))


@kernel(backward.softmax_gradient, dtypes=_FULL)
def softmax_gradient(g: Tensor, y: Tensor, axis: int, log: bool) -> Tensor:
    return (torch._log_softmax_backward_data if log else torch._softmax_backward_data)(g, y, axis, y.dtype)


def _is_by_row(x: Any, axes: Ints) -> bool:
    return axes == tuple(range(x.ndim - len(axes), x.ndim))


def _is_native_norm(x: Spec, weight: Spec | None, bias: Spec | None, axes: Ints) -> Condition:
    """Whether this is a layer norm or a batch norm."""
    if not _is_by_row(x, axes) and axes != (0, *range(2, x.ndim)):
        return False
    shape = x.shape[axes[0] :] if _is_by_row(x, axes) else (x.shape[1], *[1] * (x.ndim - 2))
    return all_of([x.size > 0, *[has_shape(item, shape) for item in (weight, bias) if item is not None]])


def _flat(x: Tensor | None) -> Tensor | None:
    return None if x is None else x.reshape(-1)


@kernel(normalization.standardize, dtypes=_FULL, when=lambda *args: _is_native_norm(*args[:-1]))
def standardize(x: Tensor, weight: Any, bias: Any, axes: Ints, eps: float) -> tuple[Tensor, ...]:
    if _is_by_row(x, axes):
        return tuple(torch.native_layer_norm(x, x.shape[axes[0] :], weight, bias, eps))
    # The kernel folds the mean into its shift, which would lose the digits of values with a large offset.
    first = x.detach()[tuple([slice(1) if axis in axes else slice(None) for axis in range(x.ndim)])]
    y, center, scale = torch.native_batch_norm(
        x - first, _flat(weight), _flat(bias), None, None, True, 0, eps
    )
    return y, center.reshape(first.shape) + first, scale.reshape(first.shape)


@kernel(
    backward.standardize_gradient,
    dtypes=_FULL,
    when=lambda g, x, weight, bias, center, scale, axes: _is_native_norm(x, weight, bias, axes),
)
def standardize_gradient(
    g: Tensor, x: Tensor, weight: Any, bias: Any, center: Tensor, scale: Tensor, axes: Ints
) -> tuple[Tensor, ...]:
    wanted = [True, weight is not None, bias is not None]
    if _is_by_row(x, axes):
        found = aten.native_layer_norm_backward.default(
            g, x, x.shape[axes[0] :], center, scale, weight, bias, wanted
        )
    else:
        # Some versions size the gradient of the bias by the weight.
        gains = x.new_ones(x.shape[1]) if weight is None else _flat(weight)
        statistics = (None, None, _flat(center), _flat(scale))
        found = aten.native_batch_norm_backward.default(g, x, gains, *statistics, True, 0.0, wanted)
    others = zip(found[1:], (weight, bias), strict=True)
    return found[0], *[g if like is None else part.reshape(like.shape) for part, like in others]


def _convolution_backward(
    g: Tensor, x: Tensor, weight: Tensor, options: tuple[Any, ...], place: int
) -> Tensor:
    stride, shared, dilation, groups = options
    wanted = [place == 0, place == 1, False]
    with _exact(g):
        return aten.convolution_backward.default(
            g, x, weight, None, stride, shared, dilation, False, [0] * len(stride), groups, wanted
        )[place]


def _exact(x: Tensor) -> Any:
    """cuDNN rounds float32 to ten bits by default."""
    if not x.is_cuda:
        return contextlib.nullcontext()
    cudnn = torch.backends.cudnn
    return cudnn.flags(cudnn.enabled, cudnn.benchmark, cudnn.benchmark_limit, cudnn.deterministic, False)


def _is_channels_first(g: Spec, *options: Any) -> Condition:
    return all_of([g.size > 0, not options[-1]])


@kernel(backward_spatial.convolve_input_gradient, dtypes=_FULL, when=_is_channels_first)
def convolve_input_gradient(
    g: Tensor,
    weight: Tensor,
    sizes: Ints,
    stride: Ints,
    padding: Pairs,
    dilation: Ints,
    groups: int,
    last: bool,
) -> Tensor:
    shared = [min(pair) for pair in padding]
    grown = [size + sum(pair) - 2 * min(pair) for size, pair in zip(sizes, padding, strict=True)]
    # Only its shape is read, but a view that is not contiguous would be copied.
    blank = g.new_empty((g.shape[0], weight.shape[1] * groups, *grown))
    found = _convolution_backward(g, blank, weight, (stride, shared, dilation, groups), 0)
    for axis, (size, pair) in enumerate(zip(sizes, padding, strict=True), 2):
        found = found if pair[0] == pair[1] else found.narrow(axis, pair[0] - min(pair), size)
    return found


@kernel(backward_spatial.convolve_weight_gradient, dtypes=_FULL, when=_is_channels_first)
def convolve_weight_gradient(
    g: Tensor, x: Tensor, sizes: Ints, stride: Ints, padding: Pairs, dilation: Ints, groups: int, last: bool
) -> Tensor:
    shared = [min(pair) for pair in padding]
    blank = g.new_empty((g.shape[1], x.shape[1] // groups, *sizes))
    return _convolution_backward(
        g, pad_beyond(x, padding, shared, 0), blank, (stride, shared, dilation, groups), 1
    )


def _is_native_pool(
    x: Spec, size: Ints, stride: Ints, padding: Pairs, dilation: Ints, last: bool
) -> Condition:
    windows = zip(size, padding, dilation, strict=True)
    plain = [
        (before == after) & (2 * before <= width) & (gap == 1) for width, (before, after), gap in windows
    ]
    return all_of([x.size > 0, not last, *plain])


@kernel(backward_spatial.window_argmax, dtypes=_FULL, when=_is_native_pool)
def window_argmax(x: Tensor, size: Ints, stride: Ints, padding: Pairs, *_options: Any) -> tuple[Tensor, ...]:
    pool = (aten.max_pool1d_with_indices, aten.max_pool2d_with_indices, aten.max_pool3d_with_indices)
    return tuple(pool[len(size) - 1].default(x, size, stride, [before for before, _ in padding]))


@kernel(
    backward_spatial.window_max_gradient,
    dtypes=_FULL,
    when=lambda g, places, sizes, *window: _is_native_pool(g, *window),
)
def window_max_gradient(g: Tensor, places: Tensor, sizes: Ints, *_window: Any) -> Tensor:
    planes = g.new_zeros((*g.shape[:2], math.prod(sizes)))
    return planes.scatter_add_(2, places.flatten(2), g.flatten(2)).unflatten(2, sizes)
