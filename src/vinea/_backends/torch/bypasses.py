"""Quick ways through eager calls of composite ops. See `_core.bypass`."""

import math
from typing import Any

import torch

from vinea._backends.bypasses import COMMON
from vinea._backends.torch.backend import bypass
from vinea._backends.torch.elementwise import clip
from vinea._backends.torch.reductions import mean
from vinea._backends.torch.tensors import COMPUTED, Tensor, has_observer
from vinea._core.dtypes import float32, float64
from vinea._ops import arithmetic, gathering, reductions, slicing

# These kernels raise for all that their ops refuse, so there is no need to look at the shapes first.
bypass(reductions.mean, dtypes=frozenset({float32, float64}))(mean)
bypass(arithmetic.clip, dtypes=frozenset({float32, float64}))(clip)


def _is_ordinary(x: Tensor) -> bool:
    """Whether `x` is dense and on the CPU, where an operator raises at once."""
    return type(x) is torch.Tensor and x.is_cpu and x.layout is torch.strided and not x.is_nested


@bypass(arithmetic.sign, dtypes=COMMON)
def sign(x: Tensor) -> Tensor | None:
    # PyTorch's gives 0 for NaN.
    is_plain = _is_ordinary(x) and not has_observer() and not math.isnan(x.detach().sum())
    return torch.sign(x) if is_plain else None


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
