"""`vn.Array`: the standard's array object, over any framework's array or a traced value."""

import warnings
from collections.abc import Iterator
from types import ModuleType
from typing import Any

import numpy as np

from vinea._core import dtypes
from vinea._core.backend import Backend, CopyError, NumpyArray, unreadable
from vinea._core.dtypes import DType
from vinea._core.entry import unconverted
from vinea._core.registry import backend_of, get_backend
from vinea._core.spec import product, show_shape
from vinea._core.tracking import is_tracked, leaves_the_tape, untracked
from vinea._core.wrapper import View, register_array_class
from vinea._ops import casting, dlpack
from vinea._ops.indexing import get_item, updated
from vinea._ops.methods import Methods
from vinea._ops.rules import require_rank
from vinea._ops.shaping import matrix_transpose
from vinea.errors import DTypeError, ShapeError


class Array(Methods):
    """An array with the same operators, indexing and assignment on every backend. `vn.asarray` makes one.

    Assignment rebinds `native` and never writes to its memory. A slice stays linked to the array that
    it came from, as in NumPy, so `a[0][1] = 5` changes `a`.
    """

    __slots__ = ()
    __module__ = "vinea"

    @property
    def _backend(self) -> Backend:
        backend = backend_of(self.native)
        if backend is None:
            raise DTypeError(
                f"vn.Array wraps a framework's array, not {type(self.native).__name__}; use vn.asarray"
            )
        return backend

    @property
    def backend(self) -> str:
        """The name of the framework that `native` belongs to."""
        return self._backend.name

    @property
    def dtype(self) -> DType:
        return self._backend.dtype_of(self._payload)

    @property
    def shape(self) -> tuple[Any, ...]:
        """The sizes, which are symbolic in a trace where they depend on a `vn.Dim`."""
        return self._backend.shape_of(self._payload)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> Any:
        return product(self.shape)

    @property
    def device(self) -> str:
        """`cpu` or `gpu:N`."""
        return self._backend.device_of(self._payload)

    @property
    def mT(self) -> "Array":
        """The array with its last two axes exchanged. Assignment to it changes this array."""
        return Array(
            matrix_transpose(self).native,
            View(self, matrix_transpose, lambda _, part: matrix_transpose(part)),
        )

    @property
    def T(self) -> "Array":
        """The transpose of a matrix. Assignment to it changes this array."""
        require_rank("an array whose T is taken", self, 2, 2)
        return self.mT

    @unconverted
    def to_device(self, device: str, /, *, stream: Any = None) -> Any:
        """Return the array on `cpu` or `gpu:N`."""
        return casting.to_device(self, device)

    def tolist(self) -> Any:
        """Return the values as nested lists of Python scalars."""
        return self._numpy("its values").tolist()

    def item(self) -> Any:
        """Return the only value as a Python scalar."""
        return self._only("its value")

    @unconverted
    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType:
        from vinea._namespaces import namespace_of

        return namespace_of(self._backend.base, api_version)

    def __getitem__(self, index: Any, /) -> Any:
        return get_item(self, index)

    def __setitem__(self, index: Any, value: Any, /) -> None:
        self._rebind(updated(self, index, value, "set").native)

    def __len__(self) -> int:
        if self.ndim == 0:
            raise DTypeError("an array with no axes has no length")
        return int(self.shape[0])

    def __iter__(self) -> Iterator[Any]:
        count = len(self)
        return (self[position] for position in range(count))

    def __contains__(self, value: Any) -> bool:
        return bool(np.any(self == value))

    def __bool__(self) -> bool:
        return bool(self._only("its truth, as in `if` or `while`"))

    def __int__(self) -> int:
        return int(self._only("an int"))

    def __float__(self) -> float:
        return float(self._number("a float"))

    def __complex__(self) -> complex:
        return complex(self._number("a complex number"))

    def __round__(self, digits: int | None = None) -> Any:
        return round(self._only("a whole number")) if digits is None else self.round(digits)

    def __index__(self) -> int:
        if self.dtype not in dtypes.INTEGRAL or self.ndim != 0:
            raise DTypeError(
                f"only an integer array with no axes is an index, not {self.dtype}{list(self.shape)}"
            )
        return int(self)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NumpyArray:
        array = self._backend.to_numpy(self.native, copy=copy)
        if copy is False and dtype is not None and array.dtype != dtype:
            raise CopyError.because(f"converting {array.dtype} to {np.dtype(dtype)} needs one")
        return array if dtype is None else array.astype(dtype, copy=False)

    @unconverted
    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        from vinea._numpy import run_ufunc

        return run_ufunc(ufunc, method, inputs, options)

    @unconverted
    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        from vinea._numpy import run_function

        if not all([issubclass(kind, (Array, np.ndarray)) for kind in types]):
            return NotImplemented
        return run_function(self, function, args, kwargs)

    def __copy__(self) -> Any:
        return casting.copy(self)

    def __deepcopy__(self, memo: Any) -> Any:
        return casting.copy(self)

    def __getstate__(self) -> dict[str, Any]:
        # Not every framework pickles every dtype, and NumPy does.
        if is_tracked(self.native):
            raise leaves_the_tape()
        return {"values": self._numpy("values to pickle"), "backend": self.backend, "device": self.device}

    def __setstate__(self, state: dict[str, Any]) -> None:
        backend = get_backend(state["backend"])
        backend.narrow(dtypes.as_dtype(state["values"].dtype))
        self._payload = backend.from_numpy(state["values"], backend.check_device(state["device"]))
        self._view = None

    def __dlpack__(
        self,
        /,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[Any, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        if is_tracked(self.native):
            raise leaves_the_tape()
        return dlpack.export(untracked(self.native), self._backend.base, stream, max_version, dl_device, copy)

    def __dlpack_device__(self, /) -> tuple[int, int]:
        return dlpack.device_of(untracked(self.native), self._backend.base)

    def __tf_tracing_type__(self, context: Any) -> Any:
        return get_backend("tensorflow").tracing_type(self, context)  # type: ignore[attr-defined]

    def __tf_flatten__(self) -> tuple[None, tuple[Any]]:
        return None, (self.native,)

    @classmethod
    def __tf_unflatten__(cls, metadata: None, components: tuple[Any]) -> "Array":
        return cls(components[0])

    def __format__(self, spec: str) -> str:
        """Format an array with no axes as its value, so that `f"{loss:.3f}"` works."""
        if not spec and (self.ndim or not self._backend.is_concrete(self.native)):
            return repr(self)
        if self.ndim:
            raise DTypeError(
                f"the format {spec!r} is for one number, and this array has shape {show_shape(self.shape)}"
            )
        # Without a format, NumPy's scalar gives the shortest digits that its dtype needs.
        return format(self._only("a number to format"), spec) if spec else str(self._numpy("its value")[()])

    def __repr__(self) -> str:
        details = f"dtype={self.dtype}, backend={self.backend!r}"
        if self.device != "cpu":
            details += f", device={self.device!r}"
        if not self._backend.is_concrete(self.native):
            return f"Array(<traced>, shape={show_shape(self.shape)}, {details})"
        values = self._numpy("its values")
        text = np.array2string(
            values.astype("float32") if self.dtype is dtypes.bfloat16 else values,
            separator=", ",
            prefix="Array(",
        )
        if values.size == 0 or "..." in text:
            details = f"shape={values.shape}, {details}"
        return f"Array({text}, {details})"

    def _numpy(self, wanted: str) -> NumpyArray:
        if not self._backend.is_concrete(self.native):
            raise unreadable(wanted)
        return self._backend.to_numpy(untracked(self.native))

    def _number(self, wanted: str) -> Any:
        """Python converts without being asked, as in `math.sin(x)`, so a lost gradient is worth a warning."""
        value = self._only(wanted)
        if is_tracked(self.native):
            warnings.warn(
                "this array is being differentiated, and no gradient passes through a Python number; "
                "if a constant is what you want, call item()",
                stacklevel=3,
            )
        return value

    def _only(self, wanted: str) -> Any:
        values = self._numpy(wanted)
        if values.size != 1:
            raise ShapeError(
                f"Python asked an array of shape {values.shape} for {wanted}, which needs exactly one element; "
                "reduce it first, for example with vn.any or vn.all"
            )
        return values.item()


register_array_class(Array)
