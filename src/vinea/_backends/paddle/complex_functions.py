"""The complex functions that Paddle gets wrong, from their parts in float64. Special values follow C99."""

import math

import paddle
from paddle import _C_ops as native

from vinea._backends.paddle import transcendental as real_functions
from vinea._backends.paddle.backend import kernel
from vinea._backends.paddle.elementwise import equal, equal_complex, unit_signs
from vinea._backends.paddle.tangents import attached
from vinea._backends.paddle.tensors import IS_3_0, Tensor, aligned, constant, may_hold, select
from vinea._core.dtypes import COMPLEX
from vinea._ops import arithmetic, transcendental


def _parts(z: Tensor) -> tuple[Tensor, Tensor]:
    wide = native.cast(z, paddle.complex128)
    return native.real(wide), native.imag(wide)


def _joined(real: Tensor, imag: Tensor, like: Tensor) -> Tensor:
    return native.cast(native.complex(real, imag), like.dtype)


def _halved(x: Tensor) -> Tensor:
    return native.scale(x, 0.5, -0.0, True)


def _exp(real: Tensor, imag: Tensor) -> tuple[Tensor, Tensor]:
    zero = constant(0, real)
    # With an infinite real part, a result of zero or infinity needs no angle.
    lost = native.bitwise_and(native.isinf(real), native.bitwise_not(native.isfinite(imag)))
    angle = select(lost, zero, imag)
    # In two factors, since exp(real) may overflow where the product does not.
    root = real_functions.exp(_halved(real))
    across, up = [
        native.multiply(native.multiply(root, turn(angle)), root) for turn in (native.cos, native.sin)
    ]
    on_axis = native.bitwise_and(equal(imag, zero), native.bitwise_not(native.isfinite(root)))
    return across, select(on_axis, imag, up)


@kernel(transcendental.exp, dtypes=COMPLEX, validates=True)
def exp(z: Tensor) -> Tensor:
    """Paddle's own computes complex128 in single precision."""
    return _joined(*_exp(*_parts(z)), z)


@kernel(transcendental.expm1, dtypes=COMPLEX, validates=True)
def expm1(z: Tensor) -> Tensor:
    real, imag = _parts(z)
    across, up = _exp(real, imag)
    small = native.less_than(native.abs(real), constant(1, real))
    # exp(x) cos(y) - 1 = expm1(x) cos(y) - 2 sin(y / 2)**2, which does not cancel near zero.
    near = native.subtract(
        native.multiply(native.expm1(select(small, real, constant(0, real))), native.cos(imag)),
        native.scale(native.square(native.sin(_halved(imag))), 2.0, 0.0, True),
    )
    near = native.add(near, constant(0, real))  # The standard wants 0 + 0j for -0 + 0j.
    return _joined(select(small, near, native.subtract(across, constant(1, real))), up, z)


@kernel(transcendental.log1p, dtypes=COMPLEX, validates=True)
def log1p(z: Tensor) -> Tensor:
    real, imag = _parts(z)
    plain = native.log(native.complex(native.add(real, constant(1, real)), imag))
    small = native.less_than(native.add(native.abs(real), native.abs(imag)), constant(0.5, real))
    # The squared magnitude of 1 + z, less one.
    excess = native.add(native.multiply(real, native.add(real, constant(2, real))), native.square(imag))
    near = _halved(native.log1p(select(small, excess, constant(0, real))))
    return _joined(select(small, near, native.real(plain)), native.imag(plain), z)


@kernel(transcendental.tanh, dtypes=COMPLEX, validates=True)
def tanh(z: Tensor) -> Tensor:
    # At infinity C gives the zero the sign of sin(2y), and the standard that of y.
    result, imag = native.tanh(z), native.imag(z)
    zeros = native.multiply(unit_signs(imag), constant(0, imag))
    return native.complex(
        native.real(result), select(native.isinf(native.real(z)), zeros, native.imag(result))
    )


@kernel(arithmetic.divide, dtypes=COMPLEX, validates=True)
def divide(x1: Tensor, x2: Tensor) -> Tensor:
    quotients = native.divide(x1, x2)
    by_zero = equal_complex(x2, constant(0, x2))
    if not may_hold(by_zero):
        return quotients
    # Paddle gives NaN where NumPy divides each part by zero.
    real, imag = _parts(x1.detach())
    infinity = constant(math.inf, real)
    return select(
        by_zero, _joined(native.multiply(real, infinity), native.multiply(imag, infinity), x1), quotients
    )


def _power(base: Tensor, exponent: Tensor) -> Tensor:
    # Paddle takes exp(x2 * log(x1)), which loses digits in single precision and makes 0 ** 0 NaN.
    zero = constant(0, base)
    trivial = native.bitwise_and(equal_complex(base, zero), equal_complex(exponent, zero))
    base = select(trivial, constant(1, base), base)
    if not IS_3_0:
        return native.elementwise_pow(base, exponent)
    vanishes = native.bitwise_and(
        equal_complex(base, zero), native.greater_than(native.real(exponent), native.real(zero))
    )
    return select(vanishes, zero, exp(native.multiply(exponent, native.log(base))))


@kernel(arithmetic.pow, dtypes=COMPLEX)
def pow(x1: Tensor, x2: Tensor) -> Tensor:
    base, exponent = aligned(native.cast(x1, paddle.complex128), native.cast(x2, paddle.complex128))
    z, n = base.detach(), exponent.detach()
    result = _power(z, n)
    if not (base.stop_gradient and exponent.stop_gradient):
        # Paddle's own gradient is wrong.
        zero, one = constant(0, z), constant(1, z)
        slope = n * _power(z, select(equal_complex(n, zero), zero, n - one))
        growth = result * native.log(select(equal_complex(z, zero), one, z))
        result = attached(result, slope * base + growth * exponent)
    return native.cast(result, x1.dtype)
