"""Shortcuts on the CPU: writes to memory that is no longer needed, and oneDNN's own entries.

oneDNN's fused rectifiers turn NaN into 0, so those run in place afterwards, while the result is in cache.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch.nn import functional

from vinea._backends.torch import nn_convolution, nn_fused
from vinea._backends.torch.backend import shortcut
from vinea._backends.torch.nn_convolution import Ints, Pairs
from vinea._backends.torch.nn_normalization import scaled_dot_product_attention
from vinea._backends.torch.tensors import COMPUTED, Tensor
from vinea._ops import arithmetic, gathering
from vinea._ops.nn import activations, convolution, fused, rectifiers

_ONEDNN = torch.ops.mkldnn
_HAS_ONEDNN = (
    torch.backends.mkldnn.is_available()
    and torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    and all(hasattr(_ONEDNN, name) for name in ("_linear_pointwise", "_convolution_pointwise_"))
)
_IN_PLACE: dict[str, Callable[[Tensor], Tensor]] = {
    **nn_fused.ACTIVATIONS,
    "relu": torch.relu_,
    "relu6": partial(functional.relu6, inplace=True),
    "gelu_tanh": partial(torch.ops.aten.gelu_.default, approximate="tanh"),
    "silu": partial(functional.silu, inplace=True),
    "hardswish": partial(functional.hardswish, inplace=True),
    "sigmoid": torch.sigmoid_,
    "tanh": torch.tanh_,
}
# The activations that oneDNN is right for at NaN and the infinities, with its name and algorithm for each.
_POST_OPS = {"gelu_tanh": ("gelu", "tanh"), "silu": ("swish", "")}
# With fewer rows, entering oneDNN costs more than it saves.
_MANY_ROWS = 256
# With more weights than the second cache holds, its product can take twice as long as PyTorch's.
_MOST_WEIGHTS = 3 << 18
# oneDNN keeps code for each shape, so it gets only multiples of this, and memory stays flat over lengths.
_ROW_STEP = 64
# oneDNN repacks filters at each call. With this many weights for each place of the result, a plain product
# is quicker. A filter larger than 1 by 1 needs more, as its windows must be copied first.
_POINTWISE_WEIGHTS, _WINDOWED_WEIGHTS = 1024, 16384

shortcut(arithmetic.add, overwrites=0)(torch.Tensor.add_)
shortcut(arithmetic.add, overwrites=1)(lambda x1, x2: x2.add_(x1))
shortcut(arithmetic.multiply, overwrites=0)(torch.Tensor.mul_)
shortcut(arithmetic.multiply, overwrites=1)(lambda x1, x2: x2.mul_(x1))
shortcut(arithmetic.subtract, overwrites=0)(torch.Tensor.sub_)
shortcut(arithmetic.divide, overwrites=0)(torch.Tensor.div_)
shortcut(rectifiers.relu, overwrites=0)(_IN_PLACE["relu"])
shortcut(activations.silu, overwrites=0)(_IN_PLACE["silu"])
shortcut(activations.sigmoid, overwrites=0)(_IN_PLACE["sigmoid"])


@shortcut(gathering.gather, dtypes=COMPUTED)
def gather(x: Tensor, indices: Tensor, axis: int) -> Tensor:
    shape = (*x.shape[:axis], *indices.shape, *x.shape[axis + 1 :])
    return x.index_select(axis, indices.flatten()).reshape(shape)


@shortcut(fused.fused_linear, overwrites=3)
def linear_onto(x: Tensor, weight: Tensor, bias: Any, residual: Tensor, activation: str) -> Tensor:
    if not residual.is_contiguous() or residual.numel() == 0:
        return linear(x, weight, bias, residual, activation)
    rows = residual.view(-1, weight.shape[1])
    (rows if bias is None else rows.add_(bias)).addmm_(x.reshape(rows.shape[0], weight.shape[0]), weight)
    return _IN_PLACE[activation](residual)


@shortcut(fused.fused_linear)
def linear(x: Tensor, weight: Tensor, bias: Any, residual: Any, activation: str) -> Tensor:
    *batch, depth = x.shape
    rows = x.reshape(math.prod(batch), depth)
    is_large = rows.shape[0] >= _MANY_ROWS and rows.shape[0] % _ROW_STEP == 0
    if residual is None and is_large and weight.numel() <= _MOST_WEIGHTS and _suits_onednn(rows, weight):
        return _onednn_linear(rows, weight.T, bias, activation).view(*batch, weight.shape[1])
    result = torch.mm(rows, weight) if bias is None else torch.addmm(bias, rows, weight)
    return _finished(result.view(*batch, weight.shape[1]), residual, activation)


def _onednn_linear(rows: Tensor, weight: Tensor, bias: Any, activation: str) -> Tensor:
    product = partial(_ONEDNN._linear_pointwise.default, rows, weight, _dense(bias))
    if activation == "gelu":
        # oneDNN's goes wrong from half the largest float up, and then gives no finite number.
        result = product("gelu", [], "none")
        if math.isfinite(result.sum().item()):
            return result
    name, algorithm = _POST_OPS.get(activation, ("none", ""))
    return _finished(product(name, [], algorithm), None, activation if name == "none" else "none")


@shortcut(convolution.convolve)
def plain_convolve(x: Tensor, weight: Tensor, bias: Any, *options: Any) -> Tensor:
    return convolve(x, weight, bias, None, "none", *options)


def convolve(
    x: Tensor,
    weight: Tensor,
    bias: Any,
    residual: Any,
    activation: str,
    stride: Ints,
    padding: Pairs,
    dilation: Ints,
    groups: int,
    channels_last: bool,
    *,
    overwrite: bool = False,
) -> Tensor:
    pads = [before for before, after in padding if before == after]
    is_native = (
        len(pads) == len(padding)
        and not channels_last
        and _is_channels_last(weight)
        and _suits_onednn(x, weight)
    )
    if is_native and groups == 1 and dilation == (1, 1) and _has_few_places(x, weight, stride):
        return _finished(_by_product(x, weight, bias, stride, pads), residual, activation)
    if not is_native or not nn_convolution.is_ordinary(x, weight, stride, pads, dilation):
        result = nn_convolution.convolve(x, weight, bias, stride, padding, dilation, groups, channels_last)
        return _finished(result, residual, activation)
    arguments = (
        x.contiguous(memory_format=torch.channels_last),
        weight,
        _dense(bias),
        pads,
        stride,
        dilation,
        groups,
    )
    if overwrite and _is_channels_last(residual):
        _ONEDNN._convolution_pointwise_.binary(residual, *arguments, "add", None, None, [], None)
        return _finished(residual, None, activation)
    name, algorithm = _POST_OPS.get(activation if residual is None else "none", ("none", ""))
    result = _ONEDNN._convolution_pointwise.default(*arguments, name, [], algorithm)
    return _finished(result, residual, activation if name == "none" else "none")


shortcut(fused.fused_convolve, overwrites=3)(partial(convolve, overwrite=True))
shortcut(fused.fused_convolve)(convolve)


def _has_few_places(x: Tensor, weight: Tensor, stride: Ints) -> bool:
    places = x.shape[0] * x.shape[2] * x.shape[3] // (stride[0] * stride[1])
    enough = _POINTWISE_WEIGHTS if weight.shape[2:] == (1, 1) else _WINDOWED_WEIGHTS
    return bool(weight.numel() >= places * enough)


def _by_product(x: Tensor, weight: Tensor, bias: Any, stride: Ints, pads: list[int]) -> Tensor:
    filters, _, height, width = weight.shape
    x = x.permute(0, 2, 3, 1)
    if any(pads):
        x = torch.constant_pad_nd(x, (0, 0, pads[1], pads[1], pads[0], pads[0]))
    windows = x.unfold(1, height, stride[0]).unfold(2, width, stride[1]).permute(0, 1, 2, 4, 5, 3)
    matrix = weight.permute(0, 2, 3, 1).reshape(filters, -1)
    rows = _onednn_linear(windows.reshape(-1, matrix.shape[1]), matrix, bias, "none")
    return rows.view(*windows.shape[:3], filters).permute(0, 3, 1, 2)


@shortcut(fused.fused_attention)
def attention(query: Tensor, key: Tensor, value: Tensor, mask: Any, scale: float, hidden: float) -> Tensor:
    result = scaled_dot_product_attention(query, key, value, mask, 0.0, False, scale, False)
    # It differs from the steps only in rows that it makes zeros or NaN throughout.
    if result[..., 0].abs().min().item() > 0:
        return result
    return nn_fused.fused_attention(query, key, value, mask, scale, hidden)


def _finished(result: Tensor, residual: Any, activation: str) -> Tensor:
    return _IN_PLACE[activation](result if residual is None else result.add_(residual))


def _suits_onednn(x: Tensor, weight: Tensor) -> bool:
    is_on = _HAS_ONEDNN and torch.backends.mkldnn.enabled
    return bool(is_on and x.dtype == torch.float32 and x.numel() and weight.numel())


def _is_channels_last(x: Tensor) -> bool:
    return bool(x.ndim == 4 and x.is_contiguous(memory_format=torch.channels_last))


def _dense(bias: Any) -> Any:
    return None if bias is None else bias.contiguous()
