"""Fourier transforms. MKL refuses an empty batch, so such a tensor is only given its new shape."""

import torch

from vinea._backends.torch.backend import kernel
from vinea._backends.torch.tensors import Tensor
from vinea._ops.fourier import primitives


def _nothing(x: Tensor, axis: int, size: int) -> Tensor:
    return x.reshape(*x.shape[:axis], size, *x.shape[axis + 1 :])


@kernel(primitives.complex_transform)
def complex_transform(x: Tensor, axis: int, norm: str, inverse: bool) -> Tensor:
    if x.numel() == 0:
        return x.clone()
    return (torch.fft.ifft if inverse else torch.fft.fft)(x, None, axis, norm)


@kernel(primitives.real_transform)
def real_transform(x: Tensor, axis: int, norm: str) -> Tensor:
    if x.numel() == 0:
        return _nothing(torch.complex(x, x), axis, x.shape[axis] // 2 + 1)
    return torch.fft.rfft(x, None, axis, norm)


@kernel(primitives.inverse_real_transform)
def inverse_real_transform(x: Tensor, axis: int, norm: str, n: int) -> Tensor:
    if x.numel() == 0:
        return _nothing(x.real, axis, n)
    return torch.fft.irfft(x, n, axis, norm)
