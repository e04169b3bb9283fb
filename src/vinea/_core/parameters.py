"""The annotations that tell dispatch what each parameter of an op is.

An operand is an array. Every other parameter is an attribute, and one with a normaliser reaches
bodies, shape rules, kernels and graphs in one canonical form. `Annotation | None` lets None through.
"""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, TypeAlias

import numpy as np

from vinea._core import dtypes
from vinea._core.dtypes import DType, DTypes, as_dtype
from vinea._shapes import Size, SymInt
from vinea.errors import ArgumentError, DTypeError, ShapeError

_ALL_AXES = {ndim: tuple(range(ndim)) for ndim in range(9)}


@dataclass(frozen=True)
class Operand:
    """Marks an array parameter. One with `accepts` keeps its own dtype; the others are promoted together."""

    accepts: DTypes | None = None
    sequence: bool = False


@dataclass(frozen=True)
class Normalizer:
    """Marks an attribute. `function` takes its value and the rank of the op's first operand.

    `usual` spares a cached route the call. It has pairs of a test and the result where that holds, as
    source in which `{0}` is the value and `ndim` the rank.
    """

    function: Callable[[Any, int], Any]
    uses_rank: bool = True
    usual: tuple[tuple[str, str], ...] = ()


class AxisError(ShapeError, IndexError):
    """An axis that the array does not have. NumPy's is also both a ValueError and an IndexError."""


def as_int(value: Any) -> int:
    if type(value) is int:
        return value
    has_axes = isinstance(value, np.ndarray) and value.ndim > 0
    if isinstance(value, bool) or has_axes or not hasattr(value, "__index__"):
        raise DTypeError(f"expected an integer, got {value!r}")
    return operator.index(value)


def as_size(value: Any) -> Size:
    """Return an integer, or a symbolic size of Vinea's, PyTorch's or JAX's as it is."""
    if type(value) is int or isinstance(value, SymInt) or type(value).__name__ in ("SymInt", "_DimExpr"):
        return value  # type: ignore[no-any-return]
    return as_int(value)


def as_shape(value: Any, _ndim: int = 0) -> tuple[Size, ...]:
    if type(value) is tuple:
        for size in value:
            if type(size) is not int:
                break
        else:
            return value
    is_sequence = isinstance(value, (tuple, list)) or getattr(value, "ndim", 0) == 1
    if is_sequence or isinstance(value, Sequence) or type(value).__name__ == "TensorShape":
        return tuple([as_size(size) for size in value])
    return (as_size(value),)


def as_axis(value: Any, ndim: int) -> int:
    """Return an axis counted from the front."""
    axis = value if type(value) is int else as_int(value)
    if not -ndim <= axis < ndim:
        raise AxisError(f"axis {axis} is out of range for an array of rank {ndim}")
    return axis + ndim if axis < 0 else axis


def as_axes(value: Any, ndim: int) -> tuple[int, ...]:
    """Return distinct axes counted from the front, in the order given. None means all of them."""
    if value is None:
        return _ALL_AXES.get(ndim) or tuple(range(ndim))
    if type(value) is int or not isinstance(value, (tuple, list, range)):
        return (as_axis(value, ndim),)
    axes = tuple([as_axis(axis, ndim) for axis in value])
    if len(set(axes)) != len(axes):
        raise ShapeError(f"the axes {tuple(value)} name one axis twice")
    return axes


def as_device(value: Any) -> str:
    """Return `cpu` or `gpu:N`."""
    name = "gpu:0" if value == "gpu" else value if isinstance(value, str) else _native_device(value)
    # PyTorch's "meta" is no device to ask for, but arrays are created beside a tensor that is on it.
    if name in ("cpu", "meta") or (
        isinstance(name, str) and name.startswith("gpu:") and name[4:].isdecimal()
    ):
        return str(name)
    raise ArgumentError(f"{value!r} is not a device; use 'cpu' or 'gpu:N'")


def _native_device(value: Any) -> str | None:
    """Name a device of PyTorch's or JAX's, as the `device` of their arrays is."""
    kind = getattr(value, "platform", None) or getattr(value, "type", None)
    if kind in ("cuda", "gpu"):
        return f"gpu:{getattr(value, 'local_hardware_id', None) or getattr(value, 'index', None) or 0}"
    return "cpu" if kind == "cpu" else None


def as_plain(value: Any) -> Any:
    """Return a NumPy scalar as a Python one, and a list as a tuple."""
    if isinstance(value, (tuple, list)):
        return tuple([as_plain(item) for item in value])
    return value.item() if isinstance(value, np.generic) else value


def one_of(*choices: object) -> Normalizer:
    """Mark an attribute that takes one of a few values: `mode: Annotated[str, one_of("a", "b")]`."""

    def check(value: object, _ndim: int) -> object:
        if value not in choices:
            raise ArgumentError(
                f"expected one of {', '.join([repr(choice) for choice in choices])}, got {value!r}"
            )
        return value

    return Normalizer(check)


#: Marks the dtype that an op's operands are converted to, if it is not None. Kernels are chosen by it.
COMPUTE_DTYPE = Normalizer(lambda value, _ndim: as_dtype(value))
#: Marks where an op with no operands creates its result. Dispatch replaces None with the scope's device.
DEVICE = Normalizer(lambda value, _ndim: as_device(value))

_IS_AXIS = "type({0}) is int and -ndim <= {0} < ndim"
_EVERY_AXIS = ("{0} is None and ndim < 5", "((), (0,), (0, 1), (0, 1, 2), (0, 1, 2, 3))[ndim]")
_AXIS = Normalizer(as_axis, usual=((_IS_AXIS, "{0} % ndim"),))
_AXES = Normalizer(as_axes, usual=(_EVERY_AXIS, (_IS_AXIS, "({0} % ndim,)")))

#: An array of any framework, a `vn.Array`, or a Python scalar. Five frameworks share no static type.
ArrayT: TypeAlias = Annotated[Any, Operand()]
Arrays: TypeAlias = Annotated[Sequence[Any], Operand(sequence=True)]
Indices: TypeAlias = Annotated[Any, Operand(dtypes.INTEGRAL)]
Mask: TypeAlias = Annotated[Any, Operand(dtypes.BOOL)]
AnyArray: TypeAlias = Annotated[Any, Operand(dtypes.ALL)]
AnyArrays: TypeAlias = Annotated[Sequence[Any], Operand(dtypes.ALL, sequence=True)]

Axis: TypeAlias = Annotated[int, _AXIS]
Axes: TypeAlias = Annotated[int | Sequence[int] | None, _AXES]
Scalar: TypeAlias = Annotated[Any, Normalizer(lambda value, _ndim: as_plain(value), uses_rank=False)]
Length: TypeAlias = Annotated[Size, Normalizer(lambda value, _ndim: as_size(value), uses_rank=False)]
Shape: TypeAlias = Annotated[Size | Sequence[Size], Normalizer(as_shape, uses_rank=False)]
DTypeLike: TypeAlias = Annotated[
    DType | str | Any, Normalizer(lambda value, _ndim: as_dtype(value), uses_rank=False)
]
ComputeDType: TypeAlias = Annotated[DType | str | Any, COMPUTE_DTYPE]
Device: TypeAlias = Annotated[str, DEVICE]
