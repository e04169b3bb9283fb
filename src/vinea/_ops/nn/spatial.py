"""What the spatial ops share: their options, their optional batch axis, and windows over several axes."""

from collections.abc import Sequence
from typing import Any, TypeAlias

from vinea._core.parameters import as_size
from vinea._core.spec import show_shape
from vinea._ops.rules import require_rank
from vinea._ops.shaping import with_shape
from vinea._ops.slicing import pad_constant, sliding_windows
from vinea._shapes import Size, all_of, proved, require
from vinea.errors import ArgumentError

Sizes: TypeAlias = tuple[Size, ...]
Pairs: TypeAlias = tuple[tuple[Size, Size], ...]


def per_axis(name: str, value: Any, rank: int, least: int) -> Sizes:
    """Return an option as one integer for each spatial axis. A single value stands for all of them."""
    items = tuple(value) if isinstance(value, (tuple, list)) else (value,)
    if len(items) not in (1, rank):
        raise ArgumentError(f"{name} must be one integer or one for each of {rank} axes, got {value!r}")
    sizes = tuple([as_size(item) for item in items]) * (rank // len(items))
    for size in sizes:
        require(size >= least, lambda: f"{name} must be at least {least}, got {value!r}", ArgumentError)
    return sizes


def batched(x: Any, rank: int) -> Any:
    """Return `x` as (batch, channels, *spatial). It may lack the first."""
    require_rank("x", x, rank + 1, rank + 2)
    return x if x.ndim == rank + 2 else with_shape(x, (1, *x.shape))


def batched_like(result: Any, x: Any) -> Any:
    """Drop the batch axis again if `x` came without one."""
    return result if result.ndim == x.ndim else with_shape(result, result.shape[1:])


def spatial_axes(x: Any, channels_last: bool) -> range:
    return range(1, x.ndim - 1) if channels_last else range(2, x.ndim)


def require_extent(sizes: Sequence[Size]) -> None:
    for size in sizes:
        require(size >= 1, lambda: f"spatial axes cannot be empty, but their sizes are {show_shape(sizes)}")


def span_of(size: Size, dilation: Size) -> Size:
    """Return how many positions a window reaches over."""
    return (size - 1) * dilation + 1


def padded(x: Any, axes: range, padding: Sequence[tuple[Size, Size]], value: Any) -> Any:
    """Pad a run of axes, unless there is nothing to add."""
    if proved(all_of([width == 0 for pair in padding for width in pair])):
        return x
    return pad_constant(x, (*[(0, 0)] * axes.start, *padding, *[(0, 0)] * (x.ndim - axes.stop)), value)


def windows_of(
    x: Any, axes: range, size: Sizes, stride: Sizes, padding: Pairs, dilation: Sizes, fill: Any
) -> Any:
    """Pad and cut windows. Each of `axes` then counts windows, and new last axes run within them."""
    if not len(axes) == len(size) == len(stride) == len(padding) == len(dilation) or not size:
        raise ArgumentError(
            f"the window's options must each have one entry for each of {len(axes)} spatial axes"
        )
    require_extent(x.shape[axes.start : axes.stop])
    x = padded(x, axes, padding, fill)
    for axis, length, step, gap in zip(axes, size, stride, dilation, strict=True):
        x = sliding_windows(x, axis, length, step, gap)
    return x


def window_counts(
    sizes: Sequence[Size], size: Sizes, stride: Sizes, padding: Pairs, dilation: Sizes
) -> Sizes:
    """Return how many windows fit each padded axis."""
    return tuple(
        [
            (length + before + after - span_of(width, gap)) // step + 1
            for length, width, step, (before, after), gap in zip(
                sizes, size, stride, padding, dilation, strict=True
            )
        ]
    )
