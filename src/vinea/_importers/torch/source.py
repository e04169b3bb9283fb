"""A PyTorch module, function or `ExportedProgram` as a source."""

import inspect
import threading
from collections.abc import Callable
from typing import Any

import torch

from vinea._graph.graph import Constant
from vinea._importers.source import Source, Step
from vinea._importers.torch import dims, exported, replay
from vinea._importers.torch.calling import Model, as_numpy
from vinea._importers.torch.coverage import Coverage
from vinea._importers.torch.packed import packed_outside
from vinea._importers.torch.saved_guards import saved_guards
from vinea._importers.torch.versions import unguarded_module
from vinea._importers.torch.weights import Weights
from vinea.errors import ArgumentError, UnsupportedError

# A capture keeps its state in PyTorch's globals, and swaps the model's weights while it lasts.
_ONE_AT_A_TIME = threading.RLock()


class TorchSource(Source):
    """A model written in PyTorch, with its example arguments."""

    backend = "torch"

    def __init__(self, model: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self._program = model if isinstance(model, torch.export.ExportedProgram) else None
        if self._program is not None:
            model = unguarded_module(self._program)
        if isinstance(model, torch.jit.ScriptModule):
            raise UnsupportedError(
                "a TorchScript module cannot be exported; export the module that it came from"
            )
        if not callable(model):
            raise ArgumentError(
                f"the model must be a function or a torch.nn.Module, not {type(model).__name__}"
            )
        if any(isinstance(item, torch.nn.utils.rnn.PackedSequence) for item in (*args, *kwargs.values())):
            raise packed_outside()
        self.name = getattr(model, "__name__", type(self._program or model).__name__)
        with _ONE_AT_A_TIME:
            self._model = Model(model, args, kwargs)
            self._weights = Weights(self._model.module)
            self._capture = None if self._program is None else exported.adopt(self._program, args, kwargs)
        self._coverage = Coverage(self._weights)

    def signature(self) -> inspect.Signature | None:
        try:
            return inspect.signature(self._model.declared)
        except ValueError:
            return None

    def trace(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if self._capture is not None:
            arrays = exported.inputs_of(self._program, args, kwargs)
            saved = saved_guards(self._program, self._model.declared, args, kwargs)
            return exported.trace(self._capture, self._weights, arrays, saved)
        with _ONE_AT_A_TIME:
            return self._coverage.trace(self._model.bind(args, kwargs))

    def run(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        call = self._model.bind(args, kwargs)
        with _ONE_AT_A_TIME:
            return call.run([as_numpy(array) for array in call.arrays])

    def replay(self, args: tuple[Any, ...], kwargs: dict[str, Any], visit: Callable[[Step], None]) -> Any:
        with _ONE_AT_A_TIME:
            if self._capture is None:
                return replay.of_call(self._model.bind(args, kwargs), visit)
            arrays = exported.inputs_of(self._program, args, kwargs)
            return replay.of_capture(self._capture, arrays, self._model.device, visit)

    def state(self) -> list[Constant]:
        # A method may use a small part of its module.
        return self._weights.state() if self._model.function is self._model.module else []

    def dynamic_shapes(self) -> Any:
        if self._program is None:
            return None
        return exported.dynamic_shapes(self._program, self._model.declared, *self._model.example)

    def as_size(self, dim: Any) -> Any:
        return dims.as_size(dim)
