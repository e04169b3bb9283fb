"""Losses between two arrays, element by element."""

import math
from typing import Annotated, Any, TypeAlias

from vinea._core.declare import op
from vinea._core.dtypes import REAL_FLOATING
from vinea._core.parameters import ArrayT, Scalar, one_of
from vinea._core.samples import Given, Random, Sample
from vinea._ops.arithmetic import abs, maximum
from vinea._ops.checks import refuse_where
from vinea._ops.comparison import where
from vinea._ops.nn.activations import logsigmoid
from vinea._ops.reductions import mean, sum
from vinea._ops.rules import require_broadcast, require_shape
from vinea._ops.transcendental import exp, log, log1p
from vinea._shapes import require
from vinea.errors import ArgumentError, ShapeError

Reduction: TypeAlias = Annotated[str, one_of("none", "mean", "sum")]

# Binary cross entropy takes no logarithm to be lower than this, so that a sure mistake costs a finite amount.
_LOWEST_LOG = -100
_VALUES, _WEIGHTS, _CHANCES = Random((3, 5)), Random((3, 5), 0.5, 2), Random((3, 5), 0.05, 0.95)


def _samples(x: Random, target: Random, **options: Any) -> list[Sample]:
    return [
        *[Sample(x, target, reduction=reduction, **options) for reduction in ("mean", "none", "sum")],
        Sample(Random((0, 2)), Random((0, 2))),
        Sample(x, Random((3, 4), 0, 1)).raises(ShapeError),
        Sample(x, target, reduction="average").raises(ArgumentError),
    ]


_DISTANCES = [
    *_samples(_VALUES, _VALUES),
    Sample(Given([math.nan, math.inf, 1]), Given([0, 0, 1]), reduction="none"),
]


def reduced_loss(losses: ArrayT, reduction: str, shares: ArrayT | None = None) -> ArrayT:
    """Apply a `reduction`. The mean is over the total of `shares`, if the losses are weighted by them."""
    if reduction == "none":
        return losses
    if reduction == "sum":
        return sum(losses)
    return mean(losses) if shares is None else sum(losses) / sum(shares)


@op(dtypes=REAL_FLOATING, samples=[*_DISTANCES, Sample(_VALUES, _VALUES, weight=_WEIGHTS)])
def mse_loss(
    x: ArrayT, /, target: ArrayT, *, reduction: Reduction = "mean", weight: ArrayT | None = None
) -> ArrayT:
    """Return the squared error. With a `weight` for each element, the mean is a weighted one.

    >>> vn.nn.mse_loss(vn.asarray([1.0, 4.0]), vn.asarray([0.0, 1.0])).item()
    5.0
    """
    error = x - target
    return reduced_loss(_weighted(error * error, weight), reduction, weight)


@op(dtypes=REAL_FLOATING, samples=[*_DISTANCES, Sample(_VALUES, _VALUES, weight=_WEIGHTS)])
def l1_loss(
    x: ArrayT, /, target: ArrayT, *, reduction: Reduction = "mean", weight: ArrayT | None = None
) -> ArrayT:
    """Return the absolute error. With a `weight` for each element, the mean is a weighted one."""
    return reduced_loss(_weighted(_magnitude(x - target), weight), reduction, weight)


@op(
    dtypes=REAL_FLOATING,
    samples=[
        *_DISTANCES,
        Sample(_VALUES, _VALUES, beta=2.5),
        Sample(_VALUES, _VALUES, beta=0.0),
        Sample(_VALUES, _VALUES, beta=-1.0).raises(ArgumentError),
    ],
)
def smooth_l1_loss(
    x: ArrayT, /, target: ArrayT, *, reduction: Reduction = "mean", beta: Scalar = 1.0
) -> ArrayT:
    """Return `error**2 / (2 * beta)` for errors below `beta`, and `abs(error) - beta / 2` for the others."""
    require(beta >= 0, lambda: f"beta cannot be negative, but is {beta}", ArgumentError)
    error = x - target
    return reduced_loss(_magnitude(error) if beta == 0 else _rounded_off(error, beta), reduction)


@op(
    dtypes=REAL_FLOATING,
    samples=[
        *_DISTANCES,
        Sample(_VALUES, _VALUES, "mean", 2.5, _WEIGHTS),
        Sample(_VALUES, _VALUES, delta=0.0).raises(ArgumentError),
    ],
)
def huber_loss(
    x: ArrayT,
    /,
    target: ArrayT,
    reduction: Reduction = "mean",
    delta: Scalar = 1.0,
    weight: ArrayT | None = None,
) -> ArrayT:
    """Return `delta` times `smooth_l1_loss` with `beta=delta`. The mean divides by the count, whatever `weight` is."""
    require(delta > 0, lambda: f"delta must be positive, but is {delta}", ArgumentError)
    return reduced_loss(_weighted(delta * _rounded_off(x - target, delta), weight), reduction)


@op(
    dtypes=REAL_FLOATING,
    samples=[
        *_samples(_CHANCES, _CHANCES),
        Sample(_CHANCES, _CHANCES, Random((5,), 0, 2)),
        Sample(Given([0, 0, 1, 1]), Given([0, 1, 0, 1]), reduction="none"),
        Sample(Given([1.5]), Given([1])).raises(ArgumentError),
        Sample(Given([0.5]), Given([-1])).raises(ArgumentError),
    ],
)
def binary_cross_entropy(
    x: ArrayT, /, target: ArrayT, weight: ArrayT | None = None, *, reduction: Reduction = "mean"
) -> ArrayT:
    """Return `-target * log(x) - (1 - target) * log(1 - x)` for probabilities. No logarithm counts as below -100."""
    _require_alike(x, target, weight)
    for name, values in (("x", x), ("target", target)):
        message = (f"{name} must hold probabilities from 0 to 1, but has ", None)
        refuse_where(~((values >= 0) & (values <= 1)), "value", message, values)
    log_yes = where(x == 0, _LOWEST_LOG, maximum(log(where(x == 0, 1, x)), _LOWEST_LOG))
    log_no = where(x == 1, _LOWEST_LOG, log1p(-where(x == 1, 0, x)))
    losses = (target - 1) * log_no - target * log_yes
    return reduced_loss(losses if weight is None else losses * weight, reduction)


@op(
    dtypes=REAL_FLOATING,
    samples=[
        *_samples(_VALUES, _CHANCES),
        Sample(_VALUES, _CHANCES, Random((3, 1), 0, 2), pos_weight=Random((5,), 0, 3)),
        Sample(Given([-200, -200, 200, 200, math.nan]), Given([0, 1, 0, 1, 1]), reduction="none"),
    ],
)
def binary_cross_entropy_with_logits(
    x: ArrayT,
    /,
    target: ArrayT,
    weight: ArrayT | None = None,
    *,
    reduction: Reduction = "mean",
    pos_weight: ArrayT | None = None,
) -> ArrayT:
    """Return `binary_cross_entropy` of `sigmoid(x)`, accurately for any `x`. `pos_weight` scales the positive term."""
    _require_alike(x, target, weight, pos_weight)
    positive = target if pos_weight is None else target * pos_weight
    losses = (target - 1) * logsigmoid(-x) - positive * logsigmoid(x)
    return reduced_loss(losses if weight is None else losses * weight, reduction)


@op(
    dtypes=REAL_FLOATING,
    samples=[
        *_samples(Random((3, 5), -4, -1), _CHANCES),
        Sample(Random((3, 5), -4, -1), Random((3, 5), -1, 0), reduction="batchmean", log_target=True),
        Sample(Given([-1, -2, -1]), Given([0, 1, -1]), reduction="none"),
        Sample(Given(-2), Given(0.5), reduction="batchmean"),
    ],
)
def kl_div(
    x: ArrayT,
    /,
    target: ArrayT,
    *,
    reduction: Annotated[str, one_of("none", "mean", "sum", "batchmean")] = "mean",
    log_target: bool = False,
) -> ArrayT:
    """Return `target * (log(target) - x)` for log-probabilities `x`.

    The divergence proper is "batchmean", which divides the sum by the size of the first axis.
    """
    chances, logs = (exp(target), target) if log_target else (target, log(where(target == 0, 1, target)))
    losses = chances * (logs - x)
    if reduction == "batchmean":
        return sum(losses) / (x.shape[0] if x.ndim else 1)
    return reduced_loss(losses, reduction)


def _magnitude(error: ArrayT) -> ArrayT:
    """Return `abs(error)`, with a slope of 0 at 0 in every framework."""
    return where(error == 0, 0, abs(error))


def _rounded_off(error: ArrayT, width: float) -> ArrayT:
    inside = abs(error) < width
    small = where(inside, error, 0)
    return where(inside, small * small * (0.5 / width), abs(error) - 0.5 * width)


def _weighted(losses: ArrayT, weight: ArrayT | None) -> ArrayT:
    if weight is None:
        return losses
    require_shape("weight", weight, losses.shape)
    return losses * weight


def _require_alike(x: ArrayT, target: ArrayT, *weights: ArrayT | None) -> None:
    require_shape("target", target, x.shape)
    for weight in weights:
        if weight is not None:
            require_broadcast(weight.shape, x.shape)
