"""Arrays whose values follow from their positions."""

from typing import Any

from vinea._core import dtypes
from vinea._core.declare import op
from vinea._core.dtypes import ALL, COMPLEX, FLOATING
from vinea._core.mapping import first_tree, map_call
from vinea._core.parameters import ArrayT, Device, DTypeLike, Length, Scalar
from vinea._core.samples import Random, Sample, Tested
from vinea._core.scalars import result_dtype, scalar_dtype
from vinea._ops.casting import cast
from vinea._ops.comparison import where
from vinea._ops.creation import indices_up_to, iota, widest_float, zeros
from vinea._ops.portable import portable
from vinea._ops.rules import require_rank
from vinea._ops.shaping import along, broadcast_to, flat
from vinea._shapes import sym_max, sym_min
from vinea.errors import ArgumentError, DTypeError, ShapeError

_TRIANGLES = [
    Sample(Random((2, 3, 4))),
    Sample(Random((4, 3)), k=-1),
    Sample(Random((3, 3)), k=2**40),
    Sample(Random((3,))).raises(ShapeError),
]


@op(
    dtypes=ALL,
    samples=[Sample(3, 4, k=1, dtype=Tested), Sample(2), Sample(0, 2), Sample(-1).raises(ShapeError)],
)
def eye(
    n_rows: Length,
    n_cols: Length | None = None,
    /,
    *,
    k: Length = 0,
    dtype: DTypeLike | None = None,
    device: Device | None = None,
) -> ArrayT:
    """Return a matrix with ones on diagonal `k`, which is above the main one if positive, and zeros elsewhere.

    >>> vn.eye(2, dtype="int32").tolist()
    [[1, 0], [0, 1]]
    """
    n_cols = n_rows if n_cols is None else n_cols
    return cast(_offsets(n_rows, n_cols) == _clamped(k, n_rows, n_cols), dtype or dtypes.float32)


@op(dtypes=ALL, samples=_TRIANGLES)
def tril(x: ArrayT, /, *, k: Length = 0) -> ArrayT:
    """Zero what lies above diagonal `k` of each matrix."""
    require_rank("x", x, 2)
    return where(_offsets(*x.shape[-2:]) <= _clamped(k, *x.shape[-2:]), x, zeros((), dtype=x.dtype))


@op(dtypes=ALL, samples=_TRIANGLES)
def triu(x: ArrayT, /, *, k: Length = 0) -> ArrayT:
    """Zero what lies below diagonal `k` of each matrix."""
    require_rank("x", x, 2)
    return where(_offsets(*x.shape[-2:]) >= _clamped(k, *x.shape[-2:]), x, zeros((), dtype=x.dtype))


@op(
    dtypes=FLOATING,
    samples=[
        Sample(-1, 2.5, 7, dtype=Tested),
        Sample(0, 1, 4, endpoint=False),
        Sample(1j, 3, 3, dtype=Tested).only(COMPLEX),
        Sample(2, 3, 1),
        Sample(2, 3, 0),
        Sample(0, 1, -1).raises(ShapeError),
    ],
)
def linspace(
    start: Scalar,
    stop: Scalar,
    /,
    num: Length,
    *,
    dtype: DTypeLike | None = None,
    device: Device | None = None,
    endpoint: bool = True,
) -> ArrayT:
    """Return `num` evenly spaced values from `start` to `stop`, or without `endpoint` to just before it.

    >>> vn.linspace(0, 1, 5).tolist()
    [0.0, 0.25, 0.5, 0.75, 1.0]
    """
    kinds = [scalar_dtype(start), scalar_dtype(stop)]
    if None in kinds:
        raise DTypeError(f"start and stop must be Python scalars, got {start!r} and {stop!r}")
    natural: Any = result_dtype([], [dtypes.float32, *[kind for kind in kinds if kind]])
    target: Any = dtype or natural
    wide = widest_float(target)
    places = iota(num, dtypes.int64, device)
    share = cast(places, wide) / sym_max(num - 1 if endpoint else num, 1)
    # By halves, since the distance between the ends may overflow.
    half = share * (stop / 2 - start / 2)
    values = where(places == 0, start, half + start + half)
    values = where((places == num - 1) & (places > 0), stop, values) if endpoint else values
    return cast(values // 1 if target in dtypes.INTEGRAL else values, target)


@portable
def meshgrid(*arrays: ArrayT, indexing: str = "xy") -> tuple[ArrayT, ...]:
    """Return each vector broadcast along its own axis of a grid. With "xy" the first two axes are exchanged.

    >>> [grid.tolist() for grid in vn.meshgrid(vn.arange(3), vn.arange(2))]
    [[[0, 1, 2], [0, 1, 2]], [[0, 0, 0], [1, 1, 1]]]
    """
    if indexing not in ("xy", "ij"):
        raise ArgumentError(f"meshgrid: indexing must be 'xy' or 'ij', not {indexing!r}")
    if first_tree(arrays) is not None:
        return tuple(map_call(lambda *found: meshgrid(*found, indexing=indexing), arrays))
    axes = list(range(len(arrays)))
    axes[:2] = axes[:2][::-1] if indexing == "xy" else axes[:2]
    shape = [arrays[axis].size for axis in axes]
    return tuple(
        [broadcast_to(along(flat(x), axis, len(axes)), shape) for x, axis in zip(arrays, axes, strict=True)]
    )


def _offsets(rows: Any, columns: Any) -> Any:
    """Return the number of the diagonal that each element of a matrix lies on."""
    return indices_up_to(columns) - along(indices_up_to(rows), 0, 2)


def _clamped(diagonal: Any, rows: Any, columns: Any) -> Any:
    # Any diagonal beyond the corners acts alike, and this one fits 32 bits.
    return (
        diagonal
        if isinstance(diagonal, int) and abs(diagonal) < 2**31
        else sym_min(sym_max(diagonal, -rows), columns)
    )
