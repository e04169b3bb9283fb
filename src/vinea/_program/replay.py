"""Runs a program by calling its ops again, so that a trace or a gradient in progress takes them in."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from vinea._core import dtypes
from vinea._core.backend import NumpyArray, SymbolicBackend
from vinea._core.dispatch import adopt
from vinea._core.nest import map_nest
from vinea._core.op import Op
from vinea._core.preparation import first_array
from vinea._core.registry import backend_of, creation_backend
from vinea._core.wrapper import unwrap, wrap
from vinea._graph.graph import Constant, Graph, Value
from vinea._graph.printing import as_text
from vinea._ops import control
from vinea._ops.casting import cast
from vinea._ops.portable import portable
from vinea._program.contents import Contents
from vinea._program.templates import Slot, fill_template
from vinea._shapes import Size, Symbolic, roots, substitute
from vinea.errors import InputError


class _Step(NamedTuple):
    op: Op
    args: tuple[Any, ...]
    results: list[int]
    new_sizes: list[str]


@dataclass(frozen=True)
class _Block:
    """A graph with a number for each value. Unlike the graph, it keeps no weight alive."""

    inputs: list[int]
    steps: list[_Step]
    outputs: list[int]


class Replay:
    """A program's calling convention and ops. Each call is given the arrays of `weights`."""

    def __init__(self, contents: Contents, graph: Graph, weights: Sequence[Constant] = ()) -> None:
        numbers: dict[Value, int] = defaultdict(itertools.count().__next__)
        self._weights = [numbers[value] for value in weights]
        self._block = _numbered(graph, numbers)
        self._constants: dict[int, NumpyArray] = {
            number: value.array
            for value, number in numbers.items()
            if isinstance(value, Constant) and number >= len(weights)
        }
        self._signature, self._shapes = contents.signature, contents.input_shapes
        self._results, self._checks = contents.results, contents.checks
        self._inputs = list(zip(contents.input_names, [value.dtype for value in graph.inputs], strict=True))

    def __call__(self, weights: Sequence[Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        return portable(self._run)(self._signature.flatten(args, kwargs), list(weights))

    def _run(self, given: list[Any], weights: list[Any]) -> Any:
        inputs = [_input(value, *declared) for value, declared in zip(given, self._inputs, strict=True)]
        sizes: dict[str, Size] = dict(self._shapes.solve([x.shape for x in inputs]))
        backend = creation_backend()
        like = first_array([x.native for x in inputs], backend)
        values = {number: wrap(adopt(array, backend, like)) for number, array in self._constants.items()}
        values.update(zip(self._weights, weights, strict=True))
        self._check(sizes, None)
        with backend.quiet():
            outputs = self._run_block(self._block, inputs, values, sizes)
        # New wrappers, so that assigning to a result changes no argument.
        return fill_template(_sized(self._results, sizes), [wrap(x.native) for x in outputs])

    def _run_block(
        self, block: _Block, inputs: Sequence[Any], values: dict[int, Any], sizes: dict[str, Size]
    ) -> list[Any]:
        values.update(zip(block.inputs, inputs, strict=True))

        def argument(item: Any) -> Any:
            if isinstance(item, _Block):
                return lambda *given: tuple(self._run_block(item, given, values, dict(sizes)))
            return values[item.index] if isinstance(item, Slot) else _sized(item, sizes)

        for op, args, numbers, new_sizes in block.steps:
            args = map_nest(argument, args)
            results = _CONTROL[op.name](*args) if op.name in _CONTROL else op.call(op.entry, args)
            results = results if isinstance(results, tuple) else (results,)
            values.update(zip(numbers, results, strict=True))
            if new_sizes:
                sizes.update({name: x.shape[0] for name, x in zip(new_sizes, results, strict=True)})
                self._check(sizes, set(new_sizes))
        return [values[number] for number in block.outputs]

    def _check(self, sizes: dict[str, Size], new: set[str] | None) -> None:
        """Make the checks that the `new` sizes complete, or at the start those that need no others."""
        for check in self._checks:
            names = {root.name for root in roots(check.condition)}
            if names <= sizes.keys() and (new is None or names & new):
                message = f"the program needs {check.condition}: {check.reason!r}"
                control.check(substitute(check.condition, sizes), message)


def _numbered(graph: Graph, numbers: dict[Value, int]) -> _Block:
    def argument(item: Any) -> Any:
        if isinstance(item, Graph):
            return _numbered(item, numbers)
        return Slot(numbers[item]) if isinstance(item, Value) else item

    steps = [
        _Step(
            node.op,
            map_nest(argument, node.args),
            [numbers[value] for value in node.results],
            [size.name for size in node.new_sizes],
        )
        for node in graph.nodes
    ]
    return _Block([numbers[x] for x in graph.inputs], steps, [numbers[x] for x in graph.outputs])


def _sized(nest: Any, sizes: dict[str, Size]) -> Any:
    return map_nest(lambda leaf: substitute(leaf, sizes) if isinstance(leaf, Symbolic) else leaf, nest)


def _input(value: Any, name: str, dtype: dtypes.DType) -> Any:
    backend, bare = creation_backend(), unwrap(value)
    if backend_of(bare) is None:
        raise InputError(f"{as_text(name)} must be an array of {dtype}, not a {type(value).__name__}")
    array = wrap(adopt(bare, backend, None))
    # A trace cannot tell that its int32 is what JAX holds int64 as.
    if isinstance(backend, SymbolicBackend) and (array.dtype, dtype) == (dtypes.int32, dtypes.int64):
        return cast(array, dtype)
    if array.dtype is not backend.narrow(dtype):
        raise InputError(
            f"{as_text(name)} is {array.dtype}, but the program takes {dtype}; convert it with astype"
        )
    return array


def _loop(carry: Any, test: Callable[..., Any], step: Callable[..., Any]) -> Any:
    return control.while_loop(lambda *values: test(*values)[0], step, carry)


def _scan(carry: Any, xs: Any, length: Size, _rows: Any, step: Callable[..., Any]) -> Any:
    def split(own: Any, row: Any) -> tuple[Any, Any]:
        results = step(*own, *row)
        return results[: len(own)], results[len(own) :]

    last, stacked = control.scan(split, carry, xs, length=length)
    return (*last, *stacked)


# The public functions know how each kind of trace takes a region.
_CONTROL: dict[str, Callable[..., Any]] = {
    "cond": control.cond,
    "cond_on_sizes": control.cond,
    "while_loop": _loop,
    "scan": _scan,
}
