"""Paddle's arrays, and the table that its kernels register with."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np
import paddle
from paddle import _C_ops as native

from vinea._backends.bypasses import register_bypasses
from vinea._backends.common import register_checks
from vinea._backends.control import register_control
from vinea._backends.paddle.layer import ProgramLayer
from vinea._backends.paddle.process import use_cores
from vinea._backends.paddle.tensors import (
    CPU,
    MOST_AXES,
    TO_PADDLE,
    compact,
    is_cpu_inference,
    is_readable,
    place_of,
    sizes_of,
)
from vinea._backends.paddle.threads import limited_threads, thread_count
from vinea._core import dtypes as groups
from vinea._core.backend import CopyError, Framework, NumpyArray, Runnable
from vinea._core.bypass import BypassTable
from vinea._core.dtypes import FROM_NUMPY, TO_NUMPY, DType, as_dtype
from vinea._core.kernel import KernelTable
from vinea._core.shortcut import ShortcutTable
from vinea._core.spec import Spec
from vinea.errors import DTypeError

# Paddle's dtypes are slow to hash, and after version 3.0 they are singletons.
_BY_IDENTITY = {id(stored): dtype for dtype, stored in TO_PADDLE.items()}


class PaddleBackend(Framework):
    name = "paddle"
    version = paddle.__version__
    kernels = KernelTable(version)
    bypasses: BypassTable = BypassTable()
    has_gradients = True
    halves_only_convolutions = True
    ignores_read_only = True
    dtypes = frozenset(TO_PADDLE)
    most_axes = MOST_AXES
    row_major = staticmethod(compact)
    shortcuts: ShortcutTable = ShortcutTable()
    prefers_channels_last = not paddle.is_compiled_with_cuda()

    def owns(self, x: object) -> bool:
        return isinstance(x, paddle.Tensor)

    def dtype_of(self, x: Any) -> DType:
        return _BY_IDENTITY.get(id(x.dtype)) or self.narrow(as_dtype(x.dtype))

    def spec_of(self, x: Any) -> Spec:
        return Spec(x.shape, self.dtype_of(x), x.strides, x.offset // x.element_size())

    def device_of(self, x: Any) -> str:
        place = x.place
        return f"gpu:{place.gpu_device_id()}" if place.is_gpu_place() else "cpu"

    def devices(self) -> tuple[str, ...]:
        count = paddle.device.cuda.device_count() if paddle.is_compiled_with_cuda() else 0
        return ("cpu", *[f"gpu:{number}" for number in range(count)])

    def is_concrete(self, x: Any) -> bool:
        return True

    def from_numpy(self, array: NumpyArray, device: str | None = None, *, copy: bool | None = None) -> Any:
        dtype = self.narrow(FROM_NUMPY.get(array.dtype) or as_dtype(array.dtype))
        sizes_of(array.shape)
        place = place_of(device)
        flags = array.flags
        shareable = flags.c_contiguous and flags.aligned and flags.writeable and isinstance(place, type(CPU))
        if copy is False and not shareable and array.size:
            raise CopyError.because("paddle shares only writable, aligned, row-major memory on the CPU")
        if not flags.c_contiguous or not flags.aligned:
            array = array.copy()
        if dtype is groups.bfloat16:
            array = array.view(np.uint16)  # This is how Paddle spells bfloat16 in NumPy.
        shared = shareable and not copy and array.size > 0
        return paddle.base.core.eager.Tensor(array, place, False, shared, "", True)

    def to_numpy(self, x: Any, *, copy: bool | None = None) -> NumpyArray:
        dtype = self.dtype_of(x)
        if 0 in x.shape:
            return np.empty(tuple(x.shape), TO_NUMPY[dtype])
        x = x.detach()
        if not x.place.is_cpu_place():
            if copy is False:
                raise CopyError.because(f"the array is on {self.device_of(x)}")
            x = compact(x).cpu()
        # NumPy's DLPack has no bfloat16.
        array = np.from_dlpack(native.view_dtype(x, paddle.int16) if dtype is groups.bfloat16 else x)
        return (array.copy() if copy else array).view(TO_NUMPY[dtype])

    def scalar(self, value: Any, dtype: DType, like: Any) -> Any:
        return native.full([], value, TO_PADDLE[dtype], place_of(None) if like is None else like.place)

    def shares_scalars(self, like: Any) -> bool:
        return is_readable(like)

    def to_device(self, x: Any, device: str) -> Any:
        return x if self.device_of(x) == device else x.to(device)

    def narrow(self, dtype: DType) -> DType:
        if dtype is groups.uint64:
            raise DTypeError(
                "paddle cannot store uint64; use int64. A sum or product of uint8 is uint64 too, "
                'unless you pass dtype="int64"'
            )
        return super().narrow(dtype)

    def signature_of(self, x: Any) -> Hashable:
        return tuple(x.shape), self.dtype_of(x), "cpu" if is_readable(x) else self.device_of(x)

    def is_tracked(self, x: Any) -> bool:
        return not x.stop_gradient and bool(paddle.is_grad_enabled())

    def allows_shortcuts(self, arrays: Sequence[Any]) -> bool:
        return bool(arrays) and is_cpu_inference(*arrays)

    def allows_threads(self, arrays: Sequence[Any]) -> bool:
        return thread_count() > 1 and all([x.stop_gradient for x in arrays])

    def for_threads(self, function: Callable[..., Any]) -> Callable[..., Any]:
        count = thread_count() // 2

        def run(*args: Any) -> Any:
            with limited_threads(count):
                return function(*args)

        return run

    def gradients(self, function: Callable[..., Any], arrays: Sequence[Any]) -> Sequence[Any]:
        leaves = [x.detach() for x in arrays]
        for leaf in leaves:
            leaf.stop_gradient = False
        result = function(*leaves)
        if result.stop_gradient:
            return [None] * len(leaves)
        return list(paddle.grad(result, leaves, allow_unused=True))

    def wrap_program(self, runnable: Runnable) -> Any:
        use_cores()
        return ProgramLayer(runnable)


BACKEND = PaddleBackend()
kernel = BACKEND.kernels.register
kernels = BACKEND.kernels.register_each
shortcut = BACKEND.shortcuts.register
bypass = BACKEND.bypasses.register
register_bypasses(BACKEND)
register_checks(BACKEND)
register_control(BACKEND)
