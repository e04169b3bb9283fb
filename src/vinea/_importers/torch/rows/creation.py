"""New tensors, copies and conversions."""

import math
from typing import Any

from vinea._core import dtypes
from vinea._core.dtypes import DType
from vinea._core.wrapper import Wrapper
from vinea._importers.torch.rows.promotion import converted, default_float, dtype_of, fitted
from vinea._importers.torch.rows.scalars import as_size
from vinea._importers.torch.rows.table import row, rows
from vinea._ops import creation
from vinea._ops.casting import cast
from vinea._ops.comparison import where
from vinea._ops.creation import indices_up_to
from vinea._ops.gradients import stop_gradient
from vinea._ops.shaping import along, stretched
from vinea._shapes import Symbolic, SymFloat, sym_max


@row("full")
def full(size: Any, value: Any, dtype: DType | None = None) -> Any:
    dtype = dtype or dtype_of(value)
    if isinstance(value, Wrapper | Symbolic):
        return stretched(converted(value, dtype), as_size(size))
    return creation.full(as_size(size), fitted(value, dtype), dtype=dtype)


def _filling(name: str, value: int) -> dict[str, Any]:
    return {
        name: lambda size, dtype=None: full(size, value, dtype or default_float()),
        f"{name}_like": lambda x, dtype=None: full(x.shape, value, dtype or x.dtype),
        f"new_{name}": lambda x, size, dtype=None: full(size, value, dtype or x.dtype),
    }


@row("alias alias_copy clone contiguous lift_fresh lift_fresh_copy positive")
@row("resolve_conj resolve_neg prims::clone prims::view_of")
def same(x: Any) -> Any:
    return x


@row("detach detach_ detach_copy")
def detach(x: Any) -> Any:
    return stop_gradient(x) if x.dtype in dtypes.FLOATING else x


@row("to _to_copy prims::convert_element_type")
def to(x: Any, dtype: DType | None = None, copy: bool = False) -> Any:
    return converted(x, dtype or x.dtype)


@row("arange.start arange.start_step")
def arange(start: Any, end: Any, step: Any = 1, dtype: DType | None = None) -> Any:
    if dtype in dtypes.INTEGRAL and any(isinstance(item, (float, SymFloat)) for item in (start, end, step)):
        return _whole_steps(start, end, step, dtype)
    bounds = as_size((start, end, step))
    is_whole = all(dtype_of(value) not in dtypes.FLOATING for value in bounds)
    return creation.arange(*bounds, dtype=dtype or (dtypes.int64 if is_whole else default_float()))


def _whole_steps(start: Any, end: Any, step: Any, dtype: DType) -> Any:
    """PyTorch drops the fractions of the start and the step, and only for int64 before it counts the steps."""
    bounds = as_size((start, end, step))
    whole = [math.trunc(item) if dtype_of(item) in dtypes.FLOATING else item for item in bounds]
    count = creation.arange(*(whole if dtype is dtypes.int64 else bounds)).shape[0]
    return cast(indices_up_to(count) * whole[2] + whole[0], dtype)


@row("eye.m")
def eye(n: Any, m: Any, dtype: DType | None) -> Any:
    return cast(along(indices_up_to(n), 0, 2) == indices_up_to(m), dtype or default_float())


@row("linspace.default")
def linspace(start: Any, end: Any, steps: Any, dtype: DType | None) -> Any:
    is_complex = isinstance(start, complex) or isinstance(end, complex)
    dtype = dtype or (dtypes.complex_of(default_float()) if is_complex else default_float())
    if dtype in dtypes.INTEGRAL:
        start, end = [int(bound) if isinstance(bound, float) else bound for bound in (start, end)]
    wide = dtypes.float64 if dtype in dtypes.INTEGRAL else dtypes.promote(dtype, dtypes.float32)
    start, end, counts = converted(start, wide), converted(end, wide), indices_up_to(as_size(steps))
    step = (end - start) / sym_max(steps - 1, 1)
    # Each half is counted from its own end, so that both ends are exact.
    from_start = counts < sym_max(steps // 2, 1)
    return cast(where(from_start, start + step * counts, end - step * (steps - 1 - counts)), dtype)


rows(_filling("zeros", 0) | _filling("ones", 1) | _filling("empty", 0))
rows(
    {
        "full_like fill prims::fill": lambda x, value, dtype=None: full(x.shape, value, dtype or x.dtype),
        "new_full": lambda x, size, value, dtype=None: full(size, value, dtype or x.dtype),
        "zero": lambda x: full(x.shape, 0, x.dtype),
        "empty_strided empty_permuted": lambda size, _order, dtype: full(size, 0, dtype or default_float()),
        "new_empty_strided": lambda x, size, _strides, dtype: full(size, 0, dtype or x.dtype),
        "scalar_tensor": lambda value, dtype: full((), value, dtype or default_float()),
        "arange.default": lambda end, dtype: arange(0, end, 1, dtype),
        "prims::iota": lambda length, start, step, dtype, requires_grad: cast(
            indices_up_to(length) * step + start, dtype
        ),
        "eye.default": lambda n, dtype: eye(n, n, dtype),
        "type_as to.other": lambda x, other, _copy=False: converted(x, other.dtype),
        "copy prims::copy_to": lambda x, source: stretched(converted(source, x.dtype), x.shape),
    }
)
