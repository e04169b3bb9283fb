"""Example inputs as they are put together, each with its dims."""

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from vinea._core.backend import NumpyArray
from vinea._core.nest import leaves
from vinea._core.registry import get_backend
from vinea._shapes import Dim, Guard, Size, roots

#: Takes a dim as the model suggests it, and returns it with the range that the user wants.
Adjust = Callable[[Dim], Dim]


class Axis(NamedTuple):
    """An axis as it is declared, and its size in the example."""

    size: Size
    example: int


class Inputs:
    """The keyword arguments of one function.

    Attributes:
        takes: The names of its parameters.
        values: The arguments so far: tensors, and options that stay fixed.
        axes: The `dynamic_shapes` of the tensors.
        checks: Conditions on several dims, which no one range can state.
    """

    def __init__(self, function: Callable[..., Any], adjust: Adjust) -> None:
        self.takes = list(inspect.signature(function).parameters)
        self.values: dict[str, Any] = {}
        self.axes: dict[str, Any] = {}
        self.checks: list[Guard] = []
        self.generator = np.random.default_rng(0)
        self.adjust = adjust

    def axis(self, suggested: Dim, preferred: int) -> Axis:
        dim = self.adjust(suggested)
        example = int(min(max(preferred, dim.min), dim.bounds[1]))
        return Axis(example if dim.min == dim.max else dim, example)

    def add(self, name: str, array: NumpyArray, *axes: Axis | int) -> None:
        self.values[name], self.axes[name] = as_tensor(array), free_axes(*axes)

    def add_noise(self, name: str, *axes: Axis | int) -> None:
        self.add(name, self.noise(*axes), *axes)

    def noise(self, *axes: Axis | int) -> NumpyArray:
        shape = [axis.example if isinstance(axis, Axis) else axis for axis in axes]
        return self.generator.standard_normal(shape, np.float32)

    def tokens(self, config: Any, batch: int, length: int) -> NumpyArray:
        ordinary = np.setdiff1d(np.arange(config.vocab_size), [padding_token(config)])
        return self.generator.choice(ordinary, (batch, length)).astype(np.int64)

    def free_dims(self) -> set[str]:
        return {dim.name for size in leaves(self.axes) for dim in roots(size)}

    def finished(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """Return the keyword arguments, in the function's own order, and their `dynamic_shapes`."""
        names = [name for name in dict.fromkeys([*self.takes, *self.values]) if name in self.values]
        return {name: self.values[name] for name in names}, {name: self.axes.get(name) for name in names}


def as_tensor(array: NumpyArray) -> Any:
    return get_backend("torch").from_numpy(array)


def free_axes(*axes: Axis | int) -> dict[int, Size]:
    return {
        place: axis.size
        for place, axis in enumerate(axes)
        if isinstance(axis, Axis) and not isinstance(axis.size, int)
    }


def setting(config: Any, *names: str) -> Any:
    """Return the first of these settings that the config has."""
    return next((value for name in names if (value := getattr(config, name, None))), None)


def part_of(config: Any, *names: str) -> Any:
    """Return the config of one part of a model, if it has one of its own."""
    return setting(config, *[name for name in names if name in config.sub_configs]) or config


def padding_token(config: Any) -> int:
    token = getattr(config, "pad_token_id", None)
    return token if isinstance(token, int) and 0 <= token < config.vocab_size else 0


def position_limit(model: Any, config: Any, *own_names: str) -> int | None:
    """Return how many tokens the model has positions for, if there is a limit."""
    limit = setting(config, *own_names, "max_position_embeddings")
    if not isinstance(limit, int) or limit < 1:
        return None
    for name, module in model.named_modules():
        padding = getattr(module, "padding_idx", None)
        # A table of positions that has a row for padding counts from the row after it.
        if name.endswith("position_embeddings") and padding is not None and module.num_embeddings == limit:
            return int(limit - padding - 1)
    return limit


def decoder_limit(model: Any, config: Any) -> int | None:
    return position_limit(model, config, "max_target_positions", "max_decoder_position_embeddings")
