"""The forms in which `pad` takes something for each side of each axis."""

from collections.abc import Mapping
from typing import Annotated, Any, TypeAlias

import numpy as np

from vinea._core.nest import map_nest
from vinea._core.parameters import Normalizer, as_axis, as_plain, as_size
from vinea._core.scalars import scalar_dtype
from vinea._core.wrapper import Wrapper
from vinea.errors import DTypeError, ShapeError

Pairs = tuple[tuple[Any, Any], ...]


def _as_pairs(value: Any, ndim: int) -> Pairs:
    """Broadcast a value, a pair, or a value or pair for each axis, to a pair for each axis."""
    value = as_plain(map_nest(lambda leaf: leaf.tolist() if isinstance(leaf, np.ndarray) else leaf, value))
    if not isinstance(value, tuple):
        return ((value, value),) * ndim
    rows = value if all([isinstance(row, tuple) for row in value]) else (value,)
    if len(rows) not in (1, ndim) or not all(
        [len(row) in (1, 2) and not any([isinstance(item, tuple) for item in row]) for row in rows]
    ):
        raise ShapeError(f"expected one value, one pair, or a pair for each of the {ndim} axes, got {value}")
    return tuple([(row[0], row[-1]) for row in rows]) * (ndim if len(rows) == 1 else 1)


def _as_widths(value: Any, ndim: int) -> Pairs:
    if isinstance(value, Mapping):
        chosen = {as_axis(axis, ndim): _as_pairs(pair, 1)[0] for axis, pair in value.items()}
        value = [chosen.get(axis, (0, 0)) for axis in range(ndim)]
    elif isinstance(value, Wrapper):
        value = np.asarray(value)
    return tuple([(as_size(before), as_size(after)) for before, after in _as_pairs(value, ndim)])


def _as_values(value: Any, ndim: int) -> Pairs:
    pairs = _as_pairs(value, ndim)
    for pair in pairs:
        for item in pair:
            if scalar_dtype(item) is None:
                raise DTypeError(f"expected Python scalars to pad with, not {type(item).__name__}")
    return pairs


Widths: TypeAlias = Annotated[Any, Normalizer(_as_widths)]
Values: TypeAlias = Annotated[Any, Normalizer(_as_values)]
