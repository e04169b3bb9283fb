"""Runs a captured graph by calling each operator's row, and checks each result against PyTorch's own word."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.export.graph_signature import InputKind, OutputKind

from vinea._core.dtypes import as_dtype
from vinea._core.spec import show_type
from vinea._graph.tracer import Builder
from vinea._importers.torch.calling import filled
from vinea._importers.torch.capture import Capture, expression_of
from vinea._importers.torch.custom import call_conversion, conversion_of
from vinea._importers.torch.locations import line_of, location_of, module_of
from vinea._importers.torch.rows import find_row, is_in_place
from vinea._importers.torch.rows.table import Context, arguments_of
from vinea._importers.torch.symbols import Assumption, Symbols
from vinea._ops.casting import cast
from vinea._shapes import current_env, example_value, structural_key
from vinea.errors import ConstraintError, DTypeError, ShapeError, UnsupportedError, VineaError

# Where a tensor lives and how it is laid out do not change its values.
_IGNORED = frozenset({"layout", "device", "pin_memory", "memory_format", "non_blocking"})


class Interpreter:
    """One run of a capture: on traced arrays, or without a builder, on real ones.

    Attributes:
        assumptions: What the capture assumed. After the run it also holds that PyTorch's sizes, which
            the model's Python may have read, are those that Vinea derives.
    """

    def __init__(
        self, capture: Capture, arrays: Sequence[Any], constant: Callable[[Any], Any], builder: Builder | None
    ) -> None:
        self._capture = capture
        self._arrays = arrays
        self._constant = constant
        self._builder = builder
        self._symbols = Symbols(capture, [array.shape for array in arrays])
        self._compared: set[Any] = set()
        self.assumptions = self._symbols.assumptions() if builder else []
        # PyTorch's sizes are right only where its assumptions hold.
        self._is_at_home = all(example_value(item.condition) is not False for item in self.assumptions)

    def run(self) -> Any:
        """Return the results, nested as the model's."""
        program = self._capture.program
        specs = program.graph_signature.output_specs
        try:
            outputs = self._run_graph(program.graph_module, *self._inputs())
        finally:
            if self._builder:
                self._builder.location = self._builder.source_line = None
        kept = [
            item for item, spec in zip(outputs, specs, strict=True) if spec.kind is OutputKind.USER_OUTPUT
        ]
        return filled(self._capture.results, kept)

    def _inputs(self) -> list[Any]:
        program = self._capture.program
        tensors = program.state_dict | program.constants
        arrays = iter(self._arrays)
        values = []
        placeholders = program.graph.find_nodes(op="placeholder")
        for spec, node in zip(program.graph_signature.input_specs, placeholders, strict=True):
            example = node.meta.get("val")
            if spec.kind is InputKind.USER_INPUT:
                values.append(next(arrays) if isinstance(example, torch.Tensor) else example)
            else:
                is_used = node.users and isinstance(example, torch.Tensor)
                values.append(self._constant(tensors[spec.target]) if is_used else None)
        return values

    def _run_graph(self, module: Any, *inputs: Any) -> Any:
        values = dict(zip(module.graph.find_nodes(op="placeholder"), inputs, strict=True))
        for node in module.graph.nodes:
            if node.op == "get_attr":
                target = functools.reduce(getattr, node.target.split("."), module)
                is_tensor = isinstance(target, torch.Tensor)
                values[node] = (
                    self._constant(target) if is_tensor else functools.partial(self._run_graph, target)
                )
            elif node.op == "call_function":
                values[node] = self._run_node(node, values)
        return _read(module.graph.output_node().args[0], values)

    def _run_node(self, node: Any, values: dict[Any, Any]) -> Any:
        if self._builder:
            self._builder.location, self._builder.source_line = location_of(node)
        try:
            result = _call_row(Context(node, values, self._size))
            if self._builder:
                self._check(node, result, node.meta.get("val"))
        except VineaError as error:
            if not isinstance(error, ConstraintError) and "\n  in " not in str(error):
                module, line = module_of(node), line_of(node)
                where = (f" of {module!r}" if module else "") + (f", at {line}" if line else "")
                error.args = (f"{error}\n  in {node.target}{where}",)
            raise
        return result

    def _size(self, size: Any) -> Any:
        if not self._symbols.knows(expression_of(size)):
            raise UnsupportedError("the layout of a slice that depends on data is unknown; clone it first")
        return self._symbols.translate(expression_of(size))

    def _check(self, node: Any, result: Any, expected: Any) -> None:
        if isinstance(expected, (tuple, list)) and isinstance(result, (tuple, list)):
            if len(result) != len(expected):
                raise UnsupportedError(
                    f"Vinea gives {len(result)} results where PyTorch gives {len(expected)}"
                )
            for item, wanted in zip(result, expected, strict=True):
                self._check(node, item, wanted)
        elif isinstance(expected, torch.Tensor) and result is not None:
            self._check_tensor(node, result, expected)

    def _check_tensor(self, node: Any, array: Any, expected: Any) -> None:
        dtype, env = as_dtype(expected.dtype), current_env()
        assert env is not None
        fits = array.dtype is dtype and array.ndim == expected.ndim
        for size, theirs in zip(array.shape, map(expression_of, expected.shape), strict=False):
            key = (structural_key(size), theirs, structural_key(env.in_branch(False)))
            if key in self._compared or self._symbols.bind(theirs, size) or not self._symbols.knows(theirs):
                continue
            self._compared.add(key)
            same = env.in_branch(self._symbols.equals(theirs, size))
            fits = fits and not (self._is_at_home and example_value(same) is False)
            if same is not True:
                reason = "PyTorch assumed it"
                if conversion_of(node.target):
                    reason = f"the conversion of {node.target._schema.name} must give PyTorch's shape"
                self.assumptions.append(Assumption(same, reason, line_of(node)))
        if not fits and conversion_of(node.target):
            raise (ShapeError if array.dtype is dtype else DTypeError)(
                f"the conversion of {node.target._schema.name} returns {show_type(array.shape, array.dtype)} "
                f"where PyTorch gives {show_type(self._shown(expected.shape), dtype)}"
            )
        if not fits:
            raise UnsupportedError(
                f"Vinea would give {show_type(array.shape, array.dtype)} where PyTorch gives "
                f"{show_type(expected.shape, dtype)}, so it cannot convert this use of the operator"
            )

    def _shown(self, shape: Any) -> list[Any]:
        sizes = map(expression_of, shape)
        return [self._symbols.translate(size) if self._symbols.knows(size) else size for size in sizes]


def _call_row(context: Context) -> Any:
    node, values = context.node, context.values
    conversion = conversion_of(node.target)
    args, kwargs = node.args, node.kwargs
    if isinstance(node.target, torch._ops.OpOverload):
        given = {
            name: value for name, value in arguments_of(node).items() if conversion or name not in _IGNORED
        }
        by_name = {argument.name for argument in node.target._schema.arguments if argument.kwarg_only}
        args = [value for name, value in given.items() if name not in by_name]
        kwargs = {name: value for name, value in given.items() if name in by_name}
    args, kwargs = _read(args, values), {name: _read(value, values) for name, value in kwargs.items()}
    if conversion:
        return call_conversion(conversion, node, args, kwargs)
    row = find_row(node.target)
    assert row is not None
    result = row.function(*([context] if row.takes_context else []), *args, **kwargs)
    return cast(result, args[0].dtype) if is_in_place(node.target) else result


def _read(argument: Any, values: dict[Any, Any]) -> Any:
    if isinstance(argument, (tuple, list)):
        return tuple([_read(item, values) for item in argument])
    if isinstance(argument, torch.dtype):
        return as_dtype(argument)
    if isinstance(argument, torch.device):
        return str(argument)
    return values[argument] if isinstance(argument, torch.fx.Node) else argument
