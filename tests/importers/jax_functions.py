"""A broad list of JAX's functions, each with a call. JAX itself gives the expected values."""

import jax
import jax.numpy as jnp
import jax.scipy as jsp
import numpy as np

_RANDOM = np.random.default_rng(0)


def _normal(*shape):
    return _RANDOM.standard_normal(shape).astype(np.float32)


X, Y, V, W, SQUARE = _normal(4, 5), _normal(4, 5), _normal(7), _normal(7), _normal(4, 4)
UNIT = _RANDOM.uniform(0.05, 0.95, (4, 5)).astype(np.float32)
POSITIVE = _RANDOM.uniform(0.3, 6, (4, 5)).astype(np.float32)
DEFINITE = SQUARE @ SQUARE.T + np.eye(4, dtype=np.float32)
GAPS = np.where(X > 1, np.float32("nan"), X)
INTS, OTHERS = _RANDOM.integers(-9, 10, (2, 4, 5)).astype(np.int32)
COUNTS = _RANDOM.integers(0, 5, 7).astype(np.int32)
COMPLEX = (X + 1j * Y).astype(np.complex64)

#: By name, a function and its arguments.
CASES = {}


def _add(module, names, *args, **kwargs):
    for name in names.split():

        def call(*arrays, name=name):
            return getattr(module, name)(*arrays, **kwargs)

        CASES[f"{module.__name__.replace('._src', '')}.{name}"] = (call, args)


def _call(name, function, *args):
    CASES[f"jax.{name}"] = (function, args)


_add(jnp, "abs sign sin cos tan sinh cosh tanh arctan arcsinh exp exp2 expm1 square cbrt floor ceil rint", X)
_add(jnp, "trunc round sinc i0 signbit deg2rad reciprocal frexp modf spacing", X)
_add(jnp, "arcsin arccos arctanh log log2 log10 log1p sqrt", UNIT)
_add(
    jnp, "add divide maximum fmin hypot arctan2 logaddexp logaddexp2 copysign nextafter heaviside fmod", X, Y
)
_add(jnp, "remainder isclose allclose array_equal inner kron vdot append", X, Y)
_add(jnp, "power float_power", POSITIVE, X)
_add(jnp, "floor_divide divmod gcd lcm bitwise_xor bitwise_and logical_xor isin", INTS, OTHERS)
_add(jnp, "left_shift right_shift", INTS, np.abs(OTHERS))
_add(jnp, "ldexp", X, INTS)
_add(jnp, "bitwise_count invert count_nonzero any all packbits", INTS)
_add(
    jnp,
    "sum prod mean var std max min ptp median argmax argmin cumsum cumprod sort argsort average",
    X,
    axis=1,
)
_add(jnp, "nansum nanmean nanmax nanstd nanmedian nanargmin nancumsum", GAPS, axis=0)
_add(jnp, "isnan isfinite nan_to_num", GAPS)
_add(jnp, "transpose flip rot90 ravel tril triu diag diagonal trace diff gradient cov corrcoef unwrap", X)
_add(jnp, "trapezoid ediff1d histogram fliplr", X)
_add(jnp, "angle conj real imag sort_complex", COMPLEX)
_add(jnp, "outer dot convolve correlate polyval polymul meshgrid histogram2d", V, W)
_add(jnp, "vander diagflat polyder poly", V)
_add(jnp, "roll", X, shift=2, axis=1)
_add(jnp, "tile", X, reps=(2, 1))
_add(jnp, "repeat", X, repeats=2, axis=0)
_add(jnp, "pad", X, pad_width=2, mode="reflect")
_add(jnp, "quantile percentile", X, q=0.3, axis=1)
_add(jnp, "partition argpartition", V, kth=3)
_add(jnp, "unique nonzero argwhere flatnonzero", COUNTS, size=6)
_add(jnp, "bincount", COUNTS, length=4)
_add(jnp, "take", V, COUNTS * 2)
_add(jnp, "take_along_axis", X, np.abs(INTS) % 5, axis=1)
_add(jnp, "searchsorted", np.sort(V), X)
_add(jnp, "digitize", X, np.sort(V))
_add(jnp, "interp", X, np.sort(V), W)
_add(jnp, "where", INTS > 0, X, Y)
_add(jnp, "clip", X, min=-0.5, max=0.7)
_add(jnp, "cross", X[:, :3], Y[:, :3])
_add(jnp, "matmul", SQUARE, X)
_add(jnp, "tensordot", X, Y)
_add(jnp, "lexsort", INTS // 4)
_add(jnp, "unravel_index", COUNTS, shape=(2, 3))
_add(jnp, "polyfit", V, W, deg=2)
_add(jnp, "linspace", V, W, num=4)
_add(jnp, "array_split", V, indices_or_sections=3)
_call("numpy.einsum", lambda a, x, y: jnp.einsum("ij,jk,lk->li", a, x, y), SQUARE, X, Y)
_call("numpy.stack", lambda x, y: jnp.stack([x, y], 1), X, Y)
_call("numpy.block", lambda x, y: jnp.block([[x, y], [y, x]]), X, Y)
_call("numpy.select", lambda x, y: jnp.select([x > 1, x < 0], [x, y]), X, Y)
_call("numpy.piecewise", lambda x: jnp.piecewise(x, [x < 0], [jnp.sin, jnp.exp]), X)
_call("numpy.insert", lambda v: jnp.insert(v, 2, 9.0), V)
_call("numpy.delete", lambda v: jnp.delete(v, 2), V)
_call("numpy.roots", lambda v: jnp.sort(abs(jnp.roots(v, strip_zeros=False))), V)
_add(jnp.fft, "fft ifft fft2 fftn irfft hfft fftshift", COMPLEX)
_add(jnp.fft, "rfft rfft2 ihfft", X)
_add(jnp.linalg, "cholesky det slogdet inv eigvalsh cond", DEFINITE)
_add(jnp.linalg, "norm pinv svdvals matrix_rank", X)
_add(jnp.linalg, "solve", SQUARE, X)
_add(jnp.linalg, "matrix_power", SQUARE, n=3)
# Signs and orders that the definitions leave open are taken out.
_call("numpy.linalg.qr", lambda x: [abs(part) for part in jnp.linalg.qr(x)], X)
_call("numpy.linalg.svd", lambda x: [abs(part) for part in jnp.linalg.svd(x, full_matrices=False)], X)
_call("numpy.linalg.eigh", lambda x: [abs(part) for part in jnp.linalg.eigh(x)], DEFINITE)
_call("numpy.linalg.eigvals", lambda x: jnp.sort(abs(jnp.linalg.eigvals(x))), SQUARE)
_call("numpy.linalg.lstsq", lambda x, y: jnp.linalg.lstsq(x.T, y.T)[0], X, Y)
_add(
    jax.nn, "relu relu6 sigmoid softplus soft_sign silu log_sigmoid leaky_relu hard_sigmoid hard_swish", X * 4
)
_add(
    jax.nn, "hard_tanh elu celu selu gelu mish squareplus sparse_plus softmax log_softmax standardize", X * 4
)
_add(jax.nn, "logsumexp glu", X, axis=0)
_add(jax.nn, "one_hot", COUNTS, num_classes=4)
_add(jax.nn, "dot_product_attention", *_normal(3, 2, 5, 2, 4), is_causal=True)
_add(jsp.special, "erf erfc expit ndtr log_ndtr i0e i1 i1e", X * 3)
_add(jsp.special, "erfinv logit ndtri entr spence", UNIT)
_add(jsp.special, "gammaln digamma gamma factorial exp1 expi", POSITIVE)
_add(jsp.special, "gammainc gammaincc betaln xlogy xlog1py rel_entr kl_div poch", POSITIVE, UNIT * 5)
_add(jsp.special, "zeta", POSITIVE + 1, UNIT + 1)
_add(jsp.special, "polygamma", np.abs(INTS) % 3, POSITIVE)
_add(jsp.special, "betainc", POSITIVE, POSITIVE[::-1].copy(), UNIT)
_add(jsp.special, "hyp1f1", POSITIVE, POSITIVE + 1, UNIT)
_add(jsp.linalg, "lu lu_factor expm", SQUARE)
_add(jsp.linalg, "sqrtm hessenberg", DEFINITE)
_add(jsp.linalg, "polar", SQUARE, method="svd")
_add(jsp.linalg, "solve_triangular block_diag", DEFINITE, X)
_add(jsp.linalg, "toeplitz", V)
_call("scipy.linalg.schur", lambda x: jnp.sort(jnp.diag(jsp.linalg.schur(x)[0])), DEFINITE)
_call("scipy.linalg.cho_solve", lambda a, b: jsp.linalg.cho_solve(jsp.linalg.cho_factor(a), b), DEFINITE, X)
_call("scipy.sparse.linalg.cg", lambda a, b: jsp.sparse.linalg.cg(a, b, tol=1e-7)[0], DEFINITE, V[:4])
_add(jsp.signal, "convolve2d correlate2d fftconvolve", X, Y[:2, :3])
_add(jsp.signal, "detrend", X)
_add(jsp.signal, "welch", _normal(64), nperseg=16)
_add(jsp.fft, "dct idct dctn", X)
_call(
    "scipy.ndimage.map_coordinates",
    lambda x, v, w: jsp.ndimage.map_coordinates(x, [v + 2, w + 2], 1),
    X,
    V,
    W,
)
_add(jsp.stats.norm, "logpdf cdf", X)
_add(jsp.stats.gamma, "pdf", UNIT, POSITIVE)
_add(jsp.stats.t, "logpdf", X, POSITIVE)
_add(jsp.stats.poisson, "pmf", np.abs(INTS), POSITIVE)
_add(jsp.stats.multivariate_normal, "logpdf", V[:4], W[:4], DEFINITE)
_add(jsp.stats, "rankdata mode", COUNTS)
