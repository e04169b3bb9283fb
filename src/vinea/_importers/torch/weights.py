"""Snapshots of a model's tensors, which later changes to the model do not reach."""

from contextlib import suppress
from typing import Any

import numpy as np
import torch

from vinea._core.backend import NumpyArray
from vinea._core.wrapper import wrap
from vinea._graph.graph import Constant
from vinea._graph.tracer import current_builder
from vinea._importers.torch.calling import as_numpy
from vinea.errors import UnsupportedError, VineaError


class Weights:
    """Gives each parameter and buffer one `Constant`, however many names and captures share it."""

    def __init__(self, module: Any) -> None:
        self._names: dict[Any, list[str]] = {}
        self._trainable: set[Any] = set()
        self._constants: dict[Any, Constant] = {}
        self._state: dict[Any, Any] = {}
        if module is None:
            return
        if any(map(torch.nn.parameter.is_lazy, [*module.parameters(), *module.buffers()])):
            raise UnsupportedError("the model has a lazy module with no weights yet; call it once first")
        if any(parameter.is_meta for parameter in module.parameters()):
            raise UnsupportedError(
                "the model's weights are on the meta device, and have no values; load them first"
            )
        for name, parameter in module.named_parameters(remove_duplicate=False):
            self._names.setdefault(_key(parameter), []).append(name)
            self._trainable.add(_key(parameter))
            self._state[_key(parameter)] = parameter
        for name, buffer in module.named_buffers(remove_duplicate=False):
            names = self._names.setdefault(_key(buffer), [])
            path, _, own = name.rpartition(".")
            # A buffer that `state_dict` leaves out is a constant like any other.
            if own not in module.get_submodule(path)._non_persistent_buffers_set:
                names.append(name)
                self._state[_key(buffer)] = buffer

    def traced(self, tensor: Any) -> Any:
        """Return a tensor as a constant of the graph that is being built."""
        key = _key(tensor)
        if key not in self._names:
            return wrap(current_builder().constant(as_numpy(tensor)))
        return wrap(self._constant(key, tensor))

    def state(self) -> list[Constant]:
        """Return the tensors of the module's `state_dict`, whether or not a capture used them."""
        found = []
        for key, tensor in self._state.items():
            # One that no capture used may be of a kind that Vinea cannot hold.
            with suppress(VineaError):
                found.append(self._constant(key, tensor))
        return found

    def _constant(self, key: Any, tensor: Any) -> Constant:
        if key not in self._constants:
            self._constants[key] = Constant(_snapshot(tensor), self._names[key], key in self._trainable)
        return self._constants[key]


def _key(tensor: Any) -> Any:
    # Loading a saved program unties the objects, but not their memory.
    place = tensor.data_ptr() or id(tensor)
    return place, tensor.dtype, tuple(tensor.shape), tensor.stride(), tensor.is_conj(), tensor.is_neg()


def _snapshot(tensor: Any) -> NumpyArray:
    array = np.array(as_numpy(tensor), order="C")
    array.flags.writeable = False
    return array
