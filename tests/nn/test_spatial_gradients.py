"""The frameworks' own gradients through the spatial functions, against PyTorch's."""

from functools import partial

import numpy as np
import pytest

import vinea as vn
from tests.nn import spatial_calls
from tests.nn.spatial_checks import assert_same
from tests.ops.runner import is_array, run_all


def native_gradients(backend, loss, operands):
    if backend == "jax":
        import jax

        return jax.jit(jax.grad(loss))(operands)
    if backend == "tensorflow":
        import tensorflow as tf

        with tf.GradientTape() as tape:
            tape.watch(operands)
            total = loss(operands)
        return [
            tf.convert_to_tensor(item)
            for item in tape.gradient(total, operands, unconnected_gradients="zero")
        ]
    for operand in operands:
        if backend == "torch":
            operand.requires_grad_()
        else:
            operand.stop_gradient = False
    loss(operands).backward()
    return [vn.zeros_like(operand) if operand.grad is None else operand.grad for operand in operands]


def gradients(backend, function, args, kwargs):
    """Differentiate a weighted sum of the first result by every float operand."""
    placed = [vn.to_backend(value.copy(), backend) if is_array(value) else value for value in args]
    floats = [position for position, value in enumerate(args) if is_array(value) and value.dtype.kind == "f"]

    def loss(operands):
        given = dict(zip(floats, operands, strict=True))
        result = function(*[given.get(position, value) for position, value in enumerate(placed)], **kwargs)
        result = result[0] if isinstance(result, tuple) else result
        return vn.sum(vn.multiply(result, spatial_calls.values(np.random.default_rng(0), *result.shape)))

    return native_gradients(backend, loss, [placed[position] for position in floats])


def check_gradients(maker, seed, backend):
    import torch

    name, (x, *rest), kwargs = maker(np.random.default_rng(seed))
    # PyTorch has no "same" at a stride.
    rest = [5 if isinstance(value, str) and value == "same" else value for value in rest]
    args = np.nan_to_num(x, nan=0, posinf=1, neginf=-1), *rest
    wanted = gradients("torch", getattr(torch.nn.functional, name), args, kwargs)
    assert_same(gradients(backend, getattr(vn.nn, name), args, kwargs), [item.numpy() for item in wanted])


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("count", [1, pytest.param(20, marks=pytest.mark.sweep)])
@pytest.mark.parametrize(
    "name", ["conv", "conv_transpose", "max_pool", "avg_pool", "interpolate", "grid_sample"]
)
@pytest.mark.parametrize("framework", ["jax", "tensorflow", "paddle"])
def test_gradients(framework, name, count):
    maker = getattr(spatial_calls, name)
    run_all((f"seed {seed}", partial(check_gradients, maker, seed, framework)) for seed in range(count))
