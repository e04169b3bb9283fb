"""`jax.jit` for single kernels and for whole programs."""

import functools
import math
import threading
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

import jax
from jax import lax
from jax.core import Tracer

from vinea._backends.jax.sharding import partitioned
from vinea._core.memory import heap_trimmed
from vinea.errors import ShapeError

#: How many sets of input shapes a program keeps its executables for: the newest, and those that came back.
KEPT_NEW, KEPT_RETURNED = 8, 32
_REMEMBERED_SHAPES = 1024
# XLA ends the process if a count of bytes overflows.
_MOST_ELEMENTS = 2**56
# JAX never forgets a trace of a function that lives on. So while a program is traced, each kernel is
# jitted afresh and kept here, and its traces go when the program's trace ends.
_PROGRAM_KERNELS: ContextVar[dict[Any, Any] | None] = ContextVar("vinea_jax_kernels", default=None)


def fused(*static: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Return a decorator that compiles a kernel as one piece, and keeps weak types out of it.

    `static` names the parameters that are not arrays. Their values are told apart by `==`, so one for
    which 0.0 and -0.0 differ must be passed as an array. In a program the kernel is traced under
    `jax.disable_jit()`, which unrolls `lax.scan` and `lax.fori_loop`, so use `lax.while_loop` for a loop.
    """

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def run(*args: Any) -> Any:
            # The user's stricter settings are about their code, and Vinea has applied its own rules.
            with jax.numpy_rank_promotion("allow"), jax.numpy_dtype_promotion("standard"):
                results = _strong(function(*[_strong(item) for item in args]))
            for result in jax.tree.leaves(results):
                _refuse_overflow(result.shape)
            return results

        def jitted(body: Callable[..., Any]) -> Any:
            return jax.jit(body, static_argnames=static or None, inline=True)

        eager = jitted(run)

        @functools.wraps(function)
        def call(*args: Any) -> Any:
            kernels = _PROGRAM_KERNELS.get()
            if kernels is None:
                return eager(*args)
            if run not in kernels:
                # JAX's own jitted functions would keep their traces too.
                kernels[run] = jitted(jax.disable_jit()(run))
            return kernels[run](*args)

        return call

    return decorate


def _strong(value: Any) -> Any:
    if type(value) in (tuple, list):
        return type(value)([_strong(item) for item in value])
    if isinstance(value, jax.Array) and value.weak_type:
        return lax.convert_element_type(value, value.dtype)
    return value


def _refuse_overflow(shape: tuple[Any, ...]) -> None:
    if math.prod([size for size in shape if isinstance(size, int) and size]) > _MOST_ELEMENTS:
        raise ShapeError(f"an array of shape {shape} is too large for any memory")


def compile_program(function: Callable[..., Any], static: int) -> Callable[..., Any]:
    """Jit `function`, whose first `static` arguments are sizes, forgetting the shapes used longest ago.

    An executable holds megabytes. So a stream of new shapes gets little room, and cannot push out those that recur.
    """
    new: dict[Any, Any] = {}
    returned: dict[Any, Any] = {}
    forgotten: dict[Any, None] = {}
    lock = threading.Lock()

    # JAX keeps every executable for as long as the jitted function lives, so each signature has its own.
    def specialized(sizes: tuple[int, ...]) -> Any:
        def program(*arrays: jax.Array) -> Any:
            outer = _PROGRAM_KERNELS.set({})
            try:
                return partitioned(functools.partial(function, *sizes), arrays)
            finally:
                _PROGRAM_KERNELS.reset(outer)

        return jax.jit(program)

    def run(*args: Any) -> Any:
        arrays = args[static:]
        key = args[:static], tuple([array.shape for array in arrays])
        traced = [size for array in arrays if isinstance(array, Tracer) for size in array.shape]
        if not all([isinstance(size, int) for size in (*key[0], *traced)]):
            # Symbolic sizes belong to one export, and are no key.
            return specialized(key[0])(*arrays)
        with lock:
            kept, room = (returned, KEPT_RETURNED) if key in returned or key in forgotten else (new, KEPT_NEW)
            known = kept.pop(key, None)
            jitted = kept[key] = known or specialized(key[0])
            if len(kept) > room:
                forgotten[_pop_oldest(kept)] = None
            if len(forgotten) > _REMEMBERED_SHAPES:
                _pop_oldest(forgotten)
        if known is not None:
            return jitted(*arrays)
        with heap_trimmed():
            return jitted(*arrays)

    return run


def _pop_oldest(kept: dict[Any, Any]) -> Any:
    key = next(iter(kept))
    del kept[key]
    return key
