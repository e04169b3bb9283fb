"""Kernels that change gradients."""

from collections.abc import Sequence
from typing import Any, NoReturn

import paddle
from paddle import _C_ops as native

from vinea._backends.paddle.backend import kernel
from vinea._backends.paddle.tensors import Tensor
from vinea._ops import gradients

kernel(gradients.stop_gradient, validates=True)(lambda x: x.detach())


class _Refusing(paddle.autograd.PyLayer):  # type: ignore[misc]
    @staticmethod
    def forward(context: Any, reason: str, x: Tensor, *_sources: Tensor) -> Tensor:
        context.reason = reason
        return native.assign(x)

    @staticmethod
    def backward(context: Any, _gradient: Tensor) -> NoReturn:
        raise gradients.unknown_gradient(context.reason)


@kernel(gradients.refuse_gradient, differentiable=False)
def refuse_gradient(x: Tensor, sources: Sequence[Tensor], reason: str) -> Tensor:
    return x if all([item.stop_gradient for item in (x, *sources)]) else _Refusing.apply(reason, x, *sources)
