"""Several steps as one op. Only passes call these, and only for a backend that has a kernel for the call."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, TypeAlias

from vinea._core.declare import op
from vinea._core.dtypes import REAL_FLOATING, bool_
from vinea._core.parameters import ArrayT, Length, Scalar, one_of
from vinea._core.spec import product
from vinea._ops.comparison import where
from vinea._ops.nn.activations import gelu, sigmoid, silu
from vinea._ops.nn.attention import AttentionMask
from vinea._ops.nn.convolution import convolve
from vinea._ops.nn.rectifiers import hardswish, relu, relu6
from vinea._ops.nn.softmax import softmax
from vinea._ops.rules import require_broadcast, require_rank, require_shape
from vinea._ops.shaping import with_shape
from vinea._ops.transcendental import tanh

ACTIVATIONS: dict[str, Callable[[Any], Any]] = {
    "none": lambda x: x,
    "relu": relu,
    "relu6": relu6,
    "gelu": gelu,
    "gelu_tanh": partial(gelu, approximate="tanh"),
    "silu": silu,
    "hardswish": hardswish,
    "sigmoid": sigmoid,
    "tanh": tanh,
}
Activation: TypeAlias = Annotated[str, one_of(*ACTIVATIONS)]


@op(dtypes=REAL_FLOATING, samples=[])
def fused_linear(
    x: ArrayT, weight: ArrayT, bias: ArrayT | None, residual: ArrayT | None, /, activation: Activation
) -> ArrayT:
    """Return `activation(x @ weight + bias + residual)`, for a weight of shape `(in, out)`.

    The bias has the shape `(out,)`, and the residual that of the result.
    """
    require_rank("x", x, 1)
    require_rank("weight", weight, 2, 2)
    rows = with_shape(x, (product(x.shape[:-1]), x.shape[-1])) @ weight
    if bias is not None:
        require_shape("bias", bias, weight.shape[1:])
        rows = rows + bias
    return _finished(with_shape(rows, (*x.shape[:-1], weight.shape[1])), residual, activation)


@op(dtypes=REAL_FLOATING, samples=[])
def fused_convolve(
    x: ArrayT,
    weight: ArrayT,
    bias: ArrayT | None,
    residual: ArrayT | None,
    /,
    activation: Activation,
    stride: Scalar,
    padding: Scalar,
    dilation: Scalar,
    groups: Length,
    channels_last: bool,
) -> ArrayT:
    """Return `activation(convolve(...) + residual)`. The residual has the shape of the result."""
    result = convolve(x, weight, bias, stride, padding, dilation, groups, channels_last)
    return _finished(result, residual, activation)


@op(dtypes=REAL_FLOATING, samples=[])
def fused_attention(
    query: ArrayT, key: ArrayT, value: ArrayT, mask: AttentionMask | None, /, scale: Scalar, hidden: Scalar
) -> ArrayT:
    """Return `softmax(query @ key.mT * scale + mask) @ value`.

    Where a bool mask is false, the score is `hidden` instead. Unlike `scaled_dot_product_attention`,
    this gives NaN for a query whose scores are all -inf, as the steps do that it stands for.
    """
    scores = (query @ key.mT) * scale
    if mask is not None:
        require_broadcast(mask.shape, scores.shape)
        scores = where(mask, scores, hidden) if mask.dtype is bool_ else scores + mask
    return softmax(scores, -1) @ value


def _finished(result: Any, residual: Any, activation: str) -> Any:
    if residual is not None:
        require_shape("residual", residual, result.shape)
        result = result + residual
    return ACTIVATIONS[activation](result)
