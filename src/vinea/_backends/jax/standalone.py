"""JAX's part of a model that is written as source. See `_backends.standalone`."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from vinea._backends.jax import control, precision
from vinea._backends.jax.backend import values_of
from vinea._backends.jax.compiling import fused
from vinea._backends.standalone.control import Arrays, Function
from vinea._core.dtypes import FROM_NUMPY

REPLACES = ("DType", "placement", "as_dtype")
# The whole model is compiled as one piece.
DROPPED = (fused,)
OPERATORS = (
    (jnp.add, "+"),
    (jnp.subtract, "-"),
    (jnp.multiply, "*"),
    (jnp.less, "<"),
    (jnp.less_equal, "<="),
    (jnp.greater, ">"),
    (jnp.greater_equal, ">="),
    (jnp.equal, "=="),
    (jnp.not_equal, "!="),
    (jnp.bitwise_and, "&"),
    (jnp.bitwise_or, "|"),
)

narrow = precision.narrow
compiled_cond = control.cond
compiled_while_loop = control.while_loop


def placement(device: None) -> None:
    """New arrays go to JAX's default device."""


def as_dtype(dtype: Any) -> Any:
    raise TypeError(f"this model cannot take {dtype}")


def is_native(x: object) -> bool:
    return isinstance(x, jax.Array)


def dtype_of(x: jax.Array) -> Any:
    return FROM_NUMPY[x.dtype]


def is_concrete(x: jax.Array) -> bool:
    return values_of(x) is not None


def from_numpy(array: Any) -> jax.Array:
    narrow(dtype_of(array))
    return jnp.array(precision.storable(array))


def to_numpy(x: jax.Array) -> Any:
    return np.asarray(values_of(x))


def scalar(value: Any, dtype: Any, like: Any = None) -> jax.Array:
    return from_numpy(np.array(value, dtype.name))


def arange(size: int) -> jax.Array:
    return jnp.arange(size, dtype=precision.index_dtype())


def stack(arrays: Sequence[jax.Array]) -> jax.Array:
    return jnp.stack(arrays)


def needs_64_bits(function: Callable[..., Any]) -> Callable[..., Any]:
    """For a model that reads the bytes of 64-bit integers, which narrower ones cannot stand in for."""

    def run(*args: Any, **kwargs: Any) -> Any:
        if not jax.config.jax_enable_x64:
            raise TypeError("this model reads the bytes of 64-bit integers, so it needs JAX_ENABLE_X64=1")
        return function(*args, **kwargs)

    return run


def compiled_scan(carry: Arrays, xs: Arrays, length: int, rows: Any, step: Function) -> Arrays:
    return control.scan(carry, xs, length, step)


def jit(function: Callable[..., Any]) -> Any:
    return jax.jit(function, static_argnums=2)
