"""Sizes, the Python arithmetic on them, numbers read from tensors, and checks on any of these."""

import math
import operator
from typing import Any

import torch

from vinea._core import dtypes
from vinea._core.wrapper import Wrapper
from vinea._importers.torch.rows.promotion import converted, default_float, promoted
from vinea._importers.torch.rows.table import Context, row, rows
from vinea._ops import arithmetic, control, reductions, rounding
from vinea._ops.checks import refuse_where
from vinea._ops.comparison import where
from vinea._ops.creation import count_up_to
from vinea._ops.shaping import with_shape
from vinea._ops.transcendental import sqrt
from vinea._shapes import (
    SymBool,
    SymFloat,
    current_env,
    require,
    sym_float,
    sym_max,
    sym_min,
    sym_not,
    sym_where,
)
from vinea._shapes.prover import root_names
from vinea.errors import ShapeError, UnsupportedError

_OPERATORS = "add sub mul truediv floordiv mod pow neg pos abs eq ne lt le gt ge and_ or_ xor lshift rshift"
_ROUNDINGS = (math.trunc, math.floor, math.ceil, round, torch.sym_int)


def _either(on_sizes: Any, on_arrays: Any) -> Any:
    """A number that was read from a tensor stays a 0-d array."""
    return lambda *values: (on_arrays if any(isinstance(v, Wrapper) for v in values) else on_sizes)(*values)


def _rounding(on_sizes: Any, on_arrays: Any) -> Any:
    return _either(on_sizes, lambda x: converted(on_arrays(x), dtypes.int64))


def _extreme(on_sizes: Any, on_floats: Any, on_arrays: Any) -> Any:
    def on_numbers(*values: Any) -> Any:
        return (on_floats if any(isinstance(v, (float, SymFloat)) for v in values) else on_sizes)(*values)

    return _either(on_numbers, on_arrays)


def _arithmetic(function: Any) -> Any:
    """Python computes in float64. JAX may have none, so floats from tensors are widened only where it shows."""

    def computed(context: Context, *values: Any) -> Any:
        if _needs_every_digit(context.node):
            values = tuple([converted(v, dtypes.float64) if isinstance(v, Wrapper) else v for v in values])
        return function(*values)

    return computed


def _needs_every_digit(node: Any) -> bool:
    """Say whether a node makes a Python float that goes on to be rounded, or into a tensor of doubles."""
    if not isinstance(node.meta.get("val"), torch.SymFloat):
        return False
    operands = [item.meta.get("val") if isinstance(item, torch.fx.Node) else item for item in node.args]
    # A ratio of two counts is whole in float32 just where it is in float64.
    is_ratio = node.target is operator.truediv and all(isinstance(x, (int, torch.SymInt)) for x in operands)
    return any(
        (user.target in _ROUNDINGS and not is_ratio)
        or getattr(user.meta.get("val"), "dtype", None) in (torch.float64, torch.complex128)
        or _needs_every_digit(user)
        for user in node.users
    )


_ARITHMETIC = {getattr(operator, name): getattr(operator, name) for name in _OPERATORS.split()} | {
    torch.sym_float: _either(
        sym_float, lambda x: x if x.dtype in dtypes.FLOATING else converted(x, default_float())
    ),
    torch._sym_sqrt: _either(lambda size: sym_float(size) ** 0.5, sqrt),
}
for _target, _function in _ARITHMETIC.items():
    row(_target, context=True)(_arithmetic(_function))
rows(
    {
        "sym_size.int": lambda x, dim: x.shape[dim],
        "sym_numel": lambda x: x.size,
        torch.sym_max: _extreme(sym_max, max, arithmetic.maximum),
        torch.sym_min: _extreme(sym_min, min, arithmetic.minimum),
        torch.sym_not: _either(sym_not, operator.invert),
        torch.sym_ite: _either(sym_where, lambda test, x, y: where(test, *promoted(x, y))),
        torch.sym_sum: lambda *terms: sum(terms[0] if isinstance(terms[0], tuple) else terms),
        torch.sym_int: _rounding(math.trunc, rounding.trunc),
        math.trunc: _rounding(math.trunc, rounding.trunc),
        math.floor: _rounding(math.floor, rounding.floor),
        math.ceil: _rounding(math.ceil, rounding.ceil),
        round: _rounding(round, rounding.round),
        "_is_all_true": lambda x: reductions.all(x),
        "_is_any_true": lambda x: reductions.any(x),
        "_assert_tensor_metadata sym_constrain_range_for_size": lambda *_args, **_options: None,
    }
)


@row(operator.getitem, context=True)
def result_of(context: Context, results: Any, index: int) -> Any:
    """Take one of several results. A row gives None for those that only a backward pass wants."""
    if index >= len(results):
        raise ShapeError(f"{context.node.args[0].target} has only {len(results)} results at these sizes")
    if results[index] is None and context.node.users and context.node.meta.get("val") is not None:
        raise UnsupportedError(f"Vinea does not compute result {index} of {context.node.args[0].target}")
    return results[index]


@row("item _local_scalar_dense prims::item")
def item(x: Any) -> Any:
    wide = (
        dtypes.int64 if x.dtype in dtypes.INTEGRAL else dtypes.float32 if x.dtype in dtypes.HALF else x.dtype
    )
    return converted(with_shape(x, ()), wide)


@row("_assert_scalar _assert_async")
def check(condition: Any, message: str = "an assertion of the model's failed") -> None:
    if message.startswith("Runtime assertion failed for expression"):
        # The rest names PyTorch's symbols and nodes, which the user never sees.
        message = "torch._check, or one of PyTorch's operators, asserts this"
    if isinstance(condition, Wrapper):
        refuse_where(~converted(condition, dtypes.bool_), "input", (message,))
    elif isinstance(condition, SymBool) and _depends_on_data(condition):
        control.check(condition, message)
    else:
        require(condition, lambda: message)


@row("sym_constrain_range")
def check_range(size: Any, min: int | None, max: int | None) -> None:
    check(min is None or size >= min, f"a size must be at least {min}")
    check(max is None or size <= max, f"a size must be at most {max}")


def as_size(value: Any) -> Any:
    """Return an argument that must be a size. One that was read from a tensor becomes a size from data."""
    if isinstance(value, Wrapper):
        count: Any = value
        if count.dtype not in dtypes.INTEGRAL:
            raise UnsupportedError(
                "a size here comes from a float that is read from a tensor; make it an integer"
            )
        # Sizes from data are never negative, and a shift or the end of a slice may be.
        return count_up_to(count).shape[0] - count_up_to(-count).shape[0]
    return tuple([as_size(item) for item in value]) if isinstance(value, tuple) else value


def _depends_on_data(condition: SymBool) -> bool:
    env = current_env()
    return env is not None and not root_names(condition).isdisjoint([dim.name for dim in env.data_dependent])
