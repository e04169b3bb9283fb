"""The uint64 kernels that depend on order. No wider dtype can stand in, so they work on its bits as int64."""

from typing import Any

import torch

from vinea._backends.torch import indexing, reductions
from vinea._backends.torch.backend import kernel
from vinea._backends.torch.tensors import Tensor, from_ordered, to_ordered
from vinea._core.dtypes import uint64
from vinea._ops import arithmetic, bitwise, comparison, gathering, sorting
from vinea._ops import reductions as ops

_UINT64 = frozenset({uint64})
_LOW_63_BITS = 2**63 - 1


@kernel(comparison.less, dtypes=_UINT64)
def less(x1: Tensor, x2: Tensor) -> Tensor:
    return to_ordered(x1) < to_ordered(x2)


@kernel(comparison.less_equal, dtypes=_UINT64)
def less_equal(x1: Tensor, x2: Tensor) -> Tensor:
    return to_ordered(x1) <= to_ordered(x2)


@kernel(arithmetic.maximum, dtypes=_UINT64)
def maximum(x1: Tensor, x2: Tensor) -> Tensor:
    return from_ordered(torch.maximum(to_ordered(x1), to_ordered(x2)))


@kernel(arithmetic.minimum, dtypes=_UINT64)
def minimum(x1: Tensor, x2: Tensor) -> Tensor:
    return from_ordered(torch.minimum(to_ordered(x1), to_ordered(x2)))


@kernel(arithmetic.floored_quotient, dtypes=_UINT64)
def floor_divide(x1: Tensor, x2: Tensor) -> Tensor:
    return _quotient(x1.to(torch.int64), x2.to(torch.int64)).to(torch.uint64)


@kernel(arithmetic.remainder, dtypes=_UINT64)
def remainder(x1: Tensor, x2: Tensor) -> Tensor:
    dividend, divisor = x1.to(torch.int64), x2.to(torch.int64)
    return torch.where(divisor == 0, 0, dividend - _quotient(dividend, divisor) * divisor).to(torch.uint64)


def _quotient(dividend: Tensor, divisor: Tensor) -> Tensor:
    # Half of the dividend fits int64. Twice its quotient is right, or short by one.
    half = (dividend >> 1) & _LOW_63_BITS
    estimate = torch.where(divisor > 0, half // divisor.clamp(min=1) * 2, 0)
    is_short = to_ordered(dividend - estimate * divisor) >= to_ordered(divisor)
    return torch.where(divisor == 0, 0, estimate + is_short)


@kernel(arithmetic.pow, dtypes=_UINT64)
def pow(x1: Tensor, x2: Tensor) -> Tensor:
    # Modulo 2**64, large powers repeat every 2**62, so the top bit of the exponent can move down one.
    exponent = x2.to(torch.int64)
    exponent = torch.where(exponent < 0, (exponent & _LOW_63_BITS) | 2**62, exponent)
    return torch.pow(x1.to(torch.int64), exponent).to(torch.uint64)


@kernel(bitwise.bitwise_right_shift, dtypes=_UINT64)
def bitwise_right_shift(x1: Tensor, x2: Tensor) -> Tensor:
    bits, count = x1.to(torch.int64), x2.to(torch.int64)
    # Once the top bit is clear, a signed shift brings in zeros.
    shifted = ((bits >> 1) & _LOW_63_BITS) >> (count - 1)
    return torch.where(count == 0, bits, shifted).to(torch.uint64)


@kernel(ops.max, dtypes=_UINT64)
def max(x: Tensor, axis: tuple[int, ...], keepdims: Any) -> Tensor:
    return from_ordered(reductions.max(to_ordered(x), axis, keepdims))


@kernel(ops.min, dtypes=_UINT64)
def min(x: Tensor, axis: tuple[int, ...], keepdims: Any) -> Tensor:
    return from_ordered(reductions.min(to_ordered(x), axis, keepdims))


@kernel(ops.arg_extreme, dtypes=_UINT64)
def arg_extreme(x: Tensor, axis: int, largest: bool) -> Tensor:
    return reductions.arg_extreme(to_ordered(x), axis, largest)


@kernel(sorting.ascending_order, dtypes=_UINT64)
def ascending_order(x: Tensor, axis: int) -> Tensor:
    return reductions.ascending_order(to_ordered(x), axis)


@kernel(ops.accumulate, dtypes=_UINT64)
def accumulate(x: Tensor, axis: int, mode: str) -> Tensor:
    if mode in ("min", "max"):
        return from_ordered(reductions.accumulate(to_ordered(x), axis, mode))
    return reductions.accumulate(x.to(torch.int64), axis, mode).to(torch.uint64)


@kernel(gathering.scatter, dtypes=_UINT64)
def scatter(x: Tensor, indices: Tensor, updates: Tensor, mode: str) -> Tensor:
    if mode in ("min", "max"):
        return from_ordered(indexing.scatter(to_ordered(x), indices, to_ordered(updates), mode))
    return indexing.scatter(x.to(torch.int64), indices, updates.to(torch.int64), mode).to(torch.uint64)
