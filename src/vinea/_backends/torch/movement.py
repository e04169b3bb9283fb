"""Kernels that create tensors or move their elements in a regular way."""

from typing import Any

import torch

from vinea._backends.torch.backend import kernel
from vinea._backends.torch.gradients import refuse_gradient
from vinea._backends.torch.tensors import (
    COMPUTED,
    TO_TORCH,
    VIA_SIGNED,
    Tensor,
    innermost,
    is_readable,
    storable,
    torch_device,
)
from vinea._core.dtypes import FLOATING, ORDERED, DType
from vinea._ops import creation, reinterpreting, shaping, slicing
from vinea._shapes import all_of


@kernel(creation.fill)
def fill(shape: tuple[int, ...], value: Any, dtype: DType, device: str | None) -> Tensor:
    native = TO_TORCH[dtype]
    return torch.full(shape, storable(value, native), dtype=native, device=torch_device(device))


@kernel(creation.iota)
def iota(size: int, dtype: DType, device: str | None) -> Tensor:
    return torch.arange(size, dtype=TO_TORCH[dtype], device=torch_device(device))


kernel(shaping.reshaped, validates=True)(torch.reshape)
kernel(shaping.permute_dims, validates=True)(torch.permute)
kernel(shaping.swapaxes, validates=True)(torch.transpose)
kernel(slicing.flip, via=VIA_SIGNED, validates=True)(torch.flip)
# PyTorch would keep a size of -1 as it is.
kernel(shaping.broadcast_to)(torch.broadcast_to)
# It would also skip an operand of shape (0,), whatever the others' rank.
kernel(slicing.concatenate)(torch.cat)


@kernel(slicing.slice_axis)
def slice_axis(x: Tensor, axis: int, start: int, stop: int, step: int) -> Tensor:
    # A huge step would overflow the stride, and takes one element as any step past the end does.
    if isinstance(step, int) and step > 2**31:
        step = min(step, max(x.shape[axis], 1))
    return x[(*[slice(None)] * axis, slice(start, stop, step))]


# PyTorch cannot differentiate `slice_scatter` of complex numbers.
@kernel(slicing.update_slice, dtypes=ORDERED, when=lambda x, update, axis, start, step: step <= x.shape[axis])
def update_slice(x: Tensor, update: Tensor, axis: int, start: int, step: int) -> Tensor:
    # Contiguous first: `slice_scatter` copies the strides of `x`, and all of the memory under a view.
    return x.contiguous().slice_scatter(update, axis, start, start + update.shape[axis] * step, step)


def _only_adds(x: Any, widths: Any, value: Any) -> Any:
    return len(widths) == x.ndim and x.ndim > 0 and all_of([width >= 0 for pair in widths for width in pair])


@kernel(slicing.pad_constant, dtypes=COMPUTED, when=_only_adds)
def pad_constant(x: Tensor, widths: tuple[tuple[int, int], ...], value: Any) -> Tensor:
    if x.numel() == 0:
        # PyTorch 2.8 refuses a result with an empty axis.
        sizes = [size + before + after for size, (before, after) in zip(x.shape, widths, strict=True)]
        return x.new_full(sizes, storable(value, x.dtype))
    from_last_axis = [width for pair in widths[::-1] for width in pair]
    return torch.constant_pad_nd(x, from_last_axis, storable(value, x.dtype))


@kernel(slicing.sliding_windows)
def sliding_windows(x: Tensor, axis: int, size: int, step: int, dilation: int) -> Tensor:
    return x.unfold(axis, (size - 1) * dilation + 1, step)[..., ::dilation]


@kernel(reinterpreting.reinterpret, differentiable=False)
def view_dtype(x: Tensor, dtype: DType) -> Tensor:
    if TO_TORCH[dtype] == x.dtype:
        return x.view(x.shape)
    result = _reinterpreted(x.detach().resolve_conj().resolve_neg(), dtype)
    if x.requires_grad and dtype in FLOATING:
        return refuse_gradient(result, [x], "view_dtype reads bits, and has no derivative")
    return result


def _reinterpreted(x: Tensor, dtype: DType) -> Tensor:
    native, old, new = TO_TORCH[dtype], x.element_size(), dtype.itemsize
    if old != new and x.numel() == 0:
        return x.new_empty((*x.shape[:-1], x.shape[-1] * old // new), dtype=native)
    if old != new and not (is_readable(x) and _can_resize_items(x, new)):
        x = x.clone(memory_format=torch.contiguous_format)
    return x.view(native)


def _can_resize_items(x: Tensor, itemsize: int) -> bool:
    steps = [step * x.element_size() for step in (*x.stride()[:-1], x.storage_offset())]
    return x.stride(-1) == 1 and all([step % itemsize == 0 for step in (*steps, innermost(x).data_ptr())])
