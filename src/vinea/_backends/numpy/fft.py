"""Fourier transforms."""

from typing import Any

import numpy as np

from vinea._backends.numpy.backend import kernel
from vinea._core.backend import NumpyArray
from vinea._ops.fourier import primitives


@kernel(primitives.complex_transform)
def complex_transform(x: NumpyArray, axis: int, norm: Any, inverse: bool) -> NumpyArray:
    return (np.fft.ifft if inverse else np.fft.fft)(x, None, axis, norm)


@kernel(primitives.real_transform)
def real_transform(x: NumpyArray, axis: int, norm: Any) -> NumpyArray:
    return np.fft.rfft(x, None, axis, norm)


@kernel(primitives.inverse_real_transform)
def inverse_real_transform(x: NumpyArray, axis: int, norm: Any, n: int) -> NumpyArray:
    return np.fft.irfft(x, n, axis, norm)
