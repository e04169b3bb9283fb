"""A lowered program as a `paddle.nn.Layer`."""

from typing import Any

import paddle

from vinea._core.backend import Runnable
from vinea.errors import InputError


class ProgramLayer(paddle.nn.Layer):  # type: ignore[misc]
    """Runs a program on the weights that it holds now.

    Trainable weights are parameters and the others are buffers, in sublayers that follow their dotted names.
    """

    def __init__(self, runnable: Runnable) -> None:
        super().__init__()
        # A closure, since a layer is copied attribute by attribute and the program is shared.
        call = runnable.call
        self._vinea_call = lambda *args: call(*args)
        tensors = {
            name: _as_parameter(weight) if name in runnable.trainable else weight.detach()
            for name, weight in runnable.weights.items()
        }
        self._vinea_slots = [
            (name, *self._hold(name, tensor, name in runnable.trainable), list(tensor.shape), tensor.dtype)
            for name, tensor in tensors.items()
        ]
        for alias, name in runnable.aliases.items():
            self._hold(alias, tensors[name], name in runnable.trainable)

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        weights = [table[key] for _, table, key, _, _ in self._vinea_slots]
        for weight, (name, _, _, shape, dtype) in zip(weights, self._vinea_slots, strict=True):
            if weight.dtype is not dtype or weight.shape != shape:
                raise InputError(
                    f"the weight {name!r} must be {dtype}{shape}, but is {weight.dtype}{list(weight.shape)}; "
                    "to change a program's dtypes or sizes, export it again"
                )
        return self._vinea_call(weights, args, kwargs)

    def _hold(self, name: str, tensor: Any, trainable: bool) -> tuple[dict[str, Any], str]:
        """Store a weight under its name, and return the table and key that will always have it."""
        *path, key = name.split(".")
        layer = self
        # Straight into the tables: a source's names may be those of a layer's own methods.
        for part in path:
            if part not in layer._sub_layers:
                layer._sub_layers[part] = paddle.nn.Layer()
            layer = layer._sub_layers[part]
        table = layer._parameters if trainable else layer._buffers
        table[key] = tensor
        return table, key


def _as_parameter(weight: Any) -> Any:
    """Return a parameter with its own memory, since an optimiser writes to it."""
    return paddle.base.framework.EagerParamBase.from_tensor(weight.detach().clone())
