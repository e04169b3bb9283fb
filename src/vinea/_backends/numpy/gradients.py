"""Kernels that change gradients."""

from vinea._backends.numpy.backend import kernel
from vinea._ops import gradients

kernel(gradients.stop_gradient, validates=True)(lambda x: x.view())
kernel(gradients.refuse_gradient, differentiable=False)(lambda x, sources, reason: x.view())
