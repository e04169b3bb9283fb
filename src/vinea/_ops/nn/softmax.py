"""Softmax and its relatives."""

import math
from typing import Annotated, Any, TypeAlias

from vinea._core.declare import op
from vinea._core.dtypes import REAL_FLOATING
from vinea._core.parameters import ArrayT, ComputeDType, Normalizer, as_axis
from vinea._core.samples import Given, Random, Sample, Tested
from vinea._ops import reductions
from vinea._ops.creation import full
from vinea._ops.rules import replaced
from vinea._ops.slicing import concat
from vinea._ops.transcendental import exp, log
from vinea._shapes import proved
from vinea.errors import ArgumentError, ShapeError


def _class_axis(value: Any, ndim: int) -> int:
    # With more axes PyTorch guesses the first or second, and every other framework the last.
    if value is None and ndim > 2:
        raise ArgumentError(f"an array of rank {ndim} needs an axis; pass axis=-1 for the last")
    return as_axis(-1 if value is None else value, max(ndim, 1))


ClassAxis: TypeAlias = Annotated[int | None, Normalizer(_class_axis)]

_INF = math.inf
_SAMPLES = [
    Sample(Random((3, 5))),
    Sample(Random((2, 5, 4)), 1),
    Sample(Random((4, 3)), axis=0, dtype=Tested),
    Sample(Random(()), 0),
    Sample(Random((0, 3)), 0),
    Sample(Random((0, 3)), 1),
    Sample(Given([[0, 200], [-200, 0], [6e4, 6e4]]), -1),
    Sample(Given([[1, math.nan, 3], [1, _INF, 2], [-_INF, 0, 1], [-_INF, -_INF, -_INF]]), 1),
    Sample(Random((2, 3)), 2).raises(ShapeError),
    Sample(Random((2, 3, 4))).raises(ArgumentError),
]


def peak(x: ArrayT, axis: int) -> ArrayT:
    """Return the largest value along an axis, which is kept. Of no values it is -inf."""
    if not proved(x.shape[axis] > 0):
        x = concat([x, full(replaced(x.shape, axis, 1), -math.inf, dtype=x.dtype)], axis=axis)
    return reductions.max(x, axis=axis, keepdims=True)


@op(dtypes=REAL_FLOATING, samples=_SAMPLES)
def softmax(x: ArrayT, /, axis: ClassAxis = None, *, dtype: ComputeDType | None = None) -> ArrayT:
    """Return `exp(x)` scaled to add up to 1 along `axis`. Up to rank 2, the axis is by default the last.

    >>> vn.nn.softmax(vn.asarray([[3.0, 3.0], [0.0, 200.0]]), axis=1).tolist()
    [[0.5, 0.5], [0.0, 1.0]]
    """
    if axis is None or x.ndim == 0:
        return exp(x - x)
    powers = exp(x - peak(x, axis))
    return powers / reductions.sum(powers, axis=axis, keepdims=True)


@op(dtypes=REAL_FLOATING, samples=_SAMPLES)
def log_softmax(x: ArrayT, /, axis: ClassAxis = None, *, dtype: ComputeDType | None = None) -> ArrayT:
    """Return `log(softmax(x))`, accurately however far apart the values are.

    >>> vn.nn.log_softmax(vn.asarray([0.0, 200.0])).tolist()
    [-200.0, 0.0]
    """
    if axis is None or x.ndim == 0:
        return x - x
    shifted = x - peak(x, axis)
    return shifted - log(reductions.sum(exp(shifted), axis=axis, keepdims=True))


@op(dtypes=REAL_FLOATING, samples=_SAMPLES)
def softmin(x: ArrayT, /, axis: ClassAxis = None, *, dtype: ComputeDType | None = None) -> ArrayT:
    """Return `softmax(-x)`."""
    return softmax(-x, axis)
