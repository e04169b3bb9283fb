"""Fourier transforms. TensorFlow's work on the last axis, and always divide the inverse by the length."""

import math
from collections.abc import Callable

import tensorflow as tf

from vinea._backends.tensorflow.backend import kernel
from vinea._backends.tensorflow.helpers import Size, Tensor, constant, moved, rank, reshape, sizes, vector
from vinea._ops.fourier import primitives

raw = tf.raw_ops

#: The power of the length that the forward transform is divided by, and the inverse then multiplied by.
_POWERS = {"backward": 0, "ortho": 0.5, "forward": 1}


def _along(transform: Callable[[Tensor], Tensor], x: Tensor, axis: int, n: Size, power: float) -> Tensor:
    """Transform along an axis, and multiply by `n ** power`."""
    last = rank(x) - 1
    x = moved(x, axis, last)
    *batch, size = sizes(x)
    rows = transform(reshape(x, [math.prod(batch), size]))
    if power and isinstance(n, int):
        rows *= constant(n**power, rows)
    elif power:
        rows *= tf.cast(tf.cast(n, rows.dtype.real_dtype) ** power, rows.dtype)
    return moved(reshape(rows, [*batch, sizes(rows)[1]]), last, axis)


@kernel(primitives.complex_transform)
def complex_transform(x: Tensor, axis: int, norm: str, inverse: bool) -> Tensor:
    transform, power = (raw.IFFT, _POWERS[norm]) if inverse else (raw.FFT, -_POWERS[norm])
    return _along(lambda rows: transform(input=rows), x, axis, sizes(x)[axis], power)


@kernel(primitives.real_transform)
def real_transform(x: Tensor, axis: int, norm: str) -> Tensor:
    n, dtype = sizes(x)[axis], tf.complex128 if x.dtype == tf.float64 else tf.complex64

    def transform(rows: Tensor) -> Tensor:
        return raw.RFFT(input=rows, fft_length=vector([n]), Tcomplex=dtype)

    return _along(transform, x, axis, n, -_POWERS[norm])


@kernel(primitives.inverse_real_transform)
def inverse_real_transform(x: Tensor, axis: int, norm: str, n: Size) -> Tensor:
    def transform(rows: Tensor) -> Tensor:
        return raw.IRFFT(input=rows, fft_length=vector([n]), Treal=x.dtype.real_dtype)

    return _along(transform, x, axis, n, _POWERS[norm])
