"""Reading and writing at positions that tensors give."""

from typing import Any

from vinea._core import dtypes
from vinea._core.spec import product
from vinea._importers.torch.rows.promotion import converted, is_number
from vinea._importers.torch.rows.scalars import as_size
from vinea._importers.torch.rows.table import row, rows
from vinea._importers.torch.rows.views import axis_of, with_an_axis
from vinea._ops import gathering, reductions
from vinea._ops.arithmetic import multiply
from vinea._ops.at import at
from vinea._ops.casting import cast
from vinea._ops.checks import checked_indices
from vinea._ops.comparison import where
from vinea._ops.creation import full, indices_up_to
from vinea._ops.gathering import flat_positions, true_positions
from vinea._ops.rules import broadcast_shapes, replaced
from vinea._ops.shaping import along, flat, moveaxis, stretched, with_shape
from vinea._ops.slicing import concatenate, narrow, stack
from vinea._shapes import sym_max

_MODES = {"sum": "add", "mean": "add", "prod": "multiply", "amax": "max", "amin": "min"}


def _as_index(indices: Any) -> tuple[Any, ...]:
    # PyTorch still reads uint8 as a mask.
    return tuple(
        [
            slice(None) if x is None else cast(x, dtypes.bool_) if x.dtype is dtypes.uint8 else x
            for x in indices
        ]
    )


def _forward(indices: Any, x: Any, axis: int) -> Any:
    """Check indices of an operator that does not count negative ones from the end."""
    return checked_indices(indices, x.shape[axis], f"axis {axis}", negative=False)


@row("index.Tensor _unsafe_index.Tensor")
def index(x: Any, indices: Any) -> Any:
    return x[_as_index(indices)]


@row("index_put _unsafe_index_put")
def index_put(x: Any, indices: Any, values: Any, accumulate: bool) -> Any:
    place = at(x)[_as_index(indices)]
    return (place.add if accumulate else place.set)(converted(values, x.dtype))


@row("index_select")
def index_select(x: Any, dim: int, indices: Any) -> Any:
    axis, source = axis_of(x, dim), with_an_axis(x)
    result = gathering.gather(source, _forward(flat(indices), source, axis), axis)
    return result if x.ndim else with_shape(result, ())


def _corner(x: Any, shape: Any) -> Any:
    for axis, size in enumerate(shape):
        x = narrow(x, axis, 0, size)
    return x


@row("gather")
def gather(x: Any, dim: int, indices: Any, sparse_grad: bool = False) -> Any:
    axis, x, positions = axis_of(x, dim), with_an_axis(x), with_an_axis(indices)
    if any(isinstance(size, int) and size == 0 for size in indices.shape):
        return full(indices.shape, 0, dtype=x.dtype)
    x = _corner(x, replaced(positions.shape, axis, x.shape[axis]))
    return with_shape(gathering.gather_along(x, _forward(positions, x, axis), axis), indices.shape)


def _combined(x: Any, positions: Any, updates: Any, reduce: str, include_self: bool) -> Any:
    """Combine rows of `updates` into the rows of `x` at checked positions."""
    mode = _MODES.get(reduce, reduce)
    start = x
    if not include_self:
        # An update is neutral for its own minimum and maximum.
        neutral = updates if mode in ("min", "max") else full(updates.shape, mode != "add", dtype=x.dtype)
        start = gathering.scatter(x, positions, neutral, "set")
    result = gathering.scatter(start, positions, updates, mode)
    if reduce != "mean":
        return result
    counts = full(x.shape[:1], int(include_self), dtype=dtypes.int64)
    counts = gathering.scatter(counts, positions, full(positions.shape, 1, dtype=dtypes.int64), "add")
    counts = cast(along(where(counts == 0, 1, counts), 0, x.ndim), x.dtype)
    return result / counts if x.dtype in dtypes.FLOATING else result // counts


@row("scatter_reduce.two")
def scatter_reduce(
    x: Any, dim: int, indices: Any, source: Any, reduce: str, include_self: bool = True
) -> Any:
    if any(isinstance(size, int) and size == 0 for size in indices.shape):
        return x
    axis, target, indices = axis_of(x, dim), with_an_axis(x), with_an_axis(indices)
    source = converted(source, x.dtype)
    updates = _corner(source, indices.shape) if source.ndim else stretched(source, indices.shape)
    positions = flat_positions(target.shape, _forward(indices, target, axis), axis)
    return with_shape(_combined(flat(target), flat(positions), flat(updates), reduce, include_self), x.shape)


@row("index_reduce")
def index_reduce(x: Any, dim: int, indices: Any, source: Any, reduce: str, include_self: bool = True) -> Any:
    axis, target = axis_of(x, dim), with_an_axis(x)
    positions = _forward(flat(indices), target, axis)
    updates = stretched(converted(source, x.dtype), replaced(target.shape, axis, positions.size))
    result = _combined(moveaxis(target, axis, 0), positions, moveaxis(updates, axis, 0), reduce, include_self)
    return with_shape(moveaxis(result, 0, axis), x.shape)


@row("index_fill")
def index_fill(x: Any, dim: int, indices: Any, value: Any) -> Any:
    place = (slice(None),) * axis_of(x, dim) + (flat(indices),)
    return with_shape(at(with_an_axis(x))[place].set(converted(value, x.dtype)), x.shape)


@row("nonzero_numpy where.default")
def nonzero_by_axis(x: Any) -> Any:
    return _by_axis(true_positions(flat(cast(x, dtypes.bool_))), with_an_axis(x).shape)


def _by_axis(positions: Any, shape: Any) -> Any:
    return [
        positions // sym_max(product(shape[axis + 1 :]), 1) % sym_max(size, 1)
        if len(shape) > 1
        else positions
        for axis, size in enumerate(shape)
    ]


@row("nonzero argwhere")
def nonzero(x: Any) -> Any:
    return narrow(stack(nonzero_by_axis(x), axis=1), 1, 0, x.ndim)


def first_true(mask: Any, count: Any) -> Any:
    """Return the first `count` positions where a vector is true, and -1 for each that is lacking."""
    ranks = reductions.accumulate(cast(mask, dtypes.int64), 0, "add") - 1
    slots = where(mask & (ranks < count), ranks, count)
    found = gathering.scatter(
        full((count + 1,), -1, dtype=dtypes.int64), slots, indices_up_to(mask.size), "set"
    )
    return narrow(found, 0, 0, count)


@row("nonzero_static")
def nonzero_static(x: Any, size: Any, fill_value: int) -> Any:
    positions = first_true(flat(cast(x, dtypes.bool_)), as_size(size))
    found = narrow(stack(_by_axis(positions, with_an_axis(x).shape), axis=1), 1, 0, x.ndim)
    return where(along(positions, 0, 2) < 0, fill_value, found)


@row("put")
def put(x: Any, indices: Any, source: Any, accumulate: bool) -> Any:
    return with_shape(index_put(flat(x), (flat(indices),), flat(source), accumulate), x.shape)


@row("masked_select")
def masked_select(x: Any, mask: Any) -> Any:
    shape = broadcast_shapes(x.shape, mask.shape)
    return flat(stretched(x, shape))[flat(stretched(mask, shape))]


@row("masked_scatter")
def masked_scatter(x: Any, mask: Any, source: Any) -> Any:
    shape = broadcast_shapes(x.shape, mask.shape)
    mask = flat(stretched(mask, shape))
    # Places outside the mask read a zero that is put first, so that an empty source works too.
    padded = concatenate([full((1,), 0, dtype=x.dtype), flat(source)], 0)
    positions = where(mask, reductions.accumulate(cast(mask, dtypes.int64), 0, "add"), 0)
    return with_shape(where(mask, gathering.take(padded, positions), flat(stretched(x, shape))), shape)


rows(
    {
        "scatter": lambda x, dim, indices, source, reduce="set": scatter_reduce(
            x, dim, indices, source, reduce
        ),
        "scatter_add": lambda x, dim, indices, source: scatter_reduce(x, dim, indices, source, "sum"),
        "index_copy": lambda x, dim, indices, source: index_reduce(x, dim, indices, source, "set"),
        "index_add": lambda x, dim, indices, source, alpha: index_reduce(
            x,
            dim,
            indices,
            multiply(source, converted(alpha, x.dtype)) if not is_number(alpha, 1) else source,
            "sum",
        ),
        "take": lambda x, indices: gathering.take(flat(x), indices),
    }
)
