"""Moving values between tensors and other arrays. Memory is shared only where that is safe."""

import warnings
from typing import Any

import numpy as np
import torch

from vinea._backends.torch.tensors import TO_TORCH, Tensor, innermost, torch_device
from vinea._core.backend import CopyError, NumpyArray
from vinea._core.dtypes import FROM_NUMPY, TO_NUMPY, as_dtype, bfloat16


def from_numpy(array: NumpyArray, device: str | None, copy: bool | None) -> Tensor:
    place = torch_device(device)
    if torch.compiler.is_dynamo_compiling():
        return torch.from_numpy(array).to(place, copy=bool(copy))
    dtype = FROM_NUMPY.get(array.dtype) or as_dtype(array.dtype)
    if array.size == 0:
        return torch.empty(array.shape, dtype=TO_TORCH[dtype], device=place)
    if place != "cpu":
        _refuse_copy(copy, f"it must move to {device}")
    obstacle = _layout_obstacle(array)
    # A tensor is always writable, so read-only memory is shared only on request.
    if obstacle or (copy and place == "cpu") or (copy is not False and not array.flags.writeable):
        _refuse_copy(copy, str(obstacle))
        array = np.array(array, TO_NUMPY[dtype], order="C")
    elif any([stride < 0 or stride % array.itemsize for stride in array.strides]):
        # Only axes of size 1 can have such a stride here, and it is never used.
        strides = [stride if size > 1 else 0 for size, stride in zip(array.shape, array.strides, strict=True)]
        array = np.lib.stride_tricks.as_strided(array.view(f"V{array.itemsize}"), strides=strides)
    array = array.view(np.int16 if dtype is bfloat16 else TO_NUMPY[dtype])
    if array.flags.writeable:
        tensor = torch.from_numpy(array)
    else:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The given NumPy array is not writable")
            tensor = torch.from_numpy(array)
    return (tensor.view(torch.bfloat16) if dtype is bfloat16 else tensor).to(place)


def to_numpy(x: Tensor, copy: bool | None) -> NumpyArray:
    # Inside torch.func.grad, even `detach` would wrap its result again.
    with torch._C._DisableFuncTorch():
        x = innermost(x).detach()
        shared = x.is_cpu and not x.is_conj() and not x.is_neg()
        if not shared:
            _refuse_copy(copy, "PyTorch has yet to conjugate or negate it" if x.is_cpu else "it is on a GPU")
            x = x.resolve_conj().resolve_neg().cpu()
        array: NumpyArray = (
            x.view(torch.int16).numpy().view(TO_NUMPY[bfloat16]) if x.dtype == torch.bfloat16 else x.numpy()
        )
    return array.copy() if copy and shared else array


def from_gpu(x: Any, copy: bool | None) -> Tensor | None:
    """Take another framework's GPU array by DLPack, or return None if it must go through the host."""
    # Only Paddle has views. DLPack hands over a negative stride as it is, and that ends the process.
    mutable = hasattr(x, "is_contiguous")
    if mutable and not x.is_contiguous():
        return None
    tensor = torch.from_dlpack(x.detach() if mutable else x)
    return tensor if copy is False or (copy is None and mutable) else tensor.clone()


def _layout_obstacle(array: NumpyArray) -> str | None:
    """Say why no tensor can have this layout, if none can."""
    if not array.dtype.isnative:
        return "its bytes are swapped"
    for size, stride in zip(array.shape, array.strides, strict=True):
        if size > 1 and (stride < 0 or stride % array.itemsize):
            return "a tensor's strides must be whole elements, and not negative"
    # PyTorch aligns a complex number to its whole size, and NumPy to that of one part.
    if not array.flags.aligned or (array.dtype.kind == "c" and array.ctypes.data % array.itemsize):
        return "its memory is not aligned"
    return None


def _refuse_copy(copy: bool | None, reason: str) -> None:
    if copy is False:
        raise CopyError.because(reason)
