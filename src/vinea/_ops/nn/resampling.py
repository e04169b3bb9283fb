"""Resampling spatial axes to new sizes, one axis at a time.

Coordinates are rounded as PyTorch rounds them. Exact ones would pick other pixels than a trained model saw.
"""

import math
from typing import Annotated, Any

from vinea._core.declare import op
from vinea._core.dtypes import ORDERED, REAL_FLOATING, DType, float32, floating_of, int64
from vinea._core.parameters import ArrayT, Scalar, one_of
from vinea._core.samples import Random, Sample
from vinea._ops import reductions
from vinea._ops.arithmetic import abs, clip, maximum, minimum
from vinea._ops.casting import cast
from vinea._ops.comparison import where
from vinea._ops.creation import full, indices_up_to
from vinea._ops.gathering import gather
from vinea._ops.nn.spatial import require_extent
from vinea._ops.rounding import floor
from vinea._ops.rules import require_rank
from vinea._ops.shaping import along, with_shape
from vinea._ops.transcendental import sin
from vinea._shapes import Condition, Size, proved, same_size, sym_max, sym_min, sym_where

NEAREST = ("nearest", "nearest-exact")
#: How many pixels each smooth filter reaches to either side.
_RADIUS = {"linear": 1, "cubic": 2, "lanczos": 3}
#: Up to this sum of an image's new height and width, PyTorch takes a shortcut that picks other pixels.
_SMALL_IMAGE = 128

_IMAGES = Random((2, 3, 5, 6))


@op(
    dtypes=ORDERED,
    widens_half=True,
    samples=[
        Sample(_IMAGES, (7, 4), None, "nearest", False, False),
        Sample(_IMAGES, (7, 4), (1.5, 0.75), "nearest-exact", False, False),
        *[
            Sample(_IMAGES, (9, 4), None, *options).only(REAL_FLOATING)
            for options in [
                ("linear", False, False),
                ("linear", True, False),
                ("cubic", False, False),
                ("cubic", False, True),
            ]
        ],
    ],
)
def resample(
    x: ArrayT,
    /,
    sizes: Scalar,
    scales: Scalar,
    mode: Annotated[str, one_of(*NEAREST, *_RADIUS)],
    align_corners: bool,
    antialias: bool,
) -> ArrayT:
    """Resize a batch to `sizes`. If those were rounded down from `scales`, pixels are spaced by the scales."""
    require_rank("x", x, len(sizes) + 2, len(sizes) + 2)
    require_extent(x.shape[2:])
    require_extent(sizes)
    x = x if mode in NEAREST else cast(x, floating_of(x.dtype))
    # The last axis is the slowest to gather along, so it goes first, while an enlarged image is still small.
    for axis in range(x.ndim - 1, 1, -1):
        size, count = x.shape[axis], sizes[axis - 2]
        by_sizes = scales is None or align_corners or _ignores_scale(mode, antialias, size, count, sizes)
        if proved(by_sizes) and same_size(size, count):
            continue
        old, new = (size - 1, sym_max(count - 1, 1)) if align_corners else (size, count)
        step = old / new * sym_min(count - 1, 1) if align_corners else old / new
        longest = (old + new - 1) // new
        if not proved(by_sizes):
            share = sym_where(by_sizes, 1, 0)
            step = share * step + (1 - share) * (1 / scales[axis - 2])
            longest = longest + 1
        if mode in NEAREST:
            x = gather(x, _nearest(size, count, step, mode == "nearest-exact"), axis)
        elif antialias:
            x = _filtered(x, axis, count, step, longest, mode)
        else:
            x = _interpolated(x, axis, count, step, mode, align_corners)
    return x


def _ignores_scale(mode: str, antialias: bool, size: Size, count: Size, sizes: tuple[Size, ...]) -> Condition:
    """Whether PyTorch spaces an axis by the ratio of its sizes, although it was given a scale."""
    if mode == "nearest" and len(sizes) == 2:
        return ((count == size) | (count == 2 * size)) & (sizes[0] + sizes[1] <= _SMALL_IMAGE)
    return count == size if mode == "linear" or antialias else False


def _numbers(count: Size, dtype: DType) -> Any:
    return cast(indices_up_to(count), dtype)


def _nearest(size: Size, count: Size, step: Any, centred: bool) -> Any:
    numbers = _numbers(count, float32)
    return minimum(cast((numbers + 0.5 if centred else numbers) * step, int64), size - 1)


def _interpolated(x: Any, axis: int, count: Size, step: Any, mode: str, align_corners: bool) -> Any:
    numbers = _numbers(count, x.dtype)
    source = numbers * step if align_corners else (numbers + 0.5) * step - 0.5
    source = maximum(source, 0) if mode == "linear" else source
    below = floor(source)
    start = cast(below, int64)
    terms = [
        gather(x, clip(start + offset, 0, x.shape[axis] - 1), axis) * along(weight, axis, x.ndim)
        for offset, weight in neighbour_weights(source - below, cubic=mode == "cubic")
    ]
    return sum(terms[1:], terms[0])


def neighbour_weights(fraction: Any, *, cubic: bool) -> list[tuple[int, Any]]:
    """Return the offsets and weights of the pixels around a point that lies `fraction` past pixel 0."""
    rest = 1 - fraction
    if not cubic:
        return [(0, rest), (1, fraction)]
    inner = [(0, _cubic_near(fraction, -0.75)), (1, _cubic_near(rest, -0.75))]
    return [(-1, _cubic_far(fraction + 1, -0.75)), *inner, (2, _cubic_far(rest + 1, -0.75))]


def _cubic_near(distance: Any, slope: float) -> Any:
    """Keys' cubic up to a distance of 1, where it has the given slope."""
    return (distance * (slope + 2) - (slope + 3)) * distance * distance + 1


def _cubic_far(distance: Any, slope: float) -> Any:
    """Keys' cubic from a distance of 1 to 2."""
    return (distance - 1) * (distance - 2) * (distance - 2) * slope


def _filtered(x: Any, axis: int, count: Size, step: Any, longest_step: Size, mode: str) -> Any:
    """Resample with a filter that widens as the image shrinks, and is normalised where the edge cuts it."""
    size, radius = x.shape[axis], _RADIUS[mode]
    centres = with_shape((_numbers(count, x.dtype) + 0.5) * step, (count, 1))
    stretch = maximum(full((), step, dtype=x.dtype), 1)
    starts = maximum(cast(centres - stretch * radius + 0.5, int64), 0)
    ends = minimum(cast(centres + stretch * radius + 0.5, int64), size)
    positions = starts + indices_up_to(sym_min(2 * radius * sym_max(longest_step, 1) + 1, size))
    distances = abs(cast(positions, x.dtype) - centres + 0.5) / stretch
    weights = where((positions < ends) & (distances < radius), _filter(distances, mode), 0)
    weights = weights / reductions.sum(weights, axis=1, keepdims=True)
    weights = with_shape(weights, (*weights.shape, *[1] * (x.ndim - axis - 1)))
    return reductions.sum(gather(x, minimum(positions, ends - 1), axis) * weights, axis=axis + 1)


def _filter(distances: Any, mode: str) -> Any:
    if mode == "linear":
        return 1 - distances
    if mode == "cubic":
        return where(distances < 1, _cubic_near(distances, -0.5), _cubic_far(distances, -0.5))
    angles, radius = maximum(distances, 1e-9) * math.pi, _RADIUS[mode]
    return sin(angles) * sin(angles / radius) * radius / (angles * angles)
