"""Gradients in traces and compilers, through control flow and programs, and by a user's own rule."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import vinea as vn
from tests.gradients.probes import measured
from tests.support.backends import activated
from vinea._core.registry import get_backend

X, W = np.array([0.5, -1.5, 2.0]), np.array([0.3, 0.9, -0.4])


def branching(x, w):
    # The branch that is not taken has no finite gradient.
    return vn.sum(vn.cond(x[0] > 0, lambda y: vn.sin(y * w), lambda y: vn.sqrt(-y * y), (x,)))


def scanning(x, w):
    def step(carry, row):
        count, state = carry
        state = vn.cond(row > 0, lambda: vn.tanh(state * w + row), lambda: state * row)
        return (count + 1, state), vn.sum(state) * count

    (_, last), ys = vn.scan(step, (1, w), x, reverse=True)
    return vn.sum(last * last) + vn.sum(ys)


def looping(x, w):
    _, y = vn.while_loop(lambda n, y: n < vn.sum(w * w) * 3, lambda n, y: (n + 1, vn.sin(y * w) + x), (0, x))
    return vn.sum(y * y)


def curvature(function):
    return lambda x, w: vn.sum(vn.grad(function)(x, w) * vn.grad(function, 1)(x, w))


FLOWS = [branching, scanning, looping]


@pytest.mark.parametrize("second", [False, True])
@pytest.mark.parametrize("flow", FLOWS)
def test_control_flow_eagerly_and_from_a_file(flow, second, tmp_path):
    probe = measured(flow.__name__, vn.portable(curvature(flow) if second else flow), [X, W])
    assert probe.places == (0, 1)
    probe.check(probe.gradient(X, W))
    n = vn.Dim("n")
    program = vn.export(probe.gradient, (np.ones(5), np.ones(5)), dynamic_shapes=({0: n}, {0: n}))
    program.save(tmp_path / "gradient.vinea")
    probe.check(vn.load(tmp_path / "gradient.vinea").to("numpy")(X, W))


@pytest.mark.parametrize("name", ["jax", "tensorflow"])
def test_inside_a_frameworks_compiler(name):
    import jax
    import tensorflow as tf

    probe = measured(name, vn.portable(lambda x, w: sum(flow(x, w) for flow in FLOWS)), [X, W])
    with activated(name):
        compiled = (jax.jit if name == "jax" else tf.function)(probe.gradient)
        probe.check(compiled(*vn.to_backend([X, W], name)))


def test_inside_and_around_jit():
    probe = measured("jit", vn.portable(scanning), [X, W])
    probe.check(vn.jit(probe.gradient)(X, W))
    probe.check(vn.grad(vn.jit(scanning), (0, 1))(X, W))
    assert_allclose(vn.grad(lambda w: vn.jit(lambda x: vn.sum(x * w))(X))(W), X)


def test_a_branch_on_sizes_and_a_jacobian_of_free_size():
    def function(x):
        return vn.cond(x.shape[0] > 2, lambda: x * x, lambda: 3 * x)

    run = vn.export(vn.jacobian(function), (X,), dynamic_shapes=({0: vn.Dim("n")},)).to("numpy")
    assert_allclose(run(X), np.diag(2 * X))
    assert_allclose(run(X[:2]), 3 * np.eye(2))


@pytest.mark.parametrize("name", ["numpy", "torch"])
def test_through_a_program(name):
    n = vn.Dim("n")
    program = vn.export(scanning, (np.ones(5), np.ones(5)), dynamic_shapes=({0: n}, {0: n}))
    probe = measured("program", vn.portable(scanning), [X, W])
    for model in (program, program.to(name)):
        probe.check(vn.grad(model, (0, 1))(*vn.to_backend([X, W], name)))


def test_only_the_gradients_that_are_asked_for_are_computed():
    def loss(weight, images):
        return vn.sum(vn.nn.max_pool2d(vn.nn.relu(vn.nn.conv2d(images, weight)), 2))

    listing = str(vn.export(vn.grad(loss), (np.ones((2, 1, 3, 3)), np.ones((1, 1, 6, 6)))))
    assert "convolve_weight_gradient" in listing and "convolve_input_gradient" not in listing


def test_an_imported_autograd_function_is_refused():
    import torch

    class Reversed(torch.autograd.Function):
        forward = staticmethod(lambda context, x: x.clone())
        backward = staticmethod(lambda context, gradient: -gradient)

    program = vn.export(lambda x: Reversed.apply(x).sum(), (torch.tensor(X),), source="torch")
    with pytest.raises(vn.UnsupportedError, match="Reversed"):
        vn.grad(program)(X)


@vn.custom_vjp
def scaled(x, w, factor=2.0):
    return {"y": x * w}


scaled.defvjp(
    lambda x, w, factor=2.0: ({"y": x * w}, (x, factor)),
    lambda saved, gradient: (gradient["y"] * saved[0] ** 2 * saved[1], None, None),
)


def test_custom_vjp_holds_under_each_transform(backend):
    x, w = vn.to_backend([X, W], backend)

    def loss(x, w):
        return vn.sum(scaled(x, w, factor=3.0)["y"])

    assert type(scaled(x, w)["y"]) is type(x)
    assert_allclose(vn.to_numpy(vn.grad(loss, (0, 1))(x, w)), [3 * X**2, 0 * W])
    assert_allclose(vn.to_numpy(vn.grad(lambda x: vn.sum(vn.grad(loss)(x, w)))(x)), 6 * X)
    assert_allclose(vn.to_numpy(vn.jvp(lambda x: loss(x, w), (x,), (w,))[1]), 3 * X**2 @ W)
    assert_allclose(vn.export(vn.grad(loss), (X, W)).to("numpy")(X, W), 3 * X**2)


def test_an_outer_gradient_follows_a_custom_rule_too():
    rounded = vn.custom_vjp(lambda x: vn.round(x))
    rounded.defvjp(lambda x: (vn.round(x), None), lambda _, gradient: (gradient,))
    curvature = vn.grad(vn.grad(lambda x: rounded(x) ** 3))
    assert curvature(np.array(2.2)) == vn.jit(curvature)(np.array(2.2)) == 12
    assert vn.grad(lambda x: vn.value_and_grad(rounded)(x)[0])(np.array(2.2)) == 1
    # Its rule says that it is its own derivative.
    growing = vn.custom_vjp(lambda x: vn.round(x))
    growing.defvjp(lambda x: (vn.round(x),) * 2, lambda y, gradient: (y * gradient,))
    assert vn.grad(vn.grad(vn.grad(growing)))(np.array(2.2)) == 2
    with pytest.raises(vn.UnsupportedError, match="custom_vjp"):
        get_backend("torch").gradients(vn.grad(growing), vn.to_backend([np.array(2.2)], "torch"))


def test_a_custom_rule_of_integers_is_not_passed_over():
    with pytest.raises(vn.UnsupportedError, match="custom_vjp"):
        vn.grad(lambda table: vn.custom_vjp(lambda place: table[place])(np.array(0)))(X)


def test_custom_vjp_holds_in_a_traced_loop():
    def loss(x):
        return vn.scan(lambda total, row: (total + scaled(row, row)["y"], None), x[0] * 0, x)[0]

    assert_allclose(vn.jit(vn.grad(loss))(X), 2 * X**2)


@pytest.mark.parametrize("name", ["torch", "jax", "tensorflow", "paddle"])
def test_a_frameworks_autodiff_refuses_custom_vjp(name):
    with activated(name), pytest.raises(Exception, match="custom_vjp"):
        get_backend(name).gradients(lambda x, w: vn.sum(scaled(x, w)["y"]), vn.to_backend([X, W], name))


def test_faulty_custom_rules_are_refused():
    def gradient(forward, backward):
        def loss(x):
            function = vn.custom_vjp(lambda y: y)
            function.defvjp(lambda y: forward(x, y), backward)
            return vn.sum(function(x))

        return vn.grad(loss)(X)

    with pytest.raises(vn.UnsupportedError, match="from outside"):
        gradient(lambda x, y: (x * y, None), lambda _, g: (g,))
    with pytest.raises(vn.ArgumentError, match="must return a pair"):
        gradient(lambda x, y: y, lambda _, g: (g,))
    with pytest.raises(vn.ArgumentError, match="a tuple of 1"):
        gradient(lambda x, y: (y, None), lambda _, g: (g, g))
    with pytest.raises(vn.ShapeError, match="must have shape"):
        gradient(lambda x, y: (y, None), lambda _, g: (g[:2],))
    with pytest.raises(vn.ArgumentError, match="defvjp"):
        vn.grad(vn.custom_vjp(vn.sum))(X)
