"""Adam's arithmetic, in few passes and little new memory."""

from typing import Any

import torch

from vinea._backends.torch.backend import kernel
from vinea._backends.torch.tensors import Tensor, is_followed
from vinea._core.dtypes import HALF, REAL_FLOATING
from vinea._ops import adam

# From this many elements, fresh memory costs more than asking whether it may be reused.
_LARGE = 1 << 13


def _is_uniform(weight: Any, g: Any, mean: Any, square: Any, rate: Any, eps: Any, *_betas: Any) -> Any:
    return weight.shape == g.shape == mean.shape == square.shape and rate.ndim == eps.ndim == 0


@kernel(adam.adam_step, dtypes=REAL_FLOATING - HALF, when=_is_uniform)
def adam_step(
    weight: Tensor,
    g: Tensor,
    mean: Tensor,
    square: Tensor,
    rate: Tensor,
    eps: Tensor,
    first: Any,
    second: Any,
) -> tuple[Tensor, Tensor, Tensor]:
    operands = (weight, g, mean, square, rate, eps)
    mean = torch.lerp(mean, g, 1 - first)
    if torch.compiler.is_compiling() or weight.numel() < _LARGE or any([is_followed(x) for x in operands]):
        square = torch.addcmul(square * second, g, g, value=1 - second)
        return torch.addcmul(weight, mean / (square.sqrt() + eps), rate, value=-1), mean, square
    square = (square * second).addcmul_(g, g, value=1 - second)
    spare = square.sqrt().add_(eps)
    torch.div(mean, spare, out=spare)
    return torch.addcmul(weight, spare, rate, value=-1, out=spare), mean, square
