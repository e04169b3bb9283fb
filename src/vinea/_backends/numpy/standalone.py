"""NumPy's part of a model that is written as source. See `_backends.standalone`."""

from typing import Any

import numpy as np

from vinea._backends.standalone.arrays import DType, numpy_dtype

REPLACES = ("DType", "TO_NUMPY")
DROPPED = ()
OPERATORS = ()


class _Dtypes(dict[DType, Any]):
    """Filled on demand, so that only a model in bfloat16 needs ml_dtypes."""

    def __missing__(self, dtype: DType) -> Any:
        return self.setdefault(dtype, numpy_dtype(dtype))


TO_NUMPY = _Dtypes()


def quietly(function: Any) -> Any:
    """Turn off floating-point warnings, which values that are computed and not used would give."""

    def run(*args: Any, **kwargs: Any) -> Any:
        with np.errstate(all="ignore"):
            return function(*args, **kwargs)

    return run
