"""Convolution, pooling, padding and resampling."""

from collections.abc import Callable
from typing import Any

from vinea._importers.torch.rows.promotion import fitted
from vinea._importers.torch.rows.scalars import as_size
from vinea._importers.torch.rows.table import row, rows
from vinea._ops.nn import (
    adaptive_pooling,
    convolution,
    fixed_pooling,
    padding,
    patches,
    resizing,
    sampling_grids,
    transposed_convolution,
)
from vinea._shapes import same_size

_SAMPLING = ("bilinear", "nearest", "bicubic")
_BORDERS = ("zeros", "border", "reflection")


def _per_axis(options: tuple[Any, ...]) -> list[Any]:
    """PyTorch writes an option that all axes share as a list of one, and one left out as an empty list."""
    return [
        (option[0] if len(option) == 1 else option or None) if isinstance(option, tuple) else option
        for option in options
    ]


def _direct(function: Callable[..., Any], *extra: Any) -> Callable[..., Any]:
    return lambda *args: function(*_per_axis(args), *extra)


def _rows_of_rank(rank: int) -> dict[str, Callable[..., Any]]:
    def of(module: Any, name: str, *extra: Any) -> Callable[..., Any]:
        return _direct(getattr(module, f"{name}{rank}d"), *extra)

    return {
        f"conv{rank}d": of(convolution, "conv"),
        f"conv_transpose{rank}d": of(transposed_convolution, "conv_transpose"),
        f"avg_pool{rank}d": of(fixed_pooling, "avg_pool"),
        f"max_pool{rank}d": of(fixed_pooling, "max_pool"),
        f"max_pool{rank}d_with_indices": of(fixed_pooling, "max_pool", True),
        f"adaptive_avg_pool{rank}d _adaptive_avg_pool{rank}d": of(adaptive_pooling, "adaptive_avg_pool"),
        f"adaptive_max_pool{rank}d": of(adaptive_pooling, "adaptive_max_pool", True),
        f"reflection_pad{rank}d": lambda x, widths: pad(x, widths, "reflect", None),
        f"replication_pad{rank}d": lambda x, widths: pad(x, widths, "replicate", None),
        f"upsample_nearest{rank}d.vec": _resizing("nearest"),
        f"_upsample_nearest_exact{rank}d.vec": _resizing("nearest-exact"),
    }


def _resizing(mode: str, antialias: bool = False) -> Callable[..., Any]:
    def resize(x: Any, size: Any, *options: Any) -> Any:
        align_corners = options[0] if len(options) == 2 else None
        return resizing.interpolate(x, as_size(size), options[-1], mode, align_corners, None, antialias)

    return resize


@row("convolution")
def convolve(
    x: Any,
    weight: Any,
    bias: Any,
    stride: Any,
    widths: Any,
    dilation: Any,
    transposed: bool,
    extra: Any,
    groups: int,
) -> Any:
    rank = weight.ndim - 2
    if transposed:
        function = getattr(transposed_convolution, f"conv_transpose{rank}d")
        return _direct(function)(x, weight, bias, stride, widths, extra, groups, dilation)
    return _direct(getattr(convolution, f"conv{rank}d"))(x, weight, bias, stride, widths, dilation, groups)


@row("pad")
def pad(x: Any, widths: Any, mode: str, value: Any) -> Any:
    if all(same_size(width, 0) for width in as_size(widths)):
        return x
    return padding.pad(x, widths, mode, fitted(value, x.dtype) if isinstance(value, (int, float)) else value)


@row("grid_sampler grid_sampler_2d grid_sampler_3d")
def grid_sample(x: Any, grid: Any, mode: int, border: int, align_corners: bool) -> Any:
    return sampling_grids.grid_sample(x, grid, _SAMPLING[mode], _BORDERS[border], align_corners)


rows(_rows_of_rank(1) | _rows_of_rank(2) | _rows_of_rank(3))
rows(
    {
        "constant_pad_nd": lambda x, widths, value: pad(x, widths, "constant", value),
        "upsample_linear1d.vec": _resizing("linear"),
        "upsample_bilinear2d.vec": _resizing("bilinear"),
        "upsample_trilinear3d.vec": _resizing("trilinear"),
        "upsample_bicubic2d.vec": _resizing("bicubic"),
        "_upsample_bilinear2d_aa.vec": _resizing("bilinear", antialias=True),
        "_upsample_bicubic2d_aa.vec": _resizing("bicubic", antialias=True),
        "im2col": _direct(patches.unfold),
        "col2im": _direct(patches.fold),
        "pixel_shuffle": patches.pixel_shuffle,
        "pixel_unshuffle": patches.pixel_unshuffle,
        "affine_grid_generator": sampling_grids.affine_grid,
    }
)
