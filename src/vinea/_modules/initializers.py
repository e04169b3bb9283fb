"""The first values of the layers' weights, with PyTorch's distributions."""

import itertools
import math
from functools import partial
from typing import Any

from vinea._core import dtypes
from vinea._core.dtypes import DType, as_dtype
from vinea._core.parameters import as_int
from vinea._core.wrapper import unwrap
from vinea._modules.weights import Initializer, Parameter, Weight
from vinea._ops.conversion import asarray
from vinea._ops.creation import full
from vinea._ops.portable import use_backend
from vinea._ops.random import continuous, keys
from vinea.errors import ArgumentError, DTypeError

# Layers that are given no key take these seeds in turn, so that no two of them start alike.
_SEEDS = itertools.count(2**63)


class Factory:
    """Makes the weights of one layer, where creation goes or where its key is."""

    def __init__(self, device: str | None, dtype: Any, key: Any = None, draws: int = 0) -> None:
        self._dtype = dtypes.float32 if dtype is None else as_dtype(dtype)
        if self._dtype not in dtypes.REAL_FLOATING:
            raise DTypeError(f"a layer's weights must be real floats, not {self._dtype}")
        if key is None:
            key = keys.key(next(_SEEDS) if draws else 0)
        keys.require_key(key)
        self._key = asarray(unwrap(key), device=device)
        self._keys = iter(keys.split(self._key, draws) if draws else ())

    def next_key(self) -> Any:
        return next(self._keys)

    def uniform(self, shape: tuple[int, ...], fan: float) -> Any:
        """Return a parameter drawn evenly within `1 / sqrt(fan)` of zero."""
        bound = 1 / math.sqrt(fan) if fan else 0.0
        return self._made(Parameter, partial(_uniform, shape, bound), self.next_key(), self._dtype)

    def normal(self, shape: tuple[int, ...], deviation: float, zero_row: int | None = None) -> Any:
        return self._made(
            Parameter, partial(_normal, shape, deviation, zero_row), self.next_key(), self._dtype
        )

    def full(
        self, shape: tuple[int, ...], value: float, kind: type[Weight] = Parameter, dtype: DType | None = None
    ) -> Any:
        return self._made(kind, partial(_full, shape, value), self._key, dtype or self._dtype)

    def _made(self, kind: type[Weight], initializer: Initializer, key: Any, dtype: DType) -> Weight:
        weight = kind(initializer(key, dtype))
        weight._initializer = initializer
        return weight


def counted(name: str, value: Any, least: int = 0) -> int:
    """Return a layer's argument that counts something."""
    if (count := as_int(value)) < least:
        raise ArgumentError(f"{name} must be at least {least}, got {count}")
    return count


def _uniform(shape: tuple[int, ...], bound: float, key: Any, dtype: DType) -> Any:
    return continuous.uniform(key, shape, -bound, bound, dtype=dtype)


def _normal(shape: tuple[int, ...], deviation: float, zero_row: int | None, key: Any, dtype: DType) -> Any:
    drawn = continuous.normal(key, shape, dtype=dtype) * deviation
    if zero_row is not None:
        drawn[zero_row] = 0
    return drawn


def _full(shape: tuple[int, ...], value: float, key: Any, dtype: DType) -> Any:
    with use_backend(key.backend):
        return full(shape, value, dtype=dtype, device=key.device)
