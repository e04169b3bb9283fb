"""Moves whole rows of a tensor at once, for inference on a CPU, where Paddle moves one element at a time.

NumPy only works out which rows, from the sizes. No size may be 0 here.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import paddle
from paddle import _C_ops as native

from vinea._backends.paddle.tensors import CPU, Tensor

#: With fewer elements than this, a row is too short to be worth gathering.
NARROW = 8
# How many row numbers are remembered in all: enough for the layers of a network at one size, in 4 MB.
_MOST_KEPT = 1 << 19
_KEPT: dict[Any, Tensor] = {}


def listing(find: Callable[..., Any]) -> Callable[..., Tensor]:
    """Make a function from sizes to row numbers give a flat tensor, and remember it."""

    def listed(*sizes: Any) -> Tensor:
        known = _KEPT.get((find, sizes))
        if known is not None:
            return known
        numbers = np.ascontiguousarray(find(*sizes), np.int64).ravel()
        if numbers.size + sum([kept.shape[0] + 1024 for kept in list(_KEPT.values())]) > _MOST_KEPT:
            _KEPT.clear()
        tensor = paddle.base.core.eager.Tensor(numbers, CPU, False, False, "", True)
        if numbers.size <= _MOST_KEPT:
            _KEPT[find, sizes] = tensor
        return tensor

    return listed


def gathered(x: Tensor, width: int, numbers: Tensor) -> Tensor:
    """Read `x` as rows of `width`, and return those that `numbers` lists. The one past the last is zeros."""
    table = native.reshape(x, [-1, width])
    # Unlike `gather`, `embedding` copies on every thread.
    return native.embedding(numbers, table, table.shape[0], False)


@listing
def _permuted_rows(shape: tuple[int, ...], axes: tuple[int, ...]) -> Any:
    return np.arange(math.prod(shape)).reshape(shape).transpose(axes)


def permuted(x: Tensor, axes: tuple[int, ...]) -> Tensor:
    """Permute all axes but the last."""
    shape = tuple(x.shape)
    numbers = _permuted_rows(shape[:-1], axes[:-1])
    return native.reshape(gathered(x, shape[-1], numbers), [shape[axis] for axis in axes])
