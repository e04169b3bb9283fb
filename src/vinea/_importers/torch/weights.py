"""Snapshots of a model's tensors, which later changes to the model do not reach."""

import hashlib
from contextlib import suppress
from typing import Any

import numpy as np
import torch

from vinea._core.backend import NumpyArray, aligned_copy
from vinea._core.wrapper import wrap
from vinea._graph.graph import Constant
from vinea._graph.tracer import current_builder
from vinea._importers.torch.calling import as_numpy
from vinea._ops.gradients import stop_gradient
from vinea.errors import UnsupportedError, VineaError

_LARGE = 1 << 16


class Weights:
    """Gives each parameter and buffer one `Constant`, however many names and captures share it."""

    def __init__(self, module: Any) -> None:
        self._names: dict[Any, list[str]] = {}
        #: Whether each parameter is trained.
        self._learns: dict[Any, bool] = {}
        self._constants: dict[Any, Constant] = {}
        self._state: dict[Any, Any] = {}
        #: Large tensors that are not the module's own, such as those of a closure, by their contents.
        self._unnamed: dict[Any, Constant] = {}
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
            self._learns[_key(parameter)] = self._learns.get(_key(parameter)) or parameter.requires_grad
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
            return wrap(self._unnamed_constant(as_numpy(tensor)))
        constant = wrap(self._constant(key, tensor))
        # A detached alias shares a parameter's memory, and not its gradient.
        return stop_gradient(constant) if self._learns.get(key) and not tensor.requires_grad else constant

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
            learns = self._learns.get(key)
            self._constants[key] = Constant(
                _snapshot(as_numpy(tensor)),
                self._names[key],
                trainable=learns is True,
                frozen=learns is False,
            )
        return self._constants[key]

    def _unnamed_constant(self, array: NumpyArray) -> Constant:
        if array.nbytes < _LARGE:
            return current_builder().constant(array)
        # Each builder would take a copy of its own, and captures are compared in further builders.
        content = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
        key = (array.dtype, array.shape, hashlib.sha256(content.data).digest())
        if key not in self._unnamed:
            self._unnamed[key] = Constant(_snapshot(array))
        return self._unnamed[key]


def _key(tensor: Any) -> Any:
    # Loading a saved program unties the objects, but not their memory.
    place = tensor.data_ptr() or id(tensor)
    return place, tensor.dtype, tuple(tensor.shape), tensor.stride(), tensor.is_conj(), tensor.is_neg()


def _snapshot(array: NumpyArray) -> NumpyArray:
    array = aligned_copy(array)
    array.flags.writeable = False
    return array
