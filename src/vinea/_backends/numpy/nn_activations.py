"""Activations. Each takes one block at a time through all its steps."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from vinea._backends.numpy.backend import kernel
from vinea._backends.numpy.blocks import BLOCK, FULL_PRECISION, Step, in_blocks, scratch
from vinea._core.backend import NumpyArray
from vinea._core.dtypes import REAL_FLOATING, float64
from vinea._core.kernel import VIA_FLOAT32
from vinea._ops import special
from vinea._ops.nn import activations, rectifiers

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


def _odd_polynomial(
    x: NumpyArray, coefficients: Sequence[Any], squares: NumpyArray, out: NumpyArray
) -> NumpyArray:
    np.square(x, out=squares)
    np.multiply(squares, coefficients[0], out=out)
    for coefficient in coefficients[1:-1]:
        out += coefficient
        out *= squares
    out += coefficients[-1]
    out *= x
    return out


def _clipping(low: float, high: float) -> Step:
    return lambda values, out: values.clip(low, high, out=out)


def _hard_gate(room: NumpyArray, multiplies: bool) -> Step:
    def step(values: NumpyArray, out: NumpyArray) -> None:
        gate = room[: out.size] if multiplies else out
        np.add(values, 3, out=gate).clip(0, 6, out=gate)
        gate /= 6
        if multiplies:
            np.multiply(values, gate, out=out)

    return step


def step_of(name: str, size: int, dtype: np.dtype[Any]) -> Step:
    """Return the step that applies an activation to blocks of up to `size` elements."""
    if name == "relu":
        # `maximum` is vectorised for two arrays, and four times slower beside a scalar.
        zeros = np.zeros(size, dtype)
        return lambda values, out: np.maximum(values, zeros[: out.size], out=out)
    if name == "tanh":
        return lambda values, out: np.tanh(values, out=out)
    if name == "relu6":
        return _clipping(0, 6)
    if name in ("hardsigmoid", "hardswish"):
        return _hard_gate(scratch(size, dtype), name == "hardswish")
    first, second = scratch(size, dtype), scratch(size, dtype)
    terms = {"gelu": _NORMAL_LOGIT, "gelu_tanh": _APPROXIMATE_LOGIT, "erf": _ERF_ATANH}.get(name, ())
    # NumPy would convert a Python float again for each block.
    coefficients = [np.array(term, dtype) for term in terms]

    def step(values: NumpyArray, out: NumpyArray) -> None:
        inner = first[: out.size]
        if coefficients:
            _odd_polynomial(values, coefficients, second[: out.size], inner)
        else:
            np.negative(values, out=inner)
        if name == "erf":
            np.tanh(inner, out=out)
            return
        np.exp(inner, out=inner)
        inner += 1
        np.divide(1 if name == "sigmoid" else values, inner, out=out)

    return step


def activated(x: NumpyArray, name: str, *, overwrite: bool = False) -> NumpyArray:
    return in_blocks(x, step_of(name, min(x.size, BLOCK), x.dtype), overwrite)


@kernel(rectifiers.relu, dtypes=FULL_PRECISION)
def relu(x: NumpyArray) -> NumpyArray:
    return np.asarray(np.maximum(x, np.zeros(x.shape, x.dtype) if x.size < BLOCK else 0))


# The bodies of the next five choose with `where`, which NumPy does not vectorise.
@kernel(rectifiers.hardtanh, dtypes=FULL_PRECISION)
def hardtanh(x: NumpyArray, low: float, high: float, *, overwrite: bool = False) -> NumpyArray:
    return in_blocks(x, _clipping(low, high), overwrite)


@kernel(rectifiers.relu6, dtypes=FULL_PRECISION)
def relu6(x: NumpyArray) -> NumpyArray:
    return activated(x, "relu6")


@kernel(rectifiers.hardsigmoid, dtypes=FULL_PRECISION)
def hardsigmoid(x: NumpyArray) -> NumpyArray:
    return activated(x, "hardsigmoid")


@kernel(rectifiers.hardswish, dtypes=FULL_PRECISION)
def hardswish(x: NumpyArray) -> NumpyArray:
    return activated(x, "hardswish")


# A slope that rounds to 0 would turn infinity into NaN.
@kernel(rectifiers.leaky_relu, dtypes=FULL_PRECISION, when=lambda x, slope: 1e-30 <= slope <= 1)
def leaky_relu(x: NumpyArray, slope: float, *, overwrite: bool = False) -> NumpyArray:
    room = scratch(min(x.size, BLOCK), x.dtype)

    def step(values: NumpyArray, out: NumpyArray) -> None:
        np.maximum(values, np.multiply(values, slope, out=room[: out.size]), out=out)

    return in_blocks(x, step, overwrite)


@kernel(activations.sigmoid, via=VIA_FLOAT32)
def sigmoid(x: NumpyArray) -> NumpyArray:
    return activated(x, "sigmoid")


@kernel(activations.silu, via=VIA_FLOAT32)
def silu(x: NumpyArray) -> NumpyArray:
    return activated(x, "silu")


@kernel(activations.gelu, dtypes=REAL_FLOATING - {float64}, via=VIA_FLOAT32)
def gelu(x: NumpyArray, approximate: str) -> NumpyArray:
    return activated(x, "gelu_tanh" if approximate == "tanh" else "gelu")


@kernel(special.erf, dtypes=REAL_FLOATING - {float64}, via=VIA_FLOAT32, validates=True)
def erf(x: NumpyArray) -> NumpyArray:
    return activated(x, "erf")
