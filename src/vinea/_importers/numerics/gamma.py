"""Hurwitz's zeta function, and the incomplete gamma function."""

import math
from typing import Any

from vinea._importers.numerics.series import interpolated, is_double, polynomial
from vinea._ops.arithmetic import sign
from vinea._ops.comparison import isinf, where
from vinea._ops.control import while_loop
from vinea._ops.creation import ones_like
from vinea._ops.linalg.matrices import largest
from vinea._ops.rounding import ceil, floor
from vinea._ops.slicing import stack
from vinea._ops.special import erfc, lgamma
from vinea._ops.transcendental import exp, expm1, log, sqrt

#: The Bernoulli numbers 2, 4, 6 and so on.
_BERNOULLI = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6, -3617 / 510, 43867 / 798)
_DIRECT_TERMS = 9


def _positive_zeta(s: Any, q: Any) -> Any:
    """Add the first terms, and the rest by the Euler-Maclaurin formula."""
    start = q + _DIRECT_TERMS
    lead = start ** (1 - s)
    rest, term = lead / (s - 1) + lead / start * 0.5, lead * (s / start) / start
    for place, number in enumerate(_BERNOULLI, 1):
        rest = rest + term * (number / math.factorial(2 * place))
        term = term * ((s + (2 * place - 1)) / start) * ((s + 2 * place) / start)
    return sum([(q + step) ** -s for step in reversed(range(_DIRECT_TERMS))], where(lead == 0, 0, rest))


def zeta(s: Any, q: Any) -> Any:
    # The terms with a negative base are those of two other sums, mirrored.
    above, below, beyond = _positive_zeta(s, stack([where(q > 0, q, q - floor(q)), ceil(q) - q, 1 - q]))
    mirrored = where(s % 2 == 0, above + below - beyond, above - below + beyond)
    negative = where(q == floor(q), math.inf, where(s == floor(s), mirrored, math.nan))
    return where(s == 1, math.inf, where(s < 1, math.nan, where(q <= 0, negative, above)))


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


def incomplete_gamma(is_upper: bool, a: Any, x: Any) -> Any:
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
