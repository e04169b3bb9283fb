"""NumPy's statistics, and its reductions that leave NaN out."""

from typing import Any

import numpy as np

import vinea as vn
from vinea._core import dtypes
from vinea._core.nest import map_nest
from vinea._numpy import reductions
from vinea._numpy.operands import Array, Operands, converted, truth, uncovered
from vinea._numpy.table import covers
from vinea._ops import missing
from vinea._ops.casting import cast

reductions.cover_plain(np.median, vn.median)
reductions.cover_plain(np.nanmedian, vn.nanmedian)
reductions.cover_plain(np.nanargmax, missing.nanargmax)
reductions.cover_plain(np.nanargmin, missing.nanargmin)


def _present(a: Any, where: Any) -> Any:
    return a == a if where is None else (a == a) & truth(where)


def _cover_masked(function: Any, reduce: Any) -> None:
    """Cover a function that is `reduce` over the values that are not NaN."""

    @covers(function)
    def run(a: Array, dtype: Any = None, where: Array = None, **options: Any) -> Any:
        return reduce(a, dtype=dtype, where=_present(a, where), **options)


_cover_masked(np.nansum, reductions.total)
_cover_masked(np.nanprod, reductions.product)
_cover_masked(np.nanmean, reductions.mean_of)
_cover_masked(np.nanvar, reductions.spread(root=False))
_cover_masked(np.nanstd, reductions.spread(root=True))


def _cover_extreme(function: Any, op: Any, with_initial: Any) -> None:
    @covers(function)
    def run(
        a: Array, axis: Any = None, keepdims: bool = False, initial: Any = None, where: Array = None
    ) -> Any:
        if initial is None and where is None:
            return op(a, axis, keepdims=keepdims)
        return with_initial(a, axis, keepdims, initial, _present(a, where))


_cover_extreme(np.nanmax, missing.nanmax, reductions.largest)
_cover_extreme(np.nanmin, missing.nanmin, reductions.smallest)


@covers(np.nancumsum)
def nancumsum(a: Array, axis: Any = None, dtype: Any = None) -> Any:
    return vn.nancumsum(a, axis, dtype)


@covers(np.nancumprod)
def nancumprod(a: Array, axis: Any = None, dtype: Any = None) -> Any:
    return vn.nancumprod(a, axis, dtype)


def _cover_quantile(function: Any, op: Any, whole: int) -> None:
    @covers(function)
    def run(a: Array, q: Any, axis: Any = None, method: str = "linear", keepdims: bool = False) -> Any:
        if whole != 1:
            # Plain numbers stay plain, so that they keep every digit.
            q = map_nest(lambda part: part / whole, list(q) if isinstance(q, range) else q)
        return op(a, q, axis, method=method, keepdims=keepdims)


_cover_quantile(np.quantile, vn.quantile, 1)
_cover_quantile(np.percentile, vn.quantile, 100)
_cover_quantile(np.nanquantile, vn.nanquantile, 1)
_cover_quantile(np.nanpercentile, vn.nanquantile, 100)


@covers(np.cov)
def cov(
    m: Array,
    y: Array = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
    fweights: Array = None,
    aweights: Array = None,
    dtype: Any = None,
) -> Any:
    m, y = converted(m, dtype), None if y is None else converted(y, dtype)
    correction = int(not bias) if ddof is None else ddof
    found = vn.cov(m, y, rowvar, correction=correction, fweights=fweights, aweights=aweights)
    return converted(found.squeeze(), dtype)


@covers(np.corrcoef)
def corrcoef(x: Array, y: Array = None, rowvar: bool = True, dtype: Any = None) -> Any:
    covariance = cov(x, y, rowvar, dtype=dtype)
    if covariance.ndim == 0:
        return covariance / covariance
    spread = vn.sqrt(vn.real(vn.linalg.diagonal(covariance)))
    found = covariance / spread[:, None] / spread
    return found if found.dtype in dtypes.COMPLEX else vn.clip(found, -1, 1)


@covers(np.bincount)
def bincount(x: Array, weights: Array = None, minlength: int = 0) -> Any:
    return vn.bincount(cast(x, dtypes.int64) if x.dtype is dtypes.bool_ else x, weights, minlength)


@covers(np.histogram)
def histogram(a: Array, bins: Any = 10, range: Any = None, density: Any = None, weights: Array = None) -> Any:
    if isinstance(bins, str):
        raise uncovered(f"the estimator bins={bins!r}")
    if isinstance(bins, (list, tuple)):
        bins = Operands(a).array(bins)
    return tuple(vn.histogram(a, bins, range, bool(density), weights))


@covers(np.histogram_bin_edges)
def histogram_bin_edges(a: Array, bins: Any = 10, range: Any = None, weights: Array = None) -> Any:
    return histogram(a, bins, range)[1]
