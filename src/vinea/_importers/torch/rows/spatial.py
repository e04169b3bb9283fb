"""Convolution, pooling, padding and resampling."""

from collections.abc import Callable
from typing import Any

from vinea._core import dtypes
from vinea._core.spec import product
from vinea._importers.torch.rows.promotion import converted, fitted
from vinea._importers.torch.rows.scalars import as_size
from vinea._importers.torch.rows.table import row, rows
from vinea._ops.casting import cast
from vinea._ops.comparison import where
from vinea._ops.creation import indices_up_to
from vinea._ops.gathering import gather_along, take_along_axis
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
from vinea._ops.reductions import argmax
from vinea._ops.rules import replaced
from vinea._ops.shaping import along, expand_dims, permuted, with_shape
from vinea._shapes import same_size, sym_max
from vinea.errors import UnsupportedError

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


@row("convolution _convolution")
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
    *_switches: bool,
) -> Any:
    rank = weight.ndim - 2
    if transposed:
        function = getattr(transposed_convolution, f"conv_transpose{rank}d")
        return _direct(function)(x, weight, bias, stride, widths, extra, groups, dilation)
    return _direct(getattr(convolution, f"conv{rank}d"))(x, weight, bias, stride, widths, dilation, groups)


@row("conv_tbc")
def convolve_time_first(x: Any, weight: Any, bias: Any, width: int) -> Any:
    return permuted(
        convolution.conv1d(permuted(x, (1, 2, 0)), permuted(weight, (2, 1, 0)), bias, 1, width), (2, 0, 1)
    )


@row("pad")
def pad(x: Any, widths: Any, mode: str, value: Any) -> Any:
    if all(same_size(width, 0) for width in as_size(widths)):
        return x
    return padding.pad(x, widths, mode, fitted(value, x.dtype) if isinstance(value, (int, float)) else value)


@row("grid_sampler grid_sampler_2d grid_sampler_3d")
def grid_sample(x: Any, grid: Any, mode: int, border: int, align_corners: bool) -> Any:
    return sampling_grids.grid_sample(x, grid, _SAMPLING[mode], _BORDERS[border], align_corners)


def _antialiased(mode: str) -> Callable[..., Any]:
    def resize(x: Any, size: Any, align_corners: bool, *scales: Any) -> Any:
        if align_corners or not any(scales):
            return _resizing(mode, antialias=True)(x, size, align_corners, None)
        if not all(scales):
            raise UnsupportedError(
                "an antialiased resize converts with a scale for both axes, or for neither"
            )
        return _resizing(mode, antialias=True)(x, None, False, scales)

    return resize


@row("fractional_max_pool2d fractional_max_pool3d")
def fractional_max_pool(x: Any, kernel: Any, sizes: Any, samples: Any) -> Any:
    rank = len(kernel)
    leading, plane = x.shape[:-rank], x.shape[-rank:]
    planes = product(leading)
    samples = with_shape(samples[: x.shape[0] if len(leading) == 2 else 1], (planes, rank))
    places: Any = 0
    for axis, (length, width, count) in enumerate(zip(plane, kernel, as_size(sizes), strict=True)):
        # With two axes PyTorch keeps the width's sample first.
        shift, steps = samples[:, 1 - axis if rank == 2 else axis, None], indices_up_to(count)
        stride = converted(length - width, x.dtype) / sym_max(count - 1, 1)
        starts = cast((steps + shift) * stride, dtypes.int64) - cast(shift * stride, dtypes.int64)
        starts = where(steps == count - 1, length - width, starts)
        starts = with_shape(starts, (planes, *replaced((1,) * 2 * rank, axis, count)))
        places = places * length + starts + along(indices_up_to(width), 1 + rank + axis, 1 + 2 * rank)
    places = with_shape(places, (planes, product(sizes), product(kernel)))
    windows = take_along_axis(with_shape(x, (planes, 1, product(plane))), places)
    best = expand_dims(argmax(windows, axis=-1), -1)
    return tuple([with_shape(gather_along(item, best, 2), (*leading, *sizes)) for item in (windows, places)])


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
        "_upsample_bilinear2d_aa.default": _antialiased("bilinear"),
        "_upsample_bicubic2d_aa.default": _antialiased("bicubic"),
        "im2col": _direct(patches.unfold),
        "col2im": _direct(patches.fold),
        "pixel_shuffle": patches.pixel_shuffle,
        "pixel_unshuffle": patches.pixel_unshuffle,
        "affine_grid_generator": sampling_grids.affine_grid,
    }
)
