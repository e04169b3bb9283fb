"""JAX's devices, and bringing memory to them. A JAX array changes when a buffer that it shares does."""

import functools
from typing import Any

import jax

from vinea._backends.jax.precision import storable
from vinea._core.backend import ALIGNMENT, CopyError, NumpyArray, aligned_copy
from vinea.errors import BackendError


@functools.cache
def devices() -> dict[str, Any]:
    """Return this process's devices by Vinea's names."""
    found = {}
    for platform in ("cpu", "gpu"):
        try:
            present = jax.local_devices(backend=platform)
        except RuntimeError:  # Not installed, or left out of JAX_PLATFORMS.
            continue
        if platform == "cpu":
            found["cpu"] = present[0]
        else:
            found.update({f"gpu:{number}": device for number, device in enumerate(present)})
    return found


def device_name(device: Any) -> str:
    if device.platform == "cpu":
        return "cpu"
    return f"{device.platform}:{jax.local_devices(backend=device.platform).index(device)}"


def placement(name: str | None) -> Any:
    """Return the device to commit an array to, or None if there is no choice.

    An array that is not committed can meet sharded ones, and shares executables with JAX's own.
    """
    if name is None or (name == "cpu" and jax.default_backend() == "cpu"):
        return None
    if name not in devices():
        raise BackendError(f"jax has no device {name!r} on this machine; it has {', '.join(devices())}")
    return devices()[name]


def copied(array: NumpyArray, device: str | None) -> jax.Array:
    """Return the values in memory that the caller cannot reach."""
    array = storable(array)
    # JAX shares or reads later whatever it is given, so the one copy is made here, where it can stay.
    private = aligned_copy(array)
    with jax.ensure_compile_time_eval():
        return jax.device_put(private, placement(device))


def shared(array: NumpyArray, device: str | None) -> jax.Array:
    """Return an array over the same memory, or raise CopyError."""
    if storable(array) is not array:
        reason = f"{array.dtype} must be converted while JAX's 64-bit switch is off"
    else:
        with jax.ensure_compile_time_eval():
            result = jax.device_put(array, placement(device or "cpu"), may_alias=True)
        if array.size == 0 or result.unsafe_buffer_pointer() == array.ctypes.data:
            return result
        reason = f"JAX shares only row-major memory on the CPU that is aligned to {ALIGNMENT} bytes"
    raise CopyError.because(reason)
