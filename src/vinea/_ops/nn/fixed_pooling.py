"""Max and average pooling over windows of one size."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from vinea._core.declare import op
from vinea._core.dtypes import REAL, REAL_FLOATING
from vinea._core.parameters import ArrayT, Length, Scalar
from vinea._core.samples import Given, Random, Sample
from vinea._core.spec import product
from vinea._ops.arithmetic import maximum, minimum
from vinea._ops.casting import cast
from vinea._ops.creation import indices_up_to
from vinea._ops.nn.pooling import positions_of_largest, window_max, window_sum
from vinea._ops.nn.spatial import Pairs, Sizes, batched, batched_like, per_axis, span_of, windows_of
from vinea._ops.shaping import along
from vinea._shapes import Size, SymInt, proved, require, sym_max, sym_min
from vinea.errors import ArgumentError, ShapeError


class Window(NamedTuple):
    """The options of `window_max` and `window_sum`, in their order."""

    size: Sizes
    stride: Sizes
    padding: Pairs
    dilation: Sizes

    def trimmed(self, lengths: Sequence[Size], *, symbolically: bool = False) -> "Window":
        """Drop the end of the window that lies past the input wherever it starts, with as much padding."""
        sizes, pairs = [], []
        for length, width, _, (before, after), gap in zip(lengths, *self, strict=True):
            is_known = symbolically or not any([isinstance(item, SymInt) for item in (length, width)])
            cut = sym_max(width - before - length, 0) if is_known and proved(gap == 1) else 0
            # An empty axis, or a window that does not fit, is left for the op to refuse.
            cut = cut if symbolically or proved((cut <= after) & (length > 0)) else 0
            sizes.append(width - cut)
            pairs.append((before, after - cut))
        return Window(tuple(sizes), self.stride, tuple(pairs), self.dilation)


def _samples(rank: int) -> list[Sample]:
    sizes = (7, 5, 6)[:rank]
    x = Random((2, 3, *sizes))
    return [
        Sample(x, 2),
        Sample(Random((3, *sizes)), 3, 2, 1),
        Sample(x, 2, 2, 1, ceil_mode=True),
        Sample(x, (4, 2, 3)[:rank], (2, 2, 3)[:rank], (1, 0, 1)[:rank], ceil_mode=True),
        Sample(Random((0, 3, *sizes)), [2], [1]),
        Sample(x, 8).raises(ShapeError),
        Sample(Random(sizes), 2).raises(ShapeError),
        Sample(x, 2, padding=2).raises(ArgumentError),
        Sample(x, (2, 2, 2, 2)).raises(ArgumentError),
    ]


def _max_samples(rank: int) -> list[Sample]:
    sizes = (7, 5, 6)[:rank]
    special: Any = [-math.inf, math.nan, math.nan, 1, 1, -math.inf, -math.inf]
    for _ in range(rank):
        special = [special]
    return [
        *_samples(rank),
        Sample(Random((2, 2, *sizes), 0, 2), 3, 2, 1, 2, True, True),
        Sample(Random((2, *sizes)), 2, return_indices=True),
        Sample(Given(special), 2, 2, 1, return_indices=True).only(REAL_FLOATING),
    ]


def _average_samples(rank: int) -> list[Sample]:
    x = Random((2, 3, *(6, 5, 4)[:rank]))
    samples = [*_samples(rank), Sample(x, 3, 2, 1, True, False), Sample(x, 3, 1, 1, count_include_pad=False)]
    if rank > 1:
        samples.append(Sample(x, 3, 2, 1, True, divisor_override=5))
        samples.append(Sample(x, 2, divisor_override=0).raises(ArgumentError))
    return samples


@op(dtypes=REAL, samples=_max_samples(1))
def max_pool1d(
    x: ArrayT,
    /,
    kernel_size: Scalar,
    stride: Scalar = None,
    padding: Scalar = 0,
    dilation: Scalar = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> ArrayT:
    """Return the largest value of each window of `x`, of shape ([N,] C, L). NaN is the largest.

    `stride` is `kernel_size` by default. `ceil_mode` keeps a last window that overhangs the end.
    `return_indices` also returns where in its flattened plane each value was found.

    >>> vn.nn.max_pool1d(vn.asarray([[0, 1, 2, 3, 4]]), 2, padding=1, ceil_mode=True).tolist()
    [[0, 2, 4]]
    """
    return _max_pool(1, x, (kernel_size, stride, padding, dilation, ceil_mode), return_indices)


@op(dtypes=REAL, samples=_max_samples(2))
def max_pool2d(
    x: ArrayT,
    /,
    kernel_size: Scalar,
    stride: Scalar = None,
    padding: Scalar = 0,
    dilation: Scalar = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> ArrayT:
    """Return the largest value of each window of `x`, of shape ([N,] C, H, W). See `max_pool1d`."""
    return _max_pool(2, x, (kernel_size, stride, padding, dilation, ceil_mode), return_indices)


@op(dtypes=REAL, samples=_max_samples(3))
def max_pool3d(
    x: ArrayT,
    /,
    kernel_size: Scalar,
    stride: Scalar = None,
    padding: Scalar = 0,
    dilation: Scalar = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> ArrayT:
    """Return the largest value of each window of `x`, of shape ([N,] C, D, H, W). See `max_pool1d`."""
    return _max_pool(3, x, (kernel_size, stride, padding, dilation, ceil_mode), return_indices)


@op(dtypes=REAL_FLOATING, samples=_average_samples(1))
def avg_pool1d(
    x: ArrayT,
    /,
    kernel_size: Scalar,
    stride: Scalar = None,
    padding: Scalar = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
) -> ArrayT:
    """Return the mean of each window of `x`, of shape ([N,] C, L).

    Padding counts as zeros unless `count_include_pad` is false. What overhangs under `ceil_mode` never counts.

    >>> vn.nn.avg_pool1d(vn.asarray([[1.0, 2.0, 3.0, 4.0, 5.0]]), 2, ceil_mode=True).tolist()
    [[1.5, 3.5, 5.0]]
    """
    return _average_pool(1, x, (kernel_size, stride, padding, 1, ceil_mode), count_include_pad, None)


@op(dtypes=REAL_FLOATING, samples=_average_samples(2))
def avg_pool2d(
    x: ArrayT,
    /,
    kernel_size: Scalar,
    stride: Scalar = None,
    padding: Scalar = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: Length | None = None,
) -> ArrayT:
    """Return the mean of each window of `x`, of shape ([N,] C, H, W). See `avg_pool1d`.

    With `divisor_override`, each sum is divided by that instead of by its count.
    """
    return _average_pool(
        2, x, (kernel_size, stride, padding, 1, ceil_mode), count_include_pad, divisor_override
    )


@op(dtypes=REAL_FLOATING, samples=_average_samples(3))
def avg_pool3d(
    x: ArrayT,
    /,
    kernel_size: Scalar,
    stride: Scalar = None,
    padding: Scalar = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: Length | None = None,
) -> ArrayT:
    """Return the mean of each window of `x`, of shape ([N,] C, D, H, W). See `avg_pool1d`.

    With `divisor_override`, each sum is divided by that instead of by its count.
    """
    return _average_pool(
        3, x, (kernel_size, stride, padding, 1, ceil_mode), count_include_pad, divisor_override
    )


def window_steps(rank: int, kernel_size: Any, stride: Any, padding: Any) -> tuple[Sizes, Sizes, Sizes]:
    """Return a pool's window size, stride and padding, each with one integer for each axis."""
    size = per_axis("kernel_size", kernel_size, rank, 1)
    absent = stride is None or (isinstance(stride, tuple) and not stride)
    return (
        size,
        size if absent else per_axis("stride", stride, rank, 1),
        per_axis("padding", padding, rank, 0),
    )


def _window(
    sizes: Sizes, kernel_size: Any, stride: Any, padding: Any, dilation: Any, ceil_mode: bool
) -> Window:
    size, stride, widths = window_steps(len(sizes), kernel_size, stride, padding)
    dilation = per_axis("dilation", dilation, len(sizes), 1)
    pairs = []
    for length, width, step, before, gap in zip(sizes, size, stride, widths, dilation, strict=True):
        require(
            2 * before <= width,
            lambda: f"padding can be at most half of kernel_size, got {padding!r} and {kernel_size!r}",
            ArgumentError,
        )
        pairs.append((before, _overhang(length, span_of(width, gap), step, before) if ceil_mode else before))
    return Window(size, stride, tuple(pairs), dilation)


def _overhang(length: Size, span: Size, step: Size, before: Size) -> Size:
    """Return the padding at the end that rounds the count of windows up, with none starting past the input."""
    enough = sym_min(before + step - 1, span - 1)
    # This much serves every length. A known length may use less, which often leaves the padding even.
    if isinstance(length, SymInt):
        return enough
    return sym_max(enough - (length + before + enough - span) % step, before)


def _max_pool(rank: int, x: Any, options: tuple[Any, ...], return_indices: bool) -> Any:
    batch = batched(x, rank)
    window = _window(batch.shape[2:], *options).trimmed(batch.shape[2:])
    largest = batched_like(window_max(batch, *window, False), x)
    if not return_indices:
        return largest

    def cut(array: Any, fill: Any) -> Any:
        return windows_of(array, range(array.ndim - rank, array.ndim), *window, fill)

    return largest, positions_of_largest(x, largest, rank, cut)


def _average_pool(
    rank: int, x: Any, options: tuple[Any, ...], count_padding: bool, divisor: Size | None
) -> Any:
    batch = batched(x, rank)
    window = _window(batch.shape[2:], *options)
    totals = batched_like(window_sum(batch, *window.trimmed(batch.shape[2:]), False), x)
    if divisor is not None:
        require(divisor != 0, lambda: "divisor_override cannot be zero", ArgumentError)
        return totals / divisor
    counts = []
    for axis, (width, step, (before, after)) in enumerate(zip(*window[:3], strict=True)):
        margin = before if count_padding else 0
        if proved((before <= margin) & (after <= margin)):
            counts.append(width)
            continue
        starts = indices_up_to(totals.shape[axis - rank]) * step - before
        count = minimum(starts + width, x.shape[axis - rank] + margin) - maximum(starts, -margin)
        counts.append(along(cast(count, x.dtype), axis, rank))
    return totals / product(counts)
