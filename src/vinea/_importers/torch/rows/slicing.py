"""Taking, replacing and joining regular parts of tensors."""

import itertools
from typing import Any

from vinea._core.wrapper import Wrapper
from vinea._importers.torch.rows.promotion import converted, promoted
from vinea._importers.torch.rows.scalars import as_size
from vinea._importers.torch.rows.table import row
from vinea._importers.torch.rows.views import axis_of, unsqueeze, with_an_axis
from vinea._ops import running, slicing
from vinea._ops.arithmetic import clip
from vinea._ops.at import at
from vinea._ops.comparison import where
from vinea._ops.creation import indices_up_to
from vinea._ops.gathering import gather, take
from vinea._ops.index_plan import plan_index
from vinea._ops.rules import replaced
from vinea._ops.shaping import along, flat, moveaxis, stretched, with_shape
from vinea._ops.slicing import narrow, update_slice
from vinea._shapes import proved, require, same_size, sym_max, sym_min, sym_where

# What PyTorch writes for the end of a slice that has none.
_NO_END = 2**62


def _range(size: Any, start: Any, end: Any, step: Any) -> tuple[Any, Any, Any]:
    end = None if isinstance(end, int) and end >= _NO_END else end
    # An end from data may be huge, and turning it into a size takes memory in proportion.
    start, end = [clip(item, -size, size) if isinstance(item, Wrapper) else item for item in (start, end)]
    pick = plan_index((size,), slice(*as_size((start, end, step)))).picks[0]
    return pick.start, pick.stop, pick.step


@row("slice.Tensor slice_copy.Tensor")
def take_slice(x: Any, dim: int, start: Any, end: Any, step: Any) -> Any:
    axis = axis_of(x, dim)
    return narrow(x, axis, *_range(x.shape[axis], start, end, step))


@row("narrow narrow_copy")
def take_length(x: Any, dim: int, start: Any, length: Any) -> Any:
    axis = axis_of(x, dim)
    if isinstance(start, Wrapper):
        first: Any = start
        return take(x, indices_up_to(as_size(length)) + first, axis=axis)
    start = sym_where(start < 0, start + x.shape[axis], start)
    return narrow(x, axis, start, start + as_size(length))


@row("select.int select_copy.int")
def select(x: Any, dim: int, index: Any) -> Any:
    axis = axis_of(x, dim)
    return take(x, index, axis=axis) if isinstance(index, Wrapper) else x[(slice(None),) * axis + (index,)]


@row("slice_scatter")
def slice_scatter(x: Any, source: Any, dim: int, start: Any, end: Any, step: Any) -> Any:
    axis = axis_of(x, dim)
    start, stop, step = _range(x.shape[axis], start, end, step)
    source = stretched(converted(source, x.dtype), replaced(x.shape, axis, (stop - start + step - 1) // step))
    is_whole = same_size(source.shape[axis], x.shape[axis])
    return source if is_whole else update_slice(x, source, axis, start, step)


@row("select_scatter")
def select_scatter(x: Any, source: Any, dim: int, index: Any) -> Any:
    return at(x)[(slice(None),) * axis_of(x, dim) + (index,)].set(converted(source, x.dtype))


@row("cat concat concatenate prims::cat")
def cat(tensors: Any, dim: int) -> Any:
    tensors = promoted(*tensors)
    # PyTorch skips a tensor of shape (0,), whatever the rank of the others.
    tensors = [x for x in tensors if not (x.ndim == 1 and same_size(x.size, 0))] or tensors[:1]
    axis = axis_of(tensors[0], dim)
    others = [x for x in tensors if not proved(x.shape[axis] == 0)] or tensors[:1]
    return others[0] if len(others) == 1 else slicing.concatenate(others, axis)


@row("diff")
def diff(x: Any, n: int, dim: int, prepend: Any, append: Any) -> Any:
    if n == 0:
        return x
    x, prepend, append = promoted(x, prepend, append)
    return running.diff(x, axis=axis_of(x, dim), n=n, prepend=prepend, append=append)


@row("stack")
def stack(tensors: Any, dim: int) -> Any:
    return cat([unsqueeze(x, dim) for x in tensors], dim)


@row("split_with_sizes split_with_sizes_copy unsafe_split_with_sizes split.sizes")
def split_with_sizes(x: Any, sizes: Any, dim: int) -> Any:
    axis = axis_of(x, dim)
    ends = list(itertools.accumulate(as_size(sizes), initial=0))
    require(ends[-1] == x.shape[axis], lambda: f"the sizes {sizes} do not add up to {x.shape[axis]}")
    return [narrow(x, axis, start, stop) for start, stop in itertools.pairwise(ends)]


@row("split.Tensor split_copy.Tensor unsafe_split.Tensor")
def split(x: Any, length: Any, dim: int) -> Any:
    size = x.shape[axis_of(x, dim)]
    # The number of results cannot vary, so Python needs its value.
    count = 1 if same_size(length, 0) else int(sym_max((size + as_size(length) - 1) // length, 1))
    return split_with_sizes(x, (*[length] * (count - 1), size - length * (count - 1)), dim)


@row("tensor_split.indices")
def split_at(x: Any, edges: Any, dim: int) -> Any:
    return [take_slice(x, dim, start, stop, 1) for start, stop in itertools.pairwise((0, *edges, None))]


@row("chunk unsafe_chunk")
def chunk(x: Any, chunks: int, dim: int) -> Any:
    size = x.shape[axis_of(x, dim)]
    return [x] * chunks if same_size(size, 0) else split(x, (size + chunks - 1) // chunks, dim)


@row("unbind.int unbind_copy.int")
def unbind(x: Any, dim: int) -> Any:
    return [select(x, dim, index) for index in range(x.shape[axis_of(x, dim)])]


@row("roll")
def roll(x: Any, shifts: Any, dims: Any) -> Any:
    if not dims:
        return with_shape(roll(flat(x), shifts, (0,)), x.shape)
    for shift, dim in zip(as_size(shifts), dims, strict=True):
        axis = axis_of(x, dim)
        size = x.shape[axis]
        cut = (-shift) % sym_max(size, 1)
        x = cat([narrow(x, axis, cut, size), narrow(x, axis, 0, cut)], axis)
    return x


@row("unfold.default unfold_copy")
def windows(x: Any, dim: int, size: Any, step: Any) -> Any:
    if x.ndim == 0:
        return narrow(with_an_axis(x), 0, 0, size)
    return slicing.sliding_windows(x, axis_of(x, dim), size, step, 1)


def _diagonals(x: Any) -> Any:
    return indices_up_to(x.shape[-1]) - along(indices_up_to(x.shape[-2]), 0, 2)


@row("tril")
def tril(x: Any, diagonal: Any) -> Any:
    return where(_diagonals(x) <= diagonal, x, converted(0, x.dtype))


@row("triu")
def triu(x: Any, diagonal: Any) -> Any:
    return where(_diagonals(x) >= diagonal, x, converted(0, x.dtype))


def _diagonal_positions(rows: Any, columns: Any, offset: int) -> Any:
    length = sym_max(sym_min(rows + min(offset, 0), columns - max(offset, 0)), 0)
    return indices_up_to(length) * (columns + 1) + (offset if offset >= 0 else -offset * columns)


@row("diagonal.default diagonal_copy")
def diagonal(x: Any, offset: int, first: int, second: int) -> Any:
    x = moveaxis(x, (first, second), (-2, -1))
    *batch, rows, columns = x.shape
    return gather(
        with_shape(x, (*batch, rows * columns)), _diagonal_positions(rows, columns, offset), len(batch)
    )


@row("diagonal_scatter")
def diagonal_scatter(x: Any, source: Any, offset: int, first: int, second: int) -> Any:
    x = moveaxis(x, (first, second), (-2, -1))
    *batch, rows, columns = x.shape
    positions = _diagonal_positions(rows, columns, offset)
    written = at(with_shape(x, (*batch, rows * columns)))[..., positions].set(converted(source, x.dtype))
    return moveaxis(with_shape(written, x.shape), (-2, -1), (first, second))
