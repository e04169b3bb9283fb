"""Elementwise kernels, other than division and the few that uint64 needs."""

from typing import Any

import torch

from vinea._backends.torch.backend import kernel, kernels
from vinea._backends.torch.tensors import (
    COMPUTED,
    TO_TORCH,
    VIA_SIGNED,
    VIA_WIDER,
    WIDE_UNSIGNED,
    Tensor,
    is_followed,
)
from vinea._core.dtypes import ALL, COMPLEX, FLOATING, ORDERED, REAL_FLOATING, DType
from vinea._core.kernel import VIA_FLOAT32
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

_LARGE = 2**14

_EVERY_DTYPE: dict[Any, Any] = {
    arithmetic.divide: torch.div,
    arithmetic.nextafter: torch.nextafter,
    arithmetic.copysign: torch.copysign,
    arithmetic.hypot: torch.hypot,
    arithmetic.logaddexp: torch.logaddexp,
    casting.copy: torch.clone,
    comparison.equal: torch.eq,
    comparison.not_equal: torch.ne,
    comparison.isnan: torch.isnan,
    comparison.isinf: torch.isinf,
    comparison.isfinite: torch.isfinite,
    comparison.signbit: torch.signbit,
    complex_numbers.make_complex: torch.complex,
    complex_numbers.real_part: torch.real,
    complex_numbers.imag_part: torch.imag,
    rounding.round_down: torch.floor,
    rounding.round_even: torch.round,
    special.erf: torch.erf,
    special.erfc: torch.erfc,
    transcendental.exp: torch.exp,
    transcendental.log: torch.log,
    transcendental.sqrt: torch.sqrt,
    transcendental.sin: torch.sin,
    transcendental.cos: torch.cos,
    transcendental.tan: torch.tan,
    transcendental.asin: torch.asin,
    transcendental.atan: torch.atan,
    transcendental.asinh: torch.asinh,
    transcendental.acosh: torch.acosh,
    transcendental.atanh: torch.atanh,
    transcendental.atan2: torch.atan2,
}
_ROUNDED_ONCE = {special.erfinv: torch.erfinv, special.lgamma: torch.lgamma, special.digamma: torch.digamma}
_REAL_FLOATING: dict[Any, Any] = {
    rounding.floor: torch.floor,
    rounding.ceil: torch.ceil,
    rounding.trunc: torch.trunc,
    rounding.round: torch.round,
    arithmetic.reciprocal: torch.reciprocal,
    transcendental.acos: torch.acos,
    transcendental.tanh: torch.tanh,
    transcendental.expm1: torch.expm1,
    transcendental.log1p: torch.log1p,
    transcendental.log2: torch.log2,
    transcendental.log10: torch.log10,
}
_WRAPPING: dict[Any, Any] = {
    arithmetic.multiply: torch.mul,
    bitwise.bitwise_and: torch.bitwise_and,
    bitwise.bitwise_or: torch.bitwise_or,
    bitwise.bitwise_xor: torch.bitwise_xor,
    bitwise.bitwise_invert: torch.bitwise_not,
    bitwise.bitwise_left_shift: torch.bitwise_left_shift,
}
_BY_PARTS: dict[Any, Any] = {
    arithmetic.add: torch.add,
    arithmetic.subtract: torch.sub,
    arithmetic.negative: torch.neg,
}
_BY_VALUE = {
    arithmetic.maximum: torch.maximum,
    arithmetic.minimum: torch.minimum,
    bitwise.bitwise_right_shift: torch.bitwise_right_shift,
    comparison.less: torch.lt,
    comparison.less_equal: torch.le,
}
_COMPOSITES: dict[Any, Any] = {
    comparison.greater: torch.gt,
    comparison.greater_equal: torch.ge,
    bitwise.logical_and: torch.logical_and,
    bitwise.logical_or: torch.logical_or,
    bitwise.logical_xor: torch.logical_xor,
    bitwise.logical_not: torch.logical_not,
}

kernels(_EVERY_DTYPE, validates=True)
kernel(comparison.where, dtypes=COMPUTED, via=VIA_SIGNED, validates=True)(torch.where)
kernels(_ROUNDED_ONCE, via=VIA_FLOAT32, validates=True)
kernels(_REAL_FLOATING, dtypes=REAL_FLOATING, validates=True)
kernels(_WRAPPING, via=VIA_SIGNED, validates=True)
kernels(_BY_PARTS, dtypes=ALL - COMPLEX, via=VIA_SIGNED, validates=True)
kernels(_BY_VALUE, dtypes=COMPUTED, via=VIA_WIDER, validates=True)
kernels(_COMPOSITES, dtypes=COMPUTED, validates=True)
kernels({transcendental.sinh: torch.sinh, transcendental.cosh: torch.cosh}, dtypes=COMPLEX, validates=True)
kernel(arithmetic.abs, dtypes=COMPUTED, validates=True)(torch.abs)
kernel(arithmetic.abs, dtypes=WIDE_UNSIGNED, validates=True)(torch.clone)
kernel(arithmetic.square, dtypes=FLOATING, validates=True)(torch.square)


def is_number(operand: Tensor, x: Tensor) -> bool:
    """Whether to pass `operand` beside `x` as a Python number, for which PyTorch has quicker loops."""
    if operand.ndim or torch.compiler.is_dynamo_compiling():
        return False
    count = x.numel()
    return type(count) is int and count >= _LARGE and operand.is_cpu and not is_followed(operand)


@kernel(arithmetic.pow, dtypes=COMPUTED - COMPLEX, via=VIA_WIDER, validates=True)
def power(x1: Tensor, x2: Tensor) -> Tensor:
    # Its loops for other numbers differ at zeros and infinities, or round twice.
    return torch.pow(x1, 2 if is_number(x2, x1) and x2.item() == 2 else x2)


# PyTorch multiplies the second operand by a complex 1 or -1, so one infinite part makes the other NaN.
@kernel(arithmetic.add, dtypes=COMPLEX, validates=True)
def complex_add(x1: Tensor, x2: Tensor) -> Tensor:
    return torch.complex(x1.real + x2.real, x1.imag + x2.imag)


@kernel(arithmetic.subtract, dtypes=COMPLEX, validates=True)
def complex_subtract(x1: Tensor, x2: Tensor) -> Tensor:
    return torch.complex(x1.real - x2.real, x1.imag - x2.imag)


@kernel(arithmetic.negative, dtypes=COMPLEX, validates=True)
def complex_negative(x: Tensor) -> Tensor:
    # PyTorch subtracts from zero, which loses the sign of a zero.
    return torch.complex(-x.real, -x.imag)


@kernel(arithmetic.pow, dtypes=COMPLEX, validates=True)
def complex_pow(x1: Tensor, x2: Tensor) -> Tensor:
    # PyTorch gives NaN for 0 ** 0.
    return torch.pow(torch.where((x1 == 0) & (x2 == 0), 1, x1), x2)


@kernel(transcendental.expm1, dtypes=COMPLEX, validates=True)
def complex_expm1(x: Tensor) -> Tensor:
    # PyTorch's formula multiplies infinity by zero, and is needed only near zero.
    result = torch.where(x.real.abs() < 1, torch.expm1(x), torch.exp(x) - 1)
    return torch.complex(result.real + 0.0, result.imag)  # The standard wants 0 + 0j for -0 + 0j.


@kernel(transcendental.log1p, dtypes=COMPLEX, validates=True)
def complex_log1p(x: Tensor) -> Tensor:
    # PyTorch loses an infinite part beside a NaN one.
    return torch.where(torch.isfinite(x), torch.log1p(x), torch.log(x + 1))


def _signed_as(part: Tensor, sign: Tensor) -> Tensor:
    """Give each zero of `part` this sign. Unlike `copysign`, it keeps the gradient there."""
    unit = torch.ones_like(sign).copysign(sign.detach())
    return (part * unit + 0.0) * unit


@kernel(transcendental.acos, dtypes=COMPLEX, validates=True)
def complex_acos(x: Tensor) -> Tensor:
    result = torch.acos(x)
    return torch.complex(result.real, _signed_as(result.imag, -x.imag))


@kernel(transcendental.tanh, dtypes=COMPLEX, validates=True)
def complex_tanh(x: Tensor) -> Tensor:
    # At infinity C gives the zero the sign of sin(2y), and the standard that of y.
    result = torch.tanh(x)
    return torch.complex(result.real, _signed_as(result.imag, x.imag))


# PyTorch's vector code overflows where `exp` does, which is a little before these do.
@kernel(transcendental.cosh, dtypes=REAL_FLOATING, via=VIA_FLOAT32, validates=True)
def cosh(x: Tensor) -> Tensor:
    return 1 + 2 * torch.sinh(x / 2).square()


@kernel(transcendental.sinh, dtypes=REAL_FLOATING, via=VIA_FLOAT32, validates=True)
def sinh(x: Tensor) -> Tensor:
    return torch.tanh(x) * cosh(x)


@kernel(complex_numbers.conj, dtypes=COMPLEX, validates=True)
def conj(x: Tensor) -> Tensor:
    return torch.conj_physical(x)


@kernel(arithmetic.clip, dtypes=ORDERED & COMPUTED, validates=True)
def clip(x: Tensor, low: Tensor | None, high: Tensor | None) -> Tensor:
    bounds = [bound for bound in (low, high) if bound is not None]
    if not bounds:
        return x.clone()
    # The two forms may have different gradients where a bound is met or the bounds cross.
    if all([is_number(bound, x) for bound in bounds]) and not is_followed(x):
        least, most = [None if bound is None else bound.item() for bound in (low, high)]
        if least == least and most == most:
            return torch.clamp(x, least, most)
    return torch.clamp(x, low, high)


@kernel(casting.convert)
def convert(x: Tensor, dtype: DType) -> Tensor:
    return x.to(dtype=TO_TORCH[dtype], copy=True)
