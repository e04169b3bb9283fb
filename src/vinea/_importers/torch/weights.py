"""Snapshots of a model's tensors, which later changes to the model do not reach."""

from typing import Any

import numpy as np

from vinea._core.backend import NumpyArray
from vinea._core.wrapper import wrap
from vinea._graph.graph import Constant
from vinea._graph.tracer import current_builder
from vinea._importers.torch.calling import as_numpy


class Weights:
    """Gives each parameter and buffer one `Constant`, however many names and captures share it."""

    def __init__(self, module: Any) -> None:
        self._names: dict[Any, list[str]] = {}
        self._trainable: set[Any] = set()
        self._constants: dict[Any, Constant] = {}
        if module is None:
            return
        for name, parameter in module.named_parameters(remove_duplicate=False):
            self._names.setdefault(_key(parameter), []).append(name)
            self._trainable.add(_key(parameter))
        for name, buffer in module.named_buffers(remove_duplicate=False):
            self._names.setdefault(_key(buffer), []).append(name)

    def traced(self, tensor: Any) -> Any:
        """Return a tensor as a constant of the graph that is being built."""
        key = _key(tensor)
        if key not in self._names:
            return wrap(current_builder().constant(as_numpy(tensor)))
        if key not in self._constants:
            self._constants[key] = Constant(_snapshot(tensor), self._names[key], key in self._trainable)
        return wrap(self._constants[key])


def _key(tensor: Any) -> Any:
    # Loading a saved program unties the objects, but not their memory.
    place = tensor.data_ptr() or id(tensor)
    return place, tensor.dtype, tuple(tensor.shape), tensor.stride(), tensor.is_conj(), tensor.is_neg()


def _snapshot(tensor: Any) -> NumpyArray:
    array = np.array(as_numpy(tensor), order="C")
    array.flags.writeable = False
    return array
