"""A `vn.nn.Module` as a source. Its weights become the program's, under their names."""

import inspect
from typing import Any

import numpy as np

from vinea._graph.graph import Constant
from vinea._importers.source import VineaSource
from vinea._modules.calls import CALLS, Call
from vinea._modules.module import Module
from vinea._modules.results import settled
from vinea._modules.weights import Parameter, Weight
from vinea._ops.conversion import to_numpy


class ModuleSource(VineaSource):
    def __init__(self, module: Module) -> None:
        super().__init__(module)
        self._module = module
        named: dict[int, tuple[Weight, list[str]]] = {}
        for name, member in module._members().items():
            if isinstance(member, Weight):
                named.setdefault(id(member), (member, []))[1].append(name)
        self._constants = {identity: _constant(*entry) for identity, entry in named.items()}

    def signature(self) -> inspect.Signature:
        declared = list(inspect.signature(self._module.forward).parameters.values())
        keyword = inspect.Parameter.KEYWORD_ONLY
        declared += [inspect.Parameter(name, keyword, default=None) for name in self._module._options]
        return inspect.Signature(sorted(declared, key=lambda parameter: parameter.kind))

    def trace(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        with CALLS.holding((Call(dict(self._constants)),)):
            return settled(super().trace(args, kwargs))

    def run(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        with CALLS.holding((Call({identity: item.array for identity, item in self._constants.items()}),)):
            return super().run(args, kwargs)

    def state(self) -> list[Constant]:
        return list(self._constants.values())


def _constant(weight: Weight, names: list[str]) -> Constant:
    array = np.array(to_numpy(weight), order="C")
    array.flags.writeable = False
    return Constant(array, names, trainable=isinstance(weight, Parameter))
