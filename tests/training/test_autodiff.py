"""Each framework's autodiff passes through programs, or raises. It never gives zeros for a missing gradient."""

import numpy as np
import pytest
import torch

import vinea as vn
from tests.training.frameworks import on_each
from vinea._core.registry import get_backend
from vinea._ops.gradients import stop_gradient

X = np.array([0.5, -1.5, 2.0], "f")


def gradient(framework, function, x=X):
    (found,) = get_backend(framework).gradients(
        lambda x: vn.sum(function(x)), [vn.to_backend(x, framework, copy=True)]
    )
    return vn.to_numpy(found)


def refused(framework, match):
    # Paddle turns whatever a backward pass raises into an OSError with its text.
    return pytest.raises(OSError if framework == "paddle" else vn.UnsupportedError, match=match)


def checked(x):
    vn.check(vn.all(x < 10))
    return vn.take(x * x, vn.astype(vn.abs(x), "int32"))


def looped(x):
    return vn.while_loop(lambda y: vn.sum(y * y) < 50, lambda y: 2 * y, x)


def scanned(x):
    return vn.scan(lambda product, item: (product * item, product * item), 1.0, x)[1]


CASES = {
    "checks": (checked, 2 * X),
    "mask": (lambda x: vn.square(x[x > 0]) * 3, [3, 0, 12]),
    "branch": (lambda x: vn.cond(vn.sum(x) > 0, vn.square, lambda x: vn.sqrt(x - 9), (x,)), 2 * X),
    "loop": (looped, [4, 4, 4]),
    "scan": (scanned, [1 - 1.5 - 3, 0.5 + 1, -0.75]),
    "stopped": (lambda x: x * stop_gradient(x), X),
}


@on_each
@pytest.mark.parametrize("name", CASES)
def test_gradients_reach_a_programs_inputs(framework, name):
    function, wanted = CASES[name]
    run = vn.export(function, (X,), dynamic_shapes=({0: vn.Dim("n")},)).to(framework)
    np.testing.assert_allclose(gradient(framework, run), wanted, rtol=1e-6)


@on_each
def test_a_check_raises_under_autodiff(framework):
    with pytest.raises(IndexError):
        gradient(framework, vn.export(checked, (X,)).to(framework), X + 2)


@pytest.mark.parametrize("name", ["checks", "branch", "loop", "scan"])
def test_inside_a_tensorflow_graph(name):
    import tensorflow as tf

    function, wanted = CASES[name]
    run = vn.export(function, (X,)).to("tensorflow")
    step = tf.function(lambda x: tf.gradients(run(x), x)[0], autograph=False)
    np.testing.assert_allclose(step(tf.constant(X)), wanted, rtol=1e-6)


@pytest.mark.parametrize("name", ["checks", "branch", "scan"])
def test_inside_jax_jit(name):
    import jax

    function, wanted = CASES[name]
    run = vn.export(function, (X,)).to("jax")
    np.testing.assert_allclose(jax.jit(jax.grad(lambda x: run(x).sum()))(X), wanted, rtol=1e-6)


@on_each
def test_the_spread_of_equal_values(framework):
    assert gradient(framework, vn.std, np.ones(3, "f")).tolist() == [0, 0, 0]


@on_each
def test_one_operand_of_a_linear_system(framework):
    matrix = np.array([[1, 2, 0], [4, 1, 1], [0, 3, 2]], "f")
    inverse, ones = np.linalg.inv(matrix), np.ones((3, 3))
    found = gradient(framework, vn.linalg.inv, matrix)
    np.testing.assert_allclose(found, -inverse.T @ ones @ inverse.T, atol=1e-6)
    found = gradient(framework, lambda x: vn.linalg.solve(matrix, x))
    np.testing.assert_allclose(found, inverse.sum(0), atol=1e-6)


@on_each
@pytest.mark.parametrize("lowered", [False, True])
def test_reading_bits_has_no_gradient(framework, lowered):
    def function(x):
        return vn.sum(x) + vn.sum(vn.astype(vn.view_dtype(x, "float16"), "float32"))

    with refused(framework, "view_dtype"):
        gradient(framework, vn.export(function, (X,)).to(framework) if lowered else function)
    assert gradient(framework, lambda x: vn.view_dtype(x, "float32")).tolist() == [1, 1, 1]


def test_a_converted_view_of_bits_is_a_constant_as_in_pytorch():
    program = vn.export(lambda x: x * x.view(torch.float16)[1::2], (X,), source="torch")
    assert gradient("torch", program.to("torch")).tolist() == X.view("float16")[1::2].tolist()


@pytest.mark.parametrize(("framework", "dtype"), [("paddle", "float32"), ("tensorflow", "float16")])
def test_a_kernel_without_a_gradient(framework, dtype):
    with refused(framework, "nextafter"):
        gradient(framework, lambda x: x + vn.nextafter(x, 2 * x), X.astype(dtype))


@on_each
def test_a_users_kernel_without_a_gradient(framework):
    @vn.op
    def opaque_twice(x):
        return 2 * x

    vn.kernel(opaque_twice, framework, differentiable=False)(lambda x: 2 * stop_gradient(x))
    with refused(framework, "differentiable=False"):
        gradient(framework, lambda x: x + opaque_twice(x))
    assert gradient(framework, lambda x: vn.where(opaque_twice(x) > 0, x, 0)).tolist() == [1, 0, 1]
