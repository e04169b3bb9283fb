"""Changing an array's dtype or device."""

from typing import Any

from vinea._core import dtypes, routes
from vinea._core.backend import Framework
from vinea._core.declare import fronts, primitive
from vinea._core.dispatch import adopt, common_backend
from vinea._core.dtypes import ALL, COMPLEX, NUMERIC, ORDERED, REAL_FLOATING, as_dtype
from vinea._core.entry import unconverted
from vinea._core.mapping import map_call
from vinea._core.parameters import ArrayT, DTypeLike, as_device
from vinea._core.registry import backend_of
from vinea._core.samples import Given, Random, Sample, Tested
from vinea._core.spec import Spec
from vinea._core.tracking import leaves_the_tape
from vinea._core.tree import Tree
from vinea._core.wrapper import Wrapper, unwrap, wrap
from vinea._ops.sampling import SPECIAL, unary
from vinea.errors import DTypeError


@primitive(
    name="astype",
    dtypes=ALL,
    elementwise=True,
    samples=[
        Sample(Random((3, 5), 0, 9), "complex64"),
        Sample(Random((3, 5), 0, 1), "bool"),
        Sample(Random((3, 5)), "float32").only(ORDERED),
        Sample(Random((3, 5)), "int32").only(ORDERED),
        Sample(Random((3, 5), 0, 99, dtypes.float32), Tested),
        Sample(Random((3, 5), -300, 300, dtypes.int32), Tested),
        Sample(Given([True, False], dtypes.bool_), Tested).only(NUMERIC),
        Sample(Given(SPECIAL), "bool").only(REAL_FLOATING),
        Sample(Given([1j, 0, 2]), "bool").only(COMPLEX),
        Sample(Random((2,)), "float32").only(COMPLEX).raises(DTypeError),
    ],
)
def convert(x: ArrayT, /, dtype: DTypeLike) -> ArrayT:
    """Convert to `dtype`. Floats are truncated towards zero, and integers wrap."""
    if x.dtype in COMPLEX and dtype not in COMPLEX and dtype is not dtypes.bool_:
        raise DTypeError(f"converting to {dtype} would drop the imaginary part; take vn.real or vn.abs first")
    return Spec(x.shape, dtype)


routes.register_cast(convert)


@primitive(dtypes=ALL, elementwise=True, samples=unary())
def copy(x: ArrayT, /) -> ArrayT:
    """Return the same values in memory that no write to `x` can reach. Gradients pass through."""
    return Spec(x.shape, x.dtype)


_copy = copy


@fronts(convert)
def astype(
    x: ArrayT, dtype: DTypeLike, /, *, copy: bool = True, device: str | None = None, out: Any = None
) -> ArrayT:
    """Convert to `dtype`. With `copy=False`, an array that already has it is returned itself.

    >>> vn.astype(vn.asarray([1.7, -1.7]), "int32").tolist()
    [1, -1]
    """
    if isinstance(x, Tree):
        converted = map_call(lambda x, dtype: astype(x, dtype, copy=copy, device=device), (x, dtype))
        return converted if out is None else _copy(converted, out=out)  # type: ignore[call-arg]
    if device is not None:
        x = to_device(x, device)
    bare = unwrap(x)
    backend = backend_of(bare)
    if backend is None or backend.dtype_of(bare) is not backend.narrow(as_dtype(dtype)):
        return convert(x, dtype, out=out)  # type: ignore[call-arg]
    return _copy(x, out=out) if copy or out is not None else x  # type: ignore[call-arg]


def cast(x: Any, dtype: Any) -> Any:
    """Convert a `vn.Array` only if it has another dtype. For bodies."""
    return x if x.dtype is dtype else convert(x, dtype)


@unconverted
def to_device(x: ArrayT, device: str, /) -> ArrayT:
    """Return `x` on `cpu` or `gpu:N`. In a trace it does nothing: `Program.to` chooses the device."""
    if isinstance(x, Tree):
        return map_call(to_device, (x, device))
    bare = unwrap(x)
    backend = common_backend([bare])
    if backend is None:
        raise DTypeError(f"to_device needs an array, not {type(x).__name__}")
    device = as_device(device)
    if backend.tracks and isinstance(backend.base, Framework) and device != backend.device_of(bare):
        raise leaves_the_tape()
    if not isinstance(backend, Framework):
        return x
    moved = backend.to_device(adopt(bare, backend, None), backend.check_device(device))
    return x if moved is bare else wrap(moved) if isinstance(x, Wrapper) else moved
