"""Control flow under `jax.jit`."""

from typing import Any

from jax import lax

from vinea._backends.control import Arrays, Function, register_control
from vinea._backends.jax.backend import BACKEND


def cond(pred: Any, if_true: Function, if_false: Function) -> Arrays:
    return tuple(lax.cond(pred, if_true, if_false))


def while_loop(carry: Arrays, test: Function, step: Function) -> Arrays:
    return tuple(lax.while_loop(lambda values: test(*values)[0], lambda values: step(*values), carry))


def scan(carry: Arrays, xs: Arrays, length: int, step: Function) -> Arrays:
    def body(values: Arrays, rows: Arrays) -> tuple[Arrays, Arrays]:
        results = step(*values, *rows)
        return results[: len(values)], results[len(values) :]

    last, stacked = lax.scan(body, carry, xs, length)
    return (*last, *stacked)


register_control(BACKEND, traced_cond=cond, traced_while=while_loop, traced_scan=scan)
