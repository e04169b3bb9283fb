"""Pooling to a given output size. Of `n` windows, window `i` starts at `i * size / n`, rounded outward."""

from typing import Any

from vinea._core.declare import op
from vinea._core.dtypes import REAL, REAL_FLOATING
from vinea._core.parameters import ArrayT, Scalar
from vinea._core.samples import Random, Sample
from vinea._core.spec import product
from vinea._ops import reductions
from vinea._ops.arithmetic import minimum
from vinea._ops.casting import cast
from vinea._ops.comparison import where
from vinea._ops.creation import indices_up_to
from vinea._ops.gathering import gather
from vinea._ops.nn.pooling import largest_in, positions_of_largest, window_max, window_sum
from vinea._ops.nn.spatial import Sizes, batched, batched_like, per_axis, require_extent
from vinea._ops.rules import require_rank
from vinea._ops.shaping import moveaxis, with_shape
from vinea._shapes import Size, proved, same_size, sym_max
from vinea.errors import ArgumentError, ShapeError


def _samples(rank: int, **options: Any) -> list[Sample]:
    sizes = (8, 6, 4)[:rank]
    x = Random((2, 3, *sizes))
    return [
        Sample(x, (3, 4, 7)[:rank], **options),
        Sample(x, 1, **options),
        Sample(Random((3, *sizes)), 2, **options),
        Sample(x, (11, None, 3)[:rank], **options),
        Sample(Random((0, 3, *sizes)), 3, **options),
        Sample(Random((2, 3, 0, *sizes[1:])), 1, **options).raises(ShapeError),
        Sample(x, -1, **options).raises(ArgumentError),
    ]


@op(dtypes=REAL_FLOATING, samples=_samples(1))
def adaptive_avg_pool1d(x: ArrayT, /, output_size: Scalar) -> ArrayT:
    """Return `output_size` means of evenly spread windows of `x`, of shape ([N,] C, L).

    >>> vn.nn.adaptive_avg_pool1d(vn.asarray([[0.0, 2.0, 6.0]]), 2).tolist()
    [[1.0, 4.0]]
    """
    return adaptive_average(x, pooled_sizes(x, 1, output_size))


@op(dtypes=REAL_FLOATING, samples=_samples(2))
def adaptive_avg_pool2d(x: ArrayT, /, output_size: Scalar) -> ArrayT:
    """Average `x`, of shape ([N,] C, H, W), to `output_size`. None keeps an axis as it is."""
    return adaptive_average(x, pooled_sizes(x, 2, output_size))


@op(dtypes=REAL_FLOATING, samples=_samples(3))
def adaptive_avg_pool3d(x: ArrayT, /, output_size: Scalar) -> ArrayT:
    """Average `x`, of shape ([N,] C, D, H, W), to `output_size`. None keeps an axis as it is."""
    return adaptive_average(x, pooled_sizes(x, 3, output_size))


@op(dtypes=REAL, samples=[*_samples(1), *_samples(1, return_indices=True)])
def adaptive_max_pool1d(x: ArrayT, /, output_size: Scalar, return_indices: bool = False) -> ArrayT:
    """Return the largest values of the windows of `adaptive_avg_pool1d`, with indices as `max_pool1d` gives them."""
    return _adaptive_max(x, pooled_sizes(x, 1, output_size), return_indices)


@op(dtypes=REAL, samples=[*_samples(2), *_samples(2, return_indices=True)])
def adaptive_max_pool2d(x: ArrayT, /, output_size: Scalar, return_indices: bool = False) -> ArrayT:
    """Return the largest values of the windows of `adaptive_avg_pool2d`, with indices as `max_pool2d` gives them."""
    return _adaptive_max(x, pooled_sizes(x, 2, output_size), return_indices)


@op(dtypes=REAL, samples=[*_samples(3), *_samples(3, return_indices=True)])
def adaptive_max_pool3d(x: ArrayT, /, output_size: Scalar, return_indices: bool = False) -> ArrayT:
    """Return the largest values of the windows of `adaptive_avg_pool3d`, with indices as `max_pool3d` gives them."""
    return _adaptive_max(x, pooled_sizes(x, 3, output_size), return_indices)


def pooled_sizes(x: Any, rank: int, output_size: Any) -> Sizes:
    require_rank("x", x, rank + 1, rank + 2)
    sizes = x.shape[-rank:]
    require_extent(sizes)
    if isinstance(output_size, tuple) and len(output_size) == rank:
        output_size = [
            size if count is None else count for size, count in zip(sizes, output_size, strict=True)
        ]
    return per_axis("output_size", output_size, rank, 0)


def adaptive_average(x: Any, counts: Sizes) -> Any:
    """Average the last axes of `x` down, or up, to `counts`."""
    rank = len(counts)
    if all([same_size(count, 1) for count in counts]):
        return reductions.mean(x, axis=tuple(range(x.ndim - rank, x.ndim)), keepdims=True)
    window = _even_window(x, counts)
    if window is not None:
        return batched_like(window_sum(batched(x, rank), *window), x) / product(window[0])
    for axis, count in enumerate(counts, x.ndim - rank):
        if same_size(x.shape[axis], count):
            continue
        positions, ends = _windows(x.shape[axis], count)
        inside = with_shape(positions < ends, (*positions.shape, *[1] * (x.ndim - axis - 1)))
        # Selected and not weighted, so that an infinity stays within its own windows.
        picked = where(inside, gather(x, minimum(positions, ends - 1), axis), 0)
        x = reductions.sum(picked, axis=axis + 1) / cast(reductions.sum(inside, axis=1), x.dtype)
    return x


def _adaptive_max(x: Any, counts: Sizes, return_indices: bool) -> Any:
    rank = len(counts)

    def cut(array: Any, _fill: Any) -> Any:
        for axis, count in enumerate(counts, array.ndim - rank):
            positions, ends = _windows(array.shape[axis], count)
            array = moveaxis(gather(array, minimum(positions, ends - 1), axis), axis + 1, -1)
        return array

    window = _even_window(x, counts)
    if window is None:
        largest = largest_in(cut(x, None), rank)
    else:
        largest = batched_like(window_max(batched(x, rank), *window), x)
    return (largest, positions_of_largest(x, largest, rank, cut)) if return_indices else largest


def _even_window(x: Any, counts: Sizes) -> tuple[Any, ...] | None:
    """Return the options of an ordinary pool that does the same, if there is sure to be one."""
    pairs = list(zip(x.shape[-len(counts) :], counts, strict=True))
    if not all([proved(count >= 1) and proved(size % count == 0) for size, count in pairs]):
        return None
    widths = tuple([size // count for size, count in pairs])
    return widths, widths, ((0, 0),) * len(counts), (1,) * len(counts), False


def _windows(size: Size, count: Size) -> tuple[Any, Any]:
    """Return a row of positions for each window, as long as the longest, and a column of where each ends."""
    divisor = sym_max(count, 1)
    numbers = with_shape(indices_up_to(count), (count, 1))
    # Split into whole steps and a rest, which keeps the products small enough for 32-bit indices.
    whole, rest = size // divisor, size % divisor
    starts = numbers * whole + numbers * rest // divisor
    ends = (numbers + 1) * whole + ((numbers + 1) * rest + (divisor - 1)) // divisor
    return starts + indices_up_to((size + 2 * divisor - 2) // divisor), ends
