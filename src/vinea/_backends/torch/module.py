"""A lowered program as a `torch.nn.Module`."""

from typing import Any

import torch

from vinea._backends.held import untied, wrong_weight
from vinea._backends.torch.tensors import Tensor
from vinea._core.backend import Runnable


class ProgramModule(torch.nn.Module):  # type: ignore[misc]
    """Runs a program with the weights that it holds at the time of each call.

    A weight named `a.b.c` is `c` of the submodule `a.b`, so `state_dict` has the source's keys.
    """

    def __init__(self, runnable: Runnable) -> None:
        super().__init__()
        self._call = runnable.call
        #: How to reach each submodule: the place of its parent in this order, and its name there.
        self._branches: list[tuple[int, str]] = []
        #: For each weight: the place of its submodule, its name there, its full name, shape and dtype.
        self._leaves: list[tuple[int, str, str, Any, Any]] = []
        #: For each further name of a tied parameter: its place and name there, that name and the first.
        self._ties: list[tuple[int, str, str, str]] = []
        modules: dict[tuple[str, ...], tuple[int, Any]] = {(): (0, self)}
        tensors = dict(runnable.weights)
        for name in runnable.trainable | runnable.frozen:
            learns = tensors[name].is_floating_point() or tensors[name].is_complex()
            # In PyTorch's own memory, which tools that shard or offload parameters resize.
            tensors[name] = torch.nn.Parameter(
                tensors[name].clone(), requires_grad=learns and name in runnable.trainable
            )
        for name in [*tensors, *runnable.aliases]:
            *path, key = name.split(".")
            place, owner = self._submodule(tuple(path), modules)
            tensor = tensors[runnable.aliases.get(name, name)]
            # The tables take any name, where `register_buffer` refuses one such as "type" or "".
            (owner._parameters if isinstance(tensor, torch.nn.Parameter) else owner._buffers)[key] = tensor
            if name in tensors:
                self._leaves.append((place, key, name, tensor.shape, tensor.dtype))
            elif isinstance(tensor, torch.nn.Parameter):
                self._ties.append((place, key, name, runnable.aliases[name]))
        self._non_persistent_buffers_set.update(runnable.derived)

    def forward(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._call(list(self._vinea_weights().values()), args, kwargs)

    def _submodule(self, path: tuple[str, ...], modules: dict[tuple[str, ...], tuple[int, Any]]) -> Any:
        found = modules[()]
        for depth in range(1, len(path) + 1):
            if path[:depth] not in modules:
                child = found[1]._modules[path[depth - 1]] = torch.nn.Module()
                self._branches.append((found[0], path[depth - 1]))
                modules[path[:depth]] = (len(self._branches), child)
            found = modules[path[:depth]]
        return found

    def _vinea_weights(self) -> dict[str, Tensor]:
        modules = [self]
        for parent, name in self._branches:
            modules.append(modules[parent]._modules[name])
        weights = {}
        for place, key, name, shape, dtype in self._leaves:
            owner = modules[place]
            if key in owner._parameters:
                tensor = owner._parameters[key]
            else:
                # Pruning and parametrisation leave an ordinary attribute in a parameter's place.
                tensor = owner._buffers[key] if key in owner._buffers else getattr(owner, key, None)
            if tensor is None or tensor.dtype != dtype or tensor.shape != shape:
                found = None if tensor is None else (tensor.dtype, tensor.shape)
                raise wrong_weight(name, (dtype, shape), found)
            weights[name] = tensor
        for place, key, alias, name in self._ties:
            tied = modules[place]._parameters.get(key)
            if tied is not weights[name] and not _share_memory(tied, weights[name]):
                raise untied(alias, name)
        return weights


def _share_memory(first: Tensor | None, second: Tensor) -> bool:
    """`load_state_dict(assign=True)` makes a parameter for each name, in one piece of memory."""
    both = isinstance(first, torch.nn.Parameter) and isinstance(second, torch.nn.Parameter)
    return both and bool(second.is_set_to(first))
