"""Sample calls, as data. Each op declares its own, and one runner tests them all."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from vinea._core import dtypes
from vinea._core.dtypes import DType, DTypes


@dataclass(frozen=True)
class Random:
    """Stands for an array of random values.

    Attributes:
        shape: Its shape.
        low: The least value, raised to 0 for unsigned dtypes.
        high: The greatest value.
        dtype: Its dtype, if that is not the one being tested.
        then: A function of the drawn array, for structure such as symmetry. Its result is cast back.
    """

    shape: tuple[int, ...]
    low: float = -4
    high: float = 4
    dtype: DType | None = None
    then: Callable[[Any], Any] | None = None

    def draw(self, dtype: DType, generator: "np.random.Generator") -> Any:
        dtype = self.dtype or dtype
        values: Any
        if dtype is dtypes.bool_:
            values = generator.random(self.shape) < 0.5
        elif dtype in dtypes.INTEGRAL:
            low = max(int(np.ceil(self.low)), dtypes.INTEGER_RANGE[dtype][0])
            values = generator.integers(low, max(low, int(self.high)), self.shape, endpoint=True)
        else:
            values = generator.uniform(self.low, self.high, self.shape)
            if dtype in dtypes.COMPLEX:
                values = values + 1j * generator.uniform(self.low, self.high, self.shape)
        if self.then is not None:
            values = self.then(np.asarray(values))
        return np.asarray(values).astype(dtypes.TO_NUMPY[dtype])


@dataclass(frozen=True)
class Given:
    """Stands for an array of these values, in the dtype being tested unless another is given."""

    values: Any
    dtype: DType | None = None

    def draw(self, dtype: DType, _generator: "np.random.Generator") -> Any:
        return np.asarray(self.values).astype(dtypes.TO_NUMPY[self.dtype or dtype])


class Tested:
    """Stands for the dtype being tested, as an argument."""


class Sample:
    """The arguments of one call. `Random`, `Given` and `Tested` may stand anywhere, in lists too."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self.args = args
        self.kwargs = kwargs
        self.dtypes = dtypes.ALL
        self.error: type[Exception] | None = None

    def only(self, allowed: DTypes) -> "Sample":
        """Keep this sample to some of the op's dtypes."""
        self.dtypes = allowed
        return self

    def raises(self, error: type[Exception]) -> "Sample":
        """Mark this call as invalid."""
        self.error = error
        return self

    def draw(self, dtype: DType, seed: int = 0) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """Return the positional and keyword arguments, with NumPy arrays in place."""
        generator = np.random.default_rng(seed)

        def fill(value: Any) -> Any:
            if isinstance(value, (Random, Given)):
                return value.draw(dtype, generator)
            if isinstance(value, (list, tuple)):
                return type(value)(fill(item) for item in value)
            return dtype if value is Tested else value

        return fill(self.args), {name: fill(value) for name, value in self.kwargs.items()}
