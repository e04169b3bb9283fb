"""Adam's arithmetic as one op, so that a backend that does not fuse can do it in fewer passes."""

from typing import Any

from vinea._core.declare import op
from vinea._core.dtypes import REAL_FLOATING
from vinea._core.parameters import ArrayT, Scalar
from vinea._ops.transcendental import sqrt


def moments(gradient: Any, mean: Any, square: Any, first: float, second: float) -> tuple[Any, Any]:
    """Return the next running means of a gradient and of its square."""
    return mean + (1 - first) * (gradient - mean), second * square + (1 - second) * gradient * gradient


# It has no samples: the tests of the optimisers reach it on every backend.
@op(dtypes=REAL_FLOATING, samples=[])
def adam_step(
    weight: ArrayT,
    gradient: ArrayT,
    mean: ArrayT,
    square: ArrayT,
    rate: ArrayT,
    eps: ArrayT,
    /,
    first: Scalar,
    second: Scalar,
) -> ArrayT:
    """Return the next weight and its `moments`. `rate` and `eps` have the corrections for bias in them."""
    mean, square = moments(gradient, mean, square, first, second)
    return weight - rate * (mean / (sqrt(square) + eps)), mean, square
