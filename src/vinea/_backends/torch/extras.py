"""Kernels for composite ops whose bodies are much slower than PyTorch's own functions."""

from typing import Any

import torch

from vinea._backends.torch.backend import kernel
from vinea._backends.torch.tensors import COMPUTED, Tensor
from vinea._core.dtypes import BOOL, FLOATING, HALF
from vinea._core.kernel import VIA_FLOAT32
from vinea._ops import divisors, einsum, ranking, searching

# Their order fits the upper half of an int64, and a position the lower half.
_NARROW = frozenset({dtype for dtype in COMPUTED if dtype.bits <= 32})


@kernel(einsum.contract, dtypes=FLOATING - HALF)
def contract(operands: tuple[Tensor, ...], subscripts: str) -> Tensor:
    return torch.einsum(subscripts.replace(" ", ""), *operands)


@kernel(
    searching.searchsorted,
    dtypes=COMPUTED - BOOL,
    via=VIA_FLOAT32,
    when=lambda x1, x2, side, sorter: sorter is None,
)
def searchsorted(x1: Tensor, x2: Tensor, side: str, sorter: None) -> Tensor:
    # PyTorch's search loses its way at a NaN.
    return torch.searchsorted(
        _ordered_integers(x1).contiguous(), _ordered_integers(x2).contiguous(), side=side
    )


@kernel(
    ranking.top_k, dtypes=_NARROW, via=VIA_FLOAT32, when=lambda x, k, axis, largest: x.shape[axis] <= 2**32
)
def top_k(x: Tensor, k: int, axis: int, largest: Any) -> tuple[Tensor, Tensor]:
    # PyTorch breaks ties at will. With its position in the low bits, no value ties with another.
    order = _ordered_integers(x).movedim(axis, -1).long()
    positions = torch.arange(order.shape[-1], device=x.device)
    keys = torch.add(-positions if largest else positions, order, alpha=2**32)
    indices = torch.topk(keys, k, largest=bool(largest)).indices.movedim(-1, axis)
    return torch.gather(x, axis, indices), indices


def _ordered_integers(x: Tensor) -> Tensor:
    """Return integers in the order of `x`. Both zeros are equal, and every NaN is largest."""
    if not x.is_floating_point():
        return x
    highest = 2 ** (8 * x.element_size() - 1) - 1
    bits = x.detach().view(torch.int32 if x.element_size() == 4 else torch.int64)
    signs = bits >> (8 * x.element_size() - 1)
    return (((bits & highest) ^ signs) - signs).masked_fill(x.isnan(), highest)


@kernel(divisors.gcd, dtypes=COMPUTED)
def gcd(x1: Tensor, x2: Tensor) -> Tensor:
    # The most negative integer has no magnitude, and can leave PyTorch's result negative.
    return torch.gcd(x1, x2).abs()
