"""Operators that read a tensor's memory in another way."""

import operator
from typing import Any

import torch

from vinea._core.spec import product
from vinea._importers.torch.rows.scalars import as_size
from vinea._importers.torch.rows.table import Context, row, rows, storage_of
from vinea._importers.torch.versions import hint_of
from vinea._ops import reinterpreting
from vinea._ops.creation import indices_up_to
from vinea._ops.gathering import scatter
from vinea._ops.gradients import stop_gradient
from vinea._ops.shaping import flat, permuted, with_shape
from vinea._ops.slicing import narrow, pad_constant
from vinea._shapes import sym_max
from vinea.errors import UnsupportedError

rows(
    {
        "view.dtype view_copy.dtype prims::view_of_dtype": (
            lambda x, dtype: reinterpreting.view_dtype(stop_gradient(x), dtype)
        ),
        "view_as_real view_as_real_copy": reinterpreting.view_as_real,
        "view_as_complex view_as_complex_copy": reinterpreting.view_as_complex,
    }
)


@row("sym_stride.int sym_storage_offset", context=True)
def layout(context: Context, _x: Any, _dim: int | None = None) -> Any:
    # Where PyTorch cannot tell where a slice starts, it asserts that the offset is not negative.
    return 0 if _is_only_asserted(context.node) else context.size(context.node.meta["val"])


def _is_only_asserted(node: Any) -> bool:
    return all(
        user.target is operator.ge
        and user.args[1] == 0
        and all(last.target is torch.ops.aten._assert_scalar.default for last in user.users)
        for user in node.users
    )


@row("as_strided as_strided_copy prims::as_strided", context=True)
def as_strided(context: Context, _x: Any, shape: Any, strides: Any, offset: Any) -> Any:
    """PyTorch counts in the memory behind its operand, which may belong to a larger or reordered tensor."""
    view = context.node.args[0].meta["val"]
    owner = next(node for node in context.values if storage_of(node.meta.get("val")) == storage_of(view))
    whole = owner.meta["val"]
    order = _memory_order(whole)
    if order is None or whole.dtype is not view.dtype:
        raise UnsupportedError("as_strided reads memory that has gaps or repeats; call .contiguous() first")
    offset = context.size(view.storage_offset()) if offset is None else offset
    return reinterpreting.as_strided(
        permuted(context.values[owner], order), *as_size((shape, strides, offset))
    )


@row("as_strided_scatter prims::as_strided_scatter", context=True)
def as_strided_scatter(context: Context, x: Any, source: Any, shape: Any, strides: Any, offset: Any) -> Any:
    order = _memory_order(context.node.args[0].meta["val"])
    if order is None:
        raise UnsupportedError(
            "as_strided_scatter writes to a part of a tensor's memory; clone the tensor first"
        )
    stored = permuted(x, order)
    positions = reinterpreting.as_strided(
        indices_up_to(x.size), *as_size((shape, strides, 0 if offset is None else offset))
    )
    written = with_shape(scatter(flat(stored), flat(positions), flat(source), "set"), stored.shape)
    return permuted(written, [order.index(axis) for axis in range(x.ndim)])


@row("resize", context=True)
def resize(context: Context, x: Any, shape: Any) -> Any:
    """Read the same memory in another shape. PyTorch leaves what is added uninitialised, and here it is zero."""
    if _memory_order(context.node.args[0].meta["val"]) != list(range(x.ndim)):
        raise UnsupportedError(
            "resize_ reads memory that is not in row-major order; call .contiguous() first"
        )
    size = product(as_size(shape))
    return with_shape(
        narrow(pad_constant(flat(x), ((0, sym_max(size - x.size, 0)),), False), 0, 0, size), shape
    )


def _memory_order(tensor: Any) -> list[int] | None:
    """Return the axes from the slowest to the fastest, if the tensor fills its memory from the start."""
    sizes, strides = [[hint_of(item) for item in items] for items in (tensor.shape, tensor.stride())]
    order = sorted(range(tensor.ndim), key=lambda axis: -strides[axis])
    step = 1
    for axis in reversed(order):
        if sizes[axis] != 1 and strides[axis] != step:
            return None
        step *= sizes[axis]
    return order if hint_of(tensor.storage_offset()) == 0 else None
