"""Floor division and remainders. PyTorch's own raise or trap on some divisors, and overflow on others."""

import torch

from vinea._backends.torch.backend import kernel
from vinea._backends.torch.tensors import COMPUTED, VIA_WIDER, Tensor
from vinea._core.dtypes import INTEGRAL, REAL_FLOATING
from vinea._core.kernel import VIA_FLOAT32
from vinea._ops import arithmetic


@kernel(arithmetic.floored_quotient, dtypes=INTEGRAL & COMPUTED, via=VIA_WIDER, validates=True)
def integer_floor_divide(x1: Tensor, x2: Tensor) -> Tensor:
    unsafe = _is_unsafe(x2)
    return torch.where(unsafe, x1 * x2, torch.floor_divide(x1, x2.masked_fill(unsafe, 1)))


@kernel(arithmetic.remainder, dtypes=INTEGRAL & COMPUTED, via=VIA_WIDER, validates=True)
def integer_remainder(x1: Tensor, x2: Tensor) -> Tensor:
    return torch.remainder(x1, x2.masked_fill(_is_unsafe(x2), 1))


def _is_unsafe(divisor: Tensor) -> Tensor:
    """Mark 0 and -1. For both, the quotient is the product and the remainder is zero."""
    return divisor == 0 if divisor.dtype == torch.uint8 else (divisor == 0) | (divisor == -1)


@kernel(arithmetic.floored_quotient, dtypes=REAL_FLOATING, via=VIA_FLOAT32, validates=True)
def floor_divide(x1: Tensor, x2: Tensor) -> Tensor:
    quotient = x1.detach() / x2.detach()
    # PyTorch's vector code gives NaN where the quotient overflows.
    overflows = torch.isinf(quotient) & torch.isfinite(x1)
    return torch.where(overflows, quotient, torch.div(x1, x2, rounding_mode="floor"))


@kernel(arithmetic.remainder, dtypes=REAL_FLOATING, via=VIA_FLOAT32, validates=True)
def remainder(x1: Tensor, x2: Tensor) -> Tensor:
    # For the same reason, first take off huge multiples of the divisor. Each step is exact.
    scale = 2.0**900 if x1.dtype == torch.float64 else 2.0**100
    multiple = x2 * scale
    rest = torch.remainder(torch.fmod(torch.fmod(x1, multiple * scale), multiple), x2)
    # A zero takes the sign of the divisor. Unlike `copysign`, this keeps the gradient there.
    sign = torch.sign(x2.detach())
    return (rest * sign + 0.0) * sign
