"""The relatives of the gamma and error functions, and orthogonal polynomials."""

import math
from functools import partial
from typing import Any

import numpy as np

from vinea._importers.numerics.gamma import incomplete_gamma, zeta
from vinea._importers.numerics.series import interpolated
from vinea._importers.torch.rows.series import in_floats
from vinea._importers.torch.rows.table import row, rows
from vinea._ops import reductions
from vinea._ops.arithmetic import minimum, sign
from vinea._ops.comparison import isfinite, isnan, where
from vinea._ops.control import while_loop
from vinea._ops.creation import full, ones_like
from vinea._ops.rounding import trunc
from vinea._ops.special import digamma, erfinv, lgamma
from vinea._ops.transcendental import exp, log, sin, sqrt


def _erfcx(x: Any) -> Any:
    smooth = interpolated(lambda scipy, t: scipy.erfcx(4 / t - 4) * (4 / t - 3.5), 4 / (abs(x) + 4), 0, 1)
    positive = smooth / (abs(x) + 0.5)
    return where(x < 0, 2 * exp(x * x) - positive, positive)


def _ndtri(p: Any) -> Any:
    # In the tails `2 * p - 1` would round `p` away.
    tail = minimum(p, 1 - p)
    radius = sqrt(-2 * log(tail))
    ratio = interpolated(
        lambda scipy, t: -scipy.ndtri_exp(-np.exp(2 * t) / 2) / np.exp(t), log(radius), 0.7, 3.7
    )
    return where(tail < 0.1, sign(p - 0.5) * radius * ratio, math.sqrt(2) * erfinv(2 * p - 1))


@row("polygamma special_polygamma")
def polygamma(order: int, x: Any) -> Any:
    def derivative(x: Any) -> Any:
        factorial = exp(lgamma(full((), order + 1, dtype=x.dtype)))
        return (factorial if order % 2 else -factorial) * zeta(full((), order + 1, dtype=x.dtype), x)

    def reflected(x: Any) -> Any:
        # PyTorch rounds `pi * x` too, which shows near a pole.
        regular = derivative(where(x < 0.5, 1 - x, x))
        return where(x < 0.5, (math.pi / sin(math.pi * x)) ** 2 - regular, regular)

    return in_floats({0: digamma, 1: reflected}.get(order, derivative))(x)


def _orthogonal(first: Any, following: Any, x: Any, degree: Any) -> Any:
    """Run a three-term recurrence until each element has reached its own degree."""
    degree = where(isfinite(degree), trunc(degree), -1)

    def step(n: Any, previous: Any, current: Any) -> Any:
        return n + 1, current, where(n < degree, following(n, x, previous, current), current)

    start = (full((), 1, dtype=x.dtype), ones_like(x), first(x))
    result = while_loop(lambda n, _, current: reductions.any((n < degree) & ~isnan(current)), step, start)[2]
    return where(degree < 0, 0, where(degree == 0, 1, result))


def _chebyshev(slope: int, offset: int, is_shifted: bool, x: Any, degree: Any) -> Any:
    x = 2 * x - 1 if is_shifted else x
    return _orthogonal(lambda x: slope * x + offset, lambda n, x, p, q: 2 * x * q - p, x, degree)


_FUNCTIONS: dict[str, Any] = {
    "special_erfcx": _erfcx,
    "special_ndtri": _ndtri,
    "special_zeta": zeta,
    "igamma": partial(incomplete_gamma, False),
    "igammac": partial(incomplete_gamma, True),
    "special_hermite_polynomial_h": partial(
        _orthogonal, lambda x: 2 * x, lambda n, x, p, q: 2 * x * q - 2 * n * p
    ),
    "special_hermite_polynomial_he": partial(_orthogonal, lambda x: x, lambda n, x, p, q: x * q - n * p),
    "special_laguerre_polynomial_l": partial(
        _orthogonal, lambda x: 1 - x, lambda n, x, p, q: ((2 * n + (1 - x)) * q - n * p) / (n + 1)
    ),
    "special_legendre_polynomial_p": partial(
        _orthogonal, lambda x: x, lambda n, x, p, q: ((2 * n + 1) * x * q - n * p) / (n + 1)
    ),
}
for _kind, _line in {"t": (1, 0), "u": (2, 0), "v": (2, -1), "w": (2, 1)}.items():
    _FUNCTIONS[f"special_chebyshev_polynomial_{_kind}"] = partial(_chebyshev, *_line, False)
    _FUNCTIONS[f"special_shifted_chebyshev_polynomial_{_kind}"] = partial(_chebyshev, *_line, True)
rows({names: in_floats(function) for names, function in _FUNCTIONS.items()})
