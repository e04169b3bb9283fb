"""Putting pooled values back where they came from."""

from typing import Any

from vinea._core.declare import op
from vinea._core.dtypes import REAL, int32, int64
from vinea._core.parameters import ArrayT, Indices, Scalar
from vinea._core.samples import Random, Sample
from vinea._core.spec import product, show_shape
from vinea._ops.checks import checked_indices
from vinea._ops.creation import zeros
from vinea._ops.gathering import flat_positions, scatter
from vinea._ops.nn.fixed_pooling import window_steps
from vinea._ops.nn.spatial import Sizes, per_axis, require_extent
from vinea._ops.rules import require_rank, require_shape
from vinea._ops.shaping import flat, with_shape
from vinea._shapes import require
from vinea.errors import IndexingError, ShapeError


def _distinct(drawn: Any) -> Any:
    return drawn.reshape(*drawn.shape[:2], -1).argsort().reshape(drawn.shape) * 2


def _samples(rank: int) -> list[Sample]:
    shape = (2, 3, *(4, 3, 2)[:rank])
    x, repeated = Random(shape), Random(shape, 0, 3, int64)
    return [
        Sample(x, Random(shape, 0, 99, int64, _distinct), 2),
        Sample(x, repeated, 3, 2, 1),
        Sample(x, Random(shape, 0, 99, int64, _distinct), 2, output_size=(2, 3, *(9, 6, 5)[:rank])),
        Sample(Random(shape[1:]), Random(shape[1:], 0, 3, int32), [2], output_size=(7, 7, 4)[:rank]),
        Sample(Random((0, *shape[1:])), Random((0, *shape[1:]), dtype=int64), 2),
        Sample(x, Random(shape, 0, 99, int64, lambda drawn: _distinct(drawn) + 999), 2).raises(IndexingError),
        Sample(x, Random(shape, 0, 99, int64, lambda drawn: _distinct(drawn) - 1), 2).raises(IndexingError),
        Sample(x, Random(shape[1:], 0, 3, int64), 2).raises(ShapeError),
        Sample(x, repeated, 2, output_size=(10, 6, 4)[:rank]).raises(ShapeError),
    ]


@op(dtypes=REAL, samples=_samples(1))
def max_unpool1d(
    x: ArrayT,
    /,
    indices: Indices,
    kernel_size: Scalar,
    stride: Scalar = None,
    padding: Scalar = 0,
    output_size: Scalar = None,
) -> ArrayT:
    """Write `x`, of shape ([N,] C, L), into zeros at the `indices` that `max_pool1d` returned.

    Of equal indices the last one wins, and one out of range raises IndexError. `output_size` chooses
    among the input sizes that pool to the same size.

    >>> vn.nn.max_unpool1d(vn.asarray([[5, 7]]), vn.asarray([[1, 2]]), 2).tolist()
    [[0, 5, 7, 0]]
    """
    return _unpool(x, indices, unpooled_sizes(1, x, kernel_size, stride, padding, output_size))


@op(dtypes=REAL, samples=_samples(2))
def max_unpool2d(
    x: ArrayT,
    /,
    indices: Indices,
    kernel_size: Scalar,
    stride: Scalar = None,
    padding: Scalar = 0,
    output_size: Scalar = None,
) -> ArrayT:
    """Write `x`, of shape ([N,] C, H, W), into zeros at `indices`. See `max_unpool1d`."""
    return _unpool(x, indices, unpooled_sizes(2, x, kernel_size, stride, padding, output_size))


@op(dtypes=REAL, samples=_samples(3))
def max_unpool3d(
    x: ArrayT,
    /,
    indices: Indices,
    kernel_size: Scalar,
    stride: Scalar = None,
    padding: Scalar = 0,
    output_size: Scalar = None,
) -> ArrayT:
    """Write `x`, of shape ([N,] C, D, H, W), into zeros at `indices`. See `max_unpool1d`."""
    return _unpool(x, indices, unpooled_sizes(3, x, kernel_size, stride, padding, output_size))


def unpooled_sizes(rank: int, x: Any, kernel_size: Any, stride: Any, padding: Any, output_size: Any) -> Sizes:
    """Return the spatial sizes of the result."""
    require_rank("x", x, rank + 1, rank + 2)
    require_extent(x.shape[-rank:])
    size, stride, padding = window_steps(rank, kernel_size, stride, padding)
    options = zip(x.shape[-rank:], size, stride, padding, strict=True)
    usual = tuple([(count - 1) * step + width - 2 * margin for count, width, step, margin in options])
    if output_size is None:
        for length in usual:
            require(length >= 0, lambda: f"a padding of {padding} leaves the sizes {show_shape(usual)}")
        return usual
    if isinstance(output_size, tuple) and len(output_size) in (x.ndim, rank + 2):
        output_size = output_size[-rank:]
    sizes = per_axis("output_size", output_size, rank, 0)
    for length, middle, step in zip(sizes, usual, stride, strict=True):
        require(
            (length > middle - step) & (length < middle + step),
            lambda: f"output_size must be within a stride of {show_shape(usual)}, got {show_shape(sizes)}",
        )
    return sizes


def _unpool(x: Any, indices: Any, sizes: Sizes) -> Any:
    require_shape("indices", indices, x.shape)
    leading, area = x.shape[: -len(sizes)], product(sizes)
    planes = product(leading)
    checked = checked_indices(indices, area, "a plane of the result", negative=False)
    positions = flat_positions(
        (planes, area), with_shape(checked, (planes, product(x.shape[-len(sizes) :]))), 1
    )
    result = scatter(zeros(planes * area, dtype=x.dtype), flat(positions), flat(x), "set")
    return with_shape(result, (*leading, *sizes))
