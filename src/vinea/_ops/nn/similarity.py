"""Lengths of vectors, and the angles between them."""

import math
from typing import Any

from vinea._core.declare import op
from vinea._core.dtypes import REAL_FLOATING
from vinea._core.parameters import ArrayT, Axes, Scalar
from vinea._core.samples import Given, Random, Sample
from vinea._ops.arithmetic import abs, maximum
from vinea._ops.casting import cast
from vinea._ops.comparison import where
from vinea._ops.nn.softmax import peak
from vinea._ops.reductions import sum
from vinea._ops.rules import broadcast_shapes
from vinea._ops.shaping import stretched
from vinea._ops.transcendental import sqrt
from vinea.errors import ShapeError


@op(
    dtypes=REAL_FLOATING,
    samples=[
        Sample(Random((3, 5))),
        *[Sample(Random((2, 3, 4)), p, -1) for p in (0, 0.5, 1, 3.0, -1, math.inf, -math.inf)],
        Sample(Random((2, 3, 4)), axis=(0, 2)),
        Sample(Given([[0, 0], [math.nan, 1], [3e-3, 4e-3]]), eps=0.01),
        Sample(Random((3, 0))),
        Sample(Random((3,))).raises(ShapeError),
    ],
)
def normalize(x: ArrayT, /, p: Scalar = 2.0, axis: Axes = 1, eps: Scalar = 1e-12) -> ArrayT:
    """Divide by the `p`-norm along `axis`, or by `eps` if that is larger.

    >>> vn.nn.normalize(vn.asarray([[1.0, 3.0]]), p=1).tolist()
    [[0.25, 0.75]]
    """
    return x / maximum(length_of(x, p, axis), eps)


@op(
    dtypes=REAL_FLOATING,
    samples=[
        Sample(Random((3, 5)), Random((3, 5))),
        Sample(Random((2, 1, 5)), Random((3, 5)), -1),
        Sample(Random((5,)), Random((3, 5)), 1),
        Sample(Random((3, 1)), Random((3, 5))),
        Sample(Given([[0, 0], [math.nan, 1], [3, 4]]), Random((3, 2))),
        Sample(Random((3, 5)), Random((3, 4))).raises(ShapeError),
    ],
)
def cosine_similarity(x1: ArrayT, x2: ArrayT, axis: Scalar = 1, eps: Scalar = 1e-8) -> ArrayT:
    """Return the cosine of the angle between the vectors along `axis` of the broadcast operands."""
    shape = broadcast_shapes(x1.shape, x2.shape)
    first, second = [normalize(stretched(x, shape), 2, axis, eps) for x in (x1, x2)]
    return sum(first * second, axis=axis)


def length_of(x: ArrayT, p: float, axes: Any) -> ArrayT:
    """Return the `p`-norm over `axes`, which are kept. Its gradient at a vector of zeros is 0."""
    if p == 0:
        return sum(cast(x != 0, x.dtype), axis=axes, keepdims=True)
    if p == 1:
        return sum(abs(x), axis=axes, keepdims=True)
    if p in (math.inf, -math.inf):
        extreme = abs(x) if p > 0 else -abs(x)
        for axis in axes:
            extreme = peak(extreme, axis)
        return extreme if p > 0 else -extreme
    total = sum(x * x if p == 2 else abs(x) ** p, axis=axes, keepdims=True)
    safe = where(total == 0, 1, total)
    return where(total == 0, 0 if p > 0 else math.inf, sqrt(safe) if p == 2 else safe ** (1 / p))
