"""Fourier transforms."""

from typing import Any

import numpy as np

from vinea._backends.numpy.backend import kernel
from vinea._core.backend import NumpyArray
from vinea._ops.fourier import primitives


@kernel(primitives.complex_transform)
def complex_transform(x: NumpyArray, axis: int, norm: Any, inverse: bool) -> NumpyArray:
    # Here and below: NumPy 1 answers in double precision whatever it is given.
    return (np.fft.ifft if inverse else np.fft.fft)(x, None, axis, norm).astype(x.dtype, copy=False)


@kernel(primitives.real_transform)
def real_transform(x: NumpyArray, axis: int, norm: Any) -> NumpyArray:
    return np.fft.rfft(x, None, axis, norm).astype(np.promote_types(x.dtype, np.complex64), copy=False)


@kernel(primitives.inverse_real_transform)
def inverse_real_transform(x: NumpyArray, axis: int, norm: Any, n: int) -> NumpyArray:
    return np.fft.irfft(x, n, axis, norm).astype(x.real.dtype, copy=False)
