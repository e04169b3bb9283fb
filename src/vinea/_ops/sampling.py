"""Samples that a family of ops shares."""

import math
from typing import Any

from vinea._core.dtypes import REAL_FLOATING, complex128, float32
from vinea._core.samples import Given, Random, Sample
from vinea.errors import ShapeError

#: For a sample of a long body that tests an option, where the op's first sample tests the dtypes.
ONE_DTYPE = frozenset({float32})
SPECIAL = [math.nan, math.inf, -math.inf, 0.0, -0.0, 1.0, -1.0, 0.5, -2.5]


def unary(low: float = -4, high: float = 4, **kwargs: Any) -> list[Sample]:
    """Samples for an elementwise op of one operand, drawn from a range where it is well conditioned."""
    return [
        Sample(Random((3, 5), low, high), **kwargs),
        Sample(Random((), low, high), **kwargs),
        Sample(Random((0, 2), low, high), **kwargs),
        Sample(Given(SPECIAL), **kwargs).only(REAL_FLOATING),
    ]


def binary(first: tuple[float, float] = (-4, 4), second: tuple[float, float] = (-4, 4)) -> list[Sample]:
    """Samples for an elementwise op of two operands, each drawn from its own range."""
    return [
        Sample(Random((3, 5), *first), Random((3, 5), *second)),
        Sample(Random((2, 1, 3), *first), Random((4, 1), *second)),
        Sample(Random((), *first), Random((0, 2), *second)),
        Sample(Given([[value] for value in SPECIAL]), Given(SPECIAL)).only(REAL_FLOATING),
        Sample(Random((2, 3), *first), Random((4,), *second)).raises(ShapeError),
    ]


def reduction(low: float = -4, high: float = 4, **kwargs: Any) -> list[Sample]:
    """Samples for a reduction over any set of axes."""
    x = Random((2, 3, 4), low, high)
    return [
        Sample(x, axis=(0, -1), **kwargs),
        Sample(x, **kwargs),
        Sample(x, axis=1, keepdims=True, **kwargs),
        Sample(x, axis=(), **kwargs),
        Sample(Random((), low, high), **kwargs),
        Sample(Random((0, 3), low, high), axis=1, **kwargs),
        Sample(Given([[1, math.nan, 3], [1, math.inf, 2]]), axis=1, **kwargs).only(REAL_FLOATING),
        Sample(x, axis=3, **kwargs).raises(ShapeError),
        Sample(x, axis=(1, -2), **kwargs).raises(ShapeError),
    ]


def with_nans(values: Any) -> Any:
    """For `Random(then=...)`: make some of a float cube's values NaN, a whole line along axis 1 among them."""
    values = values.copy()
    values[0, :, 0] = values[1, 1, 1:3] = math.nan
    return values


def thinned(samples: list[Sample]) -> list[Sample]:
    """Keep all but the first sample to two dtypes, for a body of many steps that is the same in each."""
    return [samples[0], *[sample.only(sample.dtypes & {float32, complex128}) for sample in samples[1:]]]
