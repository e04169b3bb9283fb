"""Products and convolutions with what follows them."""

from collections.abc import Callable
from typing import Any

from paddle import _C_ops as native

from vinea._backends.paddle.backend import kernel
from vinea._backends.paddle.dense import layer
from vinea._backends.paddle.nn_activations import gelu, relu
from vinea._backends.paddle.nn_convolution import Ints, Pairs, convolve
from vinea._backends.paddle.products import matmul
from vinea._backends.paddle.tensors import Tensor, is_cpu_inference
from vinea._backends.paddle.windows import convolved
from vinea._core.dtypes import float32
from vinea._core.spec import Spec
from vinea._ops.nn import fused
from vinea._shapes import proved

_ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "none": lambda x: x,
    "relu": relu,
    "relu6": native.relu6,
    "gelu": lambda x: gelu(x, "none"),
}


def _suits_linear(x: Spec, weight: Spec, _bias: Any, _residual: Any, activation: str) -> bool:
    return activation in _ACTIVATIONS and proved(weight.size > 0)


@kernel(fused.fused_linear, dtypes=frozenset({float32}), when=_suits_linear)
def fused_linear(x: Tensor, weight: Tensor, bias: Any, residual: Any, activation: str) -> Tensor:
    *batch, features = x.shape
    if 0 in batch or not is_cpu_inference(x, weight, bias, residual):
        result = matmul(x, weight)
        return _finished(result if bias is None else native.add(result, bias), residual, activation)
    rows = layer(native.reshape(x, [-1, features]), weight, bias, residual, activation)
    return native.reshape(rows, [*batch, rows.shape[1]])


def _suits_convolve(x: Spec, weight: Spec, _bias: Any, _residual: Any, activation: str, *rest: Any) -> bool:
    *_, groups, channels_last = rest
    is_filled = proved(x.size > 0) and proved(weight.size > 0)
    return activation in _ACTIVATIONS and channels_last and proved(groups == 1) and is_filled


@kernel(fused.fused_convolve, dtypes=frozenset({float32}), when=_suits_convolve)
def fused_convolve(
    x: Tensor,
    weight: Tensor,
    bias: Any,
    residual: Any,
    activation: str,
    stride: Ints,
    padding: Pairs,
    dilation: Ints,
    groups: int,
    channels_last: bool,
) -> Tensor:
    if is_cpu_inference(x, weight, bias, residual):
        return convolved(x, weight, bias, residual, activation, stride, padding, dilation)
    result = convolve(x, weight, bias, stride, padding, dilation, groups, channels_last)
    return _finished(result, residual, activation)


def _finished(result: Tensor, residual: Any, activation: str) -> Tensor:
    return _ACTIVATIONS[activation](result if residual is None else native.add(result, residual))
