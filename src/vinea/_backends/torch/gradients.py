"""Kernels that change gradients."""

from collections.abc import Sequence
from typing import Any, NoReturn

import torch

from vinea._backends.torch.backend import kernel
from vinea._backends.torch.tensors import Tensor
from vinea._ops import gradients

kernel(gradients.stop_gradient, validates=True)(lambda x: x.detach())


class _Refusing(torch.autograd.Function):  # type: ignore[misc]
    generate_vmap_rule = True

    @staticmethod
    def forward(_reason: str, x: Tensor, *_sources: Tensor) -> Tensor:
        return x.view_as(x)

    @staticmethod
    def setup_context(context: Any, inputs: tuple[Any, ...], _output: Tensor) -> None:
        context.reason = inputs[0]

    @staticmethod
    def backward(context: Any, _gradient: Tensor) -> NoReturn:
        raise gradients.unknown_gradient(context.reason)


@kernel(gradients.refuse_gradient, differentiable=False)
def refuse_gradient(x: Tensor, sources: Sequence[Tensor], reason: str) -> Tensor:
    if torch.compiler.is_dynamo_compiling() and not any([item.requires_grad for item in (x, *sources)]):
        return x
    return _Refusing.apply(reason, x, *sources)
