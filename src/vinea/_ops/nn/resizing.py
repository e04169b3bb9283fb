"""`interpolate`: its options, and the sizes that they ask for."""

import math
from typing import Annotated, Any

from vinea._core.declare import op
from vinea._core.dtypes import ORDERED, REAL_FLOATING
from vinea._core.parameters import ArrayT, Scalar, one_of
from vinea._core.samples import Random, Sample
from vinea._ops.nn.adaptive_pooling import adaptive_avg_pool1d, adaptive_avg_pool2d, adaptive_avg_pool3d
from vinea._ops.nn.resampling import NEAREST, resample
from vinea._ops.nn.spatial import per_axis, require_extent
from vinea._ops.rules import require_rank
from vinea._shapes import SymFloat, SymInt
from vinea.errors import ArgumentError, ShapeError

#: Each smooth mode's filter, and the number of spatial axes that it takes.
_SMOOTH = {
    "linear": ("linear", 1),
    "bilinear": ("linear", 2),
    "trilinear": ("linear", 3),
    "bicubic": ("cubic", 2),
    "lanczos": ("lanczos", 2),
}

_LINES, _IMAGES, _VOLUMES = Random((2, 3, 7)), Random((2, 3, 5, 6)), Random((1, 2, 3, 4, 5))
_FLOAT_SAMPLES = [
    Sample(_LINES, 10, mode="linear"),
    Sample(_IMAGES, (8, 1), mode="bilinear", align_corners=True),
    Sample(_IMAGES, scale_factor=(1.1, 1.7), mode="bilinear"),
    Sample(_IMAGES, scale_factor=1.7, mode="bicubic", recompute_scale_factor=True),
    Sample(_VOLUMES, scale_factor=2, mode="trilinear"),
    Sample(_IMAGES, (3, 8), mode="area"),
    Sample(_IMAGES, (2, 9), mode="bilinear", antialias=True),
    Sample(_IMAGES, scale_factor=0.55, mode="bicubic", antialias=True),
    Sample(_IMAGES, (3, 7), mode="lanczos", antialias=True),
    Sample(Random((0, 3, 5, 6)), 4, mode="bilinear"),
]


@op(
    dtypes=ORDERED,
    samples=[
        Sample(_IMAGES, scale_factor=2),
        Sample(_LINES, 3),
        Sample(_VOLUMES, (5, 2, 7), mode="nearest-exact"),
        *[sample.only(REAL_FLOATING) for sample in _FLOAT_SAMPLES],
        Sample(_IMAGES).raises(ArgumentError),
        Sample(_IMAGES, 4, 2.0).raises(ArgumentError),
        Sample(_IMAGES, 4, align_corners=False).raises(ArgumentError),
        Sample(_IMAGES, 4, antialias=True).raises(ArgumentError),
        Sample(_IMAGES, scale_factor=math.nan).raises(ArgumentError),
        Sample(_IMAGES, scale_factor=0.1).raises(ShapeError),
        Sample(_LINES, 4, mode="bilinear").raises(ShapeError),
    ],
)
def interpolate(
    x: ArrayT,
    /,
    size: Scalar = None,
    scale_factor: Scalar = None,
    mode: Annotated[str, one_of(*NEAREST, "area", *_SMOOTH)] = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
) -> ArrayT:
    """Resize `x`, of shape (N, C, *spatial), to `size` or by `scale_factor`.

    The modes are "nearest", "nearest-exact", "area", "linear", "bilinear", "trilinear", "bicubic" and
    "lanczos", which needs `antialias`. The first two keep any dtype, and the others turn integers into float32.

    >>> vn.nn.interpolate(vn.asarray([[[0.0, 4.0]]]), 4, mode="linear").tolist()
    [[[0.0, 1.0, 3.0, 4.0]]]
    """
    require_rank("x", x, 3, 5)
    rank = x.ndim - 2
    _check_mode(mode, rank, align_corners, antialias)
    if (size is None) == (scale_factor is None):
        raise ArgumentError("give either size or scale_factor")
    if size is not None and recompute_scale_factor:
        raise ArgumentError("recompute_scale_factor needs a scale_factor, but got a size")
    scales = None
    if size is None:
        scales = _scales(scale_factor, rank)
        sizes = tuple([math.floor(length * scale) for length, scale in zip(x.shape[2:], scales, strict=True)])
        require_extent(sizes)
        # A whole scale is the ratio of the sizes, and more kernels take that.
        if recompute_scale_factor or all([_is_whole(scale) for scale in scales]):
            scales = None
    else:
        sizes = per_axis("size", size, rank, 1)
    if mode == "area":
        return (adaptive_avg_pool1d, adaptive_avg_pool2d, adaptive_avg_pool3d)[rank - 1](x, sizes)
    return resample(
        x, sizes, scales, _SMOOTH[mode][0] if mode in _SMOOTH else mode, bool(align_corners), antialias
    )


def _check_mode(mode: str, rank: int, align_corners: bool | None, antialias: bool) -> None:
    if mode not in _SMOOTH and align_corners is not None:
        raise ArgumentError(f"the mode {mode!r} does not take align_corners; leave it out")
    if mode in _SMOOTH and _SMOOTH[mode][1] != rank:
        raise ShapeError(f"the mode {mode!r} takes {_SMOOTH[mode][1] + 2} axes, but x has {rank + 2}")
    if antialias and not (mode in _SMOOTH and rank == 2):
        raise ArgumentError(f"antialias is for the modes 'bilinear', 'bicubic' and 'lanczos', not {mode!r}")
    if mode == "lanczos" and (align_corners or not antialias):
        raise ArgumentError("the mode 'lanczos' needs antialias=True, and does not take align_corners=True")


def _scales(scale_factor: Any, rank: int) -> tuple[Any, ...]:
    scales = scale_factor if isinstance(scale_factor, tuple) else (scale_factor,) * rank
    valid = [
        isinstance(scale, (SymInt, SymFloat)) or (isinstance(scale, (int, float)) and 0 < scale < math.inf)
        for scale in scales
    ]
    if len(scales) != rank or not all(valid):
        raise ArgumentError(
            f"scale_factor must be one positive number or {rank} of them, got {scale_factor!r}"
        )
    return scales


def _is_whole(scale: Any) -> bool:
    return isinstance(scale, (int, SymInt)) or (isinstance(scale, float) and scale == math.floor(scale))
