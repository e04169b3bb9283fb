"""Division, extremes, powers and neighbours, where JAX's answers are not NumPy's."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from vinea._backends.jax.backend import kernel
from vinea._backends.jax.compiling import fused
from vinea._backends.jax.elementwise import exact, rounded_once
from vinea._backends.jax.precision import is_float
from vinea._core.dtypes import FLOATING, INTEGRAL, REAL_FLOATING
from vinea._ops import arithmetic


def quotient(x1: jax.Array, x2: jax.Array | float) -> jax.Array:
    """Return `x1 / x2`, correctly rounded.

    XLA multiplies by the reciprocal of a divisor that is constant or broadcast, and then 41 / 41 is below 1
    and 3e38 / 3e38 is 0. A divisor that depends on `x1` is neither.
    """
    return x1 / jnp.where(jnp.isnan(x1), x1, x2)


kernel(arithmetic.divide, validates=True)(rounded_once(quotient))


def _keeping_nan(chosen: jax.Array, x1: jax.Array, x2: jax.Array) -> jax.Array:
    """XLA fuses a maximum with a large reduction after it, in a library that drops NaN."""
    return jnp.where(jnp.isnan(x1) | jnp.isnan(x2), jnp.nan, chosen) if is_float(chosen) else chosen


@kernel(arithmetic.maximum, validates=True)
@fused()
def maximum(x1: jax.Array, x2: jax.Array) -> jax.Array:
    return _keeping_nan(jnp.maximum(x1, x2), x1, x2)


@kernel(arithmetic.minimum, validates=True)
@fused()
def minimum(x1: jax.Array, x2: jax.Array) -> jax.Array:
    return _keeping_nan(jnp.minimum(x1, x2), x1, x2)


@kernel(arithmetic.clip)
@fused()
def clip(x: jax.Array, min: jax.Array | None, max: jax.Array | None) -> jax.Array:
    x = jnp.copy(x) if min is None else maximum(x, min)
    return x if max is None else minimum(x, max)


@kernel(arithmetic.floored_quotient, dtypes=INTEGRAL, validates=True)
@fused()
def integer_floor_divide(x1: jax.Array, x2: jax.Array) -> jax.Array:
    return jnp.where(x2 == 0, 0, jnp.floor_divide(x1, x2))


kernel(arithmetic.remainder, dtypes=INTEGRAL, validates=True)(exact(jnp.remainder))


def _truncated_remainder(x1: jax.Array, x2: jax.Array) -> tuple[jax.Array, jax.Array]:
    """Return C's remainder, and whether flooring takes one more step than truncating."""
    rest = jnp.fmod(x1, x2)
    return rest, (rest != 0) & ((rest < 0) != (x2 < 0))


def _floored_quotient(x1: jax.Array, x2: jax.Array) -> jax.Array:
    x1, x2 = lax.stop_gradient((x1, x2))
    rest, steps = _truncated_remainder(x1, x2)
    # The difference is a multiple of the divisor but for rounding. NumPy sends a half that is left down.
    nearly = quotient(x1 - rest, x2) - steps.astype(x1.dtype)
    whole = jnp.floor(nearly)
    whole = jnp.where(nearly - whole > 0.5, whole + 1, whole)
    plain = x1 / x2
    return jnp.where(x2 == 0, plain, jnp.where(nearly == 0, jnp.copysign(0, plain), whole))


def _floored_remainder(x1: jax.Array, x2: jax.Array) -> jax.Array:
    rest, steps = _truncated_remainder(x1, x2)
    return jnp.where(rest == 0, jnp.copysign(0, x2), jnp.where(steps, rest + x2, rest))


def _remainder_tangent(primals: Any, tangents: Any) -> tuple[jax.Array, jax.Array]:
    return _remainder(*primals), tangents[0] - tangents[1] * _floored_quotient(*primals)


# Choosing the sign of a zero would otherwise cut the gradient there.
_remainder = jax.custom_jvp(_floored_remainder)
_remainder.defjvp(_remainder_tangent)

kernel(arithmetic.floored_quotient, dtypes=REAL_FLOATING, validates=True)(rounded_once(_floored_quotient))
kernel(arithmetic.remainder, dtypes=REAL_FLOATING, validates=True)(rounded_once(_remainder))
kernel(arithmetic.pow, dtypes=FLOATING, validates=True)(rounded_once(jnp.power))


@kernel(arithmetic.pow, dtypes=INTEGRAL, validates=True)
@fused()
def integer_pow(x1: jax.Array, x2: jax.Array) -> jax.Array:
    # JAX's own looks at six bits of the exponent only.
    def square_and_multiply(state: tuple[jax.Array, ...]) -> tuple[jax.Array, ...]:
        result, base, exponent = state
        return jnp.where(exponent & 1, result * base, result), base * base, exponent >> 1

    x1, x2 = jnp.broadcast_arrays(x1, x2)
    # Only 1 and -1 have a negative power that is not zero, and it goes by parity.
    start = (jnp.ones_like(x1), x1, jnp.where(x2 < 0, x2 & 1, x2))
    powers = lax.while_loop(lambda state: jnp.any(state[2] != 0), square_and_multiply, start)[0]
    return jnp.where((x2 < 0) & (jnp.abs(x1) != 1), 0, powers)


_next_after = jax.custom_jvp(lambda x1, x2: lax.nextafter(x1, x2))
_next_after.defjvp(lambda primals, tangents: (_next_after(*primals), tangents[0]))


@kernel(arithmetic.nextafter, validates=True)
@fused()
def nextafter(x1: jax.Array, x2: jax.Array) -> jax.Array:
    return _next_after(*jnp.broadcast_arrays(x1, x2))
