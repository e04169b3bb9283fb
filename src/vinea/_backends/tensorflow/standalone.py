"""TensorFlow's part of a model that is written as source. See `_backends.standalone`."""

import contextlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from vinea._backends.standalone.arrays import DType
from vinea._backends.standalone.control import Arrays, Function
from vinea._backends.tensorflow import control
from vinea._backends.tensorflow.helpers import Tensor

REPLACES = ("DType", "placed_on")
DROPPED = ()
OPERATORS = ()

compiled_cond = control.cond
compiled_while_loop = control.while_loop


def placed_on(device: None) -> contextlib.AbstractContextManager[None]:
    """New tensors go to TensorFlow's default device."""
    return contextlib.nullcontext()


def is_native(x: object) -> bool:
    return isinstance(x, (tf.Tensor, tf.Variable))


def is_concrete(x: Tensor) -> bool:
    return not tf.is_symbolic_tensor(x)


def from_numpy(array: Any) -> Tensor:
    # TensorFlow may keep the buffer that it is given, so it gets one that nobody else has.
    return tf.constant(np.array(array, order="C"))


def scalar(value: Any, dtype: DType, like: Any = None) -> Tensor:
    # By way of NumPy: TensorFlow's cache of Python's scalars takes -0.0 for 0.0.
    return tf.constant(np.array(value, dtype.name))


def arange(size: int) -> Tensor:
    return tf.range(size, dtype=tf.int64)


def stack(arrays: Sequence[Tensor]) -> Tensor:
    return tf.stack(arrays)


def compiled_scan(carry: Arrays, xs: Arrays, length: int, rows: Any, step: Function) -> Arrays:
    if length == 0:
        return (*carry, *[tf.zeros((0, *shape), dtype.name) for shape, dtype in rows])
    return control.scan(carry, xs, length, step)


def jit(function: Callable[..., Any]) -> Any:
    return tf.function(function, autograph=False)


class Model(tf.Module):  # type: ignore[misc]
    """A callable module with the trained variables in `params`, and the others in `buffers`."""

    def __init__(
        self,
        function: Callable[..., Any],
        weights: Mapping[str, Tensor],
        roles: Mapping[str, str],
        tied: Mapping[str, str],
    ) -> None:
        super().__init__()
        self._function = function
        self.params = {name: tf.Variable(x) for name, x in weights.items() if name not in roles}
        self.buffers = {name: tf.Variable(x, trainable=False) for name, x in weights.items() if name in roles}

    @tf.autograph.experimental.do_not_convert  # type: ignore[untyped-decorator]
    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        held = [*self.buffers.items(), *self.params.items()]
        return self._function({name: tf.convert_to_tensor(x) for name, x in held}, *args, **kwargs)
