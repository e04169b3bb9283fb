import numpy as np
import scipy.special

from tests.ops.references import reference

# Between two zeros the standard gives the second, and NumPy's float16 the first.
reference("nextafter", exact=True)(lambda x1, x2: np.where(x1 == x2, x2, np.nextafter(x1, x2)))
reference("floored_quotient")(np.floor_divide)
reference("floor_divide")(
    lambda x1, x2: (
        np.where(np.isinf(x1) | np.isinf(x2), x1 / x2, x1 // x2) if x1.dtype.kind == "f" else x1 // x2
    )
)
# NumPy's complex expm1 gives NaN where the standard and exp do not.
reference("expm1")(lambda x: np.expm1(x) if np.isfinite(x).all() or x.dtype.kind != "c" else np.exp(x) - 1)
reference("real_part")(np.real)
reference("imag_part")(np.imag)
reference("round_down")(np.floor)
reference("round_even")(np.rint)
reference("maximum", free_zeros=True)(np.maximum)
reference("minimum", free_zeros=True)(np.minimum)
reference("sign", free_zeros=True)(np.sign)
reference("erf")(scipy.special.erf)
reference("erfc")(scipy.special.erfc)
reference("erfinv", free_zeros=True)(scipy.special.erfinv)
reference("digamma")(scipy.special.psi)
reference("lgamma")(lambda x: np.where(np.isinf(x), np.inf, scipy.special.gammaln(x)))


@reference(free_zeros=True)
def clip(x, min=None, max=None):
    return np.clip(x, min, max)


@reference(exact=True)
def astype(x, dtype):
    return x.astype(dtype)


@reference()
def make_complex(x1, x2):
    return np.vectorize(complex, otypes=[complex])(x1, x2)


@reference()
def pow(x1, x2):
    if x1.dtype.kind != "i":
        return np.pow(x1, x2)

    def power(base, exponent):
        base, exponent = int(base), int(exponent)
        whole = base ** abs(exponent) if exponent >= 0 or abs(base) == 1 else 0
        return whole % 2**64

    return np.vectorize(power, otypes=[np.uint64])(x1, x2).astype(x1.dtype)
