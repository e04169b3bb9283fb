"""Bringing the arguments of a NumPy call to one backend, and its results to `out`."""

from collections.abc import Sequence
from typing import Annotated, Any, TypeAlias

import vinea as vn
from vinea._core import dtypes
from vinea._core.backend import SymbolicBackend
from vinea._core.dispatch import adopt, common_backend
from vinea._core.nest import leaves
from vinea._core.preparation import first_array
from vinea._core.registry import backend_of, creation_backend
from vinea._core.scalars import scalar_dtype
from vinea._core.scope import Scope
from vinea._core.wrapper import Wrapper, unwrap, wrap
from vinea._ops.casting import cast
from vinea._ops.methods import check_conversion
from vinea._ops.rules import require_shape
from vinea.errors import DTypeError, UnsupportedError

#: Anything that NumPy takes for an array. It arrives as a `vn.Array`, and None stays None.
Array: TypeAlias = Annotated[Any, "array"]
#: The same, but a Python scalar stays one, and so takes the dtype of the arrays beside it.
Operand: TypeAlias = Annotated[Any, "operand"]
#: A sequence of arrays. It arrives as a list of `vn.Array`.
Arrays: TypeAlias = Annotated[Any, "arrays"]


class Operands(Scope):
    """The scope of one call: the backend and device of the arrays among its arguments."""

    def __init__(self, arguments: Any) -> None:
        found = [bare for bare in map(unwrap, leaves(arguments)) if backend_of(bare) is not None]
        ambient = creation_backend()
        backend = ambient if isinstance(ambient, SymbolicBackend) else common_backend(found) or ambient
        super().__init__(backend, first_array(found, backend))
        self._found = found

    def operand(self, value: Any) -> Any:
        return value if scalar_dtype(value) is not None else self.array(value)

    def array(self, value: Any) -> Any:
        if value is None or isinstance(value, Wrapper):
            return value
        if backend_of(value) is not None:
            return wrap(adopt(value, self.backend, self.like))
        items = leaves(value)
        if any([scalar_dtype(item) in dtypes.FLOATING for item in items]) and self._has_doubles():
            # Python's floats must not be rounded to float32 on their way to meet float64.
            return vn.asarray(value, dtype=vn.result_type(dtypes.float64, *items))
        return vn.asarray(value)

    def arrays(self, values: Any) -> list[Any]:
        return [self.array(value) for value in values]

    def _has_doubles(self) -> bool:
        try:
            self.backend.narrow(dtypes.float64)
        except DTypeError:
            return False
        return any([dtypes.real_of(vn.result_type(x)) is dtypes.float64 for x in self._found])


def as_array(value: Any, like: Any) -> Any:
    """Return an `Operand` as an array, with the dtype that it has beside the array `like`."""
    return value if isinstance(value, Wrapper) else vn.full((), value, dtype=vn.result_type(like, value))


def converted(x: Any, dtype: Any, casting: str = "unsafe") -> Any:
    """Apply a `dtype=` argument, which may be None."""
    if dtype is None:
        return x
    check_conversion(x, dtype, casting=casting)
    return cast(x, dtype)


def truth(x: Any) -> Any:
    return cast(x, dtypes.bool_) if isinstance(x, Wrapper) else vn.asarray(x, dtype=dtypes.bool_)


def require_target(x: Any, name: str) -> None:
    """Demand that an argument which NumPy would write to can be rebound."""
    if not isinstance(x, Wrapper):
        raise DTypeError(
            f"{name} must be a vn.Array, not {type(x).__name__}: Vinea never writes to a framework's own array. "
            "Wrap it with vn.asarray, or for `a += x` write `a = a + x`"
        )


def write_out(results: Sequence[Any], targets: Sequence[Any], casting: str = "same_kind") -> list[Any]:
    """Rebind each target that is not None to its result, all of them or none."""
    pairs = [(result, target) for result, target in zip(results, targets, strict=True) if target is not None]
    for result, target in pairs:
        require_target(target, "out")
        require_shape("out", target, result.shape)
    values = [converted(result, target.dtype, casting) for result, target in pairs]
    for value, (_, target) in zip(values, pairs, strict=True):
        target[...] = value
    return [result if target is None else target for result, target in zip(results, targets, strict=True)]


def uncovered(what: str) -> UnsupportedError:
    return UnsupportedError(
        f"{what} is not covered for vn.Array. To compute it with NumPy, on the host and without "
        "gradients or export, pass vn.to_numpy(x)"
    )
