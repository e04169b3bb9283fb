"""What the rest of the backend needs to know about a tensor: its dtype, its device, and whether it has values."""

import math
from typing import Any, TypeAlias

import torch
from torch._C import _functorch
from torch.autograd import forward_ad

from vinea._core.dtypes import ALL, DType, int32, int64, uint16, uint32, uint64

Tensor: TypeAlias = Any

TO_TORCH: dict[DType, Any] = {dtype: getattr(torch, dtype.name) for dtype in DType}
FROM_TORCH: dict[Any, DType] = {native: dtype for dtype, native in TO_TORCH.items()}

#: PyTorch stores these, but has few kernels for them.
WIDE_UNSIGNED = frozenset({uint16, uint32, uint64})
COMPUTED = ALL - WIDE_UNSIGNED
#: Stand-ins that hold every value. There is none for uint64.
VIA_WIDER = {uint16: int32, uint32: int64}
#: Stand-ins for ops that only move bits or wrap around.
VIA_SIGNED = {**VIA_WIDER, uint64: int64}

_LARGEST = {native: torch.finfo(native).max for native in (torch.float16, torch.bfloat16, torch.float32)}
_ACCELERATOR = (torch.accelerator.current_accelerator() or torch.device("cuda")).type
_MODES = torch._C._TorchDispatchModeKey


def torch_device(device: str | None) -> str:
    """Return PyTorch's name for a device."""
    return "cpu" if device is None else device.replace("gpu", _ACCELERATOR)


def is_readable(x: Tensor) -> bool:
    """Whether `x` has values that Python can read, without a trace keeping them as constants."""
    if torch.compiler.is_dynamo_compiling():
        return False
    is_ordinary = type(x) is torch.Tensor and not _functorch.is_functorch_wrapped_tensor(x)
    if is_ordinary and not torch._C._len_torch_dispatch_stack():
        return not x.is_meta
    while _functorch.is_gradtrackingtensor(x):
        x = _functorch.get_unwrapped(x)
    if x.is_meta or _functorch.is_functorch_wrapped_tensor(x):
        return False
    # Fake and functional tensors are among the subclasses that answer for their own data.
    if type(x).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__:
        return False
    return all([torch._C._get_dispatch_mode(mode) is None for mode in (_MODES.FAKE, _MODES.PROXY)])


def is_followed(x: Tensor) -> bool:
    """Whether an autodiff, a transform or a compiler of PyTorch's sees what is done with `x`."""
    if not is_readable(x) or innermost(x) is not x or (x.requires_grad and torch.is_grad_enabled()):
        return True
    return forward_ad._current_level >= 0 and forward_ad.unpack_dual(x).tangent is not None


def has_observer() -> bool:
    """Whether a compiler, a trace, a transform, a mode or autocast sees the calls that this thread makes."""
    return bool(
        torch.compiler.is_compiling()
        or torch.jit.is_tracing()
        or _functorch.peek_interpreter_stack() is not None
        or forward_ad._current_level >= 0
        or torch._C._len_torch_dispatch_stack()
        or torch._C._len_torch_function_stack()
        or torch.is_autocast_enabled("cpu")
    )


def contiguous(x: Tensor) -> Tensor:
    return x.contiguous()


def innermost(x: Tensor) -> Tensor:
    """Return the tensor that `torch.func.grad` wraps."""
    while _functorch.is_functorch_wrapped_tensor(x):
        x = _functorch.get_unwrapped(x)
    return x


def storable(value: Any, dtype: Any) -> Any:
    """Round a scalar that lies just past the largest finite value of `dtype`, which PyTorch would refuse."""
    if dtype == torch.complex64 and isinstance(value, complex):
        return complex(storable(value.real, torch.float32), storable(value.imag, torch.float32))
    if isinstance(value, (int, float)) and dtype in _LARGEST and _LARGEST[dtype] < abs(value) < math.inf:
        return _LARGEST[dtype] if value > 0 else -_LARGEST[dtype]
    return value


def to_ordered(x: Tensor) -> Tensor:
    """Map uint64 to int64 so that the order is kept."""
    return x.to(torch.int64) ^ -(2**63)


def from_ordered(x: Tensor) -> Tensor:
    return (x ^ -(2**63)).to(torch.uint64)
