"""Bessel and Airy functions. Each is split into a part that is known in closed form and a smooth one."""

import math
from functools import partial
from typing import Any

import numpy as np

from vinea._importers.numerics.bessel import falling, scaled_i
from vinea._importers.numerics.series import interpolated, polynomial
from vinea._importers.torch.rows.series import in_floats
from vinea._importers.torch.rows.table import rows
from vinea._ops.arithmetic import sign
from vinea._ops.comparison import isinf, where
from vinea._ops.transcendental import cos, exp, log, sin, sqrt

# Where each family changes from a series around zero to one around infinity.
_FAR_K, _FAR_J = 2, 5


def _even(function: Any, x: Any, limit: float) -> Any:
    return interpolated(lambda scipy, square: function(scipy, np.sqrt(square)), x * x, 0, limit**2)


def _i(order: int, x: Any) -> Any:
    return exp(abs(x)) * scaled_i(order, x)


def _k(order: int, is_scaled: bool, x: Any) -> Any:
    weight = 1 if order else -1
    smooth = _even(
        lambda scipy, x: (scipy.kv(order, x) - weight * np.log(x) * scipy.iv(order, x)) * x**order, x, _FAR_K
    )
    near = (smooth / x if order else smooth) + weight * log(x) * _i(order, x)
    far = falling(lambda scipy, x: scipy.kve(order, x), x, _FAR_K)
    near, far = (near * exp(x), far) if is_scaled else (near, far * exp(-x))
    return where(x == 0, math.inf, where(x <= _FAR_K, near, far))


def _waves(order: float, x: Any) -> tuple[Any, Any]:
    """Return J and Y of a large `x`. The phase is not subtracted from `x`, which would round it."""
    real = falling(lambda scipy, x: scipy.hankel1e(order, x).real, x, _FAR_J)
    imaginary = falling(lambda scipy, x: scipy.hankel1e(order, x).imag, x, _FAR_J)
    return real * cos(x) - imaginary * sin(x), real * sin(x) + imaginary * cos(x)


def _j(order: int, x: Any) -> Any:
    near = _even(lambda scipy, x: scipy.jv(order, x) / x**order, x, _FAR_J)
    far = _waves(order, abs(x))[0]
    return where(abs(x) <= _FAR_J, near * x, far * sign(x)) if order else where(abs(x) <= _FAR_J, near, far)


def _y(order: int, x: Any) -> Any:
    weight = 2 / math.pi
    smooth = _even(
        lambda scipy, x: (scipy.yv(order, x) - weight * np.log(x) * scipy.jv(order, x)) * x**order, x, _FAR_J
    )
    near = (smooth / x if order else smooth) + weight * log(x) * _j(order, x)
    return where(x == 0, -math.inf, where(x <= _FAR_J, near, _waves(order, abs(x))[1]))


def _airy(x: Any) -> Any:
    phase = abs(x) * sqrt(abs(x)) * (2 / 3)
    first, second = _waves(1 / 3, phase)
    left = sqrt(abs(x)) * 0.5 * (first - second * 3**-0.5)
    middle = interpolated(lambda scipy, x: scipy.airy(x)[0], x, -4, 2)
    right = (
        falling(lambda scipy, x: scipy.kve(1 / 3, x), phase, 1.8) * sqrt(abs(x) / 3) * exp(-phase) / math.pi
    )
    return where(x < -4, left, where(x <= 2, middle, right))


def _spherical(x: Any) -> Any:
    near = polynomial(x * x, [1, -1 / 6, 1 / 120])
    return where(isinf(x), 0, where(abs(x) < 1e-3, near, sin(x) / x))


_FUNCTIONS: dict[str, Any] = {
    "i0 special_modified_bessel_i0": partial(_i, 0),
    "special_i1 special_modified_bessel_i1": partial(_i, 1),
    "special_airy_ai": _airy,
    "special_spherical_bessel_j0": _spherical,
}
for _order in (0, 1):
    _FUNCTIONS |= {
        f"special_i{_order}e": partial(scaled_i, _order),
        f"special_bessel_j{_order}": partial(_j, _order),
        f"special_bessel_y{_order}": partial(_y, _order),
        f"special_modified_bessel_k{_order}": partial(_k, _order, False),
        f"special_scaled_modified_bessel_k{_order}": partial(_k, _order, True),
    }
rows({names: in_floats(function) for names, function in _FUNCTIONS.items()})
