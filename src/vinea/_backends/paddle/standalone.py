"""Paddle's part of a model that is written as source. See `_backends.standalone`."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import paddle
from paddle import _C_ops as native

from vinea._backends.paddle.tensors import Tensor, place_of, positions, shaped
from vinea._backends.standalone.arrays import DType

REPLACES = ("DType",)
DROPPED = ()
OPERATORS = ()


def is_native(x: object) -> bool:
    return isinstance(x, paddle.Tensor)


def dtype_name(x: Tensor) -> str:
    return str(x.dtype).removeprefix("paddle.")


def from_numpy(array: Any) -> Tensor:
    array = np.array(array, order="C")
    # uint16 is how Paddle spells bfloat16 in NumPy.
    return paddle.to_tensor(array.view(np.uint16) if array.dtype.name == "bfloat16" else array)


def to_numpy(x: Tensor) -> Any:
    return (x.astype("float32") if x.dtype == paddle.bfloat16 else x).numpy()


def scalar(value: Any, dtype: DType) -> Tensor:
    return native.full([], value, getattr(paddle, dtype.name), place_of(None))


def arange(size: int) -> Tensor:
    return positions(size, place_of(None))


def stack(arrays: Sequence[Tensor]) -> Tensor:
    shape = [len(arrays), *arrays[0].shape]
    return shaped(arrays[0], shape) if 0 in shape else native.stack(list(arrays), 0)


class Model(paddle.nn.Layer):  # type: ignore[misc]
    """A layer whose `state_dict` has the source's keys."""

    def __init__(
        self,
        function: Callable[..., Any],
        weights: Mapping[str, Tensor],
        roles: Mapping[str, str],
        tied: Mapping[str, str],
    ) -> None:
        super().__init__()
        self._function = function
        self._names = tuple(weights)
        parameters = {
            name: paddle.base.framework.EagerParamBase.from_tensor(
                tensor, trainable=name not in roles and (tensor.is_floating_point() or tensor.is_complex())
            )
            for name, tensor in weights.items()
            if roles.get(name) in (None, "frozen")
        }
        for name in [*weights, *tied]:
            (owner, key), first = self._place(name), tied.get(name, name)
            if first in parameters:
                owner._parameters[key] = parameters[first]
            else:
                owner._buffers[key] = weights[first]
        self._non_persistable_buffer_names_set.update([name for name in roles if roles[name] == "constant"])

    def forward(self, /, *args: Any, **kwargs: Any) -> Any:
        places = {name: self._place(name) for name in self._names}
        weights = {
            name: (owner._parameters if key in owner._parameters else owner._buffers)[key]
            for name, (owner, key) in places.items()
        }
        return self._function(weights, *args, **kwargs)

    def _place(self, name: str) -> tuple[Any, str]:
        """Return the sublayer that holds a weight, and its name there."""
        *path, key = name.split(".")
        layer = self
        for part in path:
            if part not in layer._sub_layers:
                layer._sub_layers[part] = paddle.nn.Layer()
            layer = layer._sub_layers[part]
        return layer, key
