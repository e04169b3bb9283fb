"""TensorFlow's arrays, and the table that its kernels register with."""

import contextlib
import functools
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.eager import record

from vinea._backends.bypasses import register_bypasses
from vinea._backends.common import register_checks
from vinea._backends.tensorflow.compiler import CompiledFunction
from vinea._backends.tensorflow.helpers import SAFE_RANK
from vinea._backends.tensorflow.module import ProgramModule
from vinea._core import dtypes
from vinea._core.backend import (
    ALIGNMENT,
    CopyError,
    Framework,
    NumpyArray,
    Runnable,
    is_aligned,
    unreadable,
    writable_alias,
)
from vinea._core.bypass import BypassTable
from vinea._core.dtypes import TO_NUMPY, DType
from vinea._core.kernel import KernelTable
from vinea._core.spec import UnknownSize
from vinea.errors import DTypeError, UnsupportedError

TO_TENSORFLOW: dict[DType, Any] = {dtype: tf.as_dtype(dtype.name) for dtype in DType}
_FROM_TENSORFLOW: dict[Any, DType] = {native: dtype for dtype, native in TO_TENSORFLOW.items()}

# In bytes.
_LARGE = 1 << 20

# Vinea owns these only in order to say how to make them dense.
_NOT_DENSE = {
    tf.RaggedTensor: "x.to_tensor()",
    tf.SparseTensor: "tf.sparse.to_dense(x)",
    tf.IndexedSlices: "tf.convert_to_tensor(x)",
}


class TensorFlowBackend(Framework):
    name = "tensorflow"
    version = tf.__version__
    kernels = KernelTable(version)
    bypasses: BypassTable = BypassTable()
    has_gradients = True
    has_immutable_arrays = True
    compiles = True
    prefers_channels_last = True
    prefers_merged_products = True

    def owns(self, x: object) -> bool:
        for kind, remedy in _NOT_DENSE.items():
            if isinstance(x, kind):
                raise DTypeError(f"Vinea takes dense tensors, not {kind.__name__}; convert it with {remedy}")
        return isinstance(x, (tf.Tensor, tf.Variable))

    def is_plain(self, x: Any) -> bool:
        # This refuses a tensor of strings before anything wraps it.
        return self.dtype_of(x) in self.dtypes

    def dtype_of(self, x: Any) -> DType:
        try:
            return _FROM_TENSORFLOW[x.dtype]
        except KeyError:
            raise DTypeError(
                f"Vinea has no dtype for a tensor of {x.dtype.name}; use one of {dtypes.listed(dtypes.ALL)}"
            ) from None

    def shape_of(self, x: Any) -> tuple[Any, ...]:
        shape = x.shape
        if shape.rank is None:
            raise UnsupportedError("this tensor's rank is unknown; state it with tf.ensure_shape")
        sizes = tuple(shape)
        if None in sizes:
            return tuple([UnknownSize() if size is None else size for size in sizes])
        return sizes

    def devices(self) -> tuple[str, ...]:
        return _devices()

    def device_of(self, x: Any) -> str:
        # A tensor in a graph may have no device yet. TensorFlow will then prefer the first GPU.
        return self.creation_device(x) or _devices()[:2][-1]

    def creation_device(self, like: Any) -> str | None:
        return _device_name(like.device)

    def is_concrete(self, x: Any) -> bool:
        return bool(tf.executing_eagerly()) if isinstance(x, tf.Variable) else not tf.is_symbolic_tensor(x)

    def from_numpy(self, array: NumpyArray, device: str | None = None, *, copy: bool | None = None) -> Any:
        dtype = TO_TENSORFLOW[dtypes.FROM_NUMPY.get(array.dtype) or dtypes.as_dtype(array.dtype)]
        if copy is False:
            return _sharing(array, dtype, device)
        with placed_on(device):
            # TensorFlow may keep the buffer that it is given, so it gets one that nobody else has.
            tensor = tf.constant(np.array(array, order="C"), dtype)
            # Where it has copied that buffer, it lets go of it only when it next runs an op.
            return tf.identity(tensor) if array.nbytes >= _LARGE and tf.executing_eagerly() else tensor

    def to_numpy(self, x: Any, *, copy: bool | None = None) -> NumpyArray:
        if not self.is_concrete(x):
            raise unreadable("its values")
        self.dtype_of(x)
        if copy is False and self.device_of(x) != "cpu":
            raise CopyError.because(f"the array is on {self.device_of(x)}")
        if copy is False and x.shape.rank == 0 and tf.executing_eagerly():
            # With no axes, TensorFlow gives a scalar, which is a copy.
            return self.to_numpy(tf.reshape(x, [1]), copy=False).reshape(())
        # Unlike `numpy`, `_numpy` does not copy. A variable that is assigned to leaves what was read alone.
        array: NumpyArray = np.asarray((x.value() if isinstance(x, tf.Variable) else x)._numpy())
        if copy:
            return array.copy()
        array = array.view()
        array.flags.writeable = False
        return array

    def from_framework(self, x: Any, source: Framework, *, copy: bool | None = None) -> Any:
        # Neither framework writes to an array, so these two can share.
        if source.name == "jax" and not copy and source.device_of(x) == "cpu":
            with contextlib.suppress(CopyError):
                return self.from_numpy(writable_alias(source.to_numpy(x)), "cpu", copy=False)
        return super().from_framework(x, source, copy=copy)

    def element(self, x: Any, position: tuple[int, ...]) -> Any:
        if len(position) > SAFE_RANK:
            return None
        begin = np.array(position, np.int64)
        return tf.raw_ops.StridedSlice(
            input=x,
            begin=begin,
            end=begin + 1,
            strides=np.ones_like(begin),
            shrink_axis_mask=2 ** len(begin) - 1,
        )

    def scalar(self, value: Any, dtype: DType, like: Any) -> Any:
        # By way of NumPy's scalars: TensorFlow's cache of Python's takes -0.0 for 0.0.
        return tf.constant(np.array(value, TO_NUMPY[dtype]))

    def shares_scalars(self, like: Any) -> bool:
        return bool(tf.executing_eagerly())

    def to_device(self, x: Any, device: str) -> Any:
        if self.device_of(x) == device:
            return x
        with placed_on(device):
            return tf.identity(x)

    def allows_threads(self, arrays: Sequence[Any]) -> bool:
        is_plain = tf.executing_eagerly() and not record.could_possibly_record()
        is_limited = tf.config.threading.get_intra_op_parallelism_threads() == 1
        return bool(is_plain and not is_limited and len(tf.config.list_logical_devices()) == 1)

    def compile(self, function: Callable[..., Any], static: int, hints: frozenset[str]) -> Callable[..., Any]:
        return CompiledFunction(function, static, hints)

    def signature_of(self, x: Any) -> Hashable:
        # As in the compiler: the public `shape` is slow, and so is hashing a dtype.
        return x._shape_tuple() if isinstance(x, tf.Tensor) else tuple(x.shape), x.dtype._type_enum

    def is_mutable(self, x: Any) -> bool:
        return isinstance(x, tf.Variable)

    def is_tracked(self, x: Any) -> bool:
        return not self.is_concrete(x) or bool(record.could_possibly_record())

    def gradients(self, function: Callable[..., Any], arrays: Sequence[Any]) -> Sequence[Any]:
        with tf.GradientTape() as tape:
            tape.watch(list(arrays))
            result = function(*arrays)
        found = tape.gradient(result, list(arrays))
        return [None if item is None else tf.convert_to_tensor(item) for item in found]

    def wrap_program(self, runnable: Runnable) -> Any:
        return ProgramModule(runnable)

    def tracing_type(self, array: Any, context: Any) -> Any:
        """Describe a `vn.Array` to `tf.function` as a nest of one tensor. It would take it for NumPy's."""
        from tensorflow.core.function.trace_type import custom_nest_trace_type, from_value

        return custom_nest_trace_type.CustomNestTraceType(
            type(array), None, (from_value(array.native, context),)
        )


def placed_on(device: str | None) -> contextlib.AbstractContextManager[Any]:
    """Return a context that creates tensors on `device`."""
    if device is None or len(_devices()) == 1:
        return contextlib.nullcontext()
    return tf.device("CPU:0" if device == "cpu" else device.upper())  # type: ignore[no-any-return]


@functools.cache
def _devices() -> tuple[str, ...]:
    return ("cpu", *[f"gpu:{index}" for index in range(len(tf.config.list_logical_devices("GPU")))])


@functools.cache
def _device_name(placement: str) -> str | None:
    spec = tf.DeviceSpec.from_string(placement)
    if spec.device_type is None:
        return None
    return f"gpu:{spec.device_index or 0}" if spec.device_type == "GPU" else "cpu"


def _sharing(array: NumpyArray, dtype: Any, device: str | None) -> Any:
    """Return a tensor in the memory of `array`."""
    if array.size == 0:
        return BACKEND.from_numpy(array, device)
    needs = {
        "an array on the CPU": device in (None, "cpu"),
        "eager execution": tf.executing_eagerly(),
        "a contiguous array": array.flags.c_contiguous,
        "a writable array": array.flags.writeable,
        # Computing on any other buffer ends the process.
        f"memory aligned to {ALIGNMENT} bytes": is_aligned(array),
    }
    for need, met in needs.items():
        if not met:
            raise CopyError.because(f"TensorFlow needs {need} to share memory")
    # NumPy exports no bfloat16, and TensorFlow refuses unusual strides even on an axis of size 1.
    flat = array.reshape(-1)
    exported = flat.view(np.uint16) if dtype == tf.bfloat16 else flat
    with placed_on("cpu"):
        tensor = tf.experimental.dlpack.from_dlpack(exported.__dlpack__())
        return tf.reshape(tensor if exported is flat else tf.bitcast(tensor, dtype), array.shape)


BACKEND = TensorFlowBackend()
kernel = BACKEND.kernels.register
kernels = BACKEND.kernels.register_each
bypass = BACKEND.bypasses.register
register_bypasses(BACKEND)
register_checks(BACKEND)
