"""Elementwise kernels that JAX's own functions serve, and casts."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from vinea._backends.jax.backend import kernel, kernels
from vinea._backends.jax.compiling import fused
from vinea._backends.jax.precision import native_dtype, widened
from vinea._core.dtypes import REAL, REAL_FLOATING, DType
from vinea._ops import (
    arithmetic,
    bitwise,
    casting,
    comparison,
    complex_numbers,
    rounding,
    special,
    transcendental,
)


def exact(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return the kernel that calls `function` in the operands' own dtype."""
    return fused()(lambda *operands: function(*operands))


def rounded_once(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return the kernel that calls `function` in at least float32."""
    return fused()(lambda *operands: function(*map(widened, operands)).astype(operands[0].dtype))


_EXACT: dict[Any, Any] = {
    arithmetic.add: jnp.add,
    arithmetic.subtract: jnp.subtract,
    arithmetic.multiply: jnp.multiply,
    arithmetic.negative: jnp.negative,
    arithmetic.square: jnp.square,
    arithmetic.copysign: jnp.copysign,
    bitwise.bitwise_and: jnp.bitwise_and,
    bitwise.bitwise_or: jnp.bitwise_or,
    bitwise.bitwise_xor: jnp.bitwise_xor,
    bitwise.bitwise_invert: jnp.invert,
    bitwise.bitwise_left_shift: jnp.left_shift,
    bitwise.bitwise_right_shift: jnp.right_shift,
    casting.copy: jnp.copy,
    comparison.equal: jnp.equal,
    comparison.not_equal: jnp.not_equal,
    comparison.less: jnp.less,
    comparison.less_equal: jnp.less_equal,
    comparison.greater: jnp.greater,
    comparison.greater_equal: jnp.greater_equal,
    comparison.isnan: jnp.isnan,
    comparison.isinf: jnp.isinf,
    comparison.isfinite: jnp.isfinite,
    comparison.signbit: jnp.signbit,
    comparison.where: jnp.where,
    complex_numbers.real_part: lax.real,
    complex_numbers.imag_part: lax.imag,
    complex_numbers.conj: jnp.conj,
    rounding.round_down: lax.floor,
    rounding.round_even: jnp.rint,
    rounding.floor: jnp.floor,
    rounding.ceil: jnp.ceil,
    rounding.trunc: jnp.trunc,
}
_ROUNDED_ONCE: dict[Any, Any] = {
    special.erf: lax.erf,
    special.erfc: lax.erfc,
    special.erfinv: lax.erf_inv,
    transcendental.exp: lax.exp,
    transcendental.expm1: lax.expm1,
    transcendental.log: lax.log,
    transcendental.log1p: lax.log1p,
    transcendental.sqrt: lax.sqrt,
    transcendental.sin: lax.sin,
    transcendental.cos: lax.cos,
    transcendental.tan: lax.tan,
    transcendental.asin: jnp.arcsin,
    transcendental.acos: jnp.arccos,
    transcendental.atan: jnp.arctan,
    transcendental.sinh: lax.sinh,
    transcendental.cosh: lax.cosh,
    transcendental.tanh: lax.tanh,
    transcendental.asinh: jnp.arcsinh,
    transcendental.acosh: jnp.arccosh,
    transcendental.atanh: jnp.arctanh,
    transcendental.atan2: jnp.arctan2,
    arithmetic.hypot: jnp.hypot,
    arithmetic.logaddexp: jnp.logaddexp,
    arithmetic.sign: jnp.sign,
    rounding.round: jnp.rint,
}

kernels({op: exact(function) for op, function in _EXACT.items()}, validates=True)
kernels(
    {op: rounded_once(function) for op, function in _ROUNDED_ONCE.items()},
    dtypes=REAL_FLOATING,
    validates=True,
)
kernel(arithmetic.abs, dtypes=REAL, validates=True)(exact(jnp.abs))


@kernel(special.lgamma, validates=True)
@rounded_once
def lgamma(x: jax.Array) -> jax.Array:
    # XLA misses the two zeros. Taking its error away, rather than selecting zero, keeps the gradient.
    values = lax.lgamma(x)
    return values - lax.stop_gradient(jnp.where((x == 1) | (x == 2), values, 0))


@kernel(special.digamma, validates=True)
@rounded_once
def digamma(x: jax.Array) -> jax.Array:
    # XLA gives NaN at zero, where the sign says which side of the pole is meant.
    pole = jnp.where(jnp.signbit(x), jnp.inf, -jnp.inf)
    return jnp.where(x == 0, pole, lax.digamma(x))


@kernel(complex_numbers.make_complex, validates=True)
@fused()
def make_complex(x1: jax.Array, x2: jax.Array) -> jax.Array:
    return lax.complex(*jnp.broadcast_arrays(x1, x2))


@kernel(casting.convert)
@fused("dtype")
def convert(x: jax.Array, dtype: DType) -> jax.Array:
    return x != 0 if dtype is DType.bool else lax.convert_element_type(x, native_dtype(dtype))
