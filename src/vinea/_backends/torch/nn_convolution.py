"""Convolutions."""

import torch
from torch.nn import functional

from vinea._backends.torch.backend import kernel
from vinea._core.dtypes import REAL_FLOATING
from vinea._ops.nn import convolution, transposed_convolution

Ints = tuple[int, ...]
Pairs = tuple[tuple[int, int], ...]


@kernel(convolution.convolve, dtypes=REAL_FLOATING)
def convolve(
    x: torch.Tensor,
    weight: torch.Tensor,
    bias: torch.Tensor | None,
    stride: Ints,
    padding: Pairs,
    dilation: Ints,
    groups: int,
    channels_last: bool,
) -> torch.Tensor:
    if channels_last:
        x, weight = x.movedim(-1, 1), weight.movedim((-1, -2), (0, 1))
    shared = [min(pair) for pair in padding]
    x = pad_beyond(x, padding, shared, 0)
    if (
        x.is_cpu
        and x.ndim == 4
        and _may_be_last(x, weight)
        and not is_ordinary(x, weight, stride, shared, dilation)
    ):
        x, weight = [item.clone(memory_format=torch.contiguous_format) for item in (x, weight)]
    result = _convolution(x, weight, bias, stride, shared, dilation, False, [0] * len(stride), groups)
    return result.movedim(1, -1) if channels_last else result


def _may_be_last(x: torch.Tensor, weight: torch.Tensor) -> bool:
    """Whether PyTorch may compute with channels last. A question about symbolic sizes would narrow them."""
    is_known = all([isinstance(size, int) for size in (*x.shape, *weight.shape)])
    return is_known and (x.stride(1) == 1 or weight.stride(1) == 1)


def is_ordinary(x: torch.Tensor, weight: torch.Tensor, stride: Ints, pads: list[int], dilation: Ints) -> bool:
    """Whether windows are single places or two fit along each axis, and none lies in the padding alone.

    With channels last, oneDNN crashes on some other convolutions, and gets some wrong.
    """
    spans = [(width - 1) * gap + 1 for width, gap in zip(weight.shape[2:], dilation, strict=True)]
    axes = zip(x.shape[2:], spans, stride, pads, strict=True)
    return all([(size >= span + step or span == step == 1) and pad < span for size, span, step, pad in axes])


def pad_beyond(x: torch.Tensor, padding: Pairs, shared: list[int], value: float) -> torch.Tensor:
    """Add what is left of `padding` when a kernel adds `shared` to both ends of each axis."""
    rest = [width - own for pair, own in zip(padding[::-1], shared[::-1], strict=True) for width in pair]
    return functional.pad(x, rest, value=value) if any(rest) else x


def _convolution(x: torch.Tensor, *arguments: object) -> torch.Tensor:
    if x.is_cpu and x.dtype in (torch.float16, torch.bfloat16):
        # On processors with AMX, oneDNN's kernels for these get some small images wrong.
        wide = [item.float() if isinstance(item, torch.Tensor) else item for item in (x, *arguments)]
        return torch.convolution(*wide).to(x.dtype)
    if not x.is_cuda:
        return torch.convolution(x, *arguments)
    # cuDNN rounds float32 to ten bits by default, and only this entry turns that off for one call.
    cudnn = torch.backends.cudnn
    deterministic = cudnn.deterministic or torch.are_deterministic_algorithms_enabled()
    return torch._convolution(x, *arguments, cudnn.benchmark, deterministic, cudnn.enabled, False)


@kernel(transposed_convolution.convolve_transposed, dtypes=REAL_FLOATING)
def convolve_transposed(
    x: torch.Tensor,
    weight: torch.Tensor,
    bias: torch.Tensor | None,
    stride: Ints,
    padding: Ints,
    output_padding: Ints,
    dilation: Ints,
    groups: int,
) -> torch.Tensor:
    return _convolution(x, weight, bias, stride, padding, dilation, True, output_padding, groups)
