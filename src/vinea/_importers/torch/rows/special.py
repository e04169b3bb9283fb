"""The relatives of the gamma and error functions, and orthogonal polynomials."""

import math
from functools import partial
from typing import Any

import numpy as np

from vinea._importers.torch.rows.series import in_floats, interpolated, is_double, polynomial
from vinea._importers.torch.rows.table import row, rows
from vinea._ops import reductions
from vinea._ops.arithmetic import minimum, sign
from vinea._ops.comparison import isfinite, isinf, isnan, where
from vinea._ops.control import while_loop
from vinea._ops.creation import full, ones_like
from vinea._ops.linalg.matrices import largest
from vinea._ops.rounding import ceil, floor, trunc
from vinea._ops.slicing import stack
from vinea._ops.special import digamma, erfc, erfinv, lgamma
from vinea._ops.transcendental import exp, expm1, log, sin, sqrt

#: The Bernoulli numbers 2, 4, 6 and so on.
_BERNOULLI = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6, -3617 / 510, 43867 / 798)
_DIRECT_TERMS = 9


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


def _positive_zeta(s: Any, q: Any) -> Any:
    """Add the first terms, and the rest by the Euler-Maclaurin formula."""
    start = q + _DIRECT_TERMS
    lead = start ** (1 - s)
    rest, term = lead / (s - 1) + lead / start * 0.5, lead * (s / start) / start
    for place, number in enumerate(_BERNOULLI, 1):
        rest = rest + term * (number / math.factorial(2 * place))
        term = term * ((s + (2 * place - 1)) / start) * ((s + 2 * place) / start)
    return sum([(q + step) ** -s for step in reversed(range(_DIRECT_TERMS))], where(lead == 0, 0, rest))


def _zeta(s: Any, q: Any) -> Any:
    # The terms with a negative base are those of two other sums, mirrored.
    above, below, beyond = _positive_zeta(s, stack([where(q > 0, q, q - floor(q)), ceil(q) - q, 1 - q]))
    mirrored = where(s % 2 == 0, above + below - beyond, above - below + beyond)
    negative = where(q == floor(q), math.inf, where(s == floor(s), mirrored, math.nan))
    return where(s == 1, math.inf, where(s < 1, math.nan, where(q <= 0, negative, above)))


@row("polygamma special_polygamma")
def polygamma(order: int, x: Any) -> Any:
    def derivative(x: Any) -> Any:
        factorial = exp(lgamma(full((), order + 1, dtype=x.dtype)))
        return (factorial if order % 2 else -factorial) * _zeta(full((), order + 1, dtype=x.dtype), x)

    def reflected(x: Any) -> Any:
        # PyTorch rounds `pi * x` too, which shows near a pole.
        regular = derivative(where(x < 0.5, 1 - x, x))
        return where(x < 0.5, (math.pi / sin(math.pi * x)) ** 2 - regular, regular)

    return in_floats({0: digamma, 1: reflected}.get(order, derivative))(x)


def _excess(a: Any, x: Any) -> Any:
    """Return `x / a - 1 - log(x / a)`, without its cancellation where `x` is near `a`."""
    gap = (x - a) / a
    y = gap / (2 + gap)
    odd = polynomial(y * y, [2 / (2 * place + 3) for place in range(16 if is_double(x) else 8)])
    return where(abs(gap) < 0.5, gap * y - y * y * y * odd, gap - log(x / a))


def _gamma_by_terms(a: Any, x: Any) -> tuple[Any, Any]:
    """Return the lower share by its series, and the upper one by its continued fraction."""

    def step(n: Any, series: Any, fraction: Any) -> Any:
        return n - 1, 1 + series * x / (a + n), n * (a - n) / (x + (2 * n + 1 - a) + fraction)

    count = ceil(9 * sqrt(largest(a, tuple(range(a.ndim))))) + (90 if is_double(x) else 25)
    _, series, fraction = while_loop(lambda n, *_: n > 0, step, (count, ones_like(x), ones_like(x) * 0))
    stirling = [number / (2 * place * (2 * place - 1)) for place, number in enumerate(_BERNOULLI, 1)]
    large = sqrt(a / (2 * math.pi)) * exp(-a * _excess(a, x) - polynomial(1 / (a * a), stirling) / a)
    density = where(a > 8, large / a, exp(a * log(x) - x - lgamma(a + 1)))
    return density * series, density * a / (x + (1 - a) + fraction)


def _upper_gamma_near_zero(a: Any, x: Any) -> Any:
    """For a small `a` the lower share is so near 1 that it cannot be subtracted."""
    power = a * (log(x) - interpolated(lambda scipy, a: scipy.gammaln(1 + a) / a, a, 0, 1))
    total = 0
    for n in range(24 if is_double(x) else 14, 0, -1):
        total = (total + 1 / (a + n)) * x * (-1 / n)
    return -expm1(power) - exp(power) * a * total


def _gamma_of_large(a: Any, x: Any) -> tuple[Any, Any]:
    """Return both shares by the first two terms of Temme's uniform expansion."""
    gap, excess = (x - a) / a, _excess(a, x)
    eta = sign(gap) * sqrt(2 * excess)
    near = polynomial(eta, [-1 / 3, 1 / 12, -2 / 135, 1 / 864, 1 / 2835, -139 / 777600])
    near = near + polynomial(eta, [-1 / 540, -1 / 288, 1 / 378, -77 / 77760]) / a
    far = 1 / gap - 1 / eta + (1 / (eta * eta * eta) - polynomial(1 / gap, [0, 1 / 12, 1, 1])) / a
    rest = exp(-a * excess) / (sqrt(a) * math.sqrt(2 * math.pi)) * where(abs(eta) < 0.3, near, far)
    scaled = eta * sqrt(a / 2)
    return 0.5 * erfc(-scaled) - rest, 0.5 * erfc(scaled) + rest


def _incomplete_gamma(is_upper: bool, a: Any, x: Any) -> Any:
    is_moderate = (a > 0) & (a < (1e4 if is_double(x) else 100))
    lower, upper = _gamma_by_terms(where(is_moderate, a, 1), x)
    if is_upper:
        moderate = where(x < a + 1, where(a < 1, _upper_gamma_near_zero(a, x), 1 - lower), upper)
    else:
        moderate = where(x < a + 1, lower, 1 - upper)
    result = where(is_moderate, moderate, _gamma_of_large(a, x)[is_upper])
    has_none, has_all = (x == 0) | isinf(a), (a == 0) | isinf(x)
    result = where(has_none, float(is_upper), where(has_all, float(not is_upper), result))
    return where((a >= 0) & (x >= 0) & ~(has_none & has_all), result, math.nan)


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
    "special_zeta": _zeta,
    "igamma": partial(_incomplete_gamma, False),
    "igammac": partial(_incomplete_gamma, True),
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
