"""Activation layers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

from vinea._modules.initializers import Factory, counted
from vinea._modules.module import Module
from vinea._ops import transcendental
from vinea._ops.nn import activations, rectifiers, softmax


class Stateless(Module):
    """A function as a layer. A subclass is a dataclass whose fields are the function's options."""

    _function: ClassVar[Callable[..., Any]]

    def forward(self, input: Any) -> Any:
        names = getattr(type(self), "__match_args__", ())
        return type(self)._function(input, **{name: getattr(self, name) for name in names})


class PReLU(Module):
    """`prelu` with a `weight` of one slope, or of one for each channel."""

    def __init__(
        self, num_parameters: int = 1, init: float = 0.25, device: str | None = None, dtype: Any = None
    ) -> None:
        self.num_parameters = counted("num_parameters", num_parameters, 1)
        self.weight = Factory(device, dtype).full((num_parameters,), init)

    def forward(self, input: Any) -> Any:
        return rectifiers.prelu(input, self.weight)


class ReLU(Stateless):
    """`relu` as a layer."""

    _function = rectifiers.relu


class ReLU6(Stateless):
    """`relu6` as a layer."""

    _function = rectifiers.relu6


@dataclass(eq=False, repr=False)
class LeakyReLU(Stateless):
    """`leaky_relu` as a layer."""

    negative_slope: float = 0.01
    _function = rectifiers.leaky_relu


@dataclass(eq=False, repr=False)
class Hardtanh(Stateless):
    """`hardtanh` as a layer."""

    min_val: float = -1.0
    max_val: float = 1.0
    _function = rectifiers.hardtanh


class Hardsigmoid(Stateless):
    """`hardsigmoid` as a layer."""

    _function = rectifiers.hardsigmoid


class Hardswish(Stateless):
    """`hardswish` as a layer."""

    _function = rectifiers.hardswish


@dataclass(eq=False, repr=False)
class ELU(Stateless):
    """`elu` as a layer."""

    alpha: float = 1.0
    _function = activations.elu


@dataclass(eq=False, repr=False)
class CELU(Stateless):
    """`celu` as a layer."""

    alpha: float = 1.0
    _function = activations.celu


class SELU(Stateless):
    """`selu` as a layer."""

    _function = activations.selu


@dataclass(eq=False, repr=False)
class GELU(Stateless):
    """`gelu` as a layer."""

    approximate: str = "none"
    _function = activations.gelu


class SiLU(Stateless):
    """`silu` as a layer."""

    _function = activations.silu


class Mish(Stateless):
    """`mish` as a layer."""

    _function = activations.mish


class Sigmoid(Stateless):
    """`sigmoid` as a layer."""

    _function = activations.sigmoid


class LogSigmoid(Stateless):
    """`logsigmoid` as a layer."""

    _function = activations.logsigmoid


class Tanh(Stateless):
    """`tanh` as a layer."""

    _function = transcendental.tanh


@dataclass(eq=False, repr=False)
class Softplus(Stateless):
    """`softplus` as a layer."""

    beta: float = 1.0
    threshold: float = 20.0
    _function = activations.softplus


class Softsign(Stateless):
    """`softsign` as a layer."""

    _function = activations.softsign


@dataclass(eq=False, repr=False)
class GLU(Stateless):
    """`glu` as a layer."""

    axis: int = -1
    _function = activations.glu


@dataclass(eq=False, repr=False)
class Softmax(Stateless):
    """`softmax` as a layer."""

    axis: int | None = None
    _function = softmax.softmax


@dataclass(eq=False, repr=False)
class LogSoftmax(Stateless):
    """`log_softmax` as a layer."""

    axis: int | None = None
    _function = softmax.log_softmax
