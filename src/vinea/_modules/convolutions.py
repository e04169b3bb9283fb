"""Convolution layers."""

import math
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from vinea._modules.initializers import Factory, counted
from vinea._modules.members import require_array
from vinea._modules.module import Module
from vinea._ops.nn import convolution, transposed_convolution
from vinea._ops.nn.padding import pad
from vinea._ops.nn.spatial import per_axis, span_of
from vinea._ops.rules import require_rank
from vinea._shapes import require
from vinea.errors import ArgumentError

PerAxis = int | Sequence[int]
_MODES = ("zeros", "reflect", "replicate", "circular")


class _Convolving(Module):
    _rank: ClassVar[int]
    _function: ClassVar[Callable[..., Any]]

    def _configure(
        self, channels: tuple[int, int], kernel_size: PerAxis, stride: PerAxis, dilation: PerAxis, groups: int
    ) -> None:
        self.in_channels = counted("in_channels", channels[0])
        self.out_channels = counted("out_channels", channels[1])
        self.kernel_size: Any = per_axis("kernel_size", kernel_size, self._rank, 1)
        self.stride = per_axis("stride", stride, self._rank, 1)
        self.dilation = per_axis("dilation", dilation, self._rank, 1)
        self.groups = counted("groups", groups, 1)
        if self.in_channels % groups or self.out_channels % groups:
            raise ArgumentError(
                f"{channels[0]} and {channels[1]} channels do not both divide into {groups} groups"
            )

    def _create(self, make: Factory, first: int, second: int, bias: bool) -> None:
        shape = (first, second // self.groups, *self.kernel_size)
        self.weight = make.uniform(shape, math.prod(shape[1:]))
        self.bias = make.uniform((self.out_channels,), math.prod(shape[1:])) if bias else None


class _Conv(_Convolving):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: PerAxis,
        stride: PerAxis = 1,
        padding: PerAxis | str = 0,
        dilation: PerAxis = 1,
        groups: int = 1,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: str | None = None,
        dtype: Any = None,
        *,
        key: Any = None,
    ) -> None:
        self._configure((in_channels, out_channels), kernel_size, stride, dilation, groups)
        if padding_mode not in _MODES:
            raise ArgumentError(f"padding_mode must be one of {', '.join(_MODES)}, not {padding_mode!r}")
        if isinstance(padding, str) and padding not in ("same", "valid"):
            raise ArgumentError(f"padding must be integers, 'valid' or 'same', got {padding!r}")
        self.padding: Any = (
            padding if isinstance(padding, str) else per_axis("padding", padding, self._rank, 0)
        )
        self.padding_mode = padding_mode
        self._create(Factory(device, dtype, key, 2), out_channels, in_channels, bias)

    def forward(self, input: Any) -> Any:
        padding = self.padding
        if self.padding_mode != "zeros" and padding != "valid":
            input, padding = self._padded(input), 0
        return type(self)._function(
            input, self.weight, self.bias, self.stride, padding, self.dilation, self.groups
        )

    def _padded(self, x: Any) -> Any:
        require_array("input", x)
        require_rank("input", x, self._rank + 1, self._rank + 2)
        if self.padding == "same":
            pairs = convolution.same_padding(
                x.shape[-self._rank :], self.kernel_size, self.stride, self.dilation
            )
        else:
            pairs = tuple([(width, width) for width in self.padding])
        return pad(x, [width for pair in reversed(pairs) for width in pair], self.padding_mode)


class _ConvTranspose(_Convolving):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: PerAxis,
        stride: PerAxis = 1,
        padding: PerAxis = 0,
        output_padding: PerAxis = 0,
        groups: int = 1,
        bias: bool = True,
        dilation: PerAxis = 1,
        padding_mode: str = "zeros",
        device: str | None = None,
        dtype: Any = None,
        *,
        key: Any = None,
    ) -> None:
        self._configure((in_channels, out_channels), kernel_size, stride, dilation, groups)
        if padding_mode != "zeros":
            raise ArgumentError(f"a transposed convolution pads with zeros only, not {padding_mode!r}")
        self.padding = per_axis("padding", padding, self._rank, 0)
        self.output_padding = per_axis("output_padding", output_padding, self._rank, 0)
        self._create(Factory(device, dtype, key, 2), in_channels, out_channels, bias)

    def forward(self, input: Any, output_size: Sequence[int] | None = None) -> Any:
        extra = self.output_padding if output_size is None else self._padding_to_reach(input, output_size)
        options = (self.stride, self.padding, extra, self.groups, self.dilation)
        return type(self)._function(input, self.weight, self.bias, *options)

    def _padding_to_reach(self, x: Any, output_size: Sequence[int]) -> list[Any]:
        require_array("input", x)
        require_rank("input", x, self._rank + 1, self._rank + 2)
        if len(output_size) not in (self._rank, x.ndim):
            raise ArgumentError(f"output_size must have {self._rank} or {x.ndim} sizes, got {output_size}")
        extra = []
        for axis in range(-self._rank, 0):
            reach = span_of(self.kernel_size[axis], self.dilation[axis])
            least = (x.shape[axis] - 1) * self.stride[axis] - 2 * self.padding[axis] + reach
            extra.append(output_size[axis] - least)
            require(
                (extra[-1] >= 0) & (extra[-1] < self.stride[axis]),
                lambda: f"an input of shape {x.shape} cannot give the output_size {output_size}",
            )
        return extra


class Conv1d(_Conv):
    """`conv1d` with a `weight` of shape `(out_channels, in_channels / groups, *kernel_size)`."""

    _rank, _function = 1, convolution.conv1d


class Conv2d(_Conv):
    """`conv2d` with a `weight` of shape `(out_channels, in_channels / groups, *kernel_size)`."""

    _rank, _function = 2, convolution.conv2d


class Conv3d(_Conv):
    """`conv3d` with a `weight` of shape `(out_channels, in_channels / groups, *kernel_size)`."""

    _rank, _function = 3, convolution.conv3d


class ConvTranspose1d(_ConvTranspose):
    """`conv_transpose1d` with a `weight` of shape `(in_channels, out_channels / groups, *kernel_size)`."""

    _rank, _function = 1, transposed_convolution.conv_transpose1d


class ConvTranspose2d(_ConvTranspose):
    """`conv_transpose2d` with a `weight` of shape `(in_channels, out_channels / groups, *kernel_size)`."""

    _rank, _function = 2, transposed_convolution.conv_transpose2d


class ConvTranspose3d(_ConvTranspose):
    """`conv_transpose3d` with a `weight` of shape `(in_channels, out_channels / groups, *kernel_size)`."""

    _rank, _function = 3, transposed_convolution.conv_transpose3d
