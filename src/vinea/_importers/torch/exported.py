"""An `ExportedProgram` as the model. Its Python is gone, so its graph and its own limits are the source."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import sympy
import torch
from torch.export.graph_signature import InputKind
from torch.utils import _pytree as pytree

from vinea._graph.tracer import current_builder
from vinea._importers.torch.caches import positional_names
from vinea._importers.torch.calling import Place, is_array, plain
from vinea._importers.torch.capture import Capture, TorchGuard, capturing, expression_of, guards_of
from vinea._importers.torch.coverage import demand
from vinea._importers.torch.detaching import copy_with_gradients_explicit
from vinea._importers.torch.dims import ranged
from vinea._importers.torch.interpreter import Interpreter
from vinea._importers.torch.rewriting import prepared
from vinea._importers.torch.symbols import Assumption, Symbols
from vinea._importers.torch.versions import SAVES_GUARDS, hints_of
from vinea._importers.torch.weights import Weights
from vinea._shapes import SymBool, SymInt, prove
from vinea.errors import ArgumentError, UnsupportedError


def adopt(program: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Capture:
    """Return a program as a capture, having checked that the example is nested as its own was."""
    for given, own in zip(_flat(program, args, kwargs), placeholder_values(program), strict=True):
        if isinstance(own, torch.SymInt):
            raise UnsupportedError(
                "the ExportedProgram has an integer input that varies; pass it as a tensor"
            )
        if is_array(given) != isinstance(own, torch.Tensor) or not (is_array(given) or given == own):
            raise ArgumentError(
                f"the ExportedProgram was exported with {own!r} where the example has {given!r}"
            )
    tensors = _tensors(program)
    env = tensors[0].fake_mode.shape_env if tensors else None
    if not SAVES_GUARDS and env and hints_of(env) and not env.var_to_sources:
        # Only a program that was loaded does not know where its symbols came from.
        refuse_lost_guards(program)
    with capturing(), _only_symbols_ranged(env):
        program = prepared(copy_with_gradients_explicit(program), [])
    shapes = [tuple(map(expression_of, tensor.shape)) for tensor in _tensors(program)]
    # The inputs' sizes are already written in the symbols that others were replaced by.
    guards = [guard._replace(condition=env.replace(guard.condition)) for guard in guards_of(env) if env]
    for size, limits in program.range_constraints.items():
        guards += [TorchGuard(sympy.Ge(size, limits.lower, evaluate=False))] if limits.lower > 2 else []
        guards += [TorchGuard(sympy.Le(size, limits.upper, evaluate=False))] if limits.upper < 2**62 else []
    places = [Place(index) for index in range(program.call_spec.out_spec.num_leaves)]
    results = plain(pytree.tree_unflatten(places, program.call_spec.out_spec))
    return Capture(program, shapes, guards, hints_of(env), results)


def refuse_lost_guards(program: Any) -> None:
    """Refuse a program that was saved without its guards, unless its ranges are known to say everything.

    PyTorch checks that they do for a named `Dim`, and only the range of such a dim starts below 2.
    """
    sizes = [expression_of(size) for tensor in _tensors(program) for size in tensor.shape]
    roots = {root for size in sizes if not isinstance(size, int) for root in size.free_symbols}
    named = {size for size, limits in program.range_constraints.items() if limits.lower < 2}
    if doubtful := sorted(map(str, roots - named)):
        raise UnsupportedError(
            "the ExportedProgram went through a PyTorch that saves no guards, as 2.8 does, so the sizes "
            f"{', '.join(doubtful)} may have conditions that are lost. Export the model itself, or save it with "
            "a newer PyTorch, or with each free size a named torch.export.Dim whose minimum is below 2."
        )


def inputs_of(program: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Any]:
    """Return the arrays of a call in the order of the graph's inputs."""
    return [leaf for leaf in _flat(program, args, kwargs) if is_array(leaf)]


def trace(capture: Capture, weights: Weights, arrays: Sequence[Any], saved: Sequence[Assumption]) -> Any:
    for array, own in zip(arrays, _tensors(capture.program), strict=True):
        if array.ndim != own.ndim or getattr(torch, array.dtype.name) is not own.dtype:
            raise ArgumentError(
                f"the ExportedProgram takes {own.dtype} with {own.ndim} axes where the example has "
                f"{array.dtype} with {array.ndim}"
            )
    interpreter = Interpreter(capture, arrays, weights.traced, current_builder())
    results = interpreter.run()
    # PyTorch takes a graph to hold at 0 and 1 too, and only sometimes writes down that it assumed 2 or more.
    usual = [size >= 2 for array in arrays for size in array.shape if isinstance(size, SymInt)]
    for assumption in [*interpreter.assumptions, *saved]:
        if not isinstance(assumption.condition, SymBool) or not prove(assumption.condition, usual).proved:
            demand(assumption, "the ExportedProgram says nothing of other sizes")
    return results


def dynamic_shapes(program: Any, forward: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Return the program's own dims, by argument name."""
    shapes = [tuple(map(expression_of, tensor.shape)) for tensor in _tensors(program)]
    symbols = Symbols(Capture(program, [], [], {}, None), [])
    for size in [size for shape in shapes for size in shape if not isinstance(size, int)]:
        for root in size.free_symbols:
            env = _tensors(program)[0].fake_mode.shape_env
            limits = program.range_constraints.get(root) or env.bound_sympy(root)
            symbols.bind(root, ranged(root.name, limits.lower, limits.upper))
    axes = iter([{axis: symbols.translate(size) for axis, size in enumerate(shape)} for shape in shapes])
    flat = [next(axes) if is_array(leaf) else None for leaf in _flat(program, args, kwargs)]
    own_args, own_kwargs = pytree.tree_unflatten(flat, program.call_spec.in_spec)
    return dict(zip(positional_names(forward, len(own_args)), own_args, strict=True)) | own_kwargs


@contextmanager
def _only_symbols_ranged(env: Any) -> Iterator[None]:
    # Loading gives derived sizes a range too, which makes `run_decompositions` fail.
    ranges = env.var_to_range if env else {}
    derived = {size: ranges.pop(size) for size in list(ranges) if not isinstance(size, sympy.Symbol)}
    try:
        yield
    finally:
        ranges.update(derived)


def _flat(program: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Any]:
    try:
        return list(program.call_spec.in_spec.flatten_up_to((args, kwargs)))
    except ValueError as error:
        raise ArgumentError(f"the example is not nested as the ExportedProgram's own: {error}") from None


def placeholder_values(program: Any) -> list[Any]:
    """Return the fake tensor or the fixed value of each of the caller's arguments."""
    pairs = zip(program.graph_signature.input_specs, program.graph.find_nodes(op="placeholder"), strict=True)
    return [node.meta.get("val") for spec, node in pairs if spec.kind is InputKind.USER_INPUT]


def _tensors(program: Any) -> list[Any]:
    return [example for example in placeholder_values(program) if isinstance(example, torch.Tensor)]
