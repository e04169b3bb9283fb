"""Shortcuts: writes to memory that is no longer needed. New memory costs a page fault for every 4 kB."""

from functools import partial
from typing import Any

import numpy as np

from vinea._backends.numpy.backend import shortcut
from vinea._backends.numpy.nn_activations import activated, hardtanh, leaky_relu
from vinea._core.backend import NumpyArray
from vinea._core.dtypes import float32
from vinea._ops import arithmetic, transcendental
from vinea._ops.nn import activations, rectifiers

_BINARY: dict[Any, np.ufunc] = {
    arithmetic.add: np.add,
    arithmetic.subtract: np.subtract,
    arithmetic.multiply: np.multiply,
    arithmetic.divide: np.divide,
}
_UNARY: dict[Any, np.ufunc] = {
    arithmetic.negative: np.negative,
    arithmetic.square: np.square,
    transcendental.exp: np.exp,
    transcendental.sqrt: np.sqrt,
    transcendental.tanh: np.tanh,
}
_ACTIVATIONS: dict[Any, str] = {
    rectifiers.relu: "relu",
    rectifiers.relu6: "relu6",
    rectifiers.hardsigmoid: "hardsigmoid",
    rectifiers.hardswish: "hardswish",
    activations.sigmoid: "sigmoid",
    activations.silu: "silu",
}

for _op, _ufunc in _BINARY.items():
    shortcut(_op, overwrites=0)(lambda x1, x2, ufunc=_ufunc: ufunc(x1, x2, x1))
    shortcut(_op, overwrites=1)(lambda x1, x2, ufunc=_ufunc: ufunc(x1, x2, x2))
for _op, _ufunc in _UNARY.items():
    shortcut(_op, overwrites=0)(lambda x, ufunc=_ufunc: ufunc(x, x))
for _op, _name in _ACTIVATIONS.items():
    shortcut(_op, overwrites=0)(lambda x, name=_name: activated(x, name, overwrite=True))
shortcut(rectifiers.hardtanh, overwrites=0)(partial(hardtanh, overwrite=True))
shortcut(rectifiers.leaky_relu, overwrites=0)(partial(leaky_relu, overwrite=True))


@shortcut(activations.gelu, dtypes=frozenset({float32}), overwrites=0)
def gelu(x: NumpyArray, approximate: str) -> NumpyArray:
    return activated(x, "gelu_tanh" if approximate == "tanh" else "gelu", overwrite=True)
