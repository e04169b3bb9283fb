"""Functions of complex numbers, with C's branch cuts and special values.

XLA ignores the sign of a zero on a cut, and answers most infinities with NaN. So each function is computed
from parts whose signs are taken off, its special values are put in, and its symmetry restores the signs.
"""

import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from vinea._backends.jax.backend import kernel
from vinea._backends.jax.compiling import fused
from vinea._core.dtypes import COMPLEX
from vinea._ops import arithmetic, transcendental

Parts = tuple[jax.Array, jax.Array]
#: A function from the real and imaginary part to those of the result.
ByParts = Callable[[jax.Array, jax.Array], Parts]


def _native(function: Callable[..., Any], x: jax.Array, y: jax.Array) -> Parts:
    result = function(lax.complex(x, y))
    return lax.real(result), lax.imag(result)


def _signed_by(sign: jax.Array, value: jax.Array) -> jax.Array:
    return jnp.where(jnp.signbit(sign) & ~jnp.isnan(sign), -value, value)


def _either_infinite(x: jax.Array, y: jax.Array) -> jax.Array:
    return jnp.isinf(x) | jnp.isinf(y)


def _of_numbers(function: Callable[..., Any], x: jax.Array, y: jax.Array) -> Parts:
    """Return a function's parts without their signs. XLA overlooks NaN beside a large part."""
    real, imag = _native(function, x, y)
    missing = jnp.isnan(x) | jnp.isnan(y)
    return jnp.where(missing, jnp.nan, jnp.abs(real)), jnp.where(missing, jnp.nan, jnp.abs(imag))


def _mirrored(upper_half: ByParts) -> ByParts:
    """Extend a function to negative imaginary parts: the conjugate gives the conjugate."""

    def whole(x: jax.Array, y: jax.Array) -> Parts:
        real, imag = upper_half(x, jnp.abs(y))
        return real, _signed_by(y, imag)

    return whole


def _odd(first_quadrant: ByParts) -> ByParts:
    def whole(x: jax.Array, y: jax.Array) -> Parts:
        real, imag = _mirrored(first_quadrant)(jnp.abs(x), y)
        return _signed_by(x, real), imag

    return whole


def _circular(hyperbolic: ByParts) -> ByParts:
    """Return the counterpart of an odd function, as sin is of sinh."""
    return lambda x, y: hyperbolic(y, x)[::-1]


def _exponential(function: Callable[..., Any], lowest: float) -> ByParts:
    def upper_half(x: jax.Array, y: jax.Array) -> Parts:
        real, imag = _native(function, x, y)
        aimless = jnp.isinf(x) & ~jnp.isfinite(y)
        real = jnp.where(aimless, jnp.where(x > 0, x, lowest), real)
        real = jnp.where((real == 0) & (y == 0), 0, real)
        return real, jnp.where((y == 0) | (aimless & (x < 0)), 0, imag)

    return _mirrored(upper_half)


@_mirrored
def _log(x: jax.Array, y: jax.Array) -> Parts:
    real, imag = _native(lax.log, x, y)
    return jnp.where(_either_infinite(x, y), jnp.inf, real), imag


@_mirrored
def _log1p(x: jax.Array, y: jax.Array) -> Parts:
    small = (jnp.abs(x) < 0.5) & (y < 0.5)
    near, far = _native(lax.log1p, x, y), _log(1 + x, y)
    return jnp.where(small, near[0], far[0]), jnp.where(small, near[1], far[1])


@_mirrored
def _sqrt(x: jax.Array, y: jax.Array) -> Parts:
    real, imag = _native(lax.sqrt, x, y)
    vanishing = jnp.where(jnp.isnan(y), y, 0)
    real = jnp.where(jnp.isinf(x), jnp.where(x > 0, x, vanishing), real)
    imag = jnp.where(jnp.isinf(x), jnp.where(x > 0, vanishing, -x), imag)
    return jnp.where(jnp.isinf(y), y, real), jnp.where(jnp.isinf(y), y, imag)


def _grown(hyperbolic: Callable[..., Any], x: jax.Array, factor: jax.Array) -> jax.Array:
    """Return `hyperbolic(x) * factor` for `x >= 0`. It may be finite where sinh or cosh alone is not."""
    root = jnp.exp(x / 2)
    return jnp.where(x < 40, hyperbolic(x) * factor, root * factor * 0.5 * root)


@_odd
def _sinh(x: jax.Array, y: jax.Array) -> Parts:
    real = jnp.where(~jnp.isfinite(y) & ((x == 0) | jnp.isinf(x)), x, _grown(jnp.sinh, x, jnp.cos(y)))
    return real, jnp.where(y == 0, 0, _grown(jnp.cosh, x, jnp.sin(y)))


@_mirrored
def _cosh(x: jax.Array, y: jax.Array) -> Parts:
    size, aimless = jnp.abs(x), ~jnp.isfinite(y)
    real = jnp.where(aimless & jnp.isinf(x), size, _grown(jnp.cosh, size, jnp.cos(y)))
    imag = jnp.where((y == 0) | (aimless & (x == 0)), 0, _grown(jnp.sinh, size, jnp.sin(y)))
    return real, _signed_by(x, imag)


@_odd
def _tanh(x: jax.Array, y: jax.Array) -> Parts:
    real, imag = _native(lax.tanh, x, y)
    real = jnp.where(jnp.isinf(x), 1, jnp.where(x == 0, 0, real))
    return real, jnp.where(jnp.isinf(x) | (y == 0), 0, imag)


@_odd
def _asinh(x: jax.Array, y: jax.Array) -> Parts:
    real, imag = _of_numbers(lax.asinh, x, y)
    far = _either_infinite(x, y)
    return jnp.where(far, jnp.inf, real), jnp.where(far, jnp.arctan2(y, x), jnp.where(y == 0, 0, imag))


@_mirrored
def _acosh(x: jax.Array, y: jax.Array) -> Parts:
    real, imag = _of_numbers(lax.acosh, x, y)
    far = _either_infinite(x, y)
    imag = jnp.where(x == 0, math.pi / 2, jnp.where(far, jnp.arctan2(y, x), imag))
    return jnp.where(far, jnp.inf, real), imag


@_mirrored
def _acos(x: jax.Array, y: jax.Array) -> Parts:
    real, imag = _acosh(x, y)
    return imag, -real


@_odd
def _atanh(x: jax.Array, y: jax.Array) -> Parts:
    real, imag = _native(lax.atanh, x, y)
    far = _either_infinite(x, y)
    # Beside the pole the square of `y` underflows.
    real = jnp.where((x == 1) & (y < 1e-9), (math.log(2) - jnp.log(y)) / 2, real)
    imag = jnp.where(far, math.pi / 2, jnp.where(jnp.isnan(x), x, imag))
    return jnp.where(far | (x == 0), 0, real), jnp.where(jnp.isnan(y), y, imag)


def _with_slope(by_parts: ByParts, slope: Callable[..., Any]) -> Callable[..., Any]:
    """`slope` gives the derivative from the argument and the result, since the selections would spoil it."""

    def run(z: jax.Array) -> Any:
        function = jax.custom_jvp(lambda z: lax.complex(*by_parts(lax.real(z), lax.imag(z))))
        function.defjvps(lambda tangent, result, z: tangent * slope(z, result))
        return function(z)

    return run


def _register(op: Callable[..., Any], by_parts: ByParts, slope: Callable[..., Any]) -> None:
    kernel(op, dtypes=COMPLEX, validates=True)(fused()(_with_slope(by_parts, slope)))


_register(transcendental.exp, _exponential(lax.exp, 0), lambda z, result: result)
_register(transcendental.expm1, _exponential(lax.expm1, -1), lambda z, result: jnp.exp(z))
_register(transcendental.log, _log, lambda z, result: 1 / z)
_register(transcendental.log1p, _log1p, lambda z, result: 1 / (1 + z))
_register(transcendental.sqrt, _sqrt, lambda z, result: 0.5 / result)
_register(transcendental.sinh, _sinh, lambda z, result: jnp.cosh(z))
_register(transcendental.cosh, _cosh, lambda z, result: jnp.sinh(z))
_register(transcendental.tanh, _tanh, lambda z, result: 1 - result * result)
_register(transcendental.asinh, _asinh, lambda z, result: 1 / jnp.cosh(result))
_register(transcendental.acosh, _acosh, lambda z, result: 1 / jnp.sinh(result))
_register(transcendental.atanh, _atanh, lambda z, result: 1 / (1 - z * z))
_register(transcendental.sin, _circular(_sinh), lambda z, result: jnp.cos(z))
_register(transcendental.cos, lambda x, y: _cosh(-y, x), lambda z, result: -jnp.sin(z))
_register(transcendental.tan, _circular(_tanh), lambda z, result: 1 + result * result)
_register(transcendental.asin, _circular(_asinh), lambda z, result: 1 / jnp.cos(result))
_register(transcendental.acos, _acos, lambda z, result: -1 / jnp.sin(result))
_register(transcendental.atan, _circular(_atanh), lambda z, result: 1 / (1 + z * z))


@kernel(arithmetic.abs, dtypes=COMPLEX, validates=True)
@fused()
def magnitude(z: jax.Array) -> jax.Array:
    return jnp.where(_either_infinite(lax.real(z), lax.imag(z)), jnp.inf, lax.abs(z))
