"""Reads the values of small arrays that are made of literals and sizes, such as the starts of a slice."""

import operator
from typing import Any

from vinea._core import dtypes
from vinea._core.wrapper import unwrap
from vinea._graph.graph import Constant, Value
from vinea._ops.arithmetic import add, subtract
from vinea._ops.casting import convert
from vinea._ops.comparison import less, where
from vinea._ops.creation import fill, full
from vinea._ops.shaping import reshaped
from vinea._ops.slicing import concatenate
from vinea._shapes import proved, sym_not

_MOST = 8
_ARITHMETIC: dict[Any, Any] = {add: operator.add, subtract: operator.sub, less: operator.lt}
_COUNTING = (dtypes.int32, dtypes.int64, dtypes.bool_)


def known_number(x: Any) -> Any:
    """Return the number or size that an array of one element always holds, or else None."""
    values = known_numbers(x)
    return values[0] if values and len(values) == 1 else None


def known_numbers(x: Any, depth: int = 12) -> list[Any] | None:
    """Return the elements of a short vector, or None if they depend on data or on a weight."""
    value = unwrap(x)
    if not isinstance(value, Value):
        return [value]
    if not depth or not all(isinstance(size, int) for size in value.shape) or value.ndim > 1:
        return None
    count = value.shape[0] if value.ndim else 1
    if count > _MOST:
        return None
    if isinstance(value, Constant):
        return None if value.names else list(value.array.reshape(-1).tolist())
    if value.node is None or value.dtype not in _COUNTING:
        return None
    maker, args = value.node.op.entry, value.node.args
    if maker in (fill, full):
        return [args[1]] * count
    if maker in (reshaped, convert):
        keeps_values = args[0].dtype in _COUNTING[:2] and value.dtype in _COUNTING[:2]
        return _unless_wrapping(known_numbers(args[0], depth - 1) or []) if keeps_values else None
    if maker not in (*_ARITHMETIC, where, concatenate):
        return None
    parts: list[Any] = [
        known_numbers(item, depth - 1) for item in (args[0] if maker is concatenate else args)
    ]
    if any(part is None for part in parts):
        return None
    if maker is concatenate:
        return [item for part in parts for item in part]
    if count != 1:
        return None
    first, *others = [part[0] for part in parts]
    if maker is where:
        return others[:1] if proved(first) else others[1:] if proved(sym_not(first)) else None
    return _unless_wrapping([_ARITHMETIC[maker](first, *others)])


def _unless_wrapping(numbers: list[Any]) -> list[Any] | None:
    fits = all(abs(number) < 2**31 for number in numbers if isinstance(number, int))
    return numbers if numbers and fits else None
