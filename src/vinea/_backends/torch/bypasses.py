"""Quick ways through eager calls of composite ops. See `_core.bypass`."""

import math
from typing import Any

import torch

from vinea._backends.bypasses import COMMON
from vinea._backends.torch.backend import bypass
from vinea._backends.torch.elementwise import convert, is_number
from vinea._backends.torch.reductions import mean
from vinea._backends.torch.tensors import COMPUTED, Tensor, has_observer
from vinea._core.dtypes import DType, float32, float64
from vinea._ops import arithmetic, casting, creation, gathering, reductions, slicing

# This kernel raises for all that its op refuses, so there is no need to look at the shapes first.
bypass(reductions.mean, dtypes=frozenset({float32, float64}))(mean)


def _is_ordinary(x: Tensor) -> bool:
    """Whether `x` is dense and on the CPU, where an operator raises at once."""
    return type(x) is torch.Tensor and x.is_cpu and x.layout is torch.strided and not x.is_nested


@bypass(arithmetic.clip, dtypes=frozenset({float32, float64}))
def clip(x: Tensor, low: Tensor | None, high: Tensor | None) -> Tensor | None:
    if low is None or high is None or low.ndim or high.ndim or not _is_ordinary(x) or has_observer():
        return None
    if x.requires_grad or low.requires_grad or high.requires_grad:
        return None
    # PyTorch's loop for numbers is the quicker one.
    least, most = low.item(), high.item()
    return torch.clamp(x, least, most) if least <= most else None


@bypass(arithmetic.sign, dtypes=COMMON)
def sign(x: Tensor) -> Tensor | None:
    # PyTorch's gives 0 for NaN.
    is_plain = _is_ordinary(x) and not has_observer() and not math.isnan(x.detach().sum())
    return torch.sign(x) if is_plain else None


@bypass(arithmetic.pow, dtypes=frozenset({float32, float64}))
def root(x1: Tensor, x2: Tensor) -> Tensor | None:
    if not is_number(x2, x1) or x2.item() != 0.5 or not _is_ordinary(x1) or has_observer():
        return None
    # A square root differs from the power at -0.0 and -inf.
    return torch.sqrt(x1) if x1.detach().amin().item() > 0 else None


@bypass(casting.convert, dtypes=COMMON)
def astype(x: Tensor, dtype: DType) -> Tensor | None:
    return convert(x, dtype) if _is_ordinary(x) else None


@bypass(creation.zeros_like, dtypes=COMMON)
def zeros_like(x: Tensor, dtype: DType | None, device: str | None) -> Tensor | None:
    return (
        torch.zeros(x.shape, dtype=x.dtype, device=x.device)
        if dtype is None and device is None and _is_ordinary(x)
        else None
    )


@bypass(slicing.stack, dtypes=COMPUTED)
def stack(arrays: tuple[Tensor, ...], axis: Any) -> Tensor | None:
    return torch.stack(arrays, axis) if type(axis) is int and _is_ordinary(arrays[0]) else None


@bypass(gathering.take, dtypes=COMPUTED)
def take(x: Tensor, indices: Tensor, axis: int | None) -> Tensor | None:
    if (axis is None and x.ndim != 1) or not x.numel() or not indices.ndim or not _is_ordinary(x):
        return None
    if has_observer():
        return None
    # PyTorch checks the indices as it reads, and raises for a negative one too.
    axis = axis or 0
    if indices.ndim == 1:
        return torch.index_select(x, axis, indices)
    return torch.index_select(x, axis, indices.flatten()).unflatten(axis, indices.shape)
