"""Activations. Each works in place on its own result, in blocks that stay in the processor's cache."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from vinea._backends.numpy.backend import kernel
from vinea._core.backend import NumpyArray
from vinea._core.dtypes import REAL_FLOATING, float32, float64
from vinea._core.kernel import VIA_FLOAT32
from vinea._ops import special
from vinea._ops.nn import activations, rectifiers

#: How many elements are taken through all the steps of a kernel at a time.
BLOCK = 2**15

# Each of these is a polynomial p, highest power first, that stands for the odd function x * p(x**2).
# The two long ones are minimax fits, off by under 1e-7, and grow steadily beyond the range fitted.
#: -logit(normal distribution function(x))
_NORMAL_LOGIT = (
    -3.61872824e-9,
    2.6729381e-7,
    -7.94622759e-6,
    1.10555892e-4,
    6.59094932e-5,
    -0.0726678227,
    -1.59576899,
)
#: atanh(erf(x))
_ERF_ATANH = (
    1.418519e-7,
    -5.66846989e-6,
    8.76372918e-5,
    -6.19784563e-4,
    -1.91830917e-4,
    0.102769056,
    1.12837927,
)
_APPROXIMATE_LOGIT = (-0.044715 * math.sqrt(8 / math.pi), -math.sqrt(8 / math.pi))


def _in_blocks(x: NumpyArray, compute: Callable[[NumpyArray, NumpyArray], object]) -> NumpyArray:
    """Return the array that `compute(values, out)` fills block by block. It keeps the layout of `x`."""
    result = np.empty_like(x)
    order = sorted(range(x.ndim), key=lambda axis: -result.strides[axis])
    values, out = x.transpose(order).reshape(-1), result.transpose(order).reshape(-1)
    with np.errstate(all="ignore"):
        for start in range(0, x.size, BLOCK):
            compute(values[start : start + BLOCK], out[start : start + BLOCK])
    return result


def _odd_polynomial(x: NumpyArray, coefficients: Sequence[float], out: NumpyArray) -> NumpyArray:
    squares = x * x
    np.multiply(squares, coefficients[0], out=out)
    for coefficient in coefficients[1:-1]:
        out += coefficient
        out *= squares
    out += coefficients[-1]
    out *= x
    return out


def _over_one_plus_exp(numerator: NumpyArray | int, out: NumpyArray) -> None:
    np.exp(out, out=out)
    out += 1
    np.divide(numerator, out, out=out)


@kernel(rectifiers.relu, dtypes=frozenset({float32, float64}))
def relu(x: NumpyArray) -> NumpyArray:
    # `maximum` is vectorised for two arrays, and four times slower beside a scalar.
    zeros = np.zeros(min(x.size, BLOCK), x.dtype)
    return _in_blocks(x, lambda values, out: np.maximum(values, zeros[: out.size], out=out))


@kernel(activations.sigmoid, via=VIA_FLOAT32)
def sigmoid(x: NumpyArray) -> NumpyArray:
    return _in_blocks(x, lambda values, out: _over_one_plus_exp(1, np.negative(values, out=out)))


@kernel(activations.silu, via=VIA_FLOAT32)
def silu(x: NumpyArray) -> NumpyArray:
    return _in_blocks(x, lambda values, out: _over_one_plus_exp(values, np.negative(values, out=out)))


@kernel(activations.gelu, dtypes=REAL_FLOATING - {float64}, via=VIA_FLOAT32)
def gelu(x: NumpyArray, approximate: str) -> NumpyArray:
    logit = _APPROXIMATE_LOGIT if approximate == "tanh" else _NORMAL_LOGIT
    return _in_blocks(x, lambda values, out: _over_one_plus_exp(values, _odd_polynomial(values, logit, out)))


@kernel(special.erf, dtypes=REAL_FLOATING - {float64}, via=VIA_FLOAT32, validates=True)
def erf(x: NumpyArray) -> NumpyArray:
    return _in_blocks(x, lambda values, out: np.tanh(_odd_polynomial(values, _ERF_ATANH, out), out=out))
