"""The interface that backends implement."""

import contextlib
import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import numpy as np

from vinea._core import dtypes
from vinea._core.bypass import BypassTable
from vinea._core.dtypes import DType, DTypes
from vinea._core.kernel import KernelTable
from vinea._core.region import Region
from vinea._core.shortcut import ShortcutTable
from vinea._core.spec import Spec
from vinea.errors import BackendError, DTypeError, TracingError, UnsupportedError

if TYPE_CHECKING:
    from vinea._core.op import Op

NumpyArray = np.ndarray[Any, Any]
#: JAX and TensorFlow use host memory in place only if it starts at a multiple of this many bytes.
ALIGNMENT = 64


class CopyError(BackendError, BufferError):
    """A copy that `copy=False` forbids. The standard asks for a ValueError, and of DLPack a BufferError."""

    @classmethod
    def because(cls, reason: str) -> "CopyError":
        return cls(f"copy=False, but {reason}; leave copy as None to allow a copy")


class Backend(ABC):
    """Something that arrays live on: a framework, or a stand-in that has no data."""

    name: str
    #: Beside arrays of a higher priority, these are converted: NumPy has 0, and a trace has the highest.
    priority = 1
    #: The highest rank that it computes with.
    most_axes = 64
    #: Whether bodies may compute in float64 unasked. JAX may have it off, and a trace may run on JAX.
    always_has_float64 = False
    #: Whether its arrays are those of `base`, as `vn.grad` follows them.
    tracks = False

    @property
    def base(self) -> "Backend":
        """The backend that computes for this one."""
        return self

    def untracked(self, x: Any) -> Any:
        """Return the array of `base` that `x` is."""
        return x

    def capture(self, x: Any, owner: "Backend") -> Any:
        """Return an array of another backend as one of this."""
        return self.from_numpy(owner.to_numpy(x))

    def is_plain(self, x: Any) -> bool:
        """Whether kernels take `x` as it is. If not, `from_numpy` converts it."""
        return True

    @abstractmethod
    def dtype_of(self, x: Any) -> DType: ...

    def shape_of(self, x: Any) -> tuple[Any, ...]:
        return tuple(x.shape)

    def spec_of(self, x: Any) -> Spec:
        """Return the spec of `x` with its layout. An array whose layout is hidden counts as contiguous."""
        return Spec(self.shape_of(x), self.dtype_of(x))

    def device_of(self, x: Any) -> str:
        """Return `cpu` or `gpu:N`."""
        return "cpu"

    def creation_device(self, like: Any) -> str | None:
        """Return the device for an array that will be used beside `like`. None leaves it to the framework."""
        return self.device_of(like)

    @abstractmethod
    def is_concrete(self, x: Any) -> bool:
        """Whether Python can read the values of `x` now. It cannot under a compiler or a trace."""

    @abstractmethod
    def from_numpy(self, array: NumpyArray, device: str | None = None, *, copy: bool | None = None) -> Any:
        """Return an array of this backend, for any layout and dtype, bfloat16 included.

        With `copy=None` it shares memory only where that is safe, and with `copy=False` it raises
        CopyError if it cannot share.
        """

    def from_python(self, items: list[Any], shape: Sequence[int], dtype: DType, device: str | None) -> Any:
        """Return an array of Python scalars, given in row-major order. They fit `dtype`."""
        return self.from_numpy(np.array(items, dtypes.TO_NUMPY[dtype]).reshape(shape), device)

    @abstractmethod
    def to_numpy(self, x: Any, *, copy: bool | None = None) -> NumpyArray:
        """Return the values on the host, without gradients. Memory of an immutable array is read-only."""

    @abstractmethod
    def scalar(self, value: Any, dtype: DType, like: Any) -> Any:
        """Return a 0-d array that can be used beside `like`, which may be None. The value fits `dtype`."""

    def element(self, x: Any, position: tuple[int, ...]) -> Any:
        """Return the 0-d array at a position that is in range, or None if slicing each axis is as quick."""
        return None

    def narrow(self, dtype: DType) -> DType:
        """Return the dtype that values of `dtype` have here, or raise DTypeError if none can hold them."""
        return dtype

    def quiet(self) -> contextlib.AbstractContextManager[Any]:
        """Return a context without floating-point warnings, for values that are computed and not used."""
        return contextlib.nullcontext()


class SymbolicBackend(Backend):
    """A backend whose arrays have a shape and a dtype but no values."""

    priority = 2

    @abstractmethod
    def apply(self, op: "Op", args: tuple[Any, ...]) -> Any:
        """Return the results of `op` for promoted operands and canonical attributes."""

    @abstractmethod
    def region(self, function: Callable[..., Sequence[Any]], specs: Sequence[Spec]) -> Region:
        """Call `function` on stand-ins with these specs, as a branch or the body of a loop."""

    def dtype_of(self, x: Any) -> DType:
        return x.dtype  # type: ignore[no-any-return]

    def spec_of(self, x: Any) -> Spec:
        return x if isinstance(x, Spec) else super().spec_of(x)

    def creation_device(self, like: Any) -> str | None:
        return None

    def is_concrete(self, x: Any) -> bool:
        return False

    def to_numpy(self, x: Any, *, copy: bool | None = None) -> NumpyArray:
        raise unreadable("its values")


@dataclass(frozen=True)
class Runnable:
    """A lowered program, as a backend receives it in order to wrap it.

    Attributes:
        call: Takes a sequence of weights, a tuple of arguments and a dict of keyword arguments. It
            checks the inputs, runs the program and returns its nested results.
        weights: The arrays that `call` takes, on the right device, by name and in order. Writing to
            one changes nothing else.
        trainable: The names of the weights that are parameters to train.
        aliases: Further names for tied weights, each mapped to its name in `weights`.
        derived: The names of the weights that a `state_dict` leaves out, as the source's does.
        frozen: The names of the parameters that the source does not train.
        buffers: The names of the source's other state, which nothing trains.
    """

    call: Callable[[Sequence[Any], tuple[Any, ...], dict[str, Any]], Any]
    weights: Mapping[str, Any]
    trainable: frozenset[str]
    aliases: Mapping[str, str]
    derived: frozenset[str] = frozenset()
    frozen: frozenset[str] = frozenset()
    buffers: frozenset[str] = frozenset()


class Framework(Backend):
    """A backend that computes. Its package exposes one instance as `BACKEND`."""

    always_has_float64 = True

    version: str
    kernels: KernelTable
    #: The dtypes that it can store.
    dtypes: DTypes = dtypes.ALL
    #: Whether `compile` does anything. If so, lowering keeps checks on data outside the compiled parts.
    compiles = False
    #: Whether convolutions and pooling are faster with channels on the last axis.
    prefers_channels_last = False
    #: Whether one product with joined weights is faster than several products of one input.
    prefers_merged_products = False
    #: Whether running a batch in halves gains nothing without convolutions.
    halves_only_convolutions = False
    #: What an optimised program calls instead of kernels, where `allows_shortcuts` agrees.
    shortcuts: ShortcutTable | None = None
    #: What an eager call tries before its kernel or body.
    bypasses: BypassTable | None = None
    #: Makes an optimised program's output row-major, where callers' code depends on the layout.
    row_major: Callable[[Any], Any] | None = None
    #: Whether the framework would write to NumPy's read-only memory, so that a model needs a copy of each weight.
    ignores_read_only = False
    #: Whether nothing in the framework writes to an array, so that frozen weights need no copy.
    has_immutable_arrays = False
    #: The kinds of device that the framework can use, whether or not this machine has them.
    device_kinds: tuple[str, ...] = ("cpu", "gpu")
    #: Whether the framework has an autodiff of its own. If so, it implements `gradients`.
    has_gradients = False

    @abstractmethod
    def owns(self, x: object) -> bool:
        """Whether `x` is an array of this framework. The answer depends on its type alone."""

    def devices(self) -> tuple[str, ...]:
        return ("cpu",)

    @abstractmethod
    def to_device(self, x: Any, device: str) -> Any:
        """Return `x` on a device that is present, keeping gradients."""

    @abstractmethod
    def wrap_program(self, runnable: Runnable) -> Any:
        """Return the framework's own kind of model."""

    def from_framework(self, x: Any, source: "Framework", *, copy: bool | None = None) -> Any:
        """Return another framework's array as one of this framework, on the same device if it has that."""
        device = source.device_of(x)
        array = source.to_numpy(x, copy=False if copy is False else None)
        return self.from_numpy(array, device if device in self.devices() else "cpu", copy=copy)

    def compile(self, function: Callable[..., Any], static: int, hints: frozenset[str]) -> Callable[..., Any]:
        """Compile straight-line code that returns a tuple of arrays.

        Its first `static` arguments are Python integers and the rest are arrays. `hints` has the names
        of the ops in it.
        """
        return function

    def allows_shortcuts(self, arrays: Sequence[Any]) -> bool:
        """Whether no autodiff, compiler or mode follows a call with these weights and inputs."""
        return True

    def allows_threads(self, arrays: Sequence[Any]) -> bool:
        """Whether a program may take these arrays in another thread: on the one CPU, with nothing following."""
        return False

    def for_threads(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """Return `function` for two threads to call at once. It takes on this thread's settings, and waits."""
        return function

    def filter_order(self, weight: Spec, groups: int) -> tuple[int, ...] | None:
        """Return the order in memory for the axes of channels-first filters, if its arrays have strides."""
        return None

    def gradients(self, function: Callable[..., Any], arrays: Sequence[Any]) -> Sequence[Any]:
        """Differentiate a real scalar `function(*arrays)` with the framework's own autodiff.

        An array that no gradient reaches may get None.
        """
        raise UnsupportedError(f"{self.name} has no autodiff of its own")

    def shares_scalars(self, like: Any) -> bool:
        """Whether a lasting 0-d array, made beside another array of its type, can be used beside `like`."""
        return False

    def is_lasting(self, scalar: Any) -> bool:
        """Whether a new 0-d array belongs to no trace or mode, so that later calls can use it too."""
        return self.is_concrete(scalar)

    def signature_of(self, x: Any) -> Hashable:
        """Return what is equal for two arrays of one type if code that was made for one takes the other."""
        return self.shape_of(x), self.dtype_of(x), self.device_of(x)

    def mode(self) -> Hashable:
        """Return the framework's settings that code made now depends on."""
        return None

    def is_mutable(self, x: Any) -> bool:
        """Whether the values of `x` can be written to."""
        return True

    def is_tracked(self, x: Any) -> bool:
        """Whether the framework's autodiff or compiler may be following `x`, and would lose a copy of it."""
        return not self.is_concrete(x)

    def wait_for(self, x: Any) -> None:
        """Return once `x` has been computed, which may happen in the background."""
        if self.device_of(x) != "cpu":
            self.to_numpy(x)

    def release_compiled(self) -> None:
        """Free what the framework has compiled for eager calls, after a great many different ones."""

    def routed_for(self, devices: Sequence[str], version: str | None = None) -> "Framework":
        """Return a stand-in to choose routes with, for arrays on any of `devices` and perhaps another version."""
        view = copy.copy(self)
        view.version = version or self.version
        view.kernels = self.kernels.at(view.version, devices)
        return view

    def narrow(self, dtype: DType) -> DType:
        if dtype not in self.dtypes:
            raise DTypeError(f"{self.name} cannot store {dtype}; use one of {dtypes.listed(self.dtypes)}")
        return dtype

    def check_device(self, device: str) -> str:
        if device != "cpu" and device not in self.devices():
            present = ", ".join(self.devices())
            raise BackendError(f"{self.name} has no device {device!r} on this machine; it has {present}")
        return device


def is_aligned(array: NumpyArray) -> bool:
    return array.ctypes.data % ALIGNMENT == 0


def aligned_empty(shape: Sequence[int], dtype: np.dtype[Any]) -> NumpyArray:
    memory = np.empty(math.prod(shape) * dtype.itemsize + ALIGNMENT, np.uint8)
    return np.ndarray(shape, dtype, memory, -memory.ctypes.data % ALIGNMENT)


def aligned_copy(array: NumpyArray) -> NumpyArray:
    """Return a row-major copy that any framework can use in place."""
    result = aligned_empty(array.shape, array.dtype)
    result[...] = array
    return result


def writable_alias(array: NumpyArray) -> NumpyArray:
    """Return the same memory without its read-only flag, for a reader that refuses the flag."""
    interface = {**array.__array_interface__, "data": (array.ctypes.data, False)}
    return np.asarray(SimpleNamespace(__array_interface__=interface, owner=array)).view(array.dtype)


def unreadable(wanted: str) -> TracingError:
    """Return the error for Python reading an array that has no values."""
    return TracingError(
        f"Python asked a traced array for {wanted}, but it has none until the program runs. "
        "To branch on it use vn.cond or vn.where, and to loop use vn.while_loop."
    )
