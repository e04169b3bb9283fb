"""Kernels that combine elements: reductions, running totals, sorting and the matrix product.

PyTorch reads an empty tuple of axes as all of them, so each reduction answers that case itself.
"""

from typing import Any

import torch

from vinea._backends.torch.backend import kernel
from vinea._backends.torch.tensors import COMPUTED, VIA_SIGNED, VIA_WIDER, Tensor
from vinea._core.dtypes import FLOATING, INTEGRAL, REAL_FLOATING, DType, bool_, float32, uint8
from vinea._core.kernel import VIA_FLOAT32
from vinea._core.spec import product
from vinea._ops import products, reductions, sorting
from vinea._shapes import all_of

# In half precision PyTorch rounds partial results: between threads, and between axes.
_VIA_ACCUMULATOR = {**VIA_SIGNED, **VIA_FLOAT32}


@kernel(reductions.sum, dtypes=FLOATING, via=VIA_FLOAT32, validates=True)
def sum(x: Tensor, axis: tuple[int, ...], dtype: DType, keepdims: Any) -> Tensor:
    if not keepdims and axis and len(axis) == x.ndim:
        return torch.sum(x)  # PyTorch takes a microsecond to read the other arguments.
    return torch.sum(x, axis, bool(keepdims)) if axis else x.clone()


@kernel(reductions.sum, dtypes=INTEGRAL, via=VIA_SIGNED, validates=True)
def integer_sum(x: Tensor, axis: tuple[int, ...], dtype: DType, keepdims: Any) -> Tensor:
    return torch.sum(x, axis, bool(keepdims), dtype=x.dtype) if axis else x.clone()


@kernel(reductions.prod, via=_VIA_ACCUMULATOR, validates=True)
def prod(x: Tensor, axis: tuple[int, ...], dtype: DType, keepdims: Any) -> Tensor:
    for position in sorted(axis, reverse=True):
        x = torch.prod(x, position, bool(keepdims), dtype=x.dtype)
    return x if axis else x.clone()


@kernel(reductions.max, dtypes=COMPUTED, via=VIA_WIDER, validates=True)
def max(x: Tensor, axis: tuple[int, ...], keepdims: Any) -> Tensor:
    return torch.amax(x, axis, bool(keepdims)) if axis else x.clone()


@kernel(reductions.min, dtypes=COMPUTED, via=VIA_WIDER, validates=True)
def min(x: Tensor, axis: tuple[int, ...], keepdims: Any) -> Tensor:
    return torch.amin(x, axis, bool(keepdims)) if axis else x.clone()


@kernel(reductions.any, validates=True)
def any(x: Tensor, axis: tuple[int, ...], keepdims: Any) -> Tensor:
    return torch.any(x, axis, bool(keepdims)) if axis else x.clone()


@kernel(reductions.all, validates=True)
def all(x: Tensor, axis: tuple[int, ...], keepdims: Any) -> Tensor:
    return torch.all(x, axis, bool(keepdims)) if axis else x.clone()


@kernel(reductions.mean, dtypes=REAL_FLOATING, via=VIA_FLOAT32, validates=True)
def mean(x: Tensor, axis: tuple[int, ...], keepdims: Any) -> Tensor:
    if not keepdims and axis and len(axis) == x.ndim:
        return torch.mean(x)
    return torch.mean(x, axis, bool(keepdims)) if axis else x.clone()


def _has_freedom(x: Any, axis: tuple[int, ...], correction: Any, keepdims: Any) -> Any:
    """Whether there is something to divide by. If not, PyTorch warns and may give infinity for NaN."""
    count = product([x.shape[position] for position in axis])
    return len(axis) > 0 and all_of([x.size > 0, count > int(correction)])


@kernel(reductions.var, dtypes=REAL_FLOATING, via=VIA_FLOAT32, when=_has_freedom)
def var(x: Tensor, axis: tuple[int, ...], correction: float, keepdims: Any) -> Tensor:
    return torch.var(x, axis, correction=correction, keepdim=bool(keepdims))


@kernel(reductions.std, dtypes=REAL_FLOATING, via=VIA_FLOAT32, when=_has_freedom)
def std(x: Tensor, axis: tuple[int, ...], correction: float, keepdims: Any) -> Tensor:
    return torch.std(x, axis, correction=correction, keepdim=bool(keepdims))


@kernel(reductions.arg_extreme, dtypes=COMPUTED, via={**VIA_WIDER, bool_: uint8}, validates=True)
def arg_extreme(x: Tensor, axis: int, largest: bool) -> Tensor:
    return torch.argmax(x, axis) if largest else torch.argmin(x, axis)


@kernel(reductions.accumulate, dtypes=COMPUTED, via={**VIA_WIDER, **VIA_FLOAT32})
def accumulate(x: Tensor, axis: int, mode: str) -> Tensor:
    if mode in ("min", "max"):
        return (torch.cummin if mode == "min" else torch.cummax)(x, axis).values
    return (torch.cumsum if mode == "add" else torch.cumprod)(x, axis, dtype=x.dtype)


@kernel(sorting.ascending_order, dtypes=COMPUTED, via=VIA_WIDER, validates=True)
def ascending_order(x: Tensor, axis: int) -> Tensor:
    return torch.argsort(x, dim=axis, stable=True)


@kernel(sorting.argsort, dtypes=COMPUTED, validates=True)
def argsort(x: Tensor, axis: int, descending: Any, stable: Any) -> Tensor:
    return torch.argsort(x, dim=axis, descending=bool(descending), stable=True)


@kernel(sorting.sort, dtypes=COMPUTED, validates=True)
def sort(x: Tensor, axis: int, descending: Any, stable: Any) -> Tensor:
    return torch.sort(x, dim=axis, descending=bool(descending), stable=True).values


kernel(products.matmul, dtypes=FLOATING, via={bool_: float32}, validates=True)(torch.matmul)


@kernel(products.matmul, dtypes=INTEGRAL, via=VIA_SIGNED)
def integer_matmul(x1: Tensor, x2: Tensor) -> Tensor:
    # PyTorch multiplies integer matrices on the CPU alone.
    if x1.is_cpu or x1.is_meta:
        return torch.matmul(x1, x2)
    return torch.matmul(x1.cpu(), x2.cpu()).to(x1.device)
