"""Kernels that change gradients."""

from collections.abc import Sequence
from typing import Any, NoReturn

import jax
from jax import lax

from vinea._backends.jax.backend import kernel
from vinea._ops import gradients

kernel(gradients.stop_gradient, validates=True)(lax.stop_gradient)


@kernel(gradients.refuse_gradient, differentiable=False)
def refuse_gradient(x: jax.Array, sources: Sequence[jax.Array], reason: str) -> Any:
    def backward(_saved: None, _gradient: jax.Array) -> NoReturn:
        raise gradients.unknown_gradient(reason)

    same = jax.custom_vjp(lambda x, _sources: x)
    same.defvjp(lambda x, _sources: (x, None), backward)
    return same(x, tuple(sources))
