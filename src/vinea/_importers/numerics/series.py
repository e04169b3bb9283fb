"""Series that stand for smooth functions."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from vinea._core import dtypes
from vinea._ops.arithmetic import clip

_DEGREE = 40


def is_double(x: Any) -> bool:
    return x.dtype is dtypes.float64


def polynomial(x: Any, coefficients: Sequence[float]) -> Any:
    """Evaluate coefficients that start with the constant one."""
    return functools.reduce(lambda total, term: total * x + term, reversed(coefficients))


def interpolated(function: Callable[[Any, Any], Any], x: Any, low: float, high: float) -> Any:
    """Evaluate a Chebyshev series for a function that is smooth from `low` to `high`, to the precision of `x`.

    `function` takes `scipy.special` and points. It only gives the coefficients, so a program needs no SciPy.
    """
    from scipy import special

    middle, radius = (high + low) / 2, (high - low) / 2
    terms = np.polynomial.chebyshev.chebinterpolate(lambda t: function(special, middle + radius * t), _DEGREE)
    needed = np.flatnonzero(abs(terms) > abs(terms).max() * (1e-15 if is_double(x) else 1e-8))
    first, *others = terms[: needed[-1] + 1].tolist()
    doubled = clip((x - middle) * (2 / radius), -2, 2)
    current, previous = 0.0, 0.0
    for term in reversed(others):
        current, previous = doubled * current + (term - previous), current
    return doubled * current * 0.5 + (first - previous)
