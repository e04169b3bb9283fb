"""PyTorch's tensors, and the table that its kernels register with."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import torch

from vinea._backends import pytrees
from vinea._backends.bypasses import register_bypasses
from vinea._backends.common import register_checks
from vinea._backends.control import register_control
from vinea._backends.torch import exchange
from vinea._backends.torch.module import ProgramModule
from vinea._backends.torch.tensors import (
    FROM_TORCH,
    TO_TORCH,
    Tensor,
    contiguous,
    has_observer,
    is_followed,
    is_readable,
    storable,
    torch_device,
)
from vinea._core.backend import Framework, NumpyArray, Runnable, unreadable
from vinea._core.bypass import BypassTable
from vinea._core.cores import usable_cores
from vinea._core.dtypes import ALL, DType, float32, listed
from vinea._core.kernel import KernelTable
from vinea._core.shortcut import ShortcutTable
from vinea._core.spec import Spec
from vinea.errors import DTypeError

_PLAIN = (torch.Tensor, torch.nn.Parameter)
_FEW_CORES = 4


class TorchBackend(Framework):
    name = "torch"
    version = str(torch.__version__)
    kernels = KernelTable(version)
    bypasses: BypassTable = BypassTable()
    has_gradients = True
    ignores_read_only = True
    prefers_merged_products = True
    shortcuts: ShortcutTable = ShortcutTable()
    row_major = staticmethod(contiguous)

    def owns(self, x: object) -> bool:
        return isinstance(x, torch.Tensor)

    def is_plain(self, x: Any) -> bool:
        # Under torch.compile, NumPy arrays count as this backend's too.
        if not isinstance(x, torch.Tensor):
            return False
        self.dtype_of(x)
        return True

    def dtype_of(self, x: Any) -> DType:
        if not isinstance(x, torch.Tensor):
            x = torch.as_tensor(x)
        dtype = FROM_TORCH.get(x.dtype)
        if dtype is None or x.layout != torch.strided or x.is_nested:
            raise _refusal(x)
        return dtype

    def shape_of(self, x: Any) -> tuple[Any, ...]:
        if x.is_nested:
            raise _refusal(x)
        return tuple(x.shape)

    def spec_of(self, x: Any) -> Spec:
        return Spec(self.shape_of(x), self.dtype_of(x), x.stride(), x.storage_offset())

    def device_of(self, x: Any) -> str:
        device = x.device
        return str(device.type) if device.type in ("cpu", "meta") else f"gpu:{device.index or 0}"

    def devices(self) -> tuple[str, ...]:
        count = torch.accelerator.device_count() if torch.accelerator.is_available() else 0
        return ("cpu", *[f"gpu:{number}" for number in range(count)])

    def check_device(self, device: str) -> str:
        return device if device == "meta" else super().check_device(device)

    def to_device(self, x: Any, device: str) -> Tensor:
        return x.to(torch_device(device))

    def is_concrete(self, x: Any) -> bool:
        return is_readable(x)

    def from_numpy(self, array: NumpyArray, device: str | None = None, *, copy: bool | None = None) -> Tensor:
        return exchange.from_numpy(array, device, copy)

    def from_python(self, items: list[Any], shape: Sequence[int], dtype: DType, device: str | None) -> Tensor:
        if torch.compiler.is_dynamo_compiling():
            return torch.tensor(items, dtype=TO_TORCH[dtype], device=torch_device(device)).reshape(shape)
        return super().from_python(items, shape, dtype, device)

    def to_numpy(self, x: Any, *, copy: bool | None = None) -> NumpyArray:
        self.dtype_of(x)
        if not is_readable(x):
            raise unreadable("its values")
        return exchange.to_numpy(x, copy)

    def from_framework(self, x: Any, source: Framework, *, copy: bool | None = None) -> Tensor:
        device = source.device_of(x)
        tensor = exchange.from_gpu(x, copy) if device != "cpu" and device in self.devices() else None
        return super().from_framework(x, source, copy=copy) if tensor is None else tensor

    def element(self, x: Any, position: tuple[int, ...]) -> Any:
        return x[position].clone()

    def scalar(self, value: Any, dtype: DType, like: Any) -> Tensor:
        native = TO_TORCH[dtype]
        return torch.full(
            (), storable(value, native), dtype=native, device="cpu" if like is None else like.device
        )

    def shares_scalars(self, like: Any) -> bool:
        return type(like) in _PLAIN and like.is_cpu

    def is_lasting(self, scalar: Any) -> bool:
        # Autograd refuses to keep a tensor that was made in inference mode.
        return type(scalar) is torch.Tensor and not is_followed(scalar) and not scalar.is_inference()

    def signature_of(self, x: Any) -> Hashable:
        return x.layout, x.dtype, x.device, x.shape

    def mode(self) -> Hashable:
        # Autograd refuses to keep a constant that was made in this mode.
        return bool(torch.is_inference_mode_enabled())

    def is_tracked(self, x: Any) -> bool:
        return is_followed(x)

    def allows_shortcuts(self, arrays: Sequence[Any]) -> bool:
        if has_observer() or not all([type(x) in _PLAIN and x.is_cpu for x in arrays]):
            return False
        return not (torch.is_grad_enabled() and any([x.requires_grad for x in arrays]))

    def allows_threads(self, arrays: Sequence[Any]) -> bool:
        # Each half gets a whole team of OpenMP threads, which is measured only for few cores.
        return bool(torch.get_num_threads() == usable_cores() <= _FEW_CORES)

    def for_threads(self, function: Callable[..., Any]) -> Callable[..., Any]:
        is_inference = torch.is_inference_mode_enabled()

        def run(*args: Any) -> Any:
            with torch.inference_mode(is_inference), torch.no_grad():
                return function(*args)

        return run

    def filter_order(self, weight: Spec, groups: int) -> tuple[int, ...] | None:
        # Given such filters, PyTorch puts the result's channels last in memory, and later ops keep them there.
        return (0, 2, 3, 1) if weight.ndim == 4 and weight.dtype is float32 else None

    def gradients(self, function: Callable[..., Any], arrays: Sequence[Any]) -> Sequence[Any]:
        leaves = [x.detach().requires_grad_() for x in arrays]
        with torch.enable_grad():
            result = function(*leaves)
        if not result.requires_grad:
            return [None] * len(leaves)
        return list(torch.autograd.grad(result, leaves, allow_unused=True))

    def wrap_program(self, runnable: Runnable) -> ProgramModule:
        return ProgramModule(runnable)


def _refusal(x: Tensor) -> DTypeError:
    if x.is_quantized:
        return DTypeError(f"Vinea has no quantised dtypes such as {x.dtype}; call x.dequantize() first")
    if x.is_nested:
        return DTypeError("a nested tensor has no one shape; call x.to_padded_tensor(0) first")
    if x.layout != torch.strided:
        return DTypeError(f"Vinea takes dense tensors, not {x.layout}; call x.to_dense() first")
    return DTypeError(
        f"{x.dtype} is not a dtype that Vinea has; convert it with x.to to one of {listed(ALL)}"
    )


BACKEND = TorchBackend()
kernel = BACKEND.kernels.register
kernels = BACKEND.kernels.register_each
shortcut = BACKEND.shortcuts.register
bypass = BACKEND.bypasses.register
register_bypasses(BACKEND)
register_checks(BACKEND)
register_control(BACKEND)
pytrees.register("torch")
