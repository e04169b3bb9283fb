"""Checks on a call's arguments, and on values."""

import dataclasses
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from typing import Any

import numpy as np

from vinea._backends.standalone.arrays import (
    DType,
    dtype_name,
    from_numpy,
    is_concrete,
    is_native,
    narrow,
    to_numpy,
)
from vinea._core.text import printable

_ERRORS = {"index": IndexError, "value": ValueError, "input": ValueError, "linalg": np.linalg.LinAlgError}
#: Compiled code cannot raise. While it is traced, its checks leave their flags in this list.
FAILURES: ContextVar[list[Any] | None] = ContextVar("failures", default=None)


def as_input(name: str, value: Any, dtype: DType, rank: int) -> Any:
    """Return an array of the framework, given one or NumPy's."""
    is_numpy = isinstance(value, (np.ndarray, np.generic))
    if not is_numpy and not is_native(value):
        raise ValueError(f"{name} must be an array of {dtype}, not a {type(value).__name__}")
    found = value.dtype.name if is_numpy else dtype_name(value)
    if found not in (dtype.name, narrow(dtype).name):
        raise ValueError(f"{name} is {found}, but the model takes {dtype}")
    if len(value.shape) != rank:
        raise ValueError(f"{name} has shape {tuple(value.shape)}, but must have rank {rank}")
    if any([size is None for size in value.shape]):
        raise ValueError(f"the sizes of {name} must be known; trace the calling code with full shapes")
    return from_numpy(np.asarray(value, value.dtype.newbyteorder("="))) if is_numpy else value


def unpack(name: str, value: Any, pattern: Any) -> list[Any]:
    """Return the parts of `value` at which `pattern` has `...`. The rest must be as in the pattern."""
    if pattern is ...:
        return [value]
    wanted, items = _items(pattern), _items(value)
    if wanted is None:
        is_plain = items is None and not hasattr(value, "__dlpack__")
        if not is_plain or not (value == pattern or (value != value and pattern != pattern)):
            raise ValueError(f"{name} is fixed at {pattern!r} in this model, but is {value!r}")
        return []
    if items is None or items.keys() != wanted.keys():
        raise ValueError(f"{name} must have the items {list(wanted)}")
    return [found for key, part in wanted.items() for found in unpack(f"{name}[{key!r}]", items[key], part)]


def _items(nest: Any) -> dict[Any, Any] | None:
    if isinstance(nest, (tuple, list)):
        return dict(enumerate(nest))
    if dataclasses.is_dataclass(nest):
        return {field.name: getattr(nest, field.name) for field in dataclasses.fields(nest)}
    return dict(nest) if isinstance(nest, Mapping) else None


def check_range(name: str, size: int, low: int, high: int | None = None) -> None:
    if size < low or (high is not None and size > high):
        limit = f"at least {low}" if size < low else f"at most {high}"
        raise ValueError(f"the inputs have {name} = {size}, but {name} is {limit}")


def check_shape(name: str, x: Any, shape: tuple[int, ...]) -> None:
    if tuple(x.shape) != shape:
        raise ValueError(f"{name} has shape {tuple(x.shape)}, but must have {shape}")


def require(holds: bool, need: str, sizes: Mapping[str, int]) -> None:
    if not holds:
        found = " and ".join([f"{name} = {size}" for name, size in sizes.items()])
        raise ValueError(f"the model needs {need}, but {found}")


def solve(rising: Callable[[int], int], total: int, low: int) -> int:
    """Return the least size from `low` up at which a strictly rising function reaches `total`."""
    high = low + total - rising(low)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if rising(middle) < total else (low, middle)
    return low


def raise_if(failed: Any, evidence: tuple[Any, ...], error: str, message: tuple[Any, ...]) -> None:
    """`evidence` is empty, or a mask and values: None in the message stands for the first value under it."""
    if not is_concrete(failed):
        if (failures := FAILURES.get()) is not None:
            failures.append(failed)
    elif to_numpy(failed):
        culprit = to_numpy(evidence[1])[to_numpy(evidence[0])][0] if evidence else None
        raise _ERRORS[error](printable("".join([str(culprit if part is None else part) for part in message])))
