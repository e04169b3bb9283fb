"""Fourier transforms. TensorFlow's work on the last axis, and always divide the inverse by the length."""

import math
from collections.abc import Callable

import numpy as np
import tensorflow as tf

from vinea._backends.tensorflow.backend import kernel
from vinea._backends.tensorflow.helpers import Tensor, constant, moved, rank, reshape, sizes
from vinea._ops.fourier import primitives

raw = tf.raw_ops

#: The power of the length that the forward transform is divided by, and the inverse then multiplied by.
_POWERS = {"backward": 0, "ortho": 0.5, "forward": 1}


def _along(transform: Callable[[Tensor], Tensor], x: Tensor, axis: int, factor: float) -> Tensor:
    last = rank(x) - 1
    x = moved(x, axis, last)
    *batch, size = sizes(x)
    rows = transform(reshape(x, [math.prod(batch), size]))
    rows = rows if factor == 1 else rows * constant(factor, rows)
    return moved(reshape(rows, [*batch, sizes(rows)[1]]), last, axis)


@kernel(primitives.complex_transform)
def complex_transform(x: Tensor, axis: int, norm: str, inverse: bool) -> Tensor:
    factor = x.shape[axis] ** (_POWERS[norm] if inverse else -_POWERS[norm])
    return _along(lambda rows: (raw.IFFT if inverse else raw.FFT)(input=rows), x, axis, factor)


@kernel(primitives.real_transform)
def real_transform(x: Tensor, axis: int, norm: str) -> Tensor:
    n, dtype = x.shape[axis], tf.complex128 if x.dtype == tf.float64 else tf.complex64

    def transform(rows: Tensor) -> Tensor:
        return raw.RFFT(input=rows, fft_length=np.array([n], np.int32), Tcomplex=dtype)

    return _along(transform, x, axis, n ** -_POWERS[norm])


@kernel(primitives.inverse_real_transform)
def inverse_real_transform(x: Tensor, axis: int, norm: str, n: int) -> Tensor:
    def transform(rows: Tensor) -> Tensor:
        return raw.IRFFT(input=rows, fft_length=np.array([n], np.int32), Treal=x.dtype.real_dtype)

    return _along(transform, x, axis, n ** _POWERS[norm])
