"""Kernels that read and write at positions that a tensor gives.

Indices that Python can read have been checked. The others, as under `torch.compile` or `vmap`, may be
out of range: a read then gives NaN or zero, and a write is dropped.
"""

import math

import torch

from vinea._backends.torch.backend import kernel
from vinea._backends.torch.tensors import COMPUTED, VIA_SIGNED, VIA_WIDER, Tensor, is_readable
from vinea._core.kernel import VIA_FLOAT32
from vinea._ops import gathering

_REDUCTIONS = {"add": "sum", "multiply": "prod", "min": "amin", "max": "amax"}


@kernel(gathering.gather, via=VIA_SIGNED)
def gather(x: Tensor, indices: Tensor, axis: int) -> Tensor:
    shape = (*x.shape[:axis], *indices.shape, *x.shape[axis + 1 :])
    positions = indices.reshape(indices.numel()).to(x.device)
    if is_readable(indices):
        return x.index_select(axis, positions).reshape(shape)
    if x.shape[axis] == 0:
        return x.new_full(shape, _missing(x))
    inside = positions.clamp(0, x.shape[axis] - 1)
    valid = (inside == positions).reshape(positions.shape[0], *[1] * (x.ndim - axis - 1))
    return torch.where(valid, x.index_select(axis, inside), x.new_full((), _missing(x))).reshape(shape)


@kernel(gathering.gather_along, dtypes=COMPUTED, when=lambda x, indices, axis: x.shape[axis] > 0)
def gather_along(x: Tensor, indices: Tensor, axis: int) -> Tensor:
    if is_readable(indices):
        return x.gather(axis, indices)
    inside = indices.clamp(0, x.shape[axis] - 1)
    return torch.where(inside == indices, x.gather(axis, inside), x.new_full((), _missing(x)))


def _missing(x: Tensor) -> float:
    return math.nan if x.is_floating_point() or x.is_complex() else 0


@kernel(gathering.scatter, dtypes=COMPUTED, via={**VIA_WIDER, **VIA_FLOAT32})
def scatter(x: Tensor, indices: Tensor, updates: Tensor, mode: str) -> Tensor:
    indices = indices.to(x.device)
    if is_readable(indices):
        return scatter_in_range(x, indices, updates, mode)
    # An extra row takes the writes that are out of range.
    size = x.shape[0]
    extended = torch.cat([x, x.new_zeros((1, *x.shape[1:]))])
    indices = torch.where((indices >= 0) & (indices < size), indices, size)
    return scatter_in_range(extended, indices, updates, mode)[:size]


def scatter_in_range(x: Tensor, indices: Tensor, updates: Tensor, mode: str) -> Tensor:
    if mode == "set":
        # PyTorch's own writes race on duplicates. Find each row's last writer, and read from it instead.
        size = x.shape[0]
        rows = torch.arange(size + indices.shape[0], device=x.device)
        sources = rows[:size].scatter_reduce(0, indices, rows[size:], "amax")
        return torch.cat([x, updates]).index_select(0, sources)
    spread = indices.reshape(indices.shape[0], *[1] * (x.ndim - 1)).expand(updates.shape)
    if mode == "add":
        return x.scatter_add(0, spread, updates)
    return x.scatter_reduce(0, spread, updates, _REDUCTIONS[mode])


@kernel(gathering.true_positions, compilable=False)
def true_positions(mask: Tensor) -> Tensor:
    return torch.nonzero(mask)[:, 0]
