"""JAX's 64-bit switch, and half precision. Users toggle the switch, so it is read at each call."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from vinea._core import dtypes
from vinea._core.backend import NumpyArray
from vinea._core.dtypes import FROM_NUMPY, INTEGER_RANGE, TO_NUMPY, DType
from vinea.errors import DTypeError

_REMEDY = "set JAX_ENABLE_X64=1 or call jax.config.update('jax_enable_x64', True)"
_STAND_INS = {
    dtypes.int64: dtypes.int32,
    dtypes.uint64: dtypes.uint32,
    dtypes.float64: dtypes.float32,
    dtypes.complex128: dtypes.complex64,
}


def narrow(dtype: DType) -> DType:
    """Return the dtype that holds values of `dtype` as the switch now stands."""
    if dtype not in _STAND_INS or jax.config.jax_enable_x64:
        return dtype
    if dtype in dtypes.FLOATING:
        raise switched_off(dtype)
    return _STAND_INS[dtype]


def switched_off(dtype: DType) -> DTypeError:
    """Return the error for a 64-bit dtype that nothing can stand in for."""
    return DTypeError(
        f"JAX has no {dtype} while its 64-bit switch is off; use {_STAND_INS[dtype]}, or {_REMEDY}"
    )


def native_dtype(dtype: DType) -> np.dtype[Any]:
    return TO_NUMPY[narrow(dtype)]


def index_dtype() -> np.dtype[Any]:
    return native_dtype(dtypes.int64)


def storable(array: NumpyArray) -> NumpyArray:
    """Return host values in a dtype that JAX now has. Floats are rounded, and integers must fit."""
    dtype = FROM_NUMPY.get(array.dtype) or dtypes.as_dtype(array.dtype)
    if dtype not in _STAND_INS or jax.config.jax_enable_x64:
        return array
    stand_in = _STAND_INS[dtype]
    if stand_in in INTEGER_RANGE and array.size:
        low, high = INTEGER_RANGE[stand_in]
        for value in (int(array.min()), int(array.max())):
            if not low <= value <= high:
                raise DTypeError(
                    f"{value} does not fit {stand_in}, which stands in for {dtype} "
                    f"while JAX's 64-bit switch is off; {_REMEDY}"
                )
    with np.errstate(over="ignore"):
        return array.astype(TO_NUMPY[stand_in])


def is_float(x: jax.Array) -> bool:
    """Whether `x` is real floating."""
    return bool(jnp.issubdtype(x.dtype, jnp.floating))


def widened(x: jax.Array) -> jax.Array:
    """Return half precision as float32, and anything else as it is."""
    return x.astype(jnp.float32) if x.dtype in (jnp.float16, jnp.bfloat16) else x
