"""What stands for each ufunc of NumPy and of `scipy.special`."""

import math
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

import vinea as vn
from vinea._core import dtypes
from vinea._core.wrapper import Wrapper
from vinea._numpy.operands import as_array, uncovered
from vinea._ops.casting import cast
from vinea._ops.stable_functions import xlogy

_SAME_NAME = """
    add subtract multiply divide floor_divide remainder negative positive square sqrt sign signbit copysign
    maximum minimum nextafter hypot logaddexp exp expm1 log log1p log2 log10 sin cos tan sinh cosh tanh
    floor ceil trunc isfinite isinf isnan equal not_equal less less_equal greater greater_equal clip matmul
    bitwise_and bitwise_or bitwise_xor logical_and logical_or logical_xor logical_not vecdot gcd lcm
"""


def floating(x: Any) -> Any:
    return cast(x, dtypes.floating_of(x.dtype))


def _widened(function: Callable[..., Any]) -> Callable[..., Any]:
    """Run a float function of several steps on arrays of one dtype, and half precision in float32."""

    def run(*operands: Any) -> Any:
        dtype = dtypes.floating_of(vn.result_type(*operands))
        wide = dtypes.promote(dtype, dtypes.float32)
        return cast(function(*[vn.asarray(x, dtype=wide) for x in operands]), dtype)

    return run


def _reciprocal(x: Any) -> Any:
    if x.dtype in dtypes.FLOATING:
        return vn.reciprocal(x)
    return vn.where(abs(x) == 1, x, 0)


def _fmod(x1: Any, x2: Any) -> Any:
    x1, x2 = (x1, as_array(x2, x1)) if isinstance(x1, Wrapper) else (as_array(x1, x2), x2)
    if vn.result_type(x1, x2) in dtypes.FLOATING:
        x1, x2 = cast(x1, vn.result_type(x1, x2)), cast(x2, vn.result_type(x1, x2))
        return vn.copysign(abs(x1) % abs(x2), x1)
    rest = x1 % x2
    return vn.where((rest != 0) & ((x1 < 0) != (x2 < 0)), rest - x2, rest)


def _modf(x: Any) -> tuple[Any, Any]:
    x = floating(x)
    return vn.copysign(vn.where(vn.isinf(x), 0, x - vn.trunc(x)), x), vn.trunc(x)


def _cbrt(x: Any) -> Any:
    kept = (x == 0) | vn.isinf(x)
    size = vn.where(kept, 1, abs(x))
    root = size ** (1 / 3)
    # A third is not exact, and one step of Newton's method makes up for it.
    return vn.where(kept, x, vn.copysign(root - (root - size / root / root) / 3, x))


def _logaddexp2(x1: Any, x2: Any) -> Any:
    gap = vn.where(x1 == x2, 0, abs(x1 - x2))
    return vn.maximum(x1, x2) + vn.log1p(2**-gap) / math.log(2)


def _float_power(x1: Any, x2: Any) -> Any:
    wide = dtypes.promote(vn.result_type(x1, x2), dtypes.float64)
    return vn.asarray(x1, dtype=wide) ** vn.asarray(x2, dtype=wide)


def _ignoring_nan(pick: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    return lambda x1, x2: vn.where(x1 != x1, x2, vn.where(x2 != x2, x1, pick(x1, x2)))


def _logit(x: Any) -> Any:
    # Near a half, the ratio is near 1 and its logarithm would lose digits.
    return vn.where(abs(x - 0.5) < 0.2, 2 * vn.atanh(2 * x - 1), vn.log(x / (1 - x)))


def _entr(x: Any) -> Any:
    return vn.where(x < 0, -math.inf, -xlogy(x, x))


NUMPY: dict[str, Callable[..., Any]] = {
    **{name: getattr(vn, name) for name in _SAME_NAME.split()},
    **{
        f"arc{name}": getattr(vn, f"a{name}")
        for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "tan2")
    },
    **dict.fromkeys(("deg2rad", "radians"), _widened(lambda x: x * (math.pi / 180))),
    **dict.fromkeys(("rad2deg", "degrees"), _widened(lambda x: x * (180 / math.pi))),
    "absolute": lambda x: x if x.dtype is dtypes.bool_ else vn.abs(x),
    "cbrt": _widened(_cbrt),
    "conjugate": vn.conj,
    "divmod": lambda x1, x2: (vn.floor_divide(x1, x2), vn.remainder(x1, x2)),
    "exp2": lambda x: 2 ** floating(x),
    "fabs": lambda x: vn.abs(floating(x)),
    "float_power": _float_power,
    "fmax": _ignoring_nan(vn.maximum),
    "fmin": _ignoring_nan(vn.minimum),
    "fmod": _fmod,
    "heaviside": _widened(lambda x, at_zero: vn.where(x == 0, at_zero, vn.maximum(vn.sign(x), 0))),
    "invert": vn.bitwise_invert,
    "left_shift": vn.bitwise_left_shift,
    "logaddexp2": _widened(_logaddexp2),
    "matvec": lambda x1, x2: vn.matmul(x1, x2[..., None])[..., 0],
    "modf": _modf,
    "power": vn.pow,
    "reciprocal": _reciprocal,
    "right_shift": vn.bitwise_right_shift,
    "rint": lambda x: vn.round(floating(x)),
    "vecmat": lambda x1, x2: vn.matmul(vn.conj(x1)[..., None, :], x2)[..., 0, :],
}

SCIPY: dict[str, Callable[..., Any]] = {
    "cbrt": NUMPY["cbrt"],
    "entr": _widened(_entr),
    "erf": vn.erf,
    "erfc": vn.erfc,
    "erfinv": vn.erfinv,
    "exp10": lambda x: 10 ** floating(x),
    "exp2": NUMPY["exp2"],
    "expit": vn.nn.sigmoid,
    "expm1": vn.expm1,
    "gammaln": vn.lgamma,
    "log1p": vn.log1p,
    "log_expit": vn.nn.logsigmoid,
    "logit": _widened(_logit),
    "ndtr": _widened(lambda x: vn.erfc(x * -math.sqrt(0.5)) / 2),
    "psi": vn.digamma,
    "xlog1py": _widened(lambda x, y: x * vn.log1p(vn.where((x == 0) & (y == y), 0, y))),
    "xlogy": xlogy,
}


def find(ufunc: np.ufunc) -> Callable[..., Any]:
    """Return what stands for a ufunc. It is known by identity, since any library may use the same name."""
    name = ufunc.__name__
    homes = [("numpy._core.umath", NUMPY), ("numpy", NUMPY), ("scipy.special._ufuncs", SCIPY)]
    for module, table in homes:
        if name in table and getattr(sys.modules.get(module), name, None) is ufunc:
            return table[name]
    raise uncovered(f"the ufunc {name}")
