"""Fourier transforms. Paddle's operators get three axes, and never an empty tensor."""

from collections.abc import Callable
from typing import Any

import paddle
from paddle import _C_ops as native

from vinea._backends.paddle.backend import kernel
from vinea._backends.paddle.tensors import Tensor, around, compact, resized, shaped
from vinea._ops.fourier import primitives


def _along(transform: Callable[[Tensor], Tensor], x: Tensor, axis: int, size: int, dtype: Any) -> Tensor:
    shape = resized(x, axis, size)
    if 0 in shape:
        return native.full(shape, 0, dtype, x.place)
    return shaped(transform(around(compact(x), axis)), shape)


@kernel(primitives.complex_transform)
def complex_transform(x: Tensor, axis: int, norm: str, inverse: bool) -> Tensor:
    return _along(lambda x: native.fft_c2c(x, [1], norm, not inverse), x, axis, x.shape[axis], x.dtype)


@kernel(primitives.real_transform)
def real_transform(x: Tensor, axis: int, norm: str) -> Tensor:
    dtype = paddle.complex128 if x.dtype == paddle.float64 else paddle.complex64
    return _along(lambda x: native.fft_r2c(x, [1], norm, True, True), x, axis, x.shape[axis] // 2 + 1, dtype)


@kernel(primitives.inverse_real_transform)
def inverse_real_transform(x: Tensor, axis: int, norm: str, n: int) -> Tensor:
    dtype = paddle.float64 if x.dtype == paddle.complex128 else paddle.float32
    return _along(lambda x: native.fft_c2r(x, [1], norm, False, n), x, axis, n, dtype)
