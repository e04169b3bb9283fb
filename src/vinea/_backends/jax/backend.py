"""JAX's arrays and tracers, and the table that its kernels register with."""

import contextlib
import sys
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import experimental
from jax.core import Tracer

from vinea._backends import pytrees
from vinea._backends.bypasses import register_bypasses
from vinea._backends.common import register_checks
from vinea._backends.functional import FunctionalModel
from vinea._backends.jax import precision, transfer
from vinea._backends.jax.compiling import compile_program, fused
from vinea._core.backend import CopyError, Framework, NumpyArray, Runnable, unreadable
from vinea._core.bypass import BypassTable
from vinea._core.dtypes import FROM_NUMPY, REAL, TO_NUMPY, DType, as_dtype
from vinea._core.kernel import KernelTable
from vinea.errors import DTypeError

# The quickest way to make a JAX array of a small NumPy one: a third of the time of `jnp.asarray`.
_upload = jax.jit(lambda value: value)


@fused()
def _element(x: jax.Array, position: jax.Array) -> jax.Array:
    """The position is an operand, so that a loop compiles once."""
    starts = [jax.lax.index_in_dim(position, axis, keepdims=False) for axis in range(x.ndim)]
    return jax.lax.dynamic_slice(x, starts, (1,) * x.ndim).reshape(())


def values_of(x: jax.Array) -> jax.Array | None:
    """Return the concrete array behind `x`. A tracer has one under `jax.grad`, and none under jit or vmap."""
    return x.to_concrete_value() if isinstance(x, Tracer) else x


class JaxBackend(Framework):
    name = "jax"
    version = jax.__version__
    kernels = KernelTable(version)
    bypasses: BypassTable = BypassTable()
    has_gradients = True
    has_immutable_arrays = True
    always_has_float64 = False
    compiles = True
    prefers_channels_last = True
    prefers_merged_products = True

    def owns(self, x: object) -> bool:
        return isinstance(x, (Tracer, jax.Array))

    def dtype_of(self, x: Any) -> DType:
        dtype = FROM_NUMPY.get(x.dtype)
        if dtype is not None:
            return dtype
        if jax.dtypes.issubdtype(x.dtype, jax.dtypes.prng_key):
            raise DTypeError("a JAX random key holds no numbers; take its bits with jax.random.key_data")
        return as_dtype(x.dtype)

    def shape_of(self, x: Any) -> tuple[int, ...]:
        return x.shape  # type: ignore[no-any-return]

    def narrow(self, dtype: DType) -> DType:
        return precision.narrow(dtype)

    def is_concrete(self, x: Any) -> bool:
        return values_of(x) is not None

    def devices(self) -> tuple[str, ...]:
        return tuple(transfer.devices())

    def device_of(self, x: Any) -> str:
        """Return the first device that `x` is on. A tracer counts as being on JAX's default device."""
        values = values_of(x)
        present = values.sharding.addressable_devices if hasattr(values, "sharding") else jax.local_devices()  # type: ignore[union-attr]
        return transfer.device_name(min(present, key=lambda device: device.id))

    def creation_device(self, like: Any) -> str | None:
        if isinstance(like, Tracer) or not like.committed or len(like.devices()) > 1:
            return None
        name = self.device_of(like)
        return name if name in transfer.devices() else None

    def to_device(self, x: Any, device: str) -> Any:
        target = transfer.placement(device)
        if target is None or (self.is_concrete(x) and self.device_of(x) == device):
            return x
        return jax.device_put(x, target)

    def element(self, x: Any, position: tuple[int, ...]) -> Any:
        return _element(x, np.array(position, precision.index_dtype()))

    def scalar(self, value: Any, dtype: DType, like: Any) -> Any:
        # An older JAX loads this module only on request, and without it there are no symbolic sizes.
        if "jax.export" in sys.modules and jax.export.is_symbolic_dim(value):
            return jnp.asarray(value, precision.native_dtype(dtype))
        self.narrow(dtype)
        return _upload(precision.storable(np.array(value, TO_NUMPY[dtype])))

    def shares_scalars(self, like: Any) -> bool:
        return not isinstance(like, Tracer)

    def is_lasting(self, scalar: Any) -> bool:
        return not isinstance(scalar, Tracer) and not scalar.committed

    def from_numpy(self, array: NumpyArray, device: str | None = None, *, copy: bool | None = None) -> Any:
        return transfer.shared(array, device) if copy is False else transfer.copied(array, device)

    def to_numpy(self, x: Any, *, copy: bool | None = None) -> NumpyArray:
        self.dtype_of(x)
        values = values_of(x)
        if values is None:
            raise unreadable("its values")
        if copy is False and self.device_of(x) != "cpu":
            raise CopyError.because(f"the array is on {self.device_of(x)}")
        return np.array(values) if copy else np.asarray(values)

    def from_framework(self, x: Any, source: Framework, *, copy: bool | None = None) -> Any:
        # On the CPU, NumPy reaches the same memory. There DLPack only helps to share what cannot change.
        immutable = source.name == "tensorflow" and not hasattr(x, "assign")
        device, dtype = source.device_of(x), source.dtype_of(x)
        if (
            (immutable or (source.name == "torch" and device != "cpu" and not x.is_neg()))
            and device in self.devices()
            and dtype in REAL
            and self.narrow(dtype) is dtype
            and source.is_concrete(x)
        ):
            # Either side refuses some layouts, and those go through NumPy.
            with (
                contextlib.suppress(BufferError, RuntimeError, TypeError, ValueError),
                jax.ensure_compile_time_eval(),
            ):
                view = jax.dlpack.from_dlpack(x if immutable else x.detach(), copy=False)
                keeps = copy is False or (immutable and not copy)
                return view if keeps else jnp.copy(view).block_until_ready()
        return super().from_framework(x, source, copy=copy)

    def allows_threads(self, arrays: Sequence[Any]) -> bool:
        is_alone = jax.default_backend() == "cpu" and jax.device_count() == 1
        return is_alone and not any([isinstance(x, Tracer) for x in arrays])

    def for_threads(self, function: Callable[..., Any]) -> Callable[..., Any]:
        # The 64-bit switch may be set for this thread alone.
        switch = (jax if hasattr(jax, "enable_x64") else experimental).enable_x64
        is_on = jax.config.jax_enable_x64

        def run(*args: Any) -> Any:
            with switch(is_on):
                return jax.block_until_ready(function(*args))

        return run

    def compile(self, function: Callable[..., Any], static: int, hints: frozenset[str]) -> Callable[..., Any]:
        compiled = compile_program(function, static)
        if "while_loop" not in hints:
            return compiled

        def run(*args: Any) -> Any:
            # `lax.while_loop` has no reverse gradient. Under a bare `jax.grad` Python can drive the loop.
            traced = [x for x in args[static:] if isinstance(x, Tracer)]
            return (function if traced and all(map(self.is_concrete, traced)) else compiled)(*args)

        return run

    def signature_of(self, x: Any) -> Hashable:
        aval = x.aval
        return aval.shape, aval.dtype

    def mode(self) -> Hashable:
        return bool(jax.config.jax_enable_x64)

    def is_mutable(self, x: Any) -> bool:
        return False

    def is_tracked(self, x: Any) -> bool:
        return isinstance(x, Tracer)

    def wait_for(self, x: Any) -> None:
        jax.block_until_ready(x)

    def release_compiled(self) -> None:
        jax.clear_caches()

    def gradients(self, function: Callable[..., Any], arrays: Sequence[Any]) -> Sequence[Any]:
        return list(jax.grad(function, tuple(range(len(arrays))))(*arrays))

    def wrap_program(self, runnable: Runnable) -> FunctionalModel:
        return FunctionalModel(runnable)


BACKEND = JaxBackend()
kernel = BACKEND.kernels.register
kernels = BACKEND.kernels.register_each
bypass = BACKEND.bypasses.register
register_bypasses(BACKEND)
register_checks(BACKEND)
pytrees.register("jax")
