"""Kernels that read memory another way, and keep gradients where `view_dtype` would lose them."""

import torch

from vinea._backends.torch.backend import kernel
from vinea._backends.torch.tensors import Tensor, is_readable
from vinea._ops import reinterpreting


@kernel(reinterpreting.join_pairs)
def view_as_complex(x: Tensor) -> Tensor:
    x = x.resolve_neg()
    steps = [step for size, step in zip(x.shape[:-1], x.stride()[:-1], strict=True) if size != 1]
    if is_readable(x) and x.stride(-1) == 1 and all([step % 2 == 0 for step in (*steps, x.storage_offset())]):
        return torch.view_as_complex(x)
    return torch.complex(x[..., 0], x[..., 1])


@kernel(reinterpreting.split_pairs)
def view_as_real(x: Tensor) -> Tensor:
    return torch.view_as_real(x.resolve_conj())


@kernel(
    reinterpreting.as_strided,
    when=lambda x, shape, strides, offset: all([step >= 0 for step in (*strides, offset)]),
)
def as_strided(x: Tensor, shape: tuple[int, ...], strides: tuple[int, ...], offset: int) -> Tensor:
    # Slicing applies the offset, since PyTorch's own counts from the start of the storage.
    return x.contiguous().view(-1)[offset:].as_strided(shape, strides)
