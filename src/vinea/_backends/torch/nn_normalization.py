"""The norms and attention."""

import math
from typing import Any

import torch
from torch.nn import functional

from vinea._backends.torch.backend import kernel
from vinea._backends.torch.tensors import Tensor
from vinea._core.kernel import VIA_FLOAT32
from vinea._core.spec import Spec
from vinea._ops.nn import attention, normalization
from vinea._shapes import proved, same_size

VECTOR_WIDTH = 16

kernel(normalization.layer_norm)(functional.layer_norm)
kernel(normalization.rms_norm)(functional.rms_norm)


def _uses_running_statistics(
    x: Spec, mean: Any, variance: Any, weight: Any, bias: Any, *options: Any
) -> bool:
    training, _, eps = options
    return not training and mean is not None and variance is not None and eps > 0


@kernel(normalization.batch_norm, when=_uses_running_statistics)
def batch_norm(x: Tensor, mean: Tensor, variance: Tensor, weight: Any, bias: Any, *options: Any) -> Tensor:
    if not (mean.requires_grad or variance.requires_grad):
        return functional.batch_norm(x, mean, variance, weight, bias, *options)
    # PyTorch's kernel has no gradient for the statistics.
    shape = (-1, *[1] * (x.ndim - 2))
    scale = torch.rsqrt(variance + options[-1]) * (1 if weight is None else weight)
    result = (x - mean.reshape(shape)) * scale.reshape(shape)
    return result if bias is None else result + bias.reshape(shape)


@kernel(normalization.group_norm, via=VIA_FLOAT32)
def group_norm(x: Tensor, groups: int, weight: Any, bias: Any, eps: float) -> Tensor:
    # PyTorch's own folds the mean into the shift, which loses the digits of values with a large offset.
    size = x.shape[1] // groups * math.prod(x.shape[2:])
    result = functional.layer_norm(x.reshape(x.shape[0], groups, size), (size,), eps=eps).reshape(x.shape)
    shape = (x.shape[1], *[1] * (x.ndim - 2))
    if weight is not None and bias is not None:
        return torch.addcmul(bias.reshape(shape), result, weight.reshape(shape))
    result = result if weight is None else result * weight.reshape(shape)
    return result if bias is None else result + bias.reshape(shape)


@kernel(attention.scaled_dot_product_attention, versions=">=2.5", when=attention.has_plain_heads)
def scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Any,
    dropout_p: float,
    is_causal: bool,
    scale: float | None,
    enable_gqa: bool,
) -> Tensor:
    if mask is None and query.is_cpu and key.shape[2] < VECTOR_WIDTH:
        # With so few keys and no mask, PyTorch takes a row of NaN for a masked one, and gives zeros.
        mask = query.new_zeros((1, 1, 1, key.shape[2]))
    if mask is not None:
        mask = mask if mask.dtype == torch.bool else mask.to(query.dtype)
        mask = mask if mask.ndim == 4 else mask[(None,) * (4 - mask.ndim)]
        if is_causal:
            visible = torch.ones(query.shape[2], key.shape[2], dtype=torch.bool, device=query.device).tril()
            mask = mask & visible if mask.dtype == torch.bool else torch.where(visible, mask, -math.inf)
    return functional.scaled_dot_product_attention(
        query, key, value, mask, is_causal=bool(is_causal) and mask is None, scale=scale
    )


def _shares_heads(query: Spec, key: Spec, value: Spec, mask: Any, dropout_p: float, *options: Any) -> bool:
    """Whether groups of heads share keys and values, and one mask."""
    is_causal, _, enable_gqa = options
    if (
        not enable_gqa
        or is_causal
        or query.ndim != 4
        or not attention.has_plain_heads(key, key, value, None, dropout_p)
    ):
        return False
    is_common = mask is None or mask.ndim < 3 or same_size(mask.shape[-3], 1)
    return (
        is_common
        and same_size(query.shape[0], key.shape[0])
        and all([proved(size > 0) for size in query.shape])
    )


@kernel(attention.scaled_dot_product_attention, versions=">=2.5", when=_shares_heads)
def grouped_attention(query: Tensor, key: Tensor, value: Tensor, mask: Any, *options: Any) -> Tensor:
    # A group's heads become further queries of one head, so that each key is read once and never copied.
    batch, heads, length, features = query.shape
    copies = heads // key.shape[1]
    if mask is not None and mask.ndim >= 2:
        mask = torch.cat([mask.expand(*mask.shape[:-2], length, -1)] * copies, -2)
    query = query.reshape(batch, key.shape[1], copies * length, features)
    result = scaled_dot_product_attention(query, key, value, mask, *options)
    return result.reshape(batch, heads, length, value.shape[3])
