"""Each framework's own gradients through the functions that are not spatial, against PyTorch's."""

from functools import partial

import numpy as np
import pytest

import vinea as vn
from tests.nn.dense_calls import ACTIVATIONS, CALLS, ROUTES, draw_call
from tests.nn.spatial_checks import assert_same
from tests.ops.references.nn_dense import by_torch, to_torch
from tests.ops.runner import is_array, run_all
from vinea._core.nest import leaves, map_nest

_KINKS_AND_TAILS = np.array([-200, -3, -1, -0.5, 0, 0.5, 1, 2, 3, 6, 200], "float32")
_WITH_KERNELS = ["relu", "gelu", "softmax", "layer_norm", "embedding", "scaled_dot_product_attention"]


def gradient(backend, function, x):
    if backend == "jax":
        import jax

        return jax.jit(jax.grad(function))(x)
    if backend == "tensorflow":
        import tensorflow as tf

        with tf.GradientTape() as tape:
            tape.watch(x)
            total = function(x)
        return tf.convert_to_tensor(tape.gradient(total, x))
    if backend == "paddle":
        x.stop_gradient = False
    else:
        x.requires_grad_()
    function(x).backward()
    return x.grad


def check_gradient(backend, route, name, args, options):
    """Differentiate a weighted total of the first result by the first float argument."""
    position = 1 if name.startswith("embedding") else 0

    def total(function, place, x):
        placed, keywords = map_nest(lambda leaf: place(leaf) if is_array(leaf) else leaf, (args, options))
        # PyTorch changes a table in place, which it refuses to do to a leaf.
        result = leaves(function(*placed[:position], x * 1, *placed[position + 1 :], **keywords))[0]
        shares = np.asarray(np.random.default_rng(0).uniform(-1, 1, tuple(result.shape)), "float32")
        return vn.sum(result * place(shares))

    def check():
        def place(array):
            return vn.to_backend(array, backend)

        wanted = gradient(
            "torch", partial(total, partial(by_torch, name), to_torch), to_torch(args[position])
        )
        with ROUTES[route]():
            found = gradient(
                backend, partial(total, getattr(vn.nn, name), place), place(args[position].copy())
            )
        assert_same(found, wanted.numpy())

    return f"{name} by {route}", check


def drawn_checks(backend, names, seeds):
    calls = [(name, *draw_call(name, seed)) for name in names for seed in seeds]
    return [check_gradient(backend, route, *call) for call in calls for route in ROUTES]


def kink_checks(backend, routes):
    options = {"threshold": {"threshold": 1.0, "value": 3.0}}
    calls = [(name, (_KINKS_AND_TAILS,), options.get(name, {})) for name in ACTIVATIONS]
    return [check_gradient(backend, route, *call) for call in calls for route in routes]


def test_bodies_have_pytorchs_gradients():
    run_all([*drawn_checks("torch", CALLS, range(3)), *kink_checks("torch", ROUTES)])


@pytest.mark.parametrize("name", ["jax", "tensorflow", "paddle"])
def test_kernels_have_pytorchs_gradients(name):
    tails = check_gradient(name, next(iter(ROUTES)), "silu", (_KINKS_AND_TAILS,), {})
    run_all([*drawn_checks(name, _WITH_KERNELS, [1]), tails])


@pytest.mark.parametrize("name", ["torch", "jax", "tensorflow", "paddle"])
def test_a_fully_masked_row_leaves_gradients_finite(name):
    x = np.random.default_rng(0).standard_normal((1, 2, 2, 4)).astype("float32")
    args = (x, x + 1, x - 1, np.array([[False, False], [True, True]]))
    run_all([check_gradient(name, route, "scaled_dot_product_attention", args, {}) for route in ROUTES])


@pytest.mark.sweep
@pytest.mark.parametrize("name", ["torch", "jax", "tensorflow", "paddle"])
def test_every_gradient(name):
    run_all([*drawn_checks(name, CALLS, range(10, 12)), *kink_checks(name, ROUTES)])
