"""What `grad` and its relatives take, return and refuse."""

import math
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

import vinea as vn

X = np.array([0.5, -1.5, 2.0], "float32")
W = np.array([[1.0, 2.0, 3.0], [-1.0, 0.5, 0.0]], "float32")


def close(found, wanted):
    assert_allclose(vn.to_numpy(found), wanted, rtol=2e-6, atol=1e-6)


def test_the_kind_of_array_and_the_nest_are_the_arguments(any_backend):
    x, w = vn.to_backend((X, W), any_backend)

    def loss(params, scale, *, shift):
        y = params["w"] @ params["x"][0] * scale + shift + vn.zeros(2)
        return vn.sum(y * y), {"y": y, "note": "text"}

    params = {"w": w, "x": [x, None], "unused": x}
    (value, aux), (found, of_scale) = vn.value_and_grad(loss, (0, 1), has_aux=True)(params, 2.0, shift=1)
    y = W @ X * 2 + 1
    assert {type(item) for item in (value, aux["y"], found["w"], of_scale)} == {type(x)}
    assert aux["note"] == "text" and found["x"][1] is None
    close(value, y @ y)
    close(found["w"], np.outer(4 * y, X))
    close(found["x"][0], 4 * y @ W)
    close(found["unused"], np.zeros(3))
    close(of_scale, 2 * y @ W @ X)
    wrapped = vn.grad(lambda c: vn.sum(c.a.b**2))(vn.Container({"a": {"b": vn.asarray(x)}}))
    assert isinstance(wrapped, vn.Container) and wrapped.a.b.backend == any_backend
    close(wrapped.a.b, 2 * X)


def test_python_may_branch_on_values_and_assign(backend):
    def function(x):
        y = vn.zeros(3)
        y[1:] = x[:-1] * 3
        y[0] += x[2]
        while vn.sum(vn.abs(y)) < 20:
            y = y * 2
        return vn.sum(y[y > 0]) if x[0].item() > 0 else vn.sum(y)

    close(vn.grad(function)(vn.to_backend(X, backend)), [12, 0, 4])


def test_an_argument_is_not_changed_and_gradients_share_no_memory():
    def function(a, b):
        a[0] = 0
        return vn.sum(a + b)

    a = vn.asarray(X.copy())
    first, second = vn.grad(function, (0, 1))(a, X)
    second.native[...] += 1
    assert (a.tolist(), first.tolist(), second.tolist()) == (X.tolist(), [0, 1, 1], [2, 2, 2])


@pytest.mark.parametrize("size", [3, 5000])
@pytest.mark.parametrize("name", ["numpy", "torch"])
def test_a_constant_that_is_written_to_later_counts_as_it_was(name, size):
    def function(x):
        mask, total = vn.to_backend(np.zeros(size), name, copy=True), 0
        for place in (0, 1, 1, 2):
            mask[place] = 1
            total = total + vn.sum(x * mask)
        return total

    close(vn.grad(function)(vn.to_backend(np.ones(size), name))[:3], [4, 3, 1])


@pytest.mark.parametrize("name", ["numpy", "torch", "paddle"])
def test_a_pullback_outlasts_writes_to_the_argument_and_the_results(name):
    x = vn.to_backend(X, name, copy=True)
    y, pullback, aux = vn.vjp(lambda x: (vn.exp(sine := vn.sin(x * 1) * x), sine), x, has_aux=True)
    for array in (x, y, aux):
        array[:] = 0
    close(pullback(np.ones(3))[0], np.exp(np.sin(X) * X) * (np.cos(X) * X + np.sin(X)))


def test_nested_gradients_keep_their_variables_apart(backend):
    x = vn.asarray(0.7, dtype="float64", backend=backend)
    close(vn.grad(vn.grad(vn.grad(vn.sin)))(x), -math.cos(0.7))
    close(vn.grad(lambda a: a * vn.grad(lambda b: a + b)(a))(x), 1)
    close(vn.grad(lambda a: vn.grad(lambda b: a * b * b)(a))(x), 2.8)
    close(vn.grad(vn.grad(lambda a: vn.sort(vn.stack([a, -a]))[0]))(x), 0)


def test_vjp_jvp_and_jacobian_agree_with_the_matrix(backend):
    x, w = vn.to_backend((X, W), backend)
    matrix = np.cos(W @ X)[:, None] * W

    def function(x):
        return {"y": vn.sin(w @ x)}

    result, pullback = vn.vjp(function, x)
    close(result["y"], np.sin(W @ X))
    for seed in np.eye(2, dtype="float32"):
        close(pullback({"y": seed})[0], seed @ matrix)
    close(vn.jvp(function, (x,), (x * x,))[1]["y"], matrix @ X**2)
    close(vn.jacobian(function)(x)["y"], matrix)
    close(vn.jacobian(vn.grad(lambda x: vn.sum(x**3)))(x), np.diag(6 * X))
    assert type(vn.jacobian(function)(x)["y"]) is type(x)


def test_complex_slopes_are_derivatives_and_gradients_their_conjugates():
    z = np.array(1 + 2j)
    close(vn.jvp(lambda z: z * z, (z,), (1j,))[1], 2 * z * 1j)
    close(vn.grad(lambda z: vn.real(z * z))(z), np.conj(2 * z))


def test_integer_results_beside_floating_ones_are_passed_over():
    (values, places), pullback, aux = vn.vjp(lambda x: (vn.top_k(x, 2), "aux"), X, has_aux=True)
    assert (places.tolist(), aux) == ([2, 0], "aux")
    close(pullback((values, None))[0], [0.5, 0, 2])
    close(vn.jvp(lambda x: vn.top_k(x, 2), (X,), (W[0],))[1].values, [3, 1])


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_a_gradient_has_its_arguments_dtype(dtype):
    x = vn.asarray(X, dtype=dtype)
    found = vn.grad(lambda x: vn.sum(vn.nn.softmax(x) * W[0].astype("float64")))(x)
    chances = np.exp(X) / np.exp(X).sum()
    assert str(found.dtype) == dtype
    assert_allclose(found.tolist(), chances * (W[0] - chances @ W[0]), atol=4e-3)


@pytest.mark.parametrize(
    ("call", "error", "text"),
    [
        (lambda: vn.grad(vn.sum)(np.arange(3)), vn.DTypeError, "argument 0 is int64"),
        (lambda: vn.grad(lambda x: x * 1.0)(3), vn.DTypeError, "argument 0 is int"),
        (lambda: vn.grad(lambda p: vn.sum(p["a"]))({"a": X, "b": [X > 0]}), vn.DTypeError, "at b.0, is bool"),
        (lambda: vn.grad(vn.sin)(X), vn.ShapeError, r"scalar.*float32\[3\]"),
        (lambda: vn.grad(vn.argmax)(X), vn.DTypeError, "returned int64"),
        (lambda: vn.grad(lambda x: vn.sum(x) * 1j)(X), vn.DTypeError, "vn.real"),
        (lambda: vn.grad(lambda x: (vn.sum(x), x))(X), vn.DTypeError, "has_aux"),
        (lambda: vn.grad(lambda x: None)(X), vn.DTypeError, "NoneType"),
        (lambda: vn.grad(vn.sum, has_aux=True)(X), vn.ArgumentError, "pair"),
        (lambda: vn.grad(vn.sum, 1)(X), vn.ArgumentError, "argument 1"),
        (lambda: vn.grad(vn.sum, (0, -1))(X), vn.ArgumentError, "twice"),
        (lambda: vn.grad(X), vn.ArgumentError, "only a function"),
        (lambda: vn.grad(lambda x: vn.argmax(x) * 1.0)(X), vn.UnsupportedError, "integers of argmax"),
        (lambda: vn.grad(lambda x: vn.sum(x.astype("int32") * 1.0))(X), vn.UnsupportedError, "astype"),
        (lambda: vn.grad(lambda x: vn.sum(vn.view_dtype(x, "float16")))(X), vn.UnsupportedError, "bits"),
        (lambda: vn.vjp(vn.argsort, X), vn.DTypeError, "no floating"),
        (lambda: vn.vjp(vn.sin, X)[1](W), vn.ShapeError, "cotangent must have shape"),
        (lambda: vn.vjp(vn.sin, X)[1](X * 1j), vn.DTypeError, "not complex"),
        (lambda: vn.jvp(vn.sin, X, X), vn.ArgumentError, "tuples"),
        (lambda: vn.jvp(vn.sin, (X,), (X, X)), vn.ShapeError, "structure"),
        (lambda: vn.jacobian(lambda x: x * 1j)(X), vn.DTypeError, "real floats"),
    ],
)
def test_refusals(call, error, text):
    with pytest.raises(error, match=text):
        call()


def test_stop_gradient_and_steps_give_zeros():
    close(vn.grad(lambda x: vn.sum(vn.stop_gradient(x) * x + vn.floor(x)))(X), X)
    close(vn.grad(lambda x: vn.argmax(vn.stop_gradient(x)) * 1.0)(X), np.zeros(3))


@pytest.mark.parametrize(
    "leave",
    [np.asarray, vn.to_numpy, np.from_dlpack, pickle.dumps, lambda x: np.asarray(x.native)],
)
def test_a_tracked_array_cannot_become_numpys(leave, backend):
    with pytest.raises(vn.TracingError):
        vn.grad(lambda x: vn.sum(x * leave(x)))(vn.to_backend(W, backend))


def test_a_tracked_array_cannot_reach_a_framework():
    import jax.numpy as jnp
    import tensorflow as tf
    import torch

    for backend, native in [("torch", torch.sin), ("jax", jnp.asarray), ("tensorflow", tf.sin)]:
        with pytest.raises((TypeError, ValueError)):
            vn.grad(lambda x, native=native: vn.sum(native(x.native)))(vn.to_backend(X, backend))
        with pytest.raises(vn.TracingError, match="stop_gradient"):
            vn.grad(lambda x, backend=backend: vn.sum(vn.to_backend(x, backend)))(X)


def test_an_implicit_python_number_warns():
    with pytest.warns(UserWarning, match="no gradient passes"):
        close(vn.grad(lambda x: x * math.sin(x))(0.5), math.sin(0.5))


def test_an_array_that_outlives_the_call_is_an_ordinary_one(backend):
    kept = []
    x = vn.to_backend(X, backend)
    vn.grad(lambda x: kept.append(x * 2) or vn.sum(x))(x)
    close(np.asarray(kept[0]), 2 * X)
    assert type((kept[0] + 1).native) is type(x)
    close(vn.grad(lambda y: vn.sum(y * kept[0]))(kept[0]), 2 * X)


def test_a_users_op_is_differentiated_by_its_body():
    @vn.op
    def cube(x):
        return x * x * x

    vn.kernel(cube, "numpy")(lambda x: x**3)
    close(vn.grad(lambda x: vn.sum(cube(x)))(X), 3 * X**2)
