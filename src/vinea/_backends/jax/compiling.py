"""`jax.jit` for single kernels and for whole programs."""

import functools
from collections.abc import Callable
from typing import Any

import jax
from jax import lax

#: How many sets of input shapes a program keeps its executables for.
KEPT_EXECUTABLES = 32


def fused(*static: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Return a decorator that compiles a kernel as one piece, and keeps weak types out of it.

    `static` names the parameters that are not arrays. Their values are told apart by `==`, so one for
    which 0.0 and -0.0 differ must be passed as an array.
    """

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def run(*args: Any) -> Any:
            return _strong(function(*[_strong(item) for item in args]))

        return jax.jit(run, static_argnames=static or None, inline=True)  # type: ignore[no-any-return]

    return decorate


def _strong(value: Any) -> Any:
    if type(value) in (tuple, list):
        return type(value)([_strong(item) for item in value])
    if isinstance(value, jax.Array) and value.weak_type:
        return lax.convert_element_type(value, value.dtype)
    return value


def compile_program(function: Callable[..., Any], static: int) -> Callable[..., Any]:
    """Jit `function`, whose first `static` arguments are sizes, forgetting the shapes used longest ago."""

    # JAX keeps every executable for as long as the jitted function lives, so each signature has its own.
    @functools.lru_cache(KEPT_EXECUTABLES)
    def specialized(sizes: tuple[int, ...], _shapes: tuple[Any, ...]) -> Any:
        def program(*arrays: jax.Array) -> Any:
            return function(*sizes, *arrays)

        return jax.jit(program)

    def run(*args: Any) -> Any:
        arrays = args[static:]
        return specialized(args[:static], tuple([array.shape for array in arrays]))(*arrays)

    return run
