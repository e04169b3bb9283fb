"""NumPy's functions on a `vn.Array`, computed on its backend. Importing a module of them registers them."""

from vinea._numpy import (  # noqa: F401
    creation,
    fft,
    joining,
    linalg,
    numerics,
    ordering,
    products,
    reductions,
    selecting,
    shaping,
    statistics,
)
from vinea._numpy.table import run_function
from vinea._numpy.ufunc_calls import run_ufunc

__all__ = ["run_function", "run_ufunc"]
