"""Inputs that are likely to tell two graphs apart, if anything does."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from vinea._core import dtypes
from vinea._core.backend import NumpyArray
from vinea._core.nest import leaves
from vinea._core.spec import Spec
from vinea._importers.torch.calling import as_numpy, is_array
from vinea._importers.torch.rows.table import calls_in

_SCALES = (1.0, -1.0, 1e-3, 1e3, -1e3)
_MOST_NUMBERS = 4


def numbers_apart(first: Any, second: Any) -> list[float]:
    """Return numbers that only one of two graph modules mentions, such as a threshold."""
    one, other = [
        {
            float(leaf)
            for node in calls_in(module)
            for leaf in leaves([node.args, node.kwargs])
            if type(leaf) in (int, float) and abs(leaf) < 1e18
        }
        for module in (first, second)
    ]
    return sorted(one ^ other, key=abs, reverse=True)[:_MOST_NUMBERS]


def inputs(
    specs: Sequence[Spec], examples: Sequence[Any], numbers: Sequence[float]
) -> Iterator[list[NumpyArray]]:
    """Yield sets of inputs: like the examples, then small, large and of either sign, then around `numbers`."""
    generator = np.random.default_rng(0)
    seen = [None if isinstance(example, Spec | None) else as_numpy(example) for example in examples]

    def typical(spec: Spec, example: NumpyArray | None) -> Any:
        shape: Any = spec.shape
        if example is not None and example.size:
            return generator.choice(example.ravel(), shape)
        return generator.integers(0, 2, shape)

    def scaled(spec: Spec, example: NumpyArray | None, scale: float, noise: Any) -> Any:
        if spec.dtype in dtypes.COMPLEX:
            return noise * scale + 1j * generator.standard_normal(noise.shape)
        return noise * scale if spec.dtype in dtypes.FLOATING else typical(spec, example)

    def stored(values: Sequence[Any]) -> list[NumpyArray]:
        with np.errstate(all="ignore"):
            return [
                np.array(v).astype(dtypes.TO_NUMPY[spec.dtype]) for v, spec in zip(values, specs, strict=True)
            ]

    pairs = list(zip(specs, seen, strict=True))
    yield stored([typical(*pair) for pair in pairs])
    shapes: list[Any] = [spec.shape for spec in specs]
    # One draw at every scale, so that even a single element takes both signs.
    noises = [np.asarray(generator.standard_normal(shape)) for shape in shapes]
    for scale in _SCALES:
        yield stored([scaled(*pair, scale, noise) for pair, noise in zip(pairs, noises, strict=True)])
    for number in (-2, 0, *numbers):
        for value in dict.fromkeys((number, 2 * number + 1)):
            yield stored([np.full(shape, value) for shape in shapes])


def is_close(found: Any, expected: Any) -> bool:
    if not is_array(found):
        return bool(
            found == expected or (isinstance(found, float) and math.isnan(found) and math.isnan(expected))
        )
    found, expected = as_numpy(found), np.asarray(expected)
    if found.shape != expected.shape:
        return False
    if found.dtype.kind in "biu":
        return bool(np.array_equal(found, expected))
    tolerance = {2: 2e-2, 4: 2e-5}.get(found.real.dtype.itemsize, 1e-10)
    found, expected = found.astype(np.complex128), expected.astype(np.complex128)
    scale = np.abs(expected[np.isfinite(expected)]).max(initial=0)
    return bool(np.allclose(found, expected, rtol=0, atol=tolerance * scale, equal_nan=True))
