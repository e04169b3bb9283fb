"""What is known about an array without its data."""

from collections.abc import Sequence
from typing import Any, NoReturn

from vinea._core.dtypes import DType, as_dtype
from vinea._core.parameters import as_shape, as_size
from vinea._shapes import Size, structural_key, sym_max
from vinea.errors import ShapeError, UnsupportedError


class Spec:
    """The shape and dtype of an array, and optionally its layout. Sizes may be symbolic.

    `strides` and `offset` count elements. By default the array is contiguous, in row-major order.

    >>> vn.Spec((vn.Dim("n"), 3), "float32")
    Spec((n, 3), float32)
    """

    __slots__ = ("_strides", "dtype", "offset", "shape")

    def __init__(
        self, shape: Sequence[Size], dtype: Any, strides: Sequence[Size] | None = None, offset: Size = 0
    ) -> None:
        self.shape = as_shape(shape)
        self.dtype = as_dtype(dtype)
        self.offset = as_size(offset)
        self._strides = None if strides is None else as_shape(strides)
        if any([isinstance(size, int) and size < 0 for size in self.shape]):
            raise ShapeError(f"sizes cannot be negative, but the shape is {show_shape(self.shape)}")
        if self._strides is not None:
            if len(self._strides) != len(self.shape):
                raise ShapeError(
                    f"the shape {show_shape(self.shape)} needs one stride for each axis, got {strides}"
                )
            if _keys(self._strides) == _keys(contiguous_strides(self.shape)):
                self._strides = None

    @property
    def strides(self) -> tuple[Size, ...]:
        return contiguous_strides(self.shape) if self._strides is None else self._strides

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> Size:
        return product(self.shape)

    def _key(self) -> tuple[Any, ...]:
        """Return a value that is equal for specs that are written alike, without asking the prover."""
        return (self.dtype, _keys((*self.shape, self.offset)), self._strides and _keys(self._strides))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Spec) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def __repr__(self) -> str:
        plain = self._strides is None and isinstance(self.offset, int) and self.offset == 0
        layout = "" if plain else f", strides={show_shape(self.strides)}, offset={self.offset}"
        return f"Spec({show_shape(self.shape)}, {self.dtype}{layout})"


def _keys(sizes: Sequence[Size]) -> tuple[Any, ...]:
    return tuple([structural_key(size) for size in sizes])


def contiguous_strides(shape: Sequence[Size]) -> tuple[Size, ...]:
    """Return row-major strides. As in PyTorch, an empty axis counts as one of size 1."""
    return tuple([product([sym_max(size, 1) for size in shape[axis + 1 :]]) for axis in range(len(shape))])


class UnknownSize:
    """A size that a framework learns only when its graph runs. Unlike None, it refuses to be compared."""

    def refuse(self, *_others: object) -> NoReturn:
        raise UnsupportedError(
            "this needs the sizes of an array, and some are unknown while the framework traces; "
            "trace with full shapes, or use vn.export with vn.Dim for sizes that vary"
        )

    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = __bool__ = __index__ = __neg__ = refuse
    __add__ = __sub__ = __mul__ = __truediv__ = __floordiv__ = __mod__ = __pow__ = refuse
    __radd__ = __rsub__ = __rmul__ = __rtruediv__ = __rfloordiv__ = __rmod__ = __rpow__ = refuse

    def __repr__(self) -> str:
        return "?"


def product(sizes: Sequence[Size]) -> Size:
    total: Size = 1
    for size in sizes:
        total = total * size
    return total


def show_shape(shape: Sequence[object]) -> str:
    """Write a shape as Python would, with dims by name: `(n, 3)`."""
    return "(" + ", ".join([str(size) for size in shape]) + (",)" if len(shape) == 1 else ")")


def show_type(shape: Sequence[object], dtype: DType) -> str:
    """Write an array's type: `float32[n, 3]`."""
    return f"{dtype}[{', '.join([str(size) for size in shape])}]"
