"""Layer normalisation and attention."""

import math
from typing import Any

import paddle
from paddle import _C_ops as native

from vinea._backends.paddle.backend import kernel
from vinea._backends.paddle.nn_activations import may_have_nan
from vinea._backends.paddle.tensors import Tensor, compact, constant, may_hold, select, shaped, stretched
from vinea._core.dtypes import REAL_FLOATING, float64
from vinea._core.kernel import VIA_FLOAT32
from vinea._core.spec import Spec
from vinea._ops.nn import attention, normalization
from vinea._shapes import proved

# Paddle passes attributes in single precision.
_SINGLE = REAL_FLOATING - {float64}
# Paddle's softmax gives a hidden key a weight of up to exp(-64), which is just below this.
_LEAST_WEIGHT = 2e-28


def _suits_layer_norm(x: Spec, shape: Any, weight: Any, bias: Any, eps: float) -> bool:
    return proved(x.size > 0) and 0 <= eps < 1e-3


@kernel(normalization.layer_norm, dtypes=_SINGLE, via=VIA_FLOAT32, when=_suits_layer_norm)
def layer_norm(x: Tensor, shape: tuple[int, ...], weight: Any, bias: Any, eps: float) -> Tensor:
    size = math.prod(shape)
    weight, bias = [None if item is None else shaped(compact(item), [size]) for item in (weight, bias)]
    rows = shaped(compact(x), [-1, size])
    if weight is None or x.stop_gradient:
        return shaped(native.layer_norm(rows, weight, bias, eps, 1), x.shape)
    # Paddle leaves the weight out of the input's gradient if it is frozen, or `paddle.grad` is not asked for it.
    rows = native.multiply(native.layer_norm(rows, None, None, eps, 1), weight)
    return shaped(rows if bias is None else native.add(rows, bias), x.shape)


@kernel(
    attention.scaled_dot_product_attention, dtypes=_SINGLE, via=VIA_FLOAT32, when=attention.has_plain_heads
)
def scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Any,
    dropout_p: float,
    is_causal: bool,
    scale: float | None,
    enable_gqa: bool,
) -> Tensor:
    scale = 1 / math.sqrt(query.shape[3]) if scale is None else scale
    scores = native.matmul(native.scale(query, scale, 0.0, True), key, False, True)
    zero, never = constant(0, query), constant(-math.inf, query)
    bias = None
    if mask is not None:
        bias = select(mask, zero, never) if mask.dtype == paddle.bool else native.cast(mask, query.dtype)
    if is_causal:
        future = native.triu(constant(-math.inf, query, scores.shape[2:]), 1)
        bias = future if bias is None else native.add(bias, future)
    if bias is not None:
        # Stretching first is several times faster than letting `add` broadcast.
        scores = native.add(scores, stretched(bias, scores.shape))
    return native.matmul(_weights(scores), value, False, False)


def _weights(scores: Tensor) -> Tensor:
    """Return the softmax of each row, with exact zeros for hidden keys and for rows that are all hidden."""
    infinity = constant(math.inf, scores)
    if not may_hold(native.bitwise_not(native.less_than(native.sum(scores, [], None, False), infinity))):
        weights = native.softmax(scores, -1)
        if not may_have_nan(weights):
            return native.relu(native.scale(weights, 1.0, -_LEAST_WEIGHT, True))
    zero = constant(0, scores)
    hidden = native.all(native.less_equal(scores, constant(-math.inf, scores)), [3], True)
    weights = native.softmax(select(hidden, zero, scores), -1)
    negligible = native.less_than(weights, constant(_LEAST_WEIGHT, scores))
    # Paddle's softmax may skip a NaN in a long row.
    sound = native.all(native.less_than(scores, infinity), [3], True)
    return select(
        sound, select(native.bitwise_or(negligible, hidden), zero, weights), constant(math.nan, scores)
    )
