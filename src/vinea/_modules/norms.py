"""Normalisation layers."""

from collections.abc import Sequence
from typing import Any, ClassVar

from vinea._core.dtypes import float32, int64, promote
from vinea._core.parameters import as_shape
from vinea._modules.initializers import Factory, counted
from vinea._modules.members import require_array
from vinea._modules.module import Module
from vinea._modules.weights import Statistic
from vinea._ops.casting import cast
from vinea._ops.comparison import where
from vinea._ops.creation import full
from vinea._ops.gradients import stop_gradient
from vinea._ops.nn import normalization
from vinea._ops.nn.spatial import batched, batched_like
from vinea._ops.reductions import mean, var
from vinea._ops.rules import is_empty, require_rank
from vinea._shapes import proved, require
from vinea.errors import ArgumentError


class _Affine(Module):
    def _create(self, make: Factory, shape: Any, affine: bool, bias: bool) -> None:
        self.weight = make.full(shape, 1) if affine else None
        self.bias = make.full(shape, 0) if affine and bias else None


class LayerNorm(_Affine):
    """`layer_norm` over the last axes."""

    def __init__(
        self,
        normalized_shape: int | Sequence[int],
        eps: float = 1e-5,
        elementwise_affine: bool = True,
        bias: bool = True,
        device: str | None = None,
        dtype: Any = None,
    ) -> None:
        self.normalized_shape, self.eps = as_shape(normalized_shape), eps
        self.elementwise_affine = elementwise_affine
        self._create(Factory(device, dtype), self.normalized_shape, elementwise_affine, bias)

    def forward(self, input: Any) -> Any:
        return normalization.layer_norm(input, self.normalized_shape, self.weight, self.bias, self.eps)


class RMSNorm(_Affine):
    """`rms_norm` over the last axes."""

    def __init__(
        self,
        normalized_shape: int | Sequence[int],
        eps: float | None = None,
        elementwise_affine: bool = True,
        device: str | None = None,
        dtype: Any = None,
    ) -> None:
        self.normalized_shape, self.eps = as_shape(normalized_shape), eps
        self.elementwise_affine = elementwise_affine
        self._create(Factory(device, dtype), self.normalized_shape, elementwise_affine, False)

    def forward(self, input: Any) -> Any:
        return normalization.rms_norm(input, self.normalized_shape, self.weight, self.eps)


class GroupNorm(_Affine):
    """`group_norm` over runs of channels."""

    def __init__(
        self,
        num_groups: int,
        num_channels: int,
        eps: float = 1e-5,
        affine: bool = True,
        device: str | None = None,
        dtype: Any = None,
        *,
        bias: bool = True,
    ) -> None:
        self.num_groups = counted("num_groups", num_groups, 1)
        self.num_channels = counted("num_channels", num_channels)
        if num_channels % num_groups:
            raise ArgumentError(f"{num_channels} channels do not divide into {num_groups} groups")
        self.eps, self.affine = eps, affine
        self._create(Factory(device, dtype), (num_channels,), affine, bias)

    def forward(self, input: Any) -> Any:
        return normalization.group_norm(input, self.num_groups, self.weight, self.bias, self.eps)


class _RunningNorm(_Affine):
    _rank: ClassVar[int]

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        device: str | None = None,
        dtype: Any = None,
        *,
        bias: bool = True,
    ) -> None:
        self.num_features = counted("num_features", num_features)
        self.eps, self.momentum = eps, momentum
        self.affine, self.track_running_stats = affine, track_running_stats
        make, shape = Factory(device, dtype), (num_features,)
        self._create(make, shape, affine, bias)
        self.running_mean = make.full(shape, 0, Statistic) if track_running_stats else None
        self.running_var = make.full(shape, 1, Statistic) if track_running_stats else None
        self.num_batches_tracked: Any = make.full((), 0, Statistic, int64) if track_running_stats else None

    def _is_updated_by(self, x: Any) -> bool:
        return (
            self.training and self.track_running_stats and self.running_mean is not None and not is_empty(x)
        )

    def _update(self, x: Any, axes: tuple[int, ...], share: Any) -> None:
        """Move the running statistics towards those of `x` over `axes`, averaged over the batch."""
        count = self.num_features
        require(x.shape[1] == count, lambda: f"the input has {x.shape[1]} channels, but the norm has {count}")
        values = stop_gradient(cast(x, promote(x.dtype, float32)))
        found = [mean(values, axis=axes), var(values, axis=axes, correction=1)]
        for name, new in zip(("running_mean", "running_var"), found, strict=True):
            old = getattr(self, name)
            moved = (1 - share) * old + share * (new if 0 in axes else mean(new, axis=0))
            if not proved(x.size > 0):
                moved = where(full((), x.size) > 0, moved, old)
            setattr(self, name, cast(moved, old.dtype))


class _BatchNorm(_RunningNorm):
    def forward(self, input: Any) -> Any:
        require_array("input", input)
        require_rank("input", input, 2 if self._rank == 1 else self._rank + 2, self._rank + 2)
        by_batch = self.training or self.running_mean is None
        running = (None, None) if by_batch else (self.running_mean, self.running_var)
        output = normalization.batch_norm(input, *running, self.weight, self.bias, by_batch, eps=self.eps)
        if self._is_updated_by(input):
            count = self.num_batches_tracked + 1
            exact = promote(input.dtype, float32)
            share = 1 / cast(count, exact) if self.momentum is None else self.momentum
            self._update(input, (0, *range(2, input.ndim)), share)
            self.num_batches_tracked = count
        return output


class _InstanceNorm(_RunningNorm):
    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = False,
        track_running_stats: bool = False,
        device: str | None = None,
        dtype: Any = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__(num_features, eps, momentum, affine, track_running_stats, device, dtype, bias=bias)

    def forward(self, input: Any) -> Any:
        require_array("input", input)
        x, by_input = batched(input, self._rank), self.training or not self.track_running_stats
        running = (None, None) if by_input else (self.running_mean, self.running_var)
        output = normalization.instance_norm(x, *running, self.weight, self.bias, by_input, eps=self.eps)
        if self._is_updated_by(x):
            self._update(x, tuple(range(2, x.ndim)), self.momentum or 0.0)
        return batched_like(output, input)


class BatchNorm1d(_BatchNorm):
    """`batch_norm` of `(batch, channels)` or `(batch, channels, length)`, which keeps running statistics.

    While `training`, a call moves them by `momentum` towards the batch's, or with None keeps their plain mean.
    """

    _rank = 1


class BatchNorm2d(_BatchNorm):
    """`BatchNorm1d` for `(batch, channels, height, width)`."""

    _rank = 2


class BatchNorm3d(_BatchNorm):
    """`BatchNorm1d` for `(batch, channels, depth, height, width)`."""

    _rank = 3


class InstanceNorm1d(_InstanceNorm):
    """`instance_norm` of `(batch, channels, length)`. The batch axis is optional."""

    _rank = 1


class InstanceNorm2d(_InstanceNorm):
    """`instance_norm` of `(batch, channels, height, width)`. The batch axis is optional."""

    _rank = 2


class InstanceNorm3d(_InstanceNorm):
    """`instance_norm` of `(batch, channels, depth, height, width)`. The batch axis is optional."""

    _rank = 3
