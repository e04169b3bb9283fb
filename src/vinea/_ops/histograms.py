"""Histograms. The counts always agree with the edges that are returned."""

import math
from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

from vinea._core import dtypes
from vinea._core.declare import fronts, op
from vinea._core.dtypes import FLOATING, HALF, ORDERED, REAL, REAL_FLOATING, float32, floating_of, int64
from vinea._core.parameters import ArrayT, Length, Operand, Scalar
from vinea._core.registry import backend_of
from vinea._core.samples import Given, Random, Sample
from vinea._core.scalars import scalar_dtype
from vinea._core.wrapper import unwrap
from vinea._ops import reductions
from vinea._ops.casting import cast, copy
from vinea._ops.checks import refuse_where
from vinea._ops.comparison import isfinite, where
from vinea._ops.conversion import asarray
from vinea._ops.counting import totals
from vinea._ops.creation import full, indices_up_to
from vinea._ops.dtype_queries import result_type
from vinea._ops.gradients import stop_gradient
from vinea._ops.portable import portable
from vinea._ops.rules import require_rank, require_shape
from vinea._ops.sampling import ONE_DTYPE
from vinea._ops.searching import searchsorted
from vinea._ops.shaping import flat
from vinea._ops.slicing import concatenate, narrow
from vinea._shapes import require
from vinea.errors import ArgumentError, ShapeError

Weights = Annotated[Any, Operand(ORDERED)]

_DATA = Random((3, 5), 0, 4)
_WEIGHTS = Random((3, 5), 1, 2, float32)
# Up to this many edges of a given range are worked out in Python, in double precision on every backend.
_FEW_BINS = 2**16


class HistogramResult(NamedTuple):
    hist: Any
    bin_edges: Any


@op(
    name="histogram",
    dtypes=ORDERED,
    samples=[
        Sample(_DATA, 4),
        Sample(_DATA, 4, (1, 3), density=True, weights=_WEIGHTS).only(ONE_DTYPE),
        Sample(_DATA, 0).raises(ArgumentError),
        Sample(_DATA, 4, (3, 1)).raises(ArgumentError),
        Sample(Given([[math.nan] * 5] * 3), 4).only(REAL_FLOATING).raises(ArgumentError),
    ],
)
def histogram_evenly(
    x: ArrayT, /, bins: Length, range: Scalar = None, density: bool = False, weights: Weights | None = None
) -> HistogramResult:
    """Count the values in each of some bins of equal width."""
    require(bins >= 1, lambda: f"there must be at least one bin, got {bins}", ArgumentError)
    whole = x.dtype not in FLOATING
    x = cast(x, floating_of(x.dtype))
    working = float32 if x.dtype in HALF else x.dtype
    if range is None:
        edges = _spaced(*_span(cast(stop_gradient(flat(x)), working)), bins, whole)
    else:
        edges = _given_range(range, bins, working)
    edges = cast(edges, x.dtype)
    message = (
        "the range cannot be cut into ",
        bins,
        f" bins that {x.dtype} tells apart; convert to a wider dtype",
    )
    refuse_where(~(narrow(edges, 0, 0, bins) < narrow(edges, 0, 1, bins + 1)), "value", message)
    return HistogramResult(_counted(x, edges, weights, density), edges)


@op(
    dtypes=REAL,
    samples=[
        Sample(_DATA, Given([0, 1, 1, 2, 3])),
        Sample(_DATA, Given([0, 1, 2, 3, 7]), density=True),
        Sample(_DATA, Given([0, 2, 1, 3, 4])).raises(ArgumentError),
        Sample(_DATA, Given([0, 1, 2, 3, 4]), weights=Random((5,))).raises(ShapeError),
    ],
)
def histogram_between(
    x: ArrayT, edges: ArrayT, /, density: bool = False, weights: Weights | None = None
) -> HistogramResult:
    """Count the values between each pair of edges."""
    require_rank("the edges", edges, 1, 1)
    bins = edges.shape[0] - 1
    require(bins >= 0, lambda: "there must be at least one edge")
    ordered = narrow(edges, 0, 0, bins) <= narrow(edges, 0, 1, bins + 1)
    refuse_where(~ordered, "value", ("the edges of the bins must be in ascending order",))
    return HistogramResult(_counted(x, edges, weights, density), copy(edges))


@fronts(histogram_evenly)
def histogram(
    x: ArrayT,
    /,
    bins: Any = 10,
    range: Sequence[float] | None = None,
    density: bool = False,
    weights: Any = None,
    *,
    out: Any = None,
) -> HistogramResult:
    """Return the count, or the total weight, of the values in each bin, and the bins' edges.

    `bins` is the edges, or a number of equal bins over `range`, which is by default that of the values.
    Each bin includes its left edge, and the last one its right edge too. With `density`, the result
    integrates to 1. Equal bins take integers as float32.

    >>> counts, edges = vn.histogram(vn.asarray([0.0, 1.0, 3.0, 4.0, 4.0]), 2)
    >>> counts.tolist(), edges.tolist()
    ([2, 3], [0.0, 2.0, 4.0])
    """
    if isinstance(bins, str):
        raise ArgumentError(f"histogram: bins must be a number or the edges; there is no estimator {bins!r}")
    if isinstance(bins, Sequence):
        bins = _edges_beside(x, list(bins))
    if backend_of(unwrap(bins)) is not None and len(bins.shape) > 0:
        return histogram_between(x, bins, density, weights, out=out)  # type: ignore[call-arg]
    return histogram_evenly(x, bins, range, density, weights, out=out)  # type: ignore[call-arg]


@portable
def _edges_beside(x: Any, edges: list[Any]) -> Any:
    """Python floats take the precision of `x`. Integers keep their own, since they may not fit its dtype."""
    dtype = result_type(asarray(x), *edges)
    return asarray(edges, dtype=dtype if dtype in FLOATING or dtype is dtypes.uint64 else int64)


def _span(x: Any) -> tuple[Any, Any]:
    """Return the least and greatest value, moved apart if they are equal, or 0 and 1 if there are none."""
    refuse_where(~isfinite(x), "value", ("the values include ", None, ", so they need a range"), x)
    low = reductions.min(concatenate([x, full((1,), math.inf, dtype=x.dtype)], 0))
    high = reductions.max(concatenate([x, full((1,), -math.inf, dtype=x.dtype)], 0))
    margin = cast(low == high, x.dtype) / 2
    return where(low > high, 0, low - margin), where(low > high, 1, high + margin)


def _spaced(low: Any, high: Any, bins: Any, whole: bool) -> Any:
    places = indices_up_to(bins + 1)
    steps = cast(places, low.dtype)
    # For integers, dividing last keeps whole edges exact. For floats, this is how NumPy rounds.
    offsets = steps * (high - low) / bins if whole else steps * ((high - low) / bins)
    return where(places == bins, high, offsets + low)


def _given_range(limits: Any, bins: Any, dtype: dtypes.DType) -> Any:
    if not (
        isinstance(limits, tuple) and len(limits) == 2 and all([scalar_dtype(end) in REAL for end in limits])
    ):
        raise ArgumentError("range must be a pair of real Python scalars; for others, give the edges as bins")
    low, high = limits
    finite = all([math.isfinite(end) for end in limits if isinstance(end, float)])
    require(
        finite and low <= high, lambda: f"the range must be finite and ascending, got {limits}", ArgumentError
    )
    if low == high:
        low, high = low - 0.5, high + 0.5
    if all([isinstance(item, (int, float)) for item in (low, high, bins)]) and bins <= _FEW_BINS:
        step = (high - low) / bins
        return asarray([*[place * step + low for place in range(bins)], high], dtype=dtype)
    return _spaced(full((), low, dtype=dtype), full((), high, dtype=dtype), bins, True)


def _counted(x: Any, edges: Any, weights: Any, density: bool) -> Any:
    if weights is not None:
        require_shape("weights", weights, x.shape)
        weights = flat(weights)
    x, bins = flat(x), edges.shape[0] - 1
    # One more slot at each end takes what lies outside, and NaN.
    slots = where(x == narrow(edges, 0, bins, bins + 1), bins, searchsorted(edges, x, side="right"))
    if not density:
        return narrow(totals(slots, weights, bins + 2), 0, 1, bins + 1)
    dtype = floating_of(
        x.dtype if weights is None or weights.dtype not in FLOATING else result_type(x, weights)
    )
    working = float32 if dtype in HALF else dtype
    weights = weights if weights is None or weights.dtype not in HALF else cast(weights, working)
    counts = cast(narrow(totals(slots, weights, bins + 2), 0, 1, bins + 1), working)
    # Narrow integers could overflow, and wide ones must be subtracted before they are rounded.
    edges = edges if edges.dtype.bits == 64 else cast(edges, working if edges.dtype in FLOATING else int64)
    widths = cast(narrow(edges, 0, 1, bins + 1) - narrow(edges, 0, 0, bins), working)
    return cast(counts / widths / reductions.sum(counts), dtype)
