"""Kernels that read memory another way, and keep gradients where `view_dtype` would lose them."""

import paddle

from vinea._backends.paddle.backend import kernel
from vinea._ops import reinterpreting


# Paddle's views misread any other layout than a whole contiguous array, and fail on an empty one.
def _whole(x: paddle.Tensor) -> paddle.Tensor:
    return x if x.is_contiguous() and x.offset == 0 else paddle.assign(x)


@kernel(reinterpreting.join_pairs)
def view_as_complex(x: paddle.Tensor) -> paddle.Tensor:
    if 0 in x.shape:
        return paddle.zeros(x.shape[:-1], "complex64" if x.dtype == paddle.float32 else "complex128").to(
            x.place
        )
    return paddle.as_complex(_whole(x))


@kernel(reinterpreting.split_pairs)
def view_as_real(x: paddle.Tensor) -> paddle.Tensor:
    if 0 in x.shape:
        return paddle.zeros([*x.shape, 2], "float32" if x.dtype == paddle.complex64 else "float64").to(
            x.place
        )
    return paddle.as_real(_whole(x))
