"""Resizing, sampling, padding and patches."""

from typing import Any

import torch
from torch.nn import functional

from vinea._backends.torch.backend import kernel, kernels
from vinea._backends.torch.nn_convolution import Ints
from vinea._core.dtypes import REAL_FLOATING, float64
from vinea._core.kernel import VIA_FLOAT32
from vinea._ops.nn import padding, patches, resampling, resizing, sampling_grids
from vinea._shapes import Condition, all_of


def _resamples(
    x: Any, sizes: Ints, scales: Any, mode: str, align_corners: bool, antialias: bool
) -> Condition:
    if mode in resampling.NEAREST:
        # With a scale, in float64, or for a centre on the first pixel's far edge, the pixel that
        # PyTorch picks depends on the device and the memory layout.
        pairs = zip(x.shape[2:], sizes, strict=True) if mode == "nearest-exact" else ()
        clear = [2 * count % (2 * size) != size for size, count in pairs]
        return all_of([x.size > 0, scales is None, x.dtype is not float64, *clear])
    # Only recent versions have Lanczos. Antialiasing to a width of 1 gives wrong values.
    return all_of([x.size > 0, mode != "lanczos", sizes[-1] > 1 if antialias else True])


@kernel(resampling.resample, dtypes=REAL_FLOATING, via=VIA_FLOAT32, when=_resamples)
def resample(
    x: torch.Tensor, sizes: Ints, scales: Any, mode: str, align_corners: bool, antialias: bool
) -> torch.Tensor:
    names = {"linear": ("linear", "bilinear", "trilinear")[len(sizes) - 1], "cubic": "bicubic"}
    size = sizes if scales is None else None
    return functional.interpolate(
        x, size, scales, names.get(mode, mode), align_corners or None, None, antialias
    )


def _interpolates(
    x: Any, size: Any, scale_factor: Any, mode: str, align_corners: Any, recompute: Any, antialias: bool
) -> Condition:
    """With a scale the body works out the sizes, and "area" is a pool."""
    sizes = size if isinstance(size, tuple) else (size,) * (x.ndim - 2)
    if size is None or mode == "area" or len(sizes) != x.ndim - 2:
        return False
    return _resamples(x, sizes, None, mode, bool(align_corners), antialias)


kernel(resizing.interpolate, dtypes=REAL_FLOATING, via=VIA_FLOAT32, when=_interpolates)(
    functional.interpolate
)


@kernel(sampling_grids.grid_sample, via=VIA_FLOAT32)
def grid_sample(
    x: torch.Tensor, grid: torch.Tensor, mode: str, padding_mode: str, align_corners: bool | None
) -> torch.Tensor:
    return functional.grid_sample(x, grid, mode, padding_mode, bool(align_corners))


def _pads(x: Any, pad: Ints, mode: str, value: Any) -> Condition:
    fits = mode in ("reflect", "replicate") and len(pad) in (2, 4, 6) and x.ndim - len(pad) // 2 in (1, 2)
    return all_of([fits, x.size > 0, *[width >= 0 for width in pad]])


kernel(padding.pad, dtypes=REAL_FLOATING, via=VIA_FLOAT32, when=_pads)(functional.pad)


def _is_spelled_out(x: Any, *options: Any) -> Condition:
    return all_of([x.size > 0, *[len(option) == 2 for option in options if isinstance(option, tuple)]])


kernels(
    {patches.unfold: functional.unfold, patches.fold: functional.fold},
    dtypes=REAL_FLOATING,
    via=VIA_FLOAT32,
    when=_is_spelled_out,
)
