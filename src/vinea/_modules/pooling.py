"""Pooling layers."""

from collections.abc import Sequence
from dataclasses import dataclass

from vinea._modules.activations import Stateless
from vinea._modules.convolutions import PerAxis
from vinea._ops.nn import adaptive_pooling, fixed_pooling


@dataclass(eq=False, repr=False)
class _Pool(Stateless):
    kernel_size: PerAxis
    stride: PerAxis | None = None
    padding: PerAxis = 0


@dataclass(eq=False, repr=False)
class _MaxPool(_Pool):
    dilation: PerAxis = 1
    return_indices: bool = False
    ceil_mode: bool = False


@dataclass(eq=False, repr=False)
class _AvgPool(_Pool):
    ceil_mode: bool = False
    count_include_pad: bool = True


@dataclass(eq=False, repr=False)
class _AdaptivePool(Stateless):
    output_size: int | Sequence[int | None]


@dataclass(eq=False, repr=False)
class _AdaptiveMaxPool(_AdaptivePool):
    return_indices: bool = False


class MaxPool1d(_MaxPool):
    """`max_pool1d` as a layer."""

    _function = fixed_pooling.max_pool1d


class MaxPool2d(_MaxPool):
    """`max_pool2d` as a layer."""

    _function = fixed_pooling.max_pool2d


class MaxPool3d(_MaxPool):
    """`max_pool3d` as a layer."""

    _function = fixed_pooling.max_pool3d


class AvgPool1d(_AvgPool):
    """`avg_pool1d` as a layer."""

    _function = fixed_pooling.avg_pool1d


@dataclass(eq=False, repr=False)
class AvgPool2d(_AvgPool):
    """`avg_pool2d` as a layer."""

    divisor_override: int | None = None
    _function = fixed_pooling.avg_pool2d


@dataclass(eq=False, repr=False)
class AvgPool3d(_AvgPool):
    """`avg_pool3d` as a layer."""

    divisor_override: int | None = None
    _function = fixed_pooling.avg_pool3d


class AdaptiveMaxPool1d(_AdaptiveMaxPool):
    """`adaptive_max_pool1d` as a layer."""

    _function = adaptive_pooling.adaptive_max_pool1d


class AdaptiveMaxPool2d(_AdaptiveMaxPool):
    """`adaptive_max_pool2d` as a layer."""

    _function = adaptive_pooling.adaptive_max_pool2d


class AdaptiveMaxPool3d(_AdaptiveMaxPool):
    """`adaptive_max_pool3d` as a layer."""

    _function = adaptive_pooling.adaptive_max_pool3d


class AdaptiveAvgPool1d(_AdaptivePool):
    """`adaptive_avg_pool1d` as a layer."""

    _function = adaptive_pooling.adaptive_avg_pool1d


class AdaptiveAvgPool2d(_AdaptivePool):
    """`adaptive_avg_pool2d` as a layer."""

    _function = adaptive_pooling.adaptive_avg_pool2d


class AdaptiveAvgPool3d(_AdaptivePool):
    """`adaptive_avg_pool3d` as a layer."""

    _function = adaptive_pooling.adaptive_avg_pool3d
