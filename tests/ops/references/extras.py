import numpy as np
import scipy.special

from tests.ops.references import reference
from tests.ops.references.structure import argsort

reference("einsum")(lambda operands, subscripts: np.einsum(subscripts, *operands))
reference("pad_with")(lambda x, values, widths: np.pad(x, widths, constant_values=values))
reference("atleast_nd")(lambda x, ndim: np.array(x, ndmin=ndim))
reference("cummax")(lambda x, axis=0: np.maximum.accumulate(x, axis))
reference("cummin")(lambda x, axis=0: np.minimum.accumulate(x, axis))
reference("quantile_each")(np.quantile)
reference("nanquantile_each")(np.nanquantile)
reference("lerp")(lambda start, end, weight: (1 - weight) * start + weight * end)
reference("logsumexp")(scipy.special.logsumexp)
reference("interp")(lambda x, xp, *args, **options: np.interp(x.real, xp.real, *args, **options))
reference("sinc", free_zeros=True)(lambda x: np.where(np.isin(x, [-1, 1]), 0, np.sinc(x)))
reference("xlogy", free_zeros=True)(scipy.special.xlogy)


@reference()
def flatten(x, start=0, end=-1):
    return x.reshape(*x.shape[:start], -1, *x.shape[end:][1:])


@reference()
def top_k(x, k, axis=-1, largest=True):
    indices = argsort(x, axis, largest).take(np.arange(k), axis)
    return np.take_along_axis(x, indices, axis), indices


@reference(exact=True)
def one_hot(x, count, axis=-1, dtype="float32"):
    return np.moveaxis(np.eye(count, dtype=dtype)[x], -1, axis)


@reference()
def bincount(x, weights=None, minlength=0):
    counts = np.bincount(x.astype(np.int64), minlength=minlength)
    if weights is None:
        return counts
    totals = segment_sum(weights, x, len(counts))
    return totals.astype(np.int64) if weights.dtype.kind == "u" and weights.itemsize < 8 else totals


@reference()
def segment_sum(data, ids, count=None):
    return np.stack([data[ids == number].sum(0) for number in range(count or ids.max() + 1)])


@reference(exact=True)
def histogram(x, bins, range=None, density=False, weights=None):
    dtype = np.float32 if x.dtype.kind in "biu" else x.dtype
    edges = np.histogram_bin_edges(x.astype(np.float64), bins, range).astype(dtype)
    return histogram_between(x.astype(dtype), edges, density, weights)


@reference(exact=True)
def histogram_between(x, edges, density=False, weights=None):
    wide = None if weights is None else weights.astype(np.float64)
    counts, _ = np.histogram(x.astype(np.float64), edges.astype(np.float64), density=density, weights=wide)
    if not density:
        return counts if weights is None else counts.astype(weights.dtype), edges
    single = x.dtype.kind in "iu" or (weights is not None and x.dtype != np.float64)
    return counts.astype(np.float32 if single else x.dtype), edges


@reference()
def cov(x, y=None, correction=1, **options):
    return np.cov(x, y, ddof=correction, **options)


@reference(exact=True)
def nan_to_num(x, **options):
    if x.dtype.name != "bfloat16":
        return np.nan_to_num(x, **options)
    largest = 2.0**128 - 2.0**120
    return np.nan_to_num(x.astype(np.float32), **{"posinf": largest, "neginf": -largest, **options}).astype(
        x.dtype
    )


@reference()
def gather_nd(x, indices, batch_dims=0):
    shape = indices.shape[:-1]
    picked = np.array([x[(*place[:batch_dims], *indices[place])] for place in np.ndindex(shape)])
    return picked.reshape(*shape, *picked.shape[1:])


@reference()
def scatter_nd(indices, updates, shape):
    result = np.zeros(shape, updates.dtype)
    for place in np.ndindex(indices.shape[:-1]):
        result[tuple(indices[place])] += updates[place]
    return result
