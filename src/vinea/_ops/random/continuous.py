"""Uniform and normal draws.

A compiler may fuse a product with the sum that follows it, and then rounds once where the other
backends round twice. So no product here feeds a sum directly.
"""

import math
from statistics import NormalDist
from typing import Any

import numpy as np

from vinea._core.declare import op
from vinea._core.dtypes import REAL_FLOATING, DType, float32, float64, int32, int64, promote
from vinea._core.parameters import AnyArray, ArrayT, ComputeDType, Shape
from vinea._core.samples import Given, Sample, Tested
from vinea._ops.arithmetic import minimum
from vinea._ops.casting import cast
from vinea._ops.checks import refuse_where
from vinea._ops.comparison import isfinite, where
from vinea._ops.conversion import asarray
from vinea._ops.gathering import gather
from vinea._ops.random.keys import KEY, top_bits, words
from vinea._ops.reinterpreting import view_dtype
from vinea._ops.rounding import floor
from vinea._ops.rules import require_broadcast
from vinea._ops.special import erfinv
from vinea.errors import ArgumentError, DTypeError, ShapeError

# Each doubling of the tail's probability has 2**6 pieces, so 17 bits of a float32 lie within a piece.
_PIECE_BITS, _INNER_BITS = 6, 17
_UNIT = 2**30


@op(
    name="random_uniform",
    dtypes=REAL_FLOATING,
    widens_half=False,
    samples=[
        Sample(KEY, (3, 5), dtype=Tested),
        Sample(KEY, (3, 2), Given([-1.5, 2]), 7.25),
        Sample(KEY, (3,), 1.0, 0.0).raises(ArgumentError),
        Sample(KEY, (3,), Given([0, 0])).raises(ShapeError),
    ],
)
def uniform(
    key: AnyArray,
    shape: Shape = (),
    low: ArrayT = 0.0,
    high: ArrayT = 1.0,
    *,
    dtype: ComputeDType | None = None,
) -> ArrayT:
    """Draw floats evenly from `low` up to, and without, `high`. Arrays as bounds broadcast to `shape`.

    >>> vn.random.uniform(vn.random.key(0), (2,))
    Array([0.4184571 , 0.60049903], dtype=float32, backend='numpy')
    """
    sizes: Any = shape
    for bound in (low, high):
        require_broadcast(bound.shape, sizes)
    wide = promote(low.dtype, float32)
    span = cast(high, wide) - cast(low, wide)
    refuse_where(~isfinite(span) | (span < 0), "value", ("high - low must be finite, and not negative",))
    drawn = cast(cast(low, wide) + minimum(fractions(key, sizes, wide) * span, span), low.dtype)
    return where(drawn < high, drawn, low)


@op(
    name="random_normal",
    dtypes=REAL_FLOATING,
    widens_half=False,
    samples=[Sample(KEY, (3, 5), dtype=Tested), Sample(KEY, (3,), dtype="int32").raises(DTypeError)],
)
def normal(key: AnyArray, shape: Shape = (), *, dtype: ComputeDType = float32) -> ArrayT:
    """Draw from the normal distribution with mean 0 and variance 1.

    >>> vn.random.normal(vn.random.key(0), (2,))
    Array([ 0.20584212, -1.2787129 ], dtype=float32, backend='numpy')
    """
    if dtype is float64:
        # Half a step keeps both ends out, and the distribution symmetric.
        return erfinv((2 * fractions(key, shape, float64) - 1) + 2.0**-53) * math.sqrt(2)
    drawn = words(key, shape)
    # The frameworks round `erfinv` differently, and a table's pieces come out the same everywhere.
    bits = view_dtype(cast((drawn & (2**31 - 1)) | 1, float32), int32)
    piece = cast((bits >> _INNER_BITS) - (127 << _PIECE_BITS), int64)
    within = cast(bits & (2**_INNER_BITS - 1), float32) * 2.0**-_INNER_BITS
    start, slope, bend = (gather(asarray(column), piece, 0) for column in _QUANTILES)
    size = (start + floor(within * (slope + floor(within * bend)))) * (1 / _UNIT)
    return cast(where(drawn < 0, -size, size), dtype)


def fractions(key: ArrayT, shape: Any, dtype: DType) -> ArrayT:
    """Draw from the multiples of 2**-24 in [0, 1), or of 2**-53 for float64. For bodies."""
    if dtype is not float64:
        return cast(top_bits(words(key, shape), 24), float32) * 2.0**-24
    pairs = words(key, (*shape, 2))
    high, low = cast(top_bits(pairs[..., 0], 27), float64), cast(top_bits(pairs[..., 1], 26), float64)
    return (high * 2.0**26 + low) * 2.0**-53


def _quantiles() -> list[Any]:
    """Fit a parabola to each piece of `n -> z`, where the normal tail beyond `z` holds `n / 2**32`."""
    steps = 2 << _PIECE_BITS
    counts = [2.0 ** (knot // steps) * (1 + knot % steps / steps) for knot in range(31 * steps + 3)]
    inverse = NormalDist().inv_cdf
    # Whole numbers, which the last bit of one machine's logarithm does not change.
    knots = np.array([round(-inverse(count / 2**32) * _UNIT) for count in counts])
    start, middle, end = knots[:-2:2], knots[1:-1:2], knots[2::2]
    columns = (start, 4 * middle - 3 * start - end, 2 * (start + end) - 4 * middle)
    return [column.astype(np.float32) for column in columns]


_QUANTILES = _quantiles()
