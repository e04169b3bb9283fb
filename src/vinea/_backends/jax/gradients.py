"""Kernels that change gradients."""

from jax import lax

from vinea._backends.jax.backend import kernel
from vinea._ops import gradients

kernel(gradients.stop_gradient, validates=True)(lax.stop_gradient)
