"""Integer kernels. Paddle ends the process on some divisions and powers, so these never pass it one."""

import paddle
from paddle import _C_ops as native

from vinea._backends.paddle.backend import kernel, kernels
from vinea._backends.paddle.tensors import VIA_INT32, Tensor, aligned, constant, may_hold, select
from vinea._core.dtypes import INTEGRAL
from vinea._ops import arithmetic, bitwise

kernels(
    {
        bitwise.bitwise_and: native.bitwise_and,
        bitwise.bitwise_or: native.bitwise_or,
        bitwise.bitwise_xor: native.bitwise_xor,
        bitwise.bitwise_invert: native.bitwise_not,
        bitwise.logical_and: native.bitwise_and,
        bitwise.logical_or: native.bitwise_or,
        bitwise.logical_xor: native.bitwise_xor,
        bitwise.logical_not: native.bitwise_not,
    },
    validates=True,
)


@kernel(bitwise.bitwise_left_shift, via=VIA_INT32)
def left_shift(x1: Tensor, x2: Tensor) -> Tensor:
    return native.bitwise_left_shift(*aligned(x1, x2), True)


@kernel(bitwise.bitwise_right_shift, via=VIA_INT32)
def right_shift(x1: Tensor, x2: Tensor) -> Tensor:
    return native.bitwise_right_shift(*aligned(x1, x2), True)


def _harmless(divisors: Tensor) -> tuple[Tensor, Tensor]:
    """Return the divisors with 1 in place of 0 and -1, and where those were."""
    traps = native.bitwise_and(
        native.less_equal(divisors, constant(0, divisors)),
        native.greater_equal(divisors, constant(-1, divisors)),
    )
    return select(traps, constant(1, divisors), divisors), traps


@kernel(arithmetic.floored_quotient, dtypes=INTEGRAL, via=VIA_INT32)
def floor_divide(x1: Tensor, x2: Tensor) -> Tensor:
    divisors, traps = _harmless(x2)
    # Dividing by 0 or by -1 is multiplying by it.
    return native.multiply(native.floor_divide(*aligned(x1, divisors)), select(traps, x2, constant(1, x2)))


@kernel(arithmetic.remainder, dtypes=INTEGRAL, via=VIA_INT32)
def remainder(x1: Tensor, x2: Tensor) -> Tensor:
    return native.remainder(*aligned(x1, _harmless(x2)[0]))


@kernel(arithmetic.pow, dtypes=INTEGRAL, via=VIA_INT32)
def pow(x1: Tensor, x2: Tensor) -> Tensor:
    """Square and multiply. Paddle's own power passes through float64."""
    zero, one = constant(0, x1), constant(1, x1)
    base, exponents = aligned(x1, x2)
    negative = native.less_than(exponents, zero)
    # Only 1 and -1 have a negative power that is not zero, and it goes by parity.
    vanishes = native.bitwise_and(negative, native.not_equal(native.abs(base), one))
    exponents = select(negative, native.bitwise_and(exponents, one), exponents)
    result = native.cast(native.bitwise_not(vanishes), x1.dtype)
    for _ in range(8 * x1.element_size() - 1):
        if not may_hold(native.cast(exponents, paddle.bool)):
            break
        odd = native.cast(native.bitwise_and(exponents, one), paddle.bool)
        result = select(odd, native.multiply(result, base), result)
        base, exponents = native.multiply(base, base), right_shift(exponents, one)
    return result
