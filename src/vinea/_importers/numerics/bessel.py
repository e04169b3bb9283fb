"""The modified Bessel functions of the first kind, scaled so that they do not overflow."""

from typing import Any

import numpy as np

from vinea._importers.numerics.series import interpolated
from vinea._ops.arithmetic import sign
from vinea._ops.comparison import where
from vinea._ops.transcendental import sqrt

# Where a series around zero gives way to one around infinity.
_FAR_I = 8


def falling(function: Any, x: Any, limit: float) -> Any:
    """Evaluate a function that falls as `1 / sqrt(x)` beyond `limit`."""
    return interpolated(
        lambda scipy, t: function(scipy, limit / t) * np.sqrt(limit / t), limit / x, 0, 1
    ) / sqrt(x)


def scaled_i(order: int, x: Any) -> Any:
    near = interpolated(lambda scipy, x: scipy.ive(order, x) / x**order, abs(x), 0, _FAR_I)
    far = falling(lambda scipy, x: scipy.ive(order, x), abs(x), _FAR_I)
    return where(abs(x) <= _FAR_I, near * x, far * sign(x)) if order else where(abs(x) <= _FAR_I, near, far)
