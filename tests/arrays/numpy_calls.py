"""NumPy code, one call a line. NumPy's own answer for `ARRAYS` is the reference."""

import numpy as np

_random = np.random.default_rng(0)
ARRAYS = {
    "a": _random.normal(size=(3, 4)),
    "b": _random.normal(size=(3, 4)),
    "t": _random.normal(size=(2, 3, 4)),
    "v": _random.normal(size=4),
    "u": _random.normal(size=7),
    "p": _random.uniform(0.05, 0.95, size=(3, 4)),
    "q": _random.normal(size=(4, 4)),
    "z": _random.normal(size=(3, 4)) + 1j * _random.normal(size=(3, 4)),
    "n": np.array([[1.5, np.nan, -2, 0], [np.nan, 3, 3, np.inf], [-0.5, 7, 0, -np.inf]]),
    "g": np.array([[1.5, np.nan, -2, 0], [np.nan, 3, 3, np.nan], [-0.5, 7, 0, 4]]),
    "i": np.array([[3, -7, 0, 25], [15, 3, -35, 1], [3, -7, 0, 25]]),
    "k": np.array([2, 0, 2, 1]),
    "m": np.array([[True, False, True, True], [False, False, True, False], [True, True, False, True]]),
}


def _lines(text):
    return [call.strip() for line in text.strip().splitlines() for call in line.split(" ; ")]


_UNARY = """negative positive square sign signbit exp exp2 expm1 sin cos tan sinh cosh tanh arctan arcsinh floor
    ceil trunc rint isfinite isinf isnan abs fabs cbrt conj deg2rad radians rad2deg degrees reciprocal modf
    logical_not"""
_BINARY = """add subtract multiply divide floor_divide remainder fmod divmod copysign maximum minimum fmax fmin
    nextafter hypot logaddexp logaddexp2 arctan2 heaviside equal not_equal less less_equal greater greater_equal
    logical_and logical_or logical_xor"""
_SPECIAL = "cbrt entr erf erfc erfinv exp10 exp2 expit expm1 gammaln log1p log_expit logit ndtr digamma"

CALLS = {
    "ufuncs": [
        *[f"np.{name}(n)" for name in _UNARY.split()],
        *[f"np.{name}(n, g[::-1])" for name in _BINARY.split()],
        *[
            f"np.{name}(p)"
            for name in ["sqrt", "log", "log2", "log10", "log1p", "arcsin", "arccos", "arctanh"]
        ],
        *[f"np.bitwise_{name}(i, k)" for name in ["and", "or", "xor", "left_shift", "right_shift"]],
        *[f"special.{name}(p)" for name in _SPECIAL.split()],
        *_lines("""
        np.arccosh(p + 1) ; np.power(p, a) ; np.float_power(i, 2) ; np.invert(i) ; np.abs(m) ; np.abs(z)
        np.fmod(i, 4) ; np.fmod(i, -4) ; np.fmod(7.5, p) ; np.reciprocal(k + 1) ; np.heaviside(n, 0.1)
        np.matmul(a, q) ; np.vecdot(z, a) ; np.vecdot(a, b, axis=0) ; np.matvec(t, v) ; np.vecmat(z, q)
        special.xlogy(k * 1.0, p[0] * k) ; special.xlog1py(k * 1.0, p) ; special.entr(n) ; special.xlogy(0, g * g)
        np.add(a, [0.1, 0.2, 0.3, 0.4]) ; np.add(i, i, dtype=float)
        np.add(v[0], [1e300, 1]) ; np.divide(i, 3, dtype="f8")
        np.less(a, 0.1, dtype=bool) ; np.add(m, m, dtype=int) ; np.exp(a, dtype=np.float32)
        np.ones(4) + a ; np.ones((2, 3)) @ a ; np.arange(4) == k ; np.float64(0.1) * a ; 2 ** a ; divmod(i, 4)
        np.float64(0.1) * a.astype("float32") < 0 ; np.float32(2) < a ; np.arange(4.0).clip(a, None)
        np.add(a, b, out=a), a ; np.exp(v, a), a ; np.modf(a, out=(b, None)), b ; np.add(1.0, 2, out=a)
        np.divide(a, i, out=np.zeros_like(a), where=i != 0) ; np.add(a, 1, out=a, where=[True, False, True, False])
        np.multiply(a[0], 2, out=a[1]), a ; np.multiply(a, 3, out=i, casting="unsafe")
        np.add(a, b, out=a.astype("float32"))
        """),
    ],
    "ufunc methods": _lines("""
        np.add.reduce(t) ; np.add.reduce(t, (0, 2), keepdims=True) ; np.multiply.reduce(a, None, initial=2)
        np.add.reduce(m, 1) ; np.maximum.reduce(n, 1) ; np.minimum.reduce(a, 1, where=m, initial=0.5)
        np.logical_and.reduce(i) ; np.logical_or.reduce(m, 1) ; np.logical_xor.reduce(m, None)
        np.bitwise_or.reduce(i, 1) ; np.bitwise_and.reduce(i[:0]) ; np.bitwise_xor.reduce(i, None, where=m)
        np.fmax.reduce(g, 1) ; np.logaddexp.reduce(u) ; np.hypot.reduce(a, 0, keepdims=True)
        np.add.reduce(a, 0, out=v), v ; np.add.accumulate(a) ; np.multiply.accumulate(i, 1)
        np.maximum.accumulate(g, 1) ; np.minimum.accumulate(m) ; np.logical_or.accumulate(i < 0, 1)
        np.logaddexp.accumulate(u) ; np.bitwise_xor.accumulate(i, 1) ; np.subtract.outer(a, u)
        np.multiply.outer([1, 2], k) ; np.add.at(v, k, 1.5), v ; np.subtract.at(a, (k, k), v), a
        np.maximum.at(v, [0, 0], [5.0, 2.0]), v
    """),
    "reductions": _lines("""
        np.sum(t, 1) ; np.sum(a, 0, np.float32, None, True) ; np.sum(a, where=m, initial=2) ; np.sum(m)
        np.sum(a, 0, out=v), v ; np.prod(a, 1, where=m) ; np.max(t, (0, 2)) ; np.amin(n, 1, None, True)
        np.max(a[:0], 0, initial=-1) ; np.min(t, (0, 1), where=m, initial=9, keepdims=True) ; np.ptp(a, 1)
        np.any(i, 0) ; np.all(i, 1, where=m) ; np.any(a > 0, where=m) ; np.argmax(a) ; np.argmin(t, 1, keepdims=True)
        np.count_nonzero(i, 0) ; np.mean(t, (0, 1)) ; np.mean(i, dtype=float) ; np.mean(z, 1, where=m)
        np.var(a, 0, None, None, 1) ; np.std(z) ; np.std(a, 1, correction=1) ; np.var(a, 1, where=m)
        np.std(a, 1, mean=b[:, :1]) ; np.average(a) ; np.average(a, 1, p[0], True) ; np.average(a, weights=p)
        np.average(t, (2, 1), p.T) ; np.cumsum(a) ; np.cumsum(m, 1) ; np.cumprod(a, 0, "float32")
        np.cumulative_sum(v, include_initial=True) ; np.cumulative_prod(a, axis=1)
    """),
    "shaping": _lines("""
        np.reshape(a, (2, -1)) ; np.reshape(t, (4, 6), "F") ; np.ravel(t) ; np.ravel(t, "F") ; np.squeeze(t[:1, :1])
        np.squeeze(t[:1, :1], 1) ; np.expand_dims(a, (0, -1)) ; np.atleast_1d(v[0], a) ; np.atleast_2d(v)
        np.atleast_3d(v, a, v[0], t) ; np.transpose(t) ; np.transpose(t, (1, 2, 0)) ; np.matrix_transpose(t)
        np.swapaxes(t, 0, -1) ; np.moveaxis(t, (0, 1), (-1, 0)) ; np.rollaxis(t, 2) ; np.rollaxis(t, 0, 3)
        np.flip(t) ; np.flip(t, 1) ; np.fliplr(a) ; np.flipud(a) ; np.rot90(a) ; np.rot90(t, -1, (2, 0))
        np.broadcast_to(v, (2, 4)) ; np.broadcast_arrays(a, v, 1) ; np.roll(a, 5) ; np.roll(a, (1, -1), (0, 1))
        np.tile(v, (2, 2)) ; np.repeat(a, 2) ; np.repeat(a, [1, 0, 2], 0) ; np.repeat(v, k) ; np.resize(v, (3, 3))
        np.lib.stride_tricks.sliding_window_view(a, (2, 3)) ; np.lib.stride_tricks.sliding_window_view(t, 2, 1)
        np.copy(a) ; np.astype(a, int) ; np.shape(t) ; np.ndim(t) ; np.size(t) ; np.size(t, 1)
        np.iscomplexobj(z), np.isrealobj(z) ; np.result_type(a, np.float32, 1j) == "c16" ; np.can_cast(a, "f4")
    """),
    "joining": _lines("""
        np.concatenate([a, b], 1) ; np.concatenate((a, [0.1, 0.2]), None) ; np.concatenate([i, i], dtype=float)
        np.concatenate(t) ; np.stack([a, np.ones((3, 4))], -1) ; np.hstack([v, u, 1]) ; np.hstack([a, b])
        np.vstack([a, v]) ; np.dstack([a, b]) ; np.column_stack([v, q]) ; np.append(a, 0.1) ; np.append(a, [v], 0)
        np.block([[a, b], [v, np.ones(4)]]) ; np.block([v, 2]) ; np.split(a, 2, 1) ; np.split(u, [2, 1, -1, 9])
        np.array_split(u, 3) ; np.hsplit(a, [1]) ; np.hsplit(v, 2) ; np.vsplit(a, 3) ; np.dsplit(t, 2)
        np.unstack(a, axis=1) ; np.delete(a, -2, 1) ; np.delete(u, [0, 3, 3]) ; np.delete(a, slice(1, 9, 2))
        np.delete(v, m[0]) ; np.insert(u, 2, 0.1) ; np.insert(a, 1, [1, 2, 3], 1) ; np.insert(u, [7, 0, -1, 0], v)
        np.insert(a, [1], b[:, :2], 1) ; np.insert(a, 3, v, axis=0) ; np.insert(u, slice(1, 3), 9)
    """),
    "creation": _lines("""
        np.zeros_like(a) ; np.ones_like(a, int, shape=(2,)) ; np.empty_like(i).shape ; np.full_like(i, 2.7)
        np.full_like(a, v) ; np.full_like(a, 0.1) ; np.zeros(3, float, like=a) ; np.ones((2, 1), bool, like=a)
        np.full(2, 7, like=a) ; np.arange(1, 9, 2, like=a) ; np.eye(2, 3, 1, float, like=a)
        np.identity(2, int, like=a) ; np.tri(3, dtype=float, like=a) ; np.asarray([0.1], float, like=a)
        np.array([1, 2], ndmin=2, like=a) ; np.zeros(4, a.dtype) + v ; np.linspace(v, 0.1, 5)
        np.linspace(v[0], v[1], 3, False, True) ; np.linspace(v, a, 3, axis=-1) ; np.linspace(v, 2, 1)
        np.logspace(v, 1, 3, base=2.0) ; np.meshgrid(v, u) ; np.meshgrid(v, u, k, sparse=True) ; a[np.ix_(k, m[0])]
        np.tril(a, 1) ; np.triu(v) ; np.vander(v) ; np.vander(k, 3, True)
    """),
    "selecting": _lines("""
        np.where(m, a, 0.1) ; np.where(i, a, b) ; np.where(m) ; np.where(np.eye(4) > 0, q, [0.1] * 4)
        np.select([a > 1, a > 0], [0.1, b], 0.3) ; np.select([m], [i]) ; np.choose(k, [v, 0.1, a])
        np.choose(i, [a, b], mode="wrap") ; np.clip(a, -0.1, 0.1) ; np.clip(a, None, v) ; np.clip(i, max=2)
        np.clip(i.astype("int8"), 0, 300) ; np.clip(a, 0, 1, out=a), a ; np.nonzero(i) ; np.flatnonzero(m)
        np.argwhere(m) ; np.take(a, [[11], [-1]]) ; np.take(a, k, 1) ; np.take(v, i, mode="wrap")
        np.take(v, i, mode="clip") ; np.take(v, []) ; np.take_along_axis(a, np.argsort(b), 1)
        np.take_along_axis(a, k, None) ; np.compress([0, 1], a, 0) ; np.extract(m, a) ; np.diagonal(t, 1, 2, 1)
        np.diagonal(a, -1) ; np.diagonal(a, 9) ; np.trace(t) ; np.diag(a, 1) ; np.diag(v) ; np.diag(v, -2)
        np.diagflat(k, 1) ; np.unravel_index(k + 9, (2, 3, 2)) ; np.ravel_multi_index((k, k), (3, 5))
        np.copyto(a, v), a ; np.copyto(a, 0.1, where=m), a ; np.put(a, [0, 5, -1], [0.1, 9]), a
        np.putmask(a, m, u), a ; np.put_along_axis(a, k[:3, None], 0.1, 1), a ; np.fill_diagonal(a, 0.1), a
    """),
    "ordering": _lines("""
        np.sort(n) ; np.sort(a, None) ; np.sort(z, 0) ; np.argsort(i, 0, "stable") ; np.lexsort((v, k))
        np.partition(u, 3)[3] ; u[np.argpartition(u, 2)][2] ; np.searchsorted(np.sort(u), a, "right")
        np.searchsorted(u, 0.1, sorter=np.argsort(u)) ; np.digitize(i, [0, 3, 15]) ; np.digitize(i, [15, 3, 0], True)
        np.isin(i, [3, 25], invert=True) ; np.unique(i) ; np.unique(g, True, True, True) ; np.unique(i[:0])
        np.unique(g, equal_nan=False) ; np.unique(i, True, True, True, 0) ; np.unique(i, axis=1)
        tuple(np.unique_counts(k)) ; np.union1d(i, k) ; np.intersect1d(i, k) ; np.setdiff1d(i, k) ; np.setxor1d(i, k)
    """),
    "products": _lines("""
        np.dot(a, q) ; np.dot(v, v) ; np.dot(a, 0.1) ; np.dot(a.T, t) ; np.dot(t, [0.1, 0.2, 0.3, 0.4])
        np.inner(t, a) ; np.vdot(z, z[::-1]) ; np.outer(a, v) ; np.tensordot(t, a) ; np.tensordot(t, a, (1, 0))
        np.linalg.multi_dot([a, q, v]) ; np.kron(a, v) ; np.kron(k, t) ; np.cross(a, b, axis=0)
        np.cross(a.T, v[:3]) ; np.polyval([1, 0.1, 2], a) ; np.polyval(v, 0.1) ; np.convolve(u, v)
        np.convolve(v, u, "same") ; np.convolve(u, v, "valid") ; np.correlate(u, z[0], "same")
        np.correlate(z[0], u, "same") ; np.correlate(v, u, "full") ; np.correlate(u, v)
        np.convolve(u, n[0]) ; np.convolve(n[1, 1:], u, "same") ; np.convolve(k, k) ; np.convolve(m[0], m[1])
    """),
    "numerics": _lines("""
        np.real(z), np.imag(z), np.real(a), np.imag(a) ; np.isreal(z), np.iscomplex(a) ; np.isposinf(n)
        np.isneginf(n) ; np.fix(a * 3) ; np.angle(z, True) ; np.angle(a) ; np.round(a, 2) ; np.around(z, 1)
        np.round(i, -1) ; np.round(a * 99, -1) ; np.array_equal(n, n) ; np.array_equal(n, n, True)
        np.array_equal(a, v) ; np.diff(a, 2) ; np.diff(a, 1, 0, 0.1) ; np.ediff1d(a, 1, [2, 3]) ; np.trapezoid(a)
        np.trapezoid(a, v) ; np.trapezoid(a, b, axis=0) ; np.gradient(a) ; np.gradient(a, 0.1, axis=1)
        np.gradient(a, 2, np.cumsum(p[0])) ; np.unwrap(u * 9) ; np.unwrap(a * 3, axis=0, period=2.0)
    """),
    "statistics": _lines("""
        np.median(a) ; np.median(t, (0, 2), None, True, True) ; np.nanmedian(g, 1) ; np.nanargmax(g, 0)
        np.nanargmin(g) ; np.nansum(g, 1) ; np.nansum(g, where=m, initial=1) ; np.nanprod(g, 0, keepdims=True)
        np.nanmean(g, 0) ; np.nanmean(g, where=m) ; np.nanvar(g, 1, ddof=2) ; np.nanstd(g) ; np.nanstd(g, 0, mean=v)
        np.nanmax(g, 1) ; np.nanmin(g, 0, where=m, initial=1) ; np.nancumsum(g) ; np.nancumprod(g, 1) ; np.nansum(i)
        np.quantile(a, 0.3) ; np.quantile(a, p[0], 1, method="nearest") ; np.percentile(a, [10, 33.3], 0)
        np.percentile(a, k * 10.0 ** np.ones(4), keepdims=True) ; np.nanquantile(g, [0.1], 1) ; np.nanpercentile(g, 70)
        np.cov(a) ; np.cov(a, b, False, True) ; np.cov(v[None]) ; np.cov(a, ddof=2, fweights=k, aweights=p[0])
        np.corrcoef(a) ; np.corrcoef(v, p[0]) ; np.bincount(k, v, 5) ; np.bincount(m[0]) ; np.histogram(a, 3)
        np.histogram(a, [-1, 0.1, 2], density=True, weights=p) ; np.histogram_bin_edges(a, 2, (0, 0.1))
    """),
    "extras": _lines("""
        np.einsum("ij,kj", a, b) ; np.einsum(t, [0, 1, 2], [0.1, 1, 2, 3], [2], [1, 0], optimize=True)
        np.einsum("ij->j", i, dtype=float) ; np.einsum("ii->i", q, out=v), v ; np.pad(a, 1)
        np.pad(u, (2, 9), "reflect")
        np.pad(a, ((1, 0), (0, 2)), constant_values=0.1) ; np.pad(a, 2, "mean", stat_length=2) ; np.isclose(a, a[0])
        np.isclose(g, g + 0.01, 0.01, 0, True) ; np.allclose(a, a + 1e-9) ; np.allclose(a, 0) ; np.sinc(a)
        np.nan_to_num(n, posinf=9) ; np.nan_to_num(g, False, 0.1), g ; np.interp(a, [0, 0.1, 1], [0.1, 3, 2], left=-1)
        np.interp(0.1, np.sort(v), v) ; np.gcd(i, 15) ; np.lcm.reduce(k + 2)
    """),
    "linalg": _lines("""
        np.linalg.cholesky(q @ q.T, upper=True) ; np.linalg.cross(a, b, axis=0) ; np.linalg.det(q) ; np.linalg.inv(q)
        np.linalg.diagonal(t, offset=1) ; np.linalg.trace(t) ; np.linalg.slogdet(q).logabsdet ; np.linalg.outer(v, u)
        np.linalg.solve(q, [0.1, 0, 0, 1]) ; np.linalg.solve(q, a.T) ; np.linalg.matrix_power(q, -2)
        np.sort(np.abs(np.linalg.eig(q)[0])) ; np.linalg.eigvalsh(q, "U") ; np.abs(np.linalg.eigh(z[:, :3], "U")[1])
        np.abs(np.linalg.qr(a, "r")) ; np.matmul(*np.linalg.qr(a.T, "complete")) ; np.linalg.svd(a, False).S
        np.linalg.svd(q, compute_uv=False, hermitian=True) ; np.linalg.svdvals(t) ; np.linalg.pinv(a)
        np.linalg.pinv(a, 0.6) ; np.linalg.matrix_rank(a, 1.5) ; np.linalg.matrix_rank(i * np.ones(4))
        np.linalg.matrix_rank(v) ; np.linalg.lstsq(a.T, v) ; np.linalg.lstsq(a.T, q) ; np.linalg.lstsq(a, v[:3], -1)
        np.linalg.norm(t) ; np.linalg.norm(a, 1) ; np.linalg.norm(v, np.inf) ; np.linalg.norm(a, axis=1, keepdims=True)
        np.linalg.norm(t, 1, (2, 0), True) ; np.linalg.norm(a, "nuc") ; np.linalg.vector_norm(t, ord=3, axis=(0, 1))
        np.linalg.matrix_norm(t, ord=2) ; np.linalg.cond(q) ; np.linalg.vecdot(z, a) ; np.linalg.matmul(a, q)
    """),
    "fft": _lines("""
        np.fft.fft(a) ; np.fft.ifft(z, 5, 0, "ortho") ; np.fft.rfft(u, 4) ; np.fft.irfft(z, 7) ; np.fft.irfft(a)
        np.fft.hfft(z, norm="forward") ; np.fft.ihfft(u) ; np.fft.fft2(t) ; np.fft.ifft2(z, (2, 5)) ; np.fft.rfft2(t)
        np.fft.irfft2(z) ; np.fft.fftn(t) ; np.fft.ifftn(t, (3, 2), (2, 0)) ; np.fft.rfftn(t, axes=(1, 0))
        np.fft.irfftn(z, (3, 7), (0, 1)) ; np.fft.fftshift(a) ; np.fft.ifftshift(a, 0) ; np.fft.fft(a, out=z), z
    """),
    "methods": _lines("""
        t.sum() ; t.sum(1, keepdims=True) ; i.sum(0, float) ; a.sum(where=m, keepdims=True) ; a.prod(0) ; a.mean(1)
        a.var(ddof=1) ; a.std(0) ; a.max(1) ; a.min(initial=-9) ; a.argmax() ; a.argmin(0) ; m.any() ; m.all(1)
        a.cumsum() ; a.cumprod(1) ; i.cumsum(0, float) ; a.reshape(2, 6) ; a.reshape((-1,)) ; a.reshape(-1)
        a[:1, :1].reshape(()) ; a.reshape(4, 3, order="F") ; t.ravel() ; t.flatten() ; t.flatten("F") ; t[:1].squeeze()
        t.transpose() ; t.transpose(1, 0, 2) ; t.transpose((2, 0, 1)) ; v.transpose(0) ; t.swapaxes(0, 1)
        i.astype(float) ; a.astype("i4") ; a.astype(np.float32, casting="same_kind") ; a.copy() ; z.conj()
        z.real, z.imag ; a.clip(0) ; a.clip(max=[0.1, 0, 0, 1]) ; a.round(1) ; round(a.sum(), 2) ; a.dot(v)
        a.argsort(0) ; a.diagonal(1) ; a.trace() ; m.nonzero() ; v.repeat(2) ; a.take(k, axis=1)
        np.sort(u).searchsorted(v) ; a.sort(0), a ; a.fill(0.1), a ; a.itemsize, z.nbytes
        a.dtype == np.float64, a.dtype == "float32", np.issubdtype(i.dtype, np.integer)
    """),
}
