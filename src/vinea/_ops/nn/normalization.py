"""Normalisation. A variance is always taken from deviations, so a large offset does not cancel it."""

import math
from collections.abc import Sequence
from typing import Any

from vinea._core.declare import op
from vinea._core.dtypes import REAL_FLOATING, float32, float64
from vinea._core.parameters import ArrayT, Axes, Length, Scalar, Shape
from vinea._core.samples import Given, Random, Sample
from vinea._core.spec import product, show_shape
from vinea._ops.reductions import mean
from vinea._ops.rules import require_rank, require_shape
from vinea._ops.shaping import along, with_shape
from vinea._ops.transcendental import sqrt
from vinea._shapes import require
from vinea.errors import ArgumentError, ShapeError

_IMAGES = Random((2, 4, 3, 5))
_CHANNELS = Random((4,))
_VARIANCES = Random((4,), 0.5, 4)
_OFFSET = Given([[[1e4, 1e4 + 1, 1e4 + 2]]])
_SINGLE = frozenset({float32})
_TRAILING = [
    Sample(Random((2, 3, 5)), (5,), Random((5,))),
    Sample(Random((2, 3, 5)), [3, 5], Random((3, 5)), eps=0.1),
    Sample(Random((5,)), (5,)),
    Sample(Random((0, 5)), (5,)),
    Sample(Random((2, 0)), (0,)),
    Sample(_OFFSET, (3,)).only(_SINGLE),
    Sample(Given([[1, math.nan, 3], [0, 0, 0], [1, 2, 4]]), (3,)),
    Sample(Random((2, 5)), (4,)).raises(ShapeError),
    Sample(Random((2, 5)), ()).raises(ShapeError),
    Sample(Random((2, 5)), (5,), Random((1,))).raises(ShapeError),
]


@op(
    dtypes=REAL_FLOATING,
    samples=[
        Sample(Random((2, 3, 5)), (5,), Random((5,)), Random((5,))),
        Sample(Random((2, 3, 5)), (3, 5), bias=Random((3, 5))),
        *_TRAILING,
    ],
)
def layer_norm(
    x: ArrayT,
    /,
    normalized_shape: Shape,
    weight: ArrayT | None = None,
    bias: ArrayT | None = None,
    eps: Scalar = 1e-5,
) -> ArrayT:
    """Bring the last axes, whose sizes are `normalized_shape`, to mean 0 and variance 1, then scale and shift.

    >>> vn.nn.layer_norm(vn.asarray([[1.0, 3.0]]), (2,), eps=0.0).tolist()
    [[-1.0, 1.0]]
    """
    axes = _trailing_axes(x, normalized_shape, weight, bias)
    return standardize(x, weight, bias, axes, eps)[0]


@op(dtypes=REAL_FLOATING, samples=_TRAILING)
def rms_norm(
    x: ArrayT, /, normalized_shape: Shape, weight: ArrayT | None = None, eps: Scalar = None
) -> ArrayT:
    """Divide the last axes by their root mean square, then scale.

    `eps` is by default the epsilon of float64 for that dtype, and of float32 for the others.
    """
    axes = _trailing_axes(x, normalized_shape, weight, None)
    if eps is None:
        eps = 2.0**-52 if x.dtype is float64 else 2.0**-23
    return _affine(x * _inverse_root(x, axes, eps), weight, None)


@op(
    dtypes=REAL_FLOATING,
    samples=[
        Sample(_IMAGES, _CHANNELS, _VARIANCES, _CHANNELS, _CHANNELS),
        Sample(Random((1, 4)), _CHANNELS, _VARIANCES, eps=0.1),
        Sample(Random((0, 4, 2)), _CHANNELS, _VARIANCES, bias=_CHANNELS),
        Sample(_IMAGES, _CHANNELS, _VARIANCES, _CHANNELS, _CHANNELS, True),
        Sample(Random((5, 4)), None, None, training=True),
        Sample(_OFFSET, None, None, training=True).only(_SINGLE),
        Sample(_IMAGES, None, None).raises(ArgumentError),
        Sample(_IMAGES, Random((3,)), _VARIANCES).raises(ShapeError),
        Sample(Random((1, 4)), None, None, training=True).raises(ShapeError),
    ],
)
def batch_norm(
    x: ArrayT,
    /,
    running_mean: ArrayT | None,
    running_var: ArrayT | None,
    weight: ArrayT | None = None,
    bias: ArrayT | None = None,
    training: bool = False,
    momentum: Scalar = 0.1,
    eps: Scalar = 1e-5,
) -> ArrayT:
    """Normalise each channel, along axis 1, by the running statistics, or in `training` by the batch's.

    The running statistics are never changed, so `momentum` has no effect.
    """
    _require_channels(x, running_mean=running_mean, running_var=running_var, weight=weight, bias=bias)
    if training:
        return _by_own_statistics(x, (0, *range(2, x.ndim)), weight, bias, eps)
    if running_mean is None or running_var is None:
        raise ArgumentError("running_mean and running_var are needed unless the input's statistics are used")
    scale = (1 if weight is None else weight) / sqrt(running_var + eps)
    return _affine_channels(x - along(running_mean, 1, x.ndim), scale, bias)


@op(
    dtypes=REAL_FLOATING,
    samples=[
        Sample(_IMAGES, weight=_CHANNELS, bias=_CHANNELS),
        Sample(Random((2, 4, 6)), _CHANNELS, _VARIANCES, eps=0.1),
        Sample(_IMAGES, _CHANNELS, _VARIANCES, _CHANNELS, use_input_stats=False),
        Sample(_OFFSET).only(_SINGLE),
        Sample(Random((2, 4))).raises(ShapeError),
        Sample(_IMAGES, use_input_stats=False).raises(ArgumentError),
    ],
)
def instance_norm(
    x: ArrayT,
    /,
    running_mean: ArrayT | None = None,
    running_var: ArrayT | None = None,
    weight: ArrayT | None = None,
    bias: ArrayT | None = None,
    use_input_stats: bool = True,
    momentum: Scalar = 0.1,
    eps: Scalar = 1e-5,
) -> ArrayT:
    """Normalise each channel of each sample by its own statistics, or else by the running ones.

    The running statistics are never changed, so `momentum` has no effect.
    """
    if not use_input_stats:
        return batch_norm(x, running_mean, running_var, weight, bias, eps=eps)
    _require_channels(x, running_mean=running_mean, running_var=running_var, weight=weight, bias=bias)
    return _by_own_statistics(x, tuple(range(2, x.ndim)), weight, bias, eps)


@op(
    dtypes=REAL_FLOATING,
    samples=[
        Sample(_IMAGES, 2, _CHANNELS, _CHANNELS),
        Sample(Random((3, 4)), 1, eps=0.1),
        Sample(Random((2, 4, 5)), 4, _CHANNELS),
        Sample(Random((0, 4, 5)), 2),
        Sample(_OFFSET, 1).only(_SINGLE),
        Sample(_IMAGES, 3).raises(ShapeError),
        Sample(_IMAGES, 0).raises(ArgumentError),
    ],
)
def group_norm(
    x: ArrayT,
    /,
    num_groups: Length,
    weight: ArrayT | None = None,
    bias: ArrayT | None = None,
    eps: Scalar = 1e-5,
) -> ArrayT:
    """Normalise each of `num_groups` runs of channels in each sample, then scale and shift each channel."""
    _require_channels(x, weight=weight, bias=bias)
    batch, channels = x.shape[:2]
    require(num_groups > 0, lambda: f"num_groups must be positive, but is {num_groups}", ArgumentError)
    require(channels % num_groups == 0, lambda: f"{channels} channels do not divide into {num_groups} groups")
    groups = with_shape(x, (batch, num_groups, channels // num_groups * product(x.shape[2:])))
    return _affine_channels(with_shape(standardize(groups, None, None, (2,), eps)[0], x.shape), weight, bias)


def _trailing_axes(x: ArrayT, shape: Any, weight: ArrayT, bias: ArrayT) -> tuple[int, ...]:
    def mismatch() -> str:
        return f"normalized_shape {show_shape(shape)} must be the last sizes of {show_shape(x.shape)}"

    require(0 < len(shape) <= x.ndim, mismatch)
    for size, wanted in zip(x.shape[-len(shape) :], shape, strict=True):
        require(size == wanted, mismatch)
    for name, operand in (("weight", weight), ("bias", bias)):
        if operand is not None:
            require_shape(name, operand, shape)
    return tuple(range(x.ndim - len(shape), x.ndim))


def _require_channels(x: ArrayT, **vectors: ArrayT) -> None:
    require_rank("x", x, 2)
    for name, vector in vectors.items():
        if vector is not None:
            require_shape(name, vector, (x.shape[1],))


def _by_own_statistics(x: ArrayT, axes: Sequence[int], weight: ArrayT, bias: ArrayT, eps: float) -> ArrayT:
    require(
        product([x.shape[axis] for axis in axes]) != 1,
        lambda: f"statistics need more than one value, but the shape is {show_shape(x.shape)}",
    )
    weight, bias = _per_channel(x, weight, bias)
    return standardize(x, weight, bias, axes, eps)[0]


@op(dtypes=REAL_FLOATING, samples=[])
def standardize(x: ArrayT, weight: ArrayT | None, bias: ArrayT | None, /, axes: Axes, eps: Scalar) -> ArrayT:
    """Return `(x - center) * scale * weight + bias`, and then the `center` and `scale` that its gradient needs."""
    center = mean(x, axis=axes, keepdims=True)
    deviations = x - center
    scale = _inverse_root(deviations, axes, eps)
    return _affine(deviations * scale, weight, bias), center, scale


def _inverse_root(x: ArrayT, axes: Any, eps: float) -> ArrayT:
    return 1 / sqrt(mean(x * x, axis=axes, keepdims=True) + eps)


def _affine(x: ArrayT, weight: ArrayT, bias: ArrayT) -> ArrayT:
    x = x if weight is None else x * weight
    return x if bias is None else x + bias


def _affine_channels(x: ArrayT, weight: ArrayT, bias: ArrayT) -> ArrayT:
    return _affine(x, *_per_channel(x, weight, bias))


def _per_channel(x: ArrayT, *vectors: ArrayT) -> list[Any]:
    return [None if vector is None else along(vector, 1, x.ndim) for vector in vectors]
