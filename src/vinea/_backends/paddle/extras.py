"""Kernels for composite ops whose bodies are much slower than Paddle's own functions."""

from typing import Any

import paddle
from paddle import _C_ops as native

from vinea._backends.paddle.backend import kernel
from vinea._backends.paddle.tensors import Tensor, around, constant, positions, resized, select, shaped
from vinea._core.dtypes import float32, int32
from vinea._core.kernel import VIA_FLOAT32
from vinea._ops import ranking, searching


@kernel(
    searching.searchsorted,
    via=VIA_FLOAT32,
    when=lambda x1, x2, side, sorter: sorter is None and (x1.size > 0) & (x2.size > 0),
)
def searchsorted(x1: Tensor, x2: Tensor, side: str, sorter: None) -> Tensor:
    # Paddle's search puts every infinity last, and loses its way at a NaN.
    wanted = _ordered_integers(native.reshape(x2, [-1]))
    return shaped(native.searchsorted(_ordered_integers(x1), wanted, False, side == "right"), x2.shape)


@kernel(
    ranking.top_k,
    dtypes=frozenset({float32, int32}),
    via=VIA_FLOAT32,
    when=lambda x, k, axis, largest: (k > 0) & (x.size > 0) & (x.shape[axis] <= 2**32),
)
def top_k(x: Tensor, k: int, axis: int, largest: Any) -> tuple[Tensor, Tensor]:
    # Paddle breaks ties at will. With its position in the low bits, no value ties with another.
    lines = around(x, axis)
    order = _ordered_integers(lines)
    places = native.reshape(positions(x.shape[axis], x.place), [-1, 1])
    keys = (native.subtract if largest else native.add)(
        native.multiply(order, constant(2**32, order)), places
    )
    indices = native.topk(keys, k, 1, bool(largest), True)[1]
    shape = resized(x, axis, k)
    return shaped(native.take_along_axis(lines, indices, 1), shape), shaped(indices, shape)


def _ordered_integers(x: Tensor) -> Tensor:
    """Return int64 values in the order of `x`. Both zeros are equal, and every NaN is largest."""
    if not x.is_floating_point():
        return native.cast(x, paddle.int64)
    x = x.detach()
    # Paddle's views misread anything but a whole contiguous array, which `abs` returns.
    bits = native.view_dtype(native.abs(x), paddle.int32 if x.dtype == paddle.float32 else paddle.int64)
    signed = select(native.less_than(x, constant(0, x)), native.subtract(constant(0, bits), bits), bits)
    infinity = native.view_dtype(constant(float("inf"), x, [1]), bits.dtype)
    return native.cast(select(native.isnan(x), native.add(infinity, constant(1, bits)), signed), paddle.int64)
