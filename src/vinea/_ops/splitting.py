"""Cutting an array into pieces along an axis."""

import itertools
from collections.abc import Sequence
from typing import Annotated, Any, TypeAlias

from vinea._core.declare import op
from vinea._core.dtypes import ALL
from vinea._core.parameters import ArrayT, Axis, Normalizer, as_int, as_shape
from vinea._core.samples import Random, Sample
from vinea._ops.slicing import narrow
from vinea._shapes import Size, require, sym_max, sym_min, sym_where
from vinea.errors import ArgumentError, ShapeError

_MOST_PIECES = 2**20
_CUBE = Random((2, 3, 4))


def _as_cuts(value: Any, _ndim: int) -> Any:
    if isinstance(value, Sequence) or getattr(value, "ndim", 0) == 1:
        return as_shape(value)
    count = as_int(value)
    if not 0 < count <= _MOST_PIECES:
        raise ArgumentError(f"the number of sections must be from 1 to {_MOST_PIECES:,}, got {count}")
    return count


Cuts: TypeAlias = Annotated[Any, Normalizer(_as_cuts)]


@op(
    dtypes=ALL,
    samples=[Sample(_CUBE, 2, -1), Sample(_CUBE, [1, -1, 9], 2), Sample(_CUBE, 2, 1).raises(ShapeError)],
)
def split(x: ArrayT, /, indices_or_sections: Cuts, axis: Axis = 0) -> tuple[ArrayT, ...]:
    """Cut an axis into that many equal pieces, or at each of a sequence of positions.

    >>> [piece.tolist() for piece in vn.split(vn.arange(5), [1, 3])]
    [[0], [1, 2], [3, 4]]
    """
    if isinstance(indices_or_sections, tuple):
        return _cut_at(x, axis, indices_or_sections)
    size, count = x.shape[axis], indices_or_sections
    require(size % count == 0, lambda: f"a size of {size} has no {count} equal parts; see vn.array_split")
    return _pieces(x, axis, [place * (size // count) for place in range(count + 1)])


@op(
    dtypes=ALL,
    samples=[Sample(_CUBE, 3, 2), Sample(_CUBE, (3, 1), 2), Sample(_CUBE, 0).raises(ArgumentError)],
)
def array_split(x: ArrayT, /, indices_or_sections: Cuts, axis: Axis = 0) -> tuple[ArrayT, ...]:
    """`split`, where the sections need not be equal: the first ones are then longer by one.

    >>> [piece.tolist() for piece in vn.array_split(vn.arange(5), 2)]
    [[0, 1, 2], [3, 4]]
    """
    if isinstance(indices_or_sections, tuple):
        return _cut_at(x, axis, indices_or_sections)
    size, count = x.shape[axis], indices_or_sections
    starts = [place * (size // count) + sym_min(place, size % count) for place in range(count)]
    return _pieces(x, axis, [*starts, size])


def _cut_at(x: Any, axis: int, positions: Sequence[Size]) -> tuple[Any, ...]:
    """Positions mean what they do in a slice, so the pieces overlap if they are out of order."""
    size = x.shape[axis]
    cuts = [sym_where(place < 0, sym_max(place + size, 0), sym_min(place, size)) for place in positions]
    return tuple(
        [narrow(x, axis, start, sym_max(start, stop)) for start, stop in itertools.pairwise([0, *cuts, size])]
    )


def _pieces(x: Any, axis: int, edges: Sequence[Size]) -> tuple[Any, ...]:
    return tuple([narrow(x, axis, start, stop) for start, stop in itertools.pairwise(edges)])
