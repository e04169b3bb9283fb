"""A lowered program as a `paddle.nn.Layer`."""

from collections.abc import Callable
from typing import Any

import paddle

from vinea._backends.held import untied, wrong_weight
from vinea._backends.paddle.tensors import Tensor
from vinea._core.backend import Runnable


class ProgramLayer(paddle.nn.Layer):  # type: ignore[misc]
    """Runs a program on the weights that it holds at each call.

    The source's parameters are parameters and the others are buffers, in sublayers that follow their dotted names.
    """

    def __init__(self, runnable: Runnable) -> None:
        super().__init__()
        # In a closure, so that a deep copy of the layer shares the program and copies only the weights.
        call = runnable.call
        self._run_program: Callable[..., Any] = lambda *args: call(*args)
        parameters = runnable.trainable | runnable.frozen
        tensors = {
            name: _as_parameter(weight, name in runnable.trainable) if name in parameters else weight
            for name, weight in runnable.weights.items()
        }
        for name in [*tensors, *runnable.aliases]:
            original = runnable.aliases.get(name, name)
            self._hold(name, tensors[original], original in parameters)
        self._non_persistable_buffer_names_set.update(runnable.derived)
        self._weight_specs = tuple(
            (name, name.split("."), list(tensor.shape), tensor.dtype) for name, tensor in tensors.items()
        )
        self._ties = tuple((alias, name) for alias, name in runnable.aliases.items() if name in parameters)

    def forward(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._run_program(list(self._vinea_weights().values()), args, kwargs)

    def _vinea_weights(self) -> dict[str, Tensor]:
        weights = {}
        for name, path, shape, dtype in self._weight_specs:
            tensor = weights[name] = self._held(path)
            if tensor is None or tensor.dtype != dtype or tensor.shape != shape:
                found = None if tensor is None else (tensor.dtype, tensor.shape)
                raise wrong_weight(name, (dtype, shape), found)
        for alias, name in self._ties:
            if self._held(alias.split(".")) is not weights[name]:
                raise untied(alias, name)
        return weights

    def _hold(self, name: str, tensor: Tensor, is_parameter: bool) -> None:
        *path, key = name.split(".")
        layer = self
        # Straight into the tables: a source's names may be those of a layer's own methods.
        for part in path:
            if part not in layer._sub_layers:
                layer._sub_layers[part] = paddle.nn.Layer()
            layer = layer._sub_layers[part]
        (layer._parameters if is_parameter else layer._buffers)[key] = tensor

    def _held(self, path: list[str]) -> Any:
        layer = self
        for part in path[:-1]:
            layer = layer._sub_layers[part]
        tensor = layer._parameters.get(path[-1])
        return layer._buffers.get(path[-1]) if tensor is None else tensor


def _as_parameter(weight: Tensor, trainable: bool) -> Tensor:
    learns = trainable and (weight.is_floating_point() or weight.is_complex())
    return paddle.base.framework.EagerParamBase.from_tensor(weight, trainable=learns)
