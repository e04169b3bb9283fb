"""A lowered program as a `tf.Module`."""

import re
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from vinea._backends.held import untied, wrong_weight
from vinea._core.backend import Runnable
from vinea._core.entry import unconverted


@unconverted
class ProgramModule(tf.Module):  # type: ignore[misc]
    """A callable module that runs on the variables it holds at each call.

    `params` and `buffers` have them by the source's names, a tied one under each of its names.
    """

    def __init__(self, runnable: Runnable) -> None:
        super().__init__(name="program")
        self.params = _variables(runnable, runnable.trainable | runnable.frozen)
        self.buffers = _variables(runnable, runnable.buffers)
        # In closures, since a module wraps and tracks every container among its attributes.
        call, holder = runnable.call, _Holder(runnable)
        self._run: Callable[..., Any] = lambda *args: call(*args)
        self._read: Callable[..., dict[str, Any]] = lambda *held: holder.read(*held)

    @unconverted
    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._run(list(self._vinea_weights().values()), args, kwargs)

    def _vinea_weights(self) -> dict[str, Any]:
        return self._read(self.params, self.buffers)


class _Holder:
    """Has the weights that are no variables, and knows where the others go among them."""

    def __init__(self, runnable: Runnable) -> None:
        state = runnable.trainable | runnable.frozen | runnable.buffers
        weights = runnable.weights.items()
        self._fixed = {name: None if name in state else weight for name, weight in weights}
        self._specs = [(name, weight.dtype, weight.shape) for name, weight in weights if name in state]
        self._aliases = [(alias, name) for alias, name in runnable.aliases.items() if name in state]

    def read(self, params: Any, buffers: Any) -> dict[str, Any]:
        held, weights = dict([*params.items(), *buffers.items()]), dict(self._fixed)
        for name, dtype, shape in self._specs:
            if held.get(name) is None:
                raise wrong_weight(name, (dtype.name, shape), None)
            # Read once, so that a result is never the variable itself, which a later step would change.
            tensor = weights[name] = tf.convert_to_tensor(held[name])
            if tensor.dtype != dtype or tensor.shape != shape:
                raise wrong_weight(name, (dtype.name, shape), (tensor.dtype.name, tensor.shape))
        for alias, name in self._aliases:
            if held.get(alias) is not held[name]:
                raise untied(alias, name)
        return weights


def _variables(runnable: Runnable, names: frozenset[str]) -> dict[str, Any]:
    made = {
        name: _variable(name, weight, name in runnable.trainable)
        for name, weight in runnable.weights.items()
        if name in names
    }
    return made | {alias: made[name] for alias, name in runnable.aliases.items() if name in made}


def _variable(name: str, weight: Any, trainable: bool) -> Any:
    # A graph's node names allow fewer characters than a model's do.
    label = re.sub(r"^[^A-Za-z0-9.]|[^A-Za-z0-9_./-]", ".", name) or None
    with tf.init_scope(), tf.device(weight.device):
        return tf.Variable(weight, name=label, trainable=trainable)
