"""The gradients of activations and norms, as ops, so that a backend can give each its own kernel.

They have no samples: the tests of gradients reach them.
"""

import math
from typing import Annotated, Any

from vinea._core.declare import op
from vinea._core.dtypes import REAL_FLOATING
from vinea._core.parameters import ArrayT, Axes, Axis, one_of
from vinea._ops.comparison import where
from vinea._ops.nn.activations import sigmoid
from vinea._ops.reductions import mean, sum
from vinea._ops.shaping import with_shape
from vinea._ops.special import erfc
from vinea._ops.transcendental import exp
from vinea._shapes import same_size

Activation = Annotated[str, one_of("relu", "sigmoid", "tanh", "silu", "gelu_none", "gelu_tanh")]


@op(dtypes=REAL_FLOATING, elementwise=True, samples=[])
def activation_gradient(g: ArrayT, at: ArrayT, /, kind: Activation) -> ArrayT:
    """Return `g` times an activation's slope. `at` is the result of relu, sigmoid or tanh, and else the input."""
    if kind == "relu":
        return where(at <= 0, 0, g)
    if kind == "sigmoid":
        return g * (at * (1 - at))
    if kind == "tanh":
        return g * (1 - at * at)
    if kind == "silu":
        gate = sigmoid(at)
        return g * (gate * (1 + at * (1 - gate)))
    if kind == "gelu_none":
        return g * (0.5 * erfc(at * -math.sqrt(0.5)) + at * exp(-0.5 * at * at) / math.sqrt(2 * math.pi))
    scaled, cubic = math.sqrt(8 / math.pi) * at, 0.044715 * at * at
    gate = sigmoid(scaled * (1 + cubic))
    return g * (gate + gate * (1 - gate) * scaled * (1 + 3 * cubic))


@op(dtypes=REAL_FLOATING, samples=[])
def softmax_gradient(g: ArrayT, y: ArrayT, /, axis: Axis, log: bool) -> ArrayT:
    """Return the gradient of the input of `softmax`, or of `log_softmax`, given that of its result `y`."""
    if log:
        return g - exp(y) * sum(g, axis=axis, keepdims=True)
    return y * (g - sum(g * y, axis=axis, keepdims=True))


@op(dtypes=REAL_FLOATING, samples=[])
def standardize_gradient(
    g: ArrayT,
    x: ArrayT,
    weight: ArrayT | None,
    bias: ArrayT | None,
    center: ArrayT,
    scale: ArrayT,
    /,
    axes: Axes,
) -> ArrayT:
    """Return the gradients of `x`, `weight` and `bias` for `standardize`, and `g` for one that is absent."""
    unit = (x - center) * scale
    inner = g if weight is None else g * weight
    along = mean(inner * unit, axis=axes, keepdims=True)
    of_x = (inner - mean(inner, axis=axes, keepdims=True) - unit * along) * scale
    return of_x, g if weight is None else _summed(g * unit, weight), g if bias is None else _summed(g, bias)


def _summed(x: Any, like: Any) -> Any:
    shape = (*[1] * (x.ndim - like.ndim), *like.shape)
    return with_shape(sum(x, axis=[at for at, size in enumerate(shape) if same_size(size, 1)]), like.shape)
