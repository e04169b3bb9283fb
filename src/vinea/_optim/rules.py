"""The update rules. Names, defaults and results are those of `torch.optim` where it has the optimiser."""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

from vinea._ops.adam import adam_step, moments
from vinea._ops.arithmetic import maximum
from vinea._ops.casting import cast
from vinea._ops.comparison import where
from vinea._ops.creation import ones_like
from vinea._ops.transcendental import expm1, sqrt
from vinea._optim.clipping import norm_of
from vinea._optim.optimizer import Optimizer, Step, decay_of
from vinea._optim.settings import number
from vinea.errors import ArgumentError


@dataclass(frozen=True)
class SGD(Optimizer):
    """Stochastic gradient descent, with momentum if asked.

    Args:
        lr: The learning rate: a number, a 0-d array, or a schedule.
        decays: Says from a parameter's dotted path whether `weight_decay` applies to it.

    >>> optimizer = vn.optim.SGD(lr=0.5)
    >>> params = {"w": np.array([1.0, 2.0])}
    >>> params, state = optimizer.update(params, {"w": np.ones(2)}, optimizer.init(params))
    >>> params
    {'w': array([0.5, 1.5])}
    """

    momentum: float = 0.0
    dampening: float = 0.0
    weight_decay: float = 0.0
    nesterov: bool = False
    _: KW_ONLY
    decays: Callable[[str], bool] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("momentum", "dampening", "weight_decay"):
            self._check(name)
        if self.nesterov and (not self.momentum or self.dampening):
            raise ArgumentError("nesterov needs a momentum above 0, and no dampening")

    def _statistics(self) -> tuple[str, ...]:
        return ("momentum_buffer",) if self.momentum else ()

    def _shared(self, taken: Any, lr: Any) -> Any:
        # The first gradient enters undamped.
        return 1 - self.dampening * cast(taken > 0, taken.dtype) if self.dampening else None

    def _next(self, path: str, weight: Any, gradient: Any, step: Step, *statistics: Any) -> tuple[Any, ...]:
        gradient = _decayed(gradient, weight, decay_of(path, self.weight_decay, self.decays))
        if not statistics:
            return (weight - step.lr * gradient,)
        velocity = self.momentum * statistics[0] + (step.shared * gradient if self.dampening else gradient)
        direction = gradient + self.momentum * velocity if self.nesterov else velocity
        return weight - step.lr * direction, velocity


@dataclass(frozen=True)
class _Moments(Optimizer):
    """Keeps running means of the gradient and of its square."""

    betas: tuple[float, float] = (0.9, 0.999)
    eps: float = 1e-8
    weight_decay: float = 0.0
    _: KW_ONLY
    decays: Callable[[str], bool] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.betas, (tuple, list)) or len(self.betas) != 2:
            raise ArgumentError(f"betas must be two numbers, not {self.betas!r}")
        object.__setattr__(self, "betas", tuple([number("each beta", beta, below=1) for beta in self.betas]))
        self._check("eps")
        self._check("weight_decay")

    def _statistics(self) -> tuple[str, ...]:
        return ("exp_avg", "exp_avg_sq")

    def _shared(self, taken: Any, lr: Any) -> Any:
        """Return the scale and the `eps` that correct both means for starting at zero."""
        # 1 - beta**t, which in float32 would lose half of its digits for a beta near 1.
        first, second = [
            -expm1((taken + 1) * math.log(beta)) if beta else ones_like(taken) for beta in self.betas
        ]
        return sqrt(second) / first, self.eps * sqrt(second)


@dataclass(frozen=True)
class Adam(_Moments):
    """Adam. `weight_decay` adds to the gradient; `AdamW` keeps it apart.

    Args:
        lr: The learning rate: a number, a 0-d array, or a schedule.
        decays: Says from a parameter's dotted path whether `weight_decay` applies to it.
    """

    amsgrad: bool = False

    def _statistics(self) -> tuple[str, ...]:
        return (*super()._statistics(), *["max_exp_avg_sq"] * bool(self.amsgrad))

    def _next(self, path: str, weight: Any, gradient: Any, step: Step, *statistics: Any) -> tuple[Any, ...]:
        if decay := decay_of(path, self.weight_decay, self.decays):
            weight, gradient = self._decay(weight, gradient, decay, step.lr)
        (scale, eps), (mean, square) = step.shared, statistics[:2]
        if not self.amsgrad:
            return tuple(adam_step(weight, gradient, mean, square, step.lr * scale, eps, *self.betas))
        mean, square = moments(gradient, mean, square, *self.betas)
        largest = maximum(square, statistics[2])
        return weight - (step.lr * scale) * (mean / (sqrt(largest) + eps)), mean, square, largest

    def _decay(self, weight: Any, gradient: Any, decay: float, lr: Any) -> tuple[Any, Any]:
        return weight, _decayed(gradient, weight, decay)


@dataclass(frozen=True)
class AdamW(Adam):
    """Adam with decoupled weight decay: each step first multiplies a parameter by `1 - lr * weight_decay`."""

    weight_decay: float = 0.01

    def _decay(self, weight: Any, gradient: Any, decay: float, lr: Any) -> tuple[Any, Any]:
        return weight * (1 - lr * decay), gradient


@dataclass(frozen=True)
class LAMB(_Moments):
    """AdamW's direction, scaled to the norm of each parameter (arXiv:1904.00962, algorithm 2).

    The scale is 1 where the parameter or the direction is all zeros.
    """

    eps: float = 1e-6

    def _next(self, path: str, weight: Any, gradient: Any, step: Step, *statistics: Any) -> tuple[Any, ...]:
        mean, square = moments(gradient, statistics[0], statistics[1], *self.betas)
        scale, eps = step.shared
        decay = decay_of(path, self.weight_decay, self.decays)
        direction = _decayed(scale * (mean / (sqrt(square) + eps)), weight, decay)
        return weight - (step.lr * _trust(norm_of(weight), norm_of(direction))) * direction, mean, square


@dataclass(frozen=True)
class LARS(Optimizer):
    """Momentum with a rate for each parameter (arXiv:1708.03888, algorithm 1).

    That rate is `trust_coefficient * |w| / (|g| + weight_decay * |w|)`, or 1 where either part is 0.
    """

    momentum: float = 0.9
    weight_decay: float = 0.0
    trust_coefficient: float = 0.001
    _: KW_ONLY
    decays: Callable[[str], bool] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("momentum", "weight_decay", "trust_coefficient"):
            self._check(name)

    def _statistics(self) -> tuple[str, ...]:
        return ("momentum_buffer",)

    def _next(self, path: str, weight: Any, gradient: Any, step: Step, *statistics: Any) -> tuple[Any, ...]:
        decay, size = decay_of(path, self.weight_decay, self.decays), norm_of(weight)
        rate = step.lr * _trust(size, norm_of(gradient) + decay * size, self.trust_coefficient)
        velocity = self.momentum * statistics[0] + rate * _decayed(gradient, weight, decay)
        return weight - velocity, velocity


def _decayed(gradient: Any, weight: Any, decay: float) -> Any:
    return gradient + decay * weight if decay else gradient


def _trust(size: Any, change: Any, coefficient: float = 1.0) -> Any:
    is_blank = (size == 0) | (change == 0)
    return where(is_blank, 1.0, coefficient * size / where(is_blank, 1.0, change))
