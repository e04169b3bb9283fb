"""Sampling images at points that a grid gives. Its coordinates run from -1 to 1, and name the last axis first."""

from typing import Annotated, Any

from vinea._core.declare import op
from vinea._core.dtypes import REAL_FLOATING, int64
from vinea._core.parameters import ArrayT, Shape, as_shape, one_of
from vinea._core.samples import Random, Sample
from vinea._core.spec import product, show_shape
from vinea._ops.arithmetic import abs, minimum
from vinea._ops.casting import cast
from vinea._ops.comparison import where
from vinea._ops.creation import indices_up_to
from vinea._ops.gathering import gather
from vinea._ops.nn.resampling import neighbour_weights
from vinea._ops.nn.spatial import require_extent
from vinea._ops.rounding import floor, round
from vinea._ops.rules import require_rank, require_shape
from vinea._ops.shaping import along, moveaxis, with_shape
from vinea._ops.slicing import narrow
from vinea._shapes import Size, sym_max
from vinea.errors import ArgumentError, ShapeError

_IMAGES, _POINTS = Random((2, 3, 4, 5)), Random((2, 3, 6, 2), -1.6, 1.6)
_VOLUMES, _POINTS_3D = Random((2, 2, 3, 1, 4)), Random((2, 2, 3, 2, 3), -1.6, 1.6)


@op(
    dtypes=REAL_FLOATING,
    samples=[
        Sample(_IMAGES, _POINTS),
        Sample(_IMAGES, _POINTS, "nearest", "border", True),
        Sample(_IMAGES, _POINTS, "bicubic", "reflection", False),
        Sample(_VOLUMES, _POINTS_3D, "bilinear", "reflection", True),
        Sample(_VOLUMES, _POINTS_3D, "nearest"),
        Sample(Random((0, 3, 4, 5)), Random((0, 2, 2, 2))),
        Sample(_IMAGES, Random((2, 3, 6, 3))).raises(ShapeError),
        Sample(_IMAGES, Random((1, 3, 6, 2))).raises(ShapeError),
        Sample(_VOLUMES, _POINTS_3D, "bicubic").raises(ArgumentError),
    ],
)
def grid_sample(
    x: ArrayT,
    /,
    grid: ArrayT,
    mode: Annotated[str, one_of("bilinear", "nearest", "bicubic")] = "bilinear",
    padding_mode: Annotated[str, one_of("zeros", "border", "reflection")] = "zeros",
    align_corners: bool | None = None,
) -> ArrayT:
    """Sample `x`, of shape (N, C, [D,] H, W), at the points of `grid`, of shape (N, [D',] H', W', 2 or 3).

    With `align_corners`, -1 and 1 are the centres of the outermost pixels, and without it their outer edges.

    >>> vn.nn.grid_sample(vn.asarray([[[[0.0, 4.0]]]]), vn.asarray([[[[0.25, 0.0]]]])).tolist()
    [[[[3.0]]]]
    """
    require_rank("x", x, 4, 5)
    require_rank("grid", grid, x.ndim, x.ndim)
    batch, channels, *sizes = x.shape
    require_shape("grid", grid, (batch, *grid.shape[1:-1], len(sizes)))
    require_extent(sizes)
    if mode == "bicubic" and len(sizes) == 3:
        raise ArgumentError("the mode 'bicubic' is for images, but x is a volume; use 'bilinear'")
    pixels = with_shape(moveaxis(x, 1, -1), (batch * product(sizes), channels))
    count = product(grid.shape[1:-1])
    points = with_shape(grid, (batch, count, len(sizes)))
    # Each corner is a row of `pixels` for every point, whether it lies inside the image, and its weight.
    corners: list[tuple[Any, Any, Any]] = [(along(indices_up_to(batch), 0, 3), True, 1)]
    for axis, size in enumerate(sizes):
        coordinates = narrow(points, 2, len(sizes) - axis - 1, len(sizes) - axis)
        neighbours = _neighbours(coordinates, size, mode, padding_mode, bool(align_corners))
        corners = [
            (row * size + position, inside & within, weight * share)
            for row, inside, weight in corners
            for position, within, share in neighbours
        ]
    terms = [
        where(inside, gather(pixels, with_shape(row, (batch, count)), 0), 0) * weight
        for row, inside, weight in corners
    ]
    return with_shape(moveaxis(sum(terms[1:], terms[0]), 2, 1), (batch, channels, *grid.shape[1:-1]))


def _neighbours(
    coordinates: Any, size: Size, mode: str, padding_mode: str, align_corners: bool
) -> list[tuple[Any, Any, Any]]:
    """Return the pixels that contribute along one axis: a safe position, whether it is real, and its weight."""
    place = (coordinates + 1) * (size - 1) * 0.5 if align_corners else ((coordinates + 1) * size - 1) * 0.5
    if mode != "bicubic":
        place = _brought_inside(place, size, padding_mode, align_corners)
    if mode == "nearest":
        weighted = [(round(place), 1)]
    else:
        below = floor(place)
        weighted = [
            (below + offset, weight)
            for offset, weight in neighbour_weights(place - below, cubic=mode == "bicubic")
        ]
    neighbours = []
    for position, weight in weighted:
        if mode == "bicubic":
            position = _brought_inside(position, size, padding_mode, align_corners)
        inside = (position >= 0) & (position < size)
        neighbours.append((cast(where(inside, position, 0), int64), inside, weight))
    return neighbours


def _brought_inside(place: Any, size: Size, padding_mode: str, align_corners: bool) -> Any:
    if padding_mode == "zeros":
        return place
    if padding_mode == "reflection":
        edge, period = (0.0, 2 * sym_max(size - 1, 1)) if align_corners else (-0.5, 2 * size)
        phase = abs(place - edge) % period
        place = minimum(phase, period - phase) + edge
    # Unlike `clip`, this gives no gradient at the border itself, as in PyTorch.
    return where(place > 0, where(place < size - 1, place, size - 1), 0)


@op(
    dtypes=REAL_FLOATING,
    samples=[
        Sample(Random((2, 2, 3)), (2, 3, 4, 5)),
        Sample(Random((2, 2, 3)), [2, 1, 2, 5], True),
        Sample(Random((1, 3, 4)), (1, 2, 3, 1, 4), False),
        Sample(Random((2, 3, 4)), (2, 3, 4, 5)).raises(ShapeError),
        Sample(Random((2, 2, 3)), (2, 3, 4)).raises(ShapeError),
    ],
)
def affine_grid(theta: ArrayT, /, size: Shape, align_corners: bool | None = None) -> ArrayT:
    """Return the grid with which `grid_sample` gives a result of shape `size` under the affine maps `theta`.

    `theta` is (N, 2, 3) for a size of (N, C, H, W), and (N, 3, 4) for (N, C, D, H, W).
    """
    shape = as_shape(size)
    if len(shape) not in (4, 5):
        raise ShapeError(f"size must be (N, C, H, W) or (N, C, D, H, W), got {show_shape(shape)}")
    batch, rank = shape[0], len(shape) - 2
    require_shape("theta", theta, (batch, rank, rank + 1))
    require_extent(shape[2:])

    def column(number: int) -> Any:
        return with_shape(narrow(theta, 2, number, number + 1), (batch, *[1] * rank, rank))

    grid = column(rank)
    for axis, count in enumerate(shape[2:]):
        offsets = cast(indices_up_to(count) * 2 + (1 - count), theta.dtype)
        coordinates = offsets / (sym_max(count - 1, 1) if align_corners else count)
        grid = grid + column(rank - axis - 1) * along(coordinates, axis + 1, rank + 2)
    return grid
