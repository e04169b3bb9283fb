"""A lowered program as a `tf.Module`."""

import re
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from vinea._core.backend import Runnable
from vinea._core.entry import unconverted


@unconverted
class ProgramModule(tf.Module):  # type: ignore[misc]
    """A callable module. `params` has its variables by the source's names, a tied one under each of them."""

    def __init__(self, runnable: Runnable) -> None:
        super().__init__(name="program")
        params = {
            name: _variable(name, weight, name in runnable.trainable)
            for name, weight in runnable.weights.items()
            if name in runnable.trainable or name in runnable.frozen
        }
        weights = [params.get(name, weight) for name, weight in runnable.weights.items()]
        self.params = params | {
            alias: params[name] for alias, name in runnable.aliases.items() if name in params
        }
        # In a closure, since a module wraps and tracks every container among its attributes.
        call = runnable.call
        self._run: Callable[..., Any] = lambda args, kwargs: call(weights, args, kwargs)

    @unconverted
    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._run(args, kwargs)


def _variable(name: str, weight: Any, trainable: bool) -> Any:
    # A graph's node names allow fewer characters than a model's do.
    label = re.sub(r"^[^A-Za-z0-9.]|[^A-Za-z0-9_./-]", ".", name) or None
    with tf.init_scope(), tf.device(weight.device):
        return tf.Variable(weight, name=label, trainable=trainable)
