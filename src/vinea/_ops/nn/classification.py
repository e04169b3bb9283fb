"""Losses over classes, which lie along axis 1, or along the only axis."""

import math
from typing import Annotated, Any, TypeAlias

from vinea._core.declare import op
from vinea._core.dtypes import INTEGRAL, REAL_FLOATING, int64, uint8
from vinea._core.parameters import ArrayT, Indices, Operand, Scalar
from vinea._core.samples import Given, Random, Sample
from vinea._ops.casting import cast
from vinea._ops.checks import checked_indices
from vinea._ops.comparison import where
from vinea._ops.creation import full
from vinea._ops.gathering import gather, gather_along
from vinea._ops.nn.losses import Reduction, reduced_loss
from vinea._ops.nn.softmax import log_softmax
from vinea._ops.reductions import sum
from vinea._ops.rules import replaced, require_rank, require_shape
from vinea._ops.shaping import along, with_shape
from vinea._shapes import require
from vinea.errors import ArgumentError, IndexingError, ShapeError

ClassesOrChances: TypeAlias = Annotated[Any, Operand(INTEGRAL | REAL_FLOATING)]

_SCORES, _WEIGHTS = Random((3, 5), -4, 0), Random((5,), 0.5, 2)
_LABELS, _ONE_IGNORED = Given([4, 0, 2], int64), Given([4, -100, 2], int64)
_BY_CLASS = [
    Sample(_SCORES, _LABELS),
    Sample(_SCORES, _ONE_IGNORED, _WEIGHTS),
    Sample(_SCORES, Given([4, 0, 2], uint8), _WEIGHTS, ignore_index=2, reduction="sum"),
    Sample(Random((2, 5, 3, 2)), Random((2, 3, 2), 0, 4, int64), _WEIGHTS, reduction="none"),
    Sample(Random((5,)), Given(3, int64), reduction="none"),
    Sample(_SCORES, Given([-100] * 3, int64)),
    Sample(Random((0, 5)), Given([], int64), reduction="sum"),
    Sample(Given([[math.nan, 0], [-200, -math.inf]]), Given([-100, 0], int64), reduction="none"),
    Sample(_SCORES, Given([4, 5, 2], int64)).raises(IndexingError),
    Sample(_SCORES, Given([4, -1, 2], int64)).raises(IndexingError),
    Sample(_SCORES, Given([4, 1], int64)).raises(ShapeError),
    Sample(_SCORES, _LABELS, Random((3,))).raises(ShapeError),
]


@op(dtypes=REAL_FLOATING, samples=_BY_CLASS)
def nll_loss(
    x: ArrayT,
    /,
    target: Indices,
    weight: ArrayT | None = None,
    *,
    ignore_index: Scalar = -100,
    reduction: Reduction = "mean",
) -> ArrayT:
    """Return minus the log-probability that `x` gives to each class in `target`, times that class's `weight`.

    Targets equal to `ignore_index` count for nothing, and any other that is not a class is an IndexError.
    The mean divides by the total weight of the targets.
    """
    return _class_loss(x, target, weight, ignore_index, reduction, 0)


@op(
    dtypes=REAL_FLOATING,
    samples=[
        *_BY_CLASS,
        Sample(_SCORES, _ONE_IGNORED, _WEIGHTS, label_smoothing=0.2),
        Sample(_SCORES, Random((3, 5), 0, 1)),
        Sample(Random((2, 5, 3)), Random((2, 5, 3), 0, 1), _WEIGHTS, label_smoothing=0.2),
        Sample(_SCORES, Random((3,), 0, 1)).raises(ShapeError),
        Sample(_SCORES, Random((3, 5), 0, 1), ignore_index=0).raises(ArgumentError),
        Sample(_SCORES, _LABELS, label_smoothing=1.5).raises(ArgumentError),
    ],
)
def cross_entropy(
    x: ArrayT,
    /,
    target: ClassesOrChances,
    weight: ArrayT | None = None,
    *,
    ignore_index: Scalar = -100,
    reduction: Reduction = "mean",
    label_smoothing: Scalar = 0.0,
) -> ArrayT:
    """Return `nll_loss` of `log_softmax(x)`. The target is integer classes, or probabilities in the shape of `x`.

    `label_smoothing` is the share of each target that is spread evenly over all classes.

    >>> vn.nn.cross_entropy(vn.asarray([[0.0, 200.0], [0.0, 200.0]]), vn.asarray([0, 1])).item()
    100.0
    """
    require(
        0 <= label_smoothing <= 1,
        lambda: f"label_smoothing must be from 0 to 1, but is {label_smoothing}",
        ArgumentError,
    )
    axis = _class_axis(x, weight)
    logs = log_softmax(x, axis)
    if target.dtype in INTEGRAL:
        return _class_loss(logs, target, weight, ignore_index, reduction, label_smoothing)
    require_shape("a target of probabilities (classes must be integers)", target, x.shape)
    require(ignore_index < 0, lambda: "ignore_index needs a target of integer classes", ArgumentError)
    chances = cast(target, x.dtype)
    if label_smoothing:
        chances = chances * (1 - label_smoothing) + label_smoothing / full((), x.shape[axis], dtype=x.dtype)
    return reduced_loss(-_weighted_total(logs * chances, weight, axis), reduction)


def _class_axis(x: ArrayT, weight: ArrayT | None) -> int:
    require_rank("x", x, 1)
    axis = 1 if x.ndim > 1 else 0
    if weight is not None:
        require_shape("weight", weight, (x.shape[axis],))
    return axis


def _weighted_total(x: ArrayT, weight: ArrayT | None, axis: int) -> ArrayT:
    return sum(x if weight is None else x * along(weight, axis, x.ndim), axis=axis)


def _class_loss(
    logs: ArrayT, target: ArrayT, weight: ArrayT | None, ignore_index: int, reduction: str, smoothing: float
) -> ArrayT:
    axis = _class_axis(logs, weight)
    count = logs.shape[axis]
    require_shape("target", target, replaced(logs.shape, axis))
    labels = cast(target, int64)
    counted = labels != ignore_index
    classes = checked_indices(where(counted, labels, 0), count, "the axis of classes", negative=False)
    picked = gather_along(logs, with_shape(classes, replaced(logs.shape, axis, 1)), axis)
    shares = cast(counted, logs.dtype) if weight is None else where(counted, gather(weight, classes, 0), 0)
    losses = -with_shape(picked, target.shape) * shares
    if smoothing:
        losses = (1 - smoothing) * losses - smoothing * _weighted_total(logs, weight, axis) / count
    return reduced_loss(where(counted, losses, 0), reduction, shares)
