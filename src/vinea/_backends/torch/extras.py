"""Kernels for composite ops whose bodies are much slower than PyTorch's own functions."""

import math
from typing import Any

import torch

from vinea._backends.torch.backend import kernel
from vinea._backends.torch.tensors import COMPUTED, Tensor, is_readable
from vinea._core.dtypes import BOOL, FLOATING, HALF
from vinea._core.kernel import VIA_FLOAT32
from vinea._ops import divisors, einsum, quantiles, ranking, searching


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


@kernel(ranking.top_k, dtypes=COMPUTED - BOOL, via=VIA_FLOAT32)
def top_k(x: Tensor, k: int, axis: int, largest: Any) -> tuple[Tensor, Tensor]:
    indices = _top_positions(x.detach().movedim(axis, -1), k, bool(largest)).movedim(-1, axis)
    return torch.gather(x, axis, indices), indices


def _top_positions(rows: Tensor, k: int, largest: bool) -> Tensor:
    """PyTorch's `topk` breaks ties at will."""
    if rows.is_cpu and is_readable(rows) and 0 < k < rows.shape[-1]:
        values, indices = torch.topk(rows, k + 1, largest=largest)
        # With no tie at the cut it chose the right elements, and only their order needs mending.
        if (torch.gt if largest else torch.lt)(values[..., k - 1], values[..., k]).all():
            chosen = indices[..., :k].sort().values
            return chosen.gather(-1, rows.gather(-1, chosen).argsort(descending=largest, stable=True))
    if rows.element_size() > 4 or rows.shape[-1] > 2**32:
        return rows.argsort(descending=largest, stable=True)[..., :k]
    # With its position in the low bits, no value ties with another.
    positions = torch.arange(rows.shape[-1], device=rows.device)
    keys = torch.add(-positions if largest else positions, _ordered_integers(rows).long(), alpha=2**32)
    return torch.topk(keys, k, largest=largest).indices


@kernel(quantiles.median, via=VIA_FLOAT32, when=lambda x, axis, keepdims: len(axis) > 0 and x.size > 0)
def median(x: Tensor, axis: tuple[int, ...], keepdims: Any) -> Tensor:
    # PyTorch's own median is the lower of the middle two.
    rows = x.movedim(axis, tuple(range(-len(axis), 0))).flatten(-len(axis))
    low, high = [
        rows.kthvalue(place + 1).values for place in ((rows.shape[-1] - 1) // 2, rows.shape[-1] // 2)
    ]
    total = low + high
    middle = torch.where(total.isfinite(), total / 2, low / 2 + high / 2).masked_fill(
        rows.isnan().any(-1), math.nan
    )
    return (
        middle.reshape([1 if place in axis else size for place, size in enumerate(x.shape)])
        if keepdims
        else middle
    )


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
