"""Builds a `torch.export` archive with symbolic sizes.

PyTorch's shape rules follow the example, and would narrow the dims to the sizes that behave like it. The
operators themselves serve every size, as Vinea has proved, so those guards are not recorded. A guard from a
kernel's own Python would change the graph, and refuses the export.
"""

import inspect
import operator
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from torch.fx.experimental import _config
from torch.fx.experimental.symbolic_shapes import free_unbacked_symbols
from torch.overrides import TorchFunctionMode
from torch.utils._sympy.value_ranges import ValueRanges

from vinea._backends.staging import Arrays, Call, Stage, Staged
from vinea._backends.torch.backend import BACKEND
from vinea._backends.torch.module import ProgramModule
from vinea._backends.torch.tensors import TO_TORCH, Tensor
from vinea._core.backend import Runnable
from vinea._core.spec import Spec
from vinea._core.text import printable
from vinea._shapes import Condition, Dim, evaluate
from vinea._shapes.spelling import margin

_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "add": operator.add,
    "mul": operator.mul,
    "floordiv": operator.floordiv,
    "mod": operator.mod,
    "min": torch.sym_min,
    "max": torch.sym_max,
}


class _Unguarded(TorchFunctionMode):  # type: ignore[misc]
    """Keeps PyTorch's operators from recording guards."""

    def __init__(self, shapes: Any) -> None:
        super().__init__()
        self._shapes = shapes

    def __torch_function__(self, function: Any, _types: Any, args: Any = (), kwargs: Any = None) -> Any:
        with self._shapes.suppress_guards():
            return function(*args, **(kwargs or {}))


class _TorchStage(Stage):
    def __init__(self) -> None:
        super().__init__()
        self._shapes = torch._guards.detect_fake_mode().shape_env

    def combine(self, kind: str, left: Any, right: Any) -> Any:
        with self._shapes.suppress_guards():
            return _OPERATORS[kind](left, right)

    def require(self, condition: Condition, text: str) -> None:
        holds = self.size(margin(condition)) >= 0
        with self._shapes.suppress_guards():
            torch.ops.aten._assert_scalar.default(holds, printable(f"the program needs {text}"))

    def apply(self, call: Call, kernel: Callable[..., Any], args: Sequence[Any]) -> Arrays:
        before = len(self._shapes.guards)
        with _Unguarded(self._shapes):
            results = kernel(call, *args)
            results = results if isinstance(results, tuple) else (results,)
            if not call.op.data_dependent:
                results = tuple(map(self._respelled, results, call.results))
        if len(self._shapes.guards) > before:
            raise ValueError(f"its kernel is right only where {self._shapes.guards[before].expr}")
        return results

    def _respelled(self, x: Tensor, spec: Spec) -> Tensor:
        """Give a result Vinea's sizes where they are shorter. PyTorch's can triple in length at each slice."""
        if all(
            isinstance(size, int) or size.node.expr.is_Symbol for size in x.shape
        ) or free_unbacked_symbols(x):
            return x
        sizes = self.sizes(spec.shape)
        return x.reshape(sizes) if len(str(list(x.shape))) > 2 * len(str(sizes)) else x


def exported(program: Staged) -> Any:
    """Return the `ExportedProgram`. It takes the program's input arrays by position."""
    # From 0, since PyTorch does not check a lower limit of 1 or 2, and drops a check that it can prove.
    dims = {name: torch.export.Dim(f"d{place}", min=0) for place, name in enumerate(program.shapes.meanings)}
    specs = list(program.inputs.values())
    examples = [
        torch.zeros([evaluate(size, program.example) for size in spec.shape], dtype=TO_TORCH[spec.dtype])
        for spec in specs
    ]
    axes = [
        {axis: dims[size.name] for axis, size in enumerate(spec.shape) if isinstance(size, Dim)}
        for spec in specs
    ]
    with _config.patch(backed_size_oblivious=True), torch.no_grad():
        result = torch.export.export(
            _module(program), tuple(examples), dynamic_shapes=tuple(axes), strict=False
        )
    _state_ranges(result, program)
    for module in result.graph_module.modules():
        for node in module.graph.nodes if isinstance(module, torch.fx.GraphModule) else ():
            node.meta.pop("stack_trace", None)  # It would name Vinea's files on this machine.
    return result


def save(program: Any, path: Path) -> None:
    # Given a name, PyTorch insists on its own suffix.
    with path.open("wb") as file:
        torch.export.save(program, file)


def loaded(program: Staged, path: Path) -> Callable[..., Any]:
    """Return an archive as a function of NumPy arrays."""
    with path.open("rb") as file:
        module = torch.export.load(file).module()

    def call(*inputs: Any) -> Any:
        with torch.no_grad():
            results = module(*[BACKEND.from_numpy(array) for array in inputs])
        return [BACKEND.to_numpy(x) for x in program.flattened(results)]

    return call


def _module(program: Staged) -> Any:
    def call(weights: Sequence[Tensor], inputs: Sequence[Tensor], _kwargs: Any) -> Any:
        for x in inputs:
            torch.ops.aten._assert_tensor_metadata.default(x, dtype=x.dtype)
        return program.nest(program.run(_TorchStage(), weights, inputs))

    weights = {name: BACKEND.from_numpy(array, copy=True) for name, array in program.weights.items()}
    module = ProgramModule(Runnable(call, weights, program.trainable, program.aliases))

    def forward(*inputs: Tensor) -> Any:
        return ProgramModule.forward(module, *inputs)

    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    # The Python that PyTorch generates uses these names itself.
    names = [
        f"{name}_input" if name in ("self", "torch", "pytree", "fx_pytree") else name
        for name in program.inputs
    ]
    forward.__signature__ = inspect.Signature([inspect.Parameter(name, kind) for name in names])  # type: ignore[attr-defined]
    module.forward = forward  # type: ignore[method-assign]
    return module


def _state_ranges(result: Any, program: Staged) -> None:
    """Give the archive the dims' true ranges, for tools that read them."""
    values = {node.name: node.meta["val"] for node in result.graph.nodes if node.op == "placeholder"}
    for name, spec in zip(result.graph_signature.user_inputs, program.inputs.values(), strict=True):
        for symbol, size in zip(values[name].shape, spec.shape, strict=True):
            if isinstance(size, Dim):
                meaning, known = (
                    program.shapes.meanings[size.name],
                    result.range_constraints[symbol.node.expr],
                )
                high = known.upper if meaning.max is None else meaning.max
                result.range_constraints[symbol.node.expr] = ValueRanges(max(meaning.min or 0, 0), high)
