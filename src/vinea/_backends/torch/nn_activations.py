"""Activations. PyTorch's take the same arguments in the same order."""

from typing import Any

import torch
from torch.nn import functional

from vinea._backends.torch.backend import kernel, kernels
from vinea._backends.torch.tensors import COMPUTED, Tensor
from vinea._core.dtypes import REAL_FLOATING, DType
from vinea._ops.nn import activations, rectifiers, softmax

_SAME: dict[Any, Any] = {
    activations.sigmoid: torch.sigmoid,
    activations.logsigmoid: functional.logsigmoid,
    activations.silu: functional.silu,
    activations.softplus: functional.softplus,
    activations.mish: functional.mish,
    activations.elu: functional.elu,
    activations.selu: functional.selu,
    activations.celu: functional.celu,
    activations.glu: functional.glu,
    rectifiers.hardtanh: functional.hardtanh,
    rectifiers.relu6: functional.relu6,
    rectifiers.threshold: functional.threshold,
    rectifiers.leaky_relu: functional.leaky_relu,
    rectifiers.prelu: functional.prelu,
    rectifiers.hardsigmoid: functional.hardsigmoid,
    rectifiers.hardswish: functional.hardswish,
    rectifiers.hardshrink: functional.hardshrink,
    rectifiers.softshrink: functional.softshrink,
}
kernels(_SAME, dtypes=REAL_FLOATING)
kernel(rectifiers.relu, dtypes=COMPUTED)(torch.relu)


@kernel(activations.gelu)
def gelu(x: Tensor, approximate: str) -> Tensor:
    if approximate == "tanh" or not x.is_cpu or x.dtype == torch.float64 or not x.is_contiguous():
        return functional.gelu(x, approximate=approximate)
    # A contiguous tensor goes to oneDNN, which turns infinity into NaN. A view in another order does not.
    backwards = tuple(range(x.ndim))[::-1]
    view = x.permute(backwards)
    if view.is_contiguous():
        return (x * torch.special.ndtr(x.float())).to(x.dtype)
    return functional.gelu(view).permute(backwards)


@kernel(softmax.softmax)
def exponentials(x: Tensor, axis: int, dtype: DType) -> Tensor:
    return torch.softmax(x, axis)


@kernel(softmax.log_softmax)
def log_softmax(x: Tensor, axis: int, dtype: DType) -> Tensor:
    return torch.log_softmax(x, axis)
