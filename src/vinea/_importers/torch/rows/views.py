"""Operators that give the same elements another shape, order or dtype."""

from typing import Any

from vinea._core.parameters import as_axis
from vinea._core.spec import product
from vinea._importers.torch.rows.scalars import as_size
from vinea._importers.torch.rows.table import row, rows
from vinea._ops import repeating, slicing
from vinea._ops.rules import broadcast_shapes, replaced
from vinea._ops.shaping import moveaxis, permuted, reshaped, stretched, with_shape


def axis_of(x: Any, dim: int) -> int:
    """Return the axis that `dim` names. A 0-d tensor takes 0 and -1."""
    return as_axis(dim, max(x.ndim, 1))


def with_an_axis(x: Any) -> Any:
    return x if x.ndim else with_shape(x, (1,))


@row("view view_copy reshape _unsafe_view _reshape_copy prims::reshape")
def reshape(x: Any, shape: Any) -> Any:
    shape = as_size(shape)
    if not any(isinstance(size, int) and size == -1 for size in shape):
        return with_shape(x, shape)
    result = reshaped(x, shape)
    return with_shape(x, result.shape)


@row("flatten.using_ints prims::collapse prims::collapse_view")
def flatten(x: Any, start: int, end: int) -> Any:
    start, stop = axis_of(x, start), axis_of(x, end) + 1
    return with_shape(x, (*x.shape[:start], product(x.shape[start:stop]), *x.shape[stop:]))


@row("unflatten.int")
def unflatten(x: Any, dim: int, sizes: Any) -> Any:
    axis = axis_of(x, dim)
    known = product([size for size in as_size(sizes) if not _is_free(size)])
    sizes = [x.shape[axis] // known if _is_free(size) else size for size in sizes]
    return with_shape(x, replaced(x.shape, axis, *sizes))


@row("unsqueeze unsqueeze_copy")
def unsqueeze(x: Any, dim: int) -> Any:
    axis = as_axis(dim, x.ndim + 1)
    return with_shape(x, (*x.shape[:axis], 1, *x.shape[axis:]))


@row("squeeze squeeze_copy prims::squeeze")
def squeeze(x: Any, dims: Any = None) -> Any:
    dims = range(x.ndim) if dims is None else dims if isinstance(dims, tuple) else (dims,)
    axes = [axis_of(x, dim) for dim in dims]
    # The rank really depends on the size, so this is a branch.
    return with_shape(x, [size for axis, size in enumerate(x.shape) if axis not in axes or size != 1])


@row("permute permute_copy prims::transpose")
def permute(x: Any, dims: Any) -> Any:
    return permuted(x, [axis_of(x, dim) for dim in dims])


@row("transpose.int transpose_copy.int swapaxes swapdims")
def transpose(x: Any, first: int, second: int) -> Any:
    swap = {axis_of(x, first): axis_of(x, second), axis_of(x, second): axis_of(x, first)}
    return permuted(x, [swap.get(axis, axis) for axis in range(x.ndim)])


@row("expand expand_copy broadcast_to")
def expand(x: Any, sizes: Any, implicit: bool = False) -> Any:
    own = (1,) * (len(sizes) - x.ndim) + x.shape
    return stretched(x, [old if _is_free(new) else new for old, new in zip(own, as_size(sizes), strict=True)])


@row("broadcast_tensors")
def broadcast_tensors(tensors: Any) -> Any:
    shape = broadcast_shapes(*[x.shape for x in tensors])
    return [stretched(x, shape) for x in tensors]


@row("meshgrid")
def meshgrid(tensors: Any, indexing: str = "ij") -> Any:
    axes = list(range(len(tensors)))
    if indexing == "xy":
        axes[:2] = axes[:2][::-1]
    shape = [tensors[axis].size for axis in axes]
    return [broadcast_in_dim(with_an_axis(x), shape, [axis]) for x, axis in zip(tensors, axes, strict=True)]


@row("prims::broadcast_in_dim")
def broadcast_in_dim(x: Any, shape: Any, axes: Any) -> Any:
    sizes = dict(zip(axes, x.shape, strict=True))
    return stretched(with_shape(x, [sizes.get(axis, 1) for axis in range(len(shape))]), shape)


@row("repeat")
def repeat(x: Any, repeats: Any) -> Any:
    return repeating.tile(x, as_size(repeats))


@row("repeat_interleave.self_int")
def repeat_interleave(x: Any, count: Any, dim: int | None, output_size: Any = None) -> Any:
    return repeating.repeat_evenly(with_an_axis(x), as_size(count), axis=dim)


rows(
    {
        "view_as reshape_as": lambda x, other: with_shape(x, other.shape),
        "prims::split_dim": lambda x, dim, outer: unflatten(x, dim, (outer, -1)),
        "ravel": lambda x: flatten(x, 0, -1),
        "movedim moveaxis": lambda x, source, destination: moveaxis(x, source, destination) if x.ndim else x,
        "expand_as": lambda x, other: stretched(x, other.shape),
        "t t_copy numpy_T": lambda x: permuted(x, range(x.ndim)[::-1]),
        "mT": lambda x: transpose(x, -1, -2),
        "flip prims::rev": lambda x, dims: slicing.flip(x, axis=dims) if x.ndim and dims else x,
    }
)


def _is_free(size: Any) -> bool:
    return isinstance(size, int) and size == -1
