"""The table of rows, and what reading a node takes.

A row receives the operator's arguments as its schema has them, defaults included: tensors as `vn.Array`,
lists as tuples, and dtypes as Vinea's. Arguments about devices and layouts are left out.
"""

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

import torch

Function = TypeVar("Function", bound=Callable[..., Any])


class Row(NamedTuple):
    function: Callable[..., Any]
    takes_context: bool


class Context(NamedTuple):
    """The node and the values so far, for the few rows that need more than their arguments."""

    node: Any
    values: dict[Any, Any]
    #: Turns one of PyTorch's sizes into Vinea's.
    size: Callable[[Any], Any]


_ROWS: dict[Any, Row] = {}


def row(*operators: Any, context: bool = False) -> Callable[[Function], Function]:
    """Register a function for Python functions, and for operators named in a string with spaces between.

    `add` stands for each overload of `aten::add` that has no row of its own, as `add.Tensor` would.
    Another namespace is written out, as in `prims::sum`.
    """

    def register(function: Function) -> Function:
        for item in operators:
            for key in item.split() if isinstance(item, str) else [item]:
                assert key not in _ROWS, f"{key} has two rows"
                _ROWS[key] = Row(function, context)
        return function

    return register


def rows(table: dict[Any, Callable[..., Any]]) -> None:
    for operators, function in table.items():
        row(operators)(function)


def find_row(target: Any) -> Row | None:
    """Return an operator's row. One that writes in place shares that of its functional form."""
    if isinstance(target, torch._ops.HigherOrderOperator):
        return _ROWS.get(f"higher_order::{target.name()}")
    if not isinstance(target, torch._ops.OpOverload):
        return _ROWS.get(target)
    name = target._schema.name.removeprefix("aten::")
    if is_in_place(target):
        name = name.replace("__i", "__", 1) if name.startswith("__i") else name.removesuffix("_")
    elif target._schema.is_mutable and name != "detach_":
        return None
    return _ROWS.get(f"{name}.{target._overloadname}") or _ROWS.get(name)


def is_in_place(target: Any) -> bool:
    """Say whether an operator writes its result into its first argument, and changes nothing else."""
    if not isinstance(target, torch._ops.OpOverload) or not target._schema.is_mutable:
        return False
    written = [place for place, argument in enumerate(target._schema.arguments) if argument.is_write]
    return written == [0] and target._schema.name.endswith("_") and torch.Tag.inplace_view not in target.tags


def arguments_of(node: Any) -> dict[str, Any]:
    """Return each argument of an operator's call by name, in the order of its schema."""
    return {
        argument.name: node.args[place]
        if place < len(node.args)
        else node.kwargs.get(argument.name, _default(argument))
        for place, argument in enumerate(node.target._schema.arguments)
    }


def written_by(node: Any) -> list[Any]:
    """Return the nodes whose tensors a call writes to."""
    if not isinstance(node.target, torch._ops.OpOverload) or not node.target._schema.is_mutable:
        return []
    given = arguments_of(node)
    values = [given[argument.name] for argument in node.target._schema.arguments if argument.is_write]
    return [item for value in values for item in (value if isinstance(value, list) else [value]) if item]


def calls_in(module: Any) -> Iterator[Any]:
    """Yield each call of a graph, those in its branches and loop bodies included."""
    for part in module.modules():
        if isinstance(part, torch.fx.GraphModule):
            yield from [node for node in part.graph.nodes if node.op == "call_function"]


def storage_of(value: Any) -> int | None:
    """Return a number that tensors share exactly when they share memory."""
    is_dense = isinstance(value, torch.Tensor) and value.layout is torch.strided
    # Inside `vmap`, a tensor has no memory of its own.
    is_dense = is_dense and not torch._C._functorch.is_functorch_wrapped_tensor(value)
    return int(value.untyped_storage()._cdata) if is_dense else None


def _default(argument: Any) -> Any:
    default = argument.default_value
    # A schema gives a default dtype as its number.
    if isinstance(default, int) and "ScalarType" in str(argument.real_type):
        return _dtypes_by_number()[default]
    return default


@functools.cache
def _dtypes_by_number() -> dict[int, Any]:
    known = [value for value in vars(torch).values() if isinstance(value, torch.dtype)]
    schemas = {dtype: f"f(ScalarType d={str(dtype).removeprefix('torch.')}) -> ()" for dtype in known}
    found = {}
    for dtype, schema in schemas.items():
        with contextlib.suppress(RuntimeError, IndexError):
            found[torch._C.parse_schema(schema).arguments[0].default_value] = dtype
    return found
