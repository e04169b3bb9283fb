"""The fused ops, step by step, as autograd and compilers need them. `shortcuts` has the quick forms."""

from collections.abc import Callable
from typing import Any

import torch
from torch.nn import functional

from vinea._backends.torch.backend import kernel
from vinea._backends.torch.nn_activations import gelu
from vinea._backends.torch.nn_convolution import convolve
from vinea._backends.torch.tensors import Tensor
from vinea._core.dtypes import float32, float64
from vinea._core.spec import Spec
from vinea._ops.nn import attention, fused
from vinea._shapes import same_size

_FULL = frozenset({float32, float64})
ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "none": lambda x: x,
    "relu": torch.relu,
    "relu6": functional.relu6,
    "gelu": lambda x: gelu(x, "none"),
    "gelu_tanh": lambda x: gelu(x, "tanh"),
    "silu": functional.silu,
    "hardswish": functional.hardswish,
    "sigmoid": torch.sigmoid,
    "tanh": torch.tanh,
}


@kernel(fused.fused_linear, dtypes=_FULL)
def fused_linear(x: Tensor, weight: Tensor, bias: Any, residual: Any, activation: str) -> Tensor:
    result = functional.linear(x, weight.T, bias)
    return ACTIVATIONS[activation](result if residual is None else result + residual)


@kernel(fused.fused_convolve, dtypes=_FULL)
def fused_convolve(
    x: Tensor, weight: Tensor, bias: Any, residual: Any, activation: str, *options: Any
) -> Tensor:
    result = convolve(x, weight, bias, *options)
    return ACTIVATIONS[activation](result if residual is None else result + residual)


def _suits_flash(query: Spec, key: Spec, value: Spec, mask: Any, *_options: Any) -> bool:
    return attention.has_plain_heads(query, key, value, mask, 0) and same_size(key.shape[3], value.shape[3])


@kernel(fused.fused_attention, dtypes=_FULL, when=_suits_flash)
def fused_attention(
    query: Tensor, key: Tensor, value: Tensor, mask: Any, scale: float, hidden: float
) -> Tensor:
    scores = (query @ key.mT) * scale
    if mask is not None:
        scores = torch.where(mask, scores, hidden) if mask.dtype == torch.bool else scores + mask
    return torch.softmax(scores, -1) @ value
