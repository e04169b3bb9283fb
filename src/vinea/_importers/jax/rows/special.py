"""The relatives of the gamma and error functions."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from vinea._core import dtypes
from vinea._importers.jax.rows.table import rows
from vinea._importers.numerics.bessel import scaled_i
from vinea._importers.numerics.gamma import incomplete_gamma, zeta
from vinea._importers.numerics.series import is_double
from vinea._ops import reductions
from vinea._ops.casting import cast
from vinea._ops.comparison import isinf, where
from vinea._ops.control import while_loop
from vinea._ops.creation import full, ones_like
from vinea._ops.repeating import broadcast_arrays
from vinea._ops.rounding import floor
from vinea._ops.special import digamma, erf, erfc, erfinv, lgamma
from vinea._ops.transcendental import exp, log, log1p

_MOST_TERMS = 600
_TINY = 1e-30


def _in_floats(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return a row that gives `function` operands of one shape, in single precision at least."""

    def computed(*operands: Any) -> Any:
        wide = [cast(x, dtypes.promote(x.dtype, dtypes.float32)) for x in operands]
        return cast(function(*broadcast_arrays(*wide)), operands[-1].dtype)

    return computed


def _digamma(x: Any) -> Any:
    return where(x == 0, math.nan, digamma(x))


def _polygamma(order: Any, x: Any) -> Any:
    higher = (2 * (order % 2) - 1) * exp(lgamma(order + 1)) * zeta(order + 1, x)
    return where((order != floor(order)) | (order < 0), math.nan, where(order == 0, _digamma(x), higher))


def _beta_fraction(a: Any, b: Any, x: Any) -> Any:
    """Evaluate the continued fraction of the incomplete beta function by Lentz's method."""

    def apart(value: Any) -> Any:
        return where(abs(value) < _TINY, _TINY, value)

    def step(m: Any, above: Any, below: Any, total: Any, _change: Any) -> Any:
        even = m * (b - m) * x / ((a + 2 * m - 1) * (a + 2 * m))
        odd = -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1))
        for term in (even, odd):
            above, below = apart(1 + term / above), 1 / apart(1 + term * below)
            total = total * above * below
        return m + 1, above, below, total, abs(above * below - 1)

    first, limit = 1 / apart(1 - (a + b) * x / (a + 1)), 5e-16 if is_double(x) else 2e-7
    start = (full((), 1, dtype=x.dtype), ones_like(x), first, first, ones_like(x))
    return while_loop(lambda m, *rest: (m < _MOST_TERMS) & reductions.any(rest[-1] > limit), step, start)[3]


def _incomplete_beta(a: Any, b: Any, x: Any) -> Any:
    # The fraction converges quickly on one side of the mean, and the function is symmetric.
    is_near = x < (a + 1) / (a + b + 2)
    p, q = where(is_near, a, b), where(is_near, b, a)
    density = exp(a * log(x) + b * log1p(-x) + lgamma(a + b) - lgamma(a) - lgamma(b))
    share = density * _beta_fraction(p, q, where(is_near, x, 1 - x)) / p
    at_zero, at_one = (a == 0) | isinf(b), (b == 0) | isinf(a)
    result = where(
        at_zero, cast(x > 0, x.dtype), where(at_one, cast(x == 1, x.dtype), where(is_near, share, 1 - share))
    )
    return where((a >= 0) & (b >= 0) & (x >= 0) & (x <= 1) & ~(at_zero & at_one), result, math.nan)


_FUNCTIONS: dict[str, Any] = {
    "erf": erf,
    "erfc": erfc,
    "erf_inv": erfinv,
    "lgamma": lgamma,
    "digamma": _digamma,
    "polygamma": _polygamma,
    "zeta": zeta,
    "igamma": partial(incomplete_gamma, False),
    "igammac": partial(incomplete_gamma, True),
    "regularized_incomplete_beta": _incomplete_beta,
    "bessel_i0e": partial(scaled_i, 0),
    "bessel_i1e": partial(scaled_i, 1),
}
rows({name: _in_floats(function) for name, function in _FUNCTIONS.items()}, elementwise=True)
