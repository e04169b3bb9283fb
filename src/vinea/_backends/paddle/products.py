"""Kernels for the matrix product."""

import paddle
from numpy import broadcast_shapes
from paddle import _C_ops as native

from vinea._backends.paddle.backend import kernel
from vinea._backends.paddle.integers import left_shift, right_shift
from vinea._backends.paddle.movement import slice_axis
from vinea._backends.paddle.tensors import Tensor, constant, plain_matmul, shaped, stretched
from vinea._core.dtypes import BOOL, FLOATING, INTEGRAL
from vinea._core.kernel import VIA_FLOAT32
from vinea._ops import products

# This many products of two digits add up exactly in float64.
_DIGIT_BITS = 16
MOST_TERMS = 2**20


@kernel(products.matmul, dtypes=FLOATING, via=VIA_FLOAT32, validates=True)
def matmul(x1: Tensor, x2: Tensor) -> Tensor:
    left = x1.shape
    if len(left) > 2 and (0 in left or 0 in x2.shape):
        # Paddle does not compare the leading axes of empty operands.
        broadcast_shapes(tuple(left)[:-2], tuple(x2.shape)[:-2])
    if x1.stop_gradient and x2.stop_gradient:
        return plain_matmul(x1, x2)
    return _differentiable_matmul(x1, x2)


def _differentiable_matmul(x1: Tensor, x2: Tensor) -> Tensor:
    """Broadcast the leading axes first: Paddle's gradient fails to sum over some patterns of them."""
    left, right = tuple(x1.shape), tuple(x2.shape)
    if not left or not right or left[:-2] == right[:-2] or (len(right) == 2 and 2 <= len(left) <= 4):
        return native.matmul(x1, x2, False, False)
    batch = broadcast_shapes(left[:-2], right[:-2])
    x1 = stretched(x1, (*batch, *(left[-2:] if len(left) > 1 else (1, *left))))
    x2 = x2 if len(right) > 1 else shaped(x2, (*right, 1))
    product = native.matmul(x1, stretched(x2, (*batch, *tuple(x2.shape)[-2:])), False, False)
    return shaped(product, (*batch, *left[-2:-1], *(right[-1:] if len(right) > 1 else ())))


@kernel(products.matmul, dtypes=BOOL)
def matmul_bool(x1: Tensor, x2: Tensor) -> Tensor:
    return native.cast(matmul(native.cast(x1, paddle.float32), native.cast(x2, paddle.float32)), paddle.bool)


@kernel(products.matmul, dtypes=INTEGRAL)
def matmul_integers(x1: Tensor, x2: Tensor) -> Tensor:
    """Multiply digit by digit in float64, which is exact. Paddle's own integer product rounds."""
    terms = x1.shape[-1]
    if terms > MOST_TERMS:
        halves = [
            matmul_integers(
                slice_axis(x1, x1.ndim - 1, start, stop, 1),
                slice_axis(x2, max(x2.ndim - 2, 0), start, stop, 1),
            )
            for start, stop in ((0, terms // 2), (terms // 2, terms))
        ]
        return native.add(*halves)
    left, right = _digits(x1), _digits(x2)
    total = None
    for place, first in enumerate(left):
        # Higher digits of the product wrap away.
        for offset, second in enumerate(right[: len(right) - place]):
            part = native.cast(matmul(first, second), paddle.int64)
            part = left_shift(part, constant((place + offset) * _DIGIT_BITS, part))
            total = part if total is None else native.add(total, part)
    return native.cast(total, x1.dtype)


def _digits(x: Tensor) -> list[Tensor]:
    """Return the unsigned digits of integers in float64, lowest first."""
    wide = native.cast(x, paddle.int64)
    mask = constant(2**_DIGIT_BITS - 1, wide)
    return [
        native.cast(native.bitwise_and(right_shift(wide, constant(shift, wide)), mask), paddle.float64)
        for shift in range(0, 8 * x.element_size(), _DIGIT_BITS)
    ]
