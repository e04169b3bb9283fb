"""DLPack, in both directions. Host memory goes by way of NumPy, which reads and describes any layout."""

import ctypes
from typing import Any

import numpy as np

from vinea._core import dtypes
from vinea._core.backend import Backend, CopyError, NumpyArray, aligned_copy, is_aligned, writable_alias
from vinea._core.entry import unconverted
from vinea._core.parameters import ArrayT
from vinea._core.registry import backend_of
from vinea._core.wrapper import unwrap
from vinea._ops import casting
from vinea._ops.conversion import asarray
from vinea._ops.gradients import stop_gradient
from vinea.errors import ArgumentError, BackendError, DTypeError

_CPU = (1, 0)
_GPU_TYPES = (2, 10)  # CUDA and ROCm.
_BFLOAT_CODE = 4
# Before that, NumPy has only DLPack's older capsule, which a producer may always answer with.
_HAS_VERSIONS = np.lib.NumpyVersion(np.__version__) >= "2.1.0"
_POINTER = ctypes.sizeof(ctypes.c_void_p)
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class ExchangeError(BackendError, BufferError):
    """Memory that DLPack cannot hand over. The standard asks for a BufferError."""


class ProtocolError(DTypeError, AttributeError):
    """An object without DLPack's methods. The standard asks for an AttributeError."""


@unconverted
def from_dlpack(
    x: Any, /, *, device: str | None = None, copy: bool | None = None, backend: str | None = None
) -> ArrayT:
    """Return a `vn.Array` of any object that has `__dlpack__`. The options are those of `asarray`.

    >>> vn.from_dlpack(np.arange(3)).tolist()
    [0, 1, 2]
    """
    if backend_of(unwrap(x)) is not None:
        return asarray(x, device=device, copy=copy, backend=backend)
    if not hasattr(x, "__dlpack__") or not hasattr(x, "__dlpack_device__"):
        raise ProtocolError(f"{type(x).__name__} has no __dlpack__ and __dlpack_device__; use vn.asarray")
    kind, number = x.__dlpack_device__()
    if kind not in _GPU_TYPES:
        return asarray(np.from_dlpack(x), device=device, copy=copy, backend=backend)
    if copy is False:
        raise CopyError.because(f"the GPU memory of a {type(x).__name__} is read by way of the host")
    return asarray(np.from_dlpack(x, device="cpu"), device=device or f"gpu:{number}", backend=backend)


def device_of(x: Any, backend: Backend) -> tuple[int, int]:
    """Return DLPack's type and number for the device of a bare array."""
    _require_memory(x, backend)
    if backend.device_of(x) == "cpu":
        return _CPU
    kind, number = stop_gradient(x).__dlpack_device__()
    return kind, number


def export(
    x: Any,
    backend: Backend,
    stream: Any,
    max_version: tuple[int, int] | None,
    dl_device: tuple[Any, int] | None,
    copy: bool | None,
) -> Any:
    """Return a capsule for a bare array, without gradients, in a layout that no framework fails on."""
    own = device_of(x, backend)
    wanted = own if dl_device is None else (getattr(dl_device[0], "value", dl_device[0]), dl_device[1])
    if wanted not in (own, _CPU):
        raise ExchangeError(
            f"an array on {backend.device_of(x)} cannot be exported to DLPack's device {wanted}; "
            "move it with to_device first"
        )
    if wanted != _CPU:
        # A fresh copy has no negative strides, and no conjugation or negation left to do.
        lazy = hasattr(x, "is_neg") and (x.is_neg() or x.is_conj())
        if lazy or any([stride < 0 for stride in backend.spec_of(x).strides or ()]):
            if copy is False:
                raise CopyError.because("DLPack cannot describe this view")
            copy = True
        ready = stop_gradient(casting.copy(x) if copy else x)
        return ready.__dlpack__(stream=stream, max_version=max_version)
    if stream is not None:
        raise ArgumentError(f"the CPU has no streams, so stream must be None, not {stream!r}")
    return _host_capsule(backend.to_numpy(x, copy=False if copy is False else None), max_version, copy)


def _require_memory(x: Any, backend: Backend) -> None:
    if not backend.is_concrete(x):
        raise ExchangeError("a traced array has no memory to export until the program runs")


def _host_capsule(array: NumpyArray, max_version: tuple[int, int] | None, copy: bool | None) -> Any:
    versioned = _HAS_VERSIONS and max_version is not None and max_version[0] >= 1
    is_bfloat16 = array.dtype == dtypes.TO_NUMPY[dtypes.bfloat16]
    if is_bfloat16:
        array = array.view(np.uint16)
    steps = [stride for size, stride in zip(array.shape, array.strides, strict=True) if size > 1]
    # PyTorch ends the process on a negative stride, even one of an axis of size 1.
    awkward = any([step < 0 or step % array.itemsize for step in steps]) or array.ctypes.data % array.itemsize
    if awkward and array.size:
        if copy is False:
            raise CopyError.because(
                "this array has negative strides or misaligned elements, which few libraries take"
            )
        copy = True
    elif min(array.strides, default=0) < 0:
        array = array[tuple([slice(None, None, -1 if stride < 0 else 1) for stride in array.strides])]
    if not versioned:
        # The older capsule cannot say "read-only". TensorFlow takes it, and ends the process on unaligned memory.
        safe = array.flags.writeable and array.flags.c_contiguous and is_aligned(array)
        if copy or (copy is None and not safe):
            array, copy = aligned_copy(array), False
        elif not array.flags.writeable:
            array = writable_alias(array)
    capsule = array.__dlpack__(max_version=(1, 0), copy=bool(copy)) if versioned else array.__dlpack__()
    if is_bfloat16:
        _set_type_code(capsule, versioned, _BFLOAT_CODE)
    return capsule


def _set_type_code(capsule: Any, versioned: bool, code: int) -> None:
    """Relabel a capsule's dtype, since NumPy exports no bfloat16. The offsets are those of dlpack.h."""
    start = _capsule_pointer(capsule, b"dltensor_versioned" if versioned else b"dltensor")
    # The version, the manager, the deleter and the flags; then the data, the device and the rank.
    tensor = start + (8 + 2 * _POINTER + 8 if versioned else 0)
    ctypes.c_uint8.from_address(tensor + _POINTER + 8 + 4).value = code
