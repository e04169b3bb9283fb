"""Inputs for verification: the example, and variations of it at other sizes that stay valid."""

from collections.abc import Iterator, Mapping

import numpy as np

from vinea._core import dtypes
from vinea._core.backend import NumpyArray
from vinea._core.spec import Spec
from vinea._program.contents import Contents
from vinea._shapes import evaluate

Sizes = Mapping[str, int]

_OTHER_SIZES = 3


def probe_sizes(contents: Contents) -> list[Sizes]:
    """Return the example's sizes if it has any, then the smallest, then a few others."""
    shapes, example = contents.input_shapes, contents.example_sizes
    has_example = all(dim.name in example for dim in shapes.dims)
    others = shapes.sample_sizes(example, contents.checks, _OTHER_SIZES) if shapes.dims else []
    return [{dim.name: example[dim.name] for dim in shapes.dims}, *others] if has_example else list(others)


def probe_inputs(contents: Contents, sizes: Sizes) -> Iterator[list[NumpyArray]]:
    """Yield inputs of these sizes, and then tamer ones in case the model refuses those."""
    inputs = contents.graph.inputs
    examples = contents.examples or (None,) * len(inputs)
    shapes = [tuple(evaluate(size, sizes) for size in value.shape) for value in inputs]
    generator = np.random.default_rng(0)
    arrays = [
        _drawn(Spec(shape, value.dtype), limits, generator)
        if example is None
        else _resized(example, shape, generator)
        for value, shape, example, limits in zip(
            inputs, shapes, examples, contents.example_ranges, strict=True
        )
    ]
    yield arrays
    # Integers may be positions along an axis that is now shorter.
    shortest = max(min([size for shape in shapes for size in shape], default=1), 1)
    if any(
        array.dtype.kind in "iu" and array.size and not 0 <= array.min() <= array.max() < shortest
        for array in arrays
    ):
        yield [
            np.asarray(array.astype(np.int64) % shortest, array.dtype) if array.dtype.kind in "iu" else array
            for array in arrays
        ]


def _resized(example: NumpyArray, shape: tuple[int, ...], generator: "np.random.Generator") -> NumpyArray:
    """Crop or repeat the example along each axis, so that token ids stay ids and a mask stays in step."""
    if example.shape == shape:
        return example
    if example.size == 0:
        return _drawn(Spec(shape, example.dtype), None, generator)
    array = example
    for axis, size in enumerate(shape):
        array = array.take(np.arange(size) % example.shape[axis], axis)
    if (
        dtypes.FROM_NUMPY[array.dtype] in dtypes.FLOATING
        and len(np.unique(example.astype(np.complex128))) > 2
    ):
        # Repeats would hide a program that reads the wrong row. Two values or fewer are a mask.
        repeated = np.ones(shape, bool)
        repeated[tuple(slice(size) for size in example.shape)] = False
        array[repeated] = generator.choice(example.ravel(), int(repeated.sum()))
    return array


def _drawn(spec: Spec, limits: tuple[float, float] | None, generator: "np.random.Generator") -> NumpyArray:
    shape, stored = [int(size) for size in spec.shape], dtypes.TO_NUMPY[spec.dtype]
    if spec.dtype in dtypes.COMPLEX:
        return np.asarray(generator.normal(size=shape) + 1j * generator.normal(size=shape), stored)
    if spec.dtype in dtypes.FLOATING:
        low, high = limits or (-1.0, 1.0)
        share = generator.random(shape)
        return np.asarray(low * (1 - share) + high * share).astype(stored)
    # Limits are floats, which round the largest 64-bit integers out of range.
    low, high = (max(-(2**53), min(int(limit), 2**53)) for limit in limits or (0, 1))
    values = np.asarray(generator.integers(low, high, shape, endpoint=True)).astype(stored)
    if (low, high) == (0, 1) and shape and values.size:
        values[..., 0] = 1  # It may be a mask, and a row with nothing in it is seldom valid.
    return values
