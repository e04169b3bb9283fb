"""The methods of NumPy's arrays that `vn.Array` has too, with NumPy's arguments and meaning."""

from collections.abc import Callable
from typing import Any

import numpy as np

from vinea._core import dtypes
from vinea._core.dtypes import DType, as_dtype
from vinea._core.entry import unconverted
from vinea._core.parameters import as_axes, as_axis
from vinea._ops import casting, reductions, running
from vinea._ops.arithmetic import clip
from vinea._ops.complex_numbers import conj
from vinea._ops.linking import imag_view, permuted_view, real_view, reshaped_view
from vinea._ops.operators import Operators
from vinea._ops.shaping import flat, reshaped, squeeze
from vinea.errors import DTypeError, UnsupportedError

Method = Callable[..., Any]


def numpy_dtype(value: Any) -> DType:
    """Return the dtype that NumPy code means: `float` is float64 there, and "f4" is a name too."""
    if isinstance(value, DType) or (isinstance(value, str) and value in dtypes.BY_NAME):
        return as_dtype(value)
    try:
        return as_dtype(np.dtype(value))
    except TypeError:
        return as_dtype(value)


def _through_numpy(name: str) -> Method:
    """Return the method that is NumPy's function of this name, which comes back by `__array_function__`."""

    def method(self: Any, *args: Any, **kwargs: Any) -> Any:
        return getattr(np, name)(self, *args, **kwargs)

    method.__name__ = method.__qualname__ = name
    method.__doc__ = f"Return `np.{name}` of this array."
    return unconverted(method)


def _reduction(name: str) -> Method:
    """As `_through_numpy`, but the usual call goes straight to the op, and so passes `torch.compile` too."""

    def method(self: Any, axis: Any = None, *args: Any, keepdims: bool = False, **kwargs: Any) -> Any:
        if args or kwargs:
            return getattr(np, name)(self, axis, *args, **kwargs, **({"keepdims": True} if keepdims else {}))
        return getattr(reductions, name)(self, axis=axis, keepdims=keepdims)

    method.__name__ = method.__qualname__ = name
    method.__doc__ = f"Return `np.{name}` of this array."
    return unconverted(method)


def squeezed_shape(x: Any, axis: Any) -> tuple[Any, ...]:
    axes = [place for place, size in enumerate(x.shape) if size == 1] if axis is None else axis
    return tuple(squeeze(x, axes).shape)


class Methods(Operators):
    """Where NumPy gives a view, the result stays linked to this array."""

    __slots__ = ()

    all = _reduction("all")
    any = _reduction("any")
    argmax = _reduction("argmax")
    argmin = _reduction("argmin")
    max = _reduction("max")
    mean = _reduction("mean")
    min = _reduction("min")
    prod = _reduction("prod")
    std = _reduction("std")
    sum = _reduction("sum")
    var = _reduction("var")

    argsort = _through_numpy("argsort")
    diagonal = _through_numpy("diagonal")
    dot = _through_numpy("dot")
    nonzero = _through_numpy("nonzero")
    repeat = _through_numpy("repeat")
    round = _through_numpy("round")
    searchsorted = _through_numpy("searchsorted")
    take = _through_numpy("take")
    trace = _through_numpy("trace")

    @property
    def real(self) -> Any:
        """The real part."""
        return real_view(self)

    @real.setter
    def real(self, value: Any) -> None:
        real_view(self)[...] = value

    @property
    def imag(self) -> Any:
        """The imaginary part, which is zero for a real array."""
        return imag_view(self)

    @imag.setter
    def imag(self: Any, value: Any) -> None:
        if self.dtype not in dtypes.COMPLEX:
            raise DTypeError(f"an array of {self.dtype} has no imaginary part to set")
        imag_view(self)[...] = value

    @property
    def itemsize(self: Any) -> Any:
        """The bytes in one element."""
        return self.dtype.itemsize

    @property
    def nbytes(self: Any) -> Any:
        """The bytes in all the elements."""
        return self.size * self.dtype.itemsize

    @unconverted
    def astype(self, dtype: Any, *args: Any, copy: bool = True, **kwargs: Any) -> Any:
        """Convert to `dtype`. As in NumPy, `float` means float64."""
        check_conversion(self, numpy_dtype(dtype), *args, **kwargs)
        return casting.astype(self, numpy_dtype(dtype), copy=copy)

    @unconverted
    def copy(self, order: str = "C") -> Any:
        """Return an array that assignment to this one does not change. Gradients pass through."""
        return casting.copy(self)

    @unconverted
    def conj(self) -> Any:
        """Return the complex conjugate."""
        return conj(self)

    conjugate = conj

    @unconverted
    def clip(self: Any, min: Any = None, max: Any = None, *args: Any, **kwargs: Any) -> Any:
        """Return `np.clip` of this array."""
        if args or kwargs or isinstance(min, (list, tuple)) or isinstance(max, (list, tuple)):
            return np.clip(self, min, max, *args, **kwargs)
        return clip(self, *useful_bounds(self, min, max))

    @unconverted
    def cumsum(self: Any, axis: int | None = None, *args: Any, **kwargs: Any) -> Any:
        """Return the running sum along an axis, or of the flattened array."""
        if args or kwargs:
            return np.cumsum(self, axis, *args, **kwargs)
        return running.cumulative_sum(flat(self) if axis is None else self, axis=axis)

    @unconverted
    def cumprod(self: Any, axis: int | None = None, *args: Any, **kwargs: Any) -> Any:
        """Return the running product along an axis, or of the flattened array."""
        if args or kwargs:
            return np.cumprod(self, axis, *args, **kwargs)
        return running.cumulative_prod(flat(self) if axis is None else self, axis=axis)

    @unconverted
    def reshape(self: Any, *shape: Any, **kwargs: Any) -> Any:
        """Lay the elements out in another shape, given as one tuple or size by size."""
        sizes = shape[0] if len(shape) == 1 else shape
        return np.reshape(self, sizes, **kwargs) if kwargs else reshaped_view(self, sizes)

    @unconverted
    def ravel(self: Any, order: Any = "C") -> Any:
        """Return the elements along one axis."""
        return reshaped_view(self, (self.size,), flattens=True) if order == "C" else np.ravel(self, order)

    @unconverted
    def flatten(self: Any, order: Any = "C") -> Any:
        """Return a copy of the elements along one axis."""
        return casting.copy(reshaped(self, (self.size,)) if order == "C" else np.ravel(self, order))

    @unconverted
    def squeeze(self, axis: Any = None) -> Any:
        """Remove the given axes of size 1, or all of them."""
        return reshaped_view(self, squeezed_shape(self, axis))

    @unconverted
    def transpose(self: Any, *axes: Any) -> Any:
        """Reorder the axes, given as one tuple or one by one. By default, reverse them."""
        order = axes[0] if len(axes) == 1 else axes or None
        return permuted_view(self, as_axes(None, self.ndim)[::-1] if order is None else order)

    @unconverted
    def swapaxes(self: Any, axis1: int, axis2: int, /) -> Any:
        """Exchange two axes."""
        order, first, second = list(range(self.ndim)), as_axis(axis1, self.ndim), as_axis(axis2, self.ndim)
        order[first], order[second] = second, first
        return permuted_view(self, order)

    @unconverted
    def sort(self: Any, axis: int = -1, *args: Any, **kwargs: Any) -> None:
        """Sort this array along an axis."""
        self[...] = np.sort(self, as_axis(axis, self.ndim), *args, **kwargs)

    @unconverted
    def fill(self: Any, value: Any) -> None:
        """Set every element to one value."""
        self[...] = value


def check_conversion(
    x: Any, dtype: DType, order: Any = "K", casting: Any = "unsafe", subok: bool = True
) -> None:
    """Refuse a conversion that NumPy's `casting` rule forbids. Layout and subclass mean nothing here."""
    if casting == "unsafe" or x.dtype is dtype:
        return
    if casting == "same_value":
        raise UnsupportedError("casting='same_value' is not covered; compare the result with the input")
    # NumPy knows little of bfloat16, which is a float like any other here.
    pair = [
        dtypes.float32 if item is dtypes.bfloat16 and casting == "same_kind" else item
        for item in (x.dtype, dtype)
    ]
    if not np.can_cast(dtypes.TO_NUMPY[pair[0]], dtypes.TO_NUMPY[pair[1]], casting):
        raise DTypeError(f"casting={casting!r} does not allow {x.dtype} to become {dtype}")


def useful_bounds(x: Any, low: Any, high: Any) -> tuple[Any, Any]:
    """Drop Python integers that an integer array could never pass, as NumPy does."""
    if x.dtype not in dtypes.INTEGRAL:
        return low, high
    least, most = dtypes.INTEGER_RANGE[x.dtype]
    return (
        None if type(low) is int and low <= least else low,
        None if type(high) is int and high >= most else high,
    )
