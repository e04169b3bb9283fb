"""What dispatch keeps from one call must not show in the next."""

import math

import numpy as np
import pytest

import vinea as vn


def native(values, dtype, backend):
    return vn.to_backend(np.array(values, dtype), backend)


def test_calls_of_other_types_take_turns(backend):
    floats, integers = native([0.5, 1.5], "float32", backend), native([100, 101], "int8", backend)
    calls = [
        (floats, floats, "float32", [1, 3]),
        (integers, integers, "int8", [-56, -54]),
        (floats, integers, "float32", [100.5, 102.5]),
        (integers, 1, "int8", [101, 102]),
        (integers, 1.0, "float32", [101, 102]),
        (vn.asarray(floats), floats, "float32", [1, 3]),
    ]
    for x1, x2, dtype, expected in [call for call in calls for _ in range(2)] + calls:
        result = vn.add(x1, x2)
        assert isinstance(result, vn.Array) == isinstance(x1, vn.Array)
        assert (vn.to_numpy(result).dtype, vn.to_numpy(result).tolist()) == (dtype, expected)


def test_scalars_keep_their_sign_and_their_limits(backend):
    one, small = native(1, "float32", backend), native(1, "int8", backend)
    for value in [0.0, -0.0, 0.0, 1.0, -1.0, math.nan, *map(float, range(70)), -0.0]:
        found = vn.to_numpy(vn.multiply(one, value))
        np.testing.assert_equal(float(found), value)
    vn.add(small, 100)
    for _ in range(2):
        with pytest.raises(vn.DTypeError, match=r"add\(.*200 does not fit int8"):
            vn.add(small, 200)


@pytest.mark.parametrize("wrapped", [False, True])
def test_a_failure_is_explained_on_every_call(backend, wrapped):
    x = native(np.ones((2, 3)), "float32", backend)
    x = vn.asarray(x) if wrapped else x
    for _ in range(3):
        with pytest.raises(vn.ShapeError, match=r"matmul\(.*meet at sizes 3 and 2"):
            vn.matmul(x, x)
        with pytest.raises(vn.ShapeError, match=r"reshape\(.*6 elements cannot take"):
            vn.reshape(x, (4, 2))


def test_an_array_beside_a_container_stays_wrapped():
    for _ in range(2):
        assert isinstance(vn.add(vn.ones(2), vn.Container(a=np.ones(2, "float32")))["a"], vn.Array)


def test_a_scalar_outlives_none_of_pytorchs_modes():
    torch = pytest.importorskip("torch")
    x = torch.ones(2)
    with torch.inference_mode():
        vn.multiply(x, 3.0625)
    assert torch.func.grad(lambda y: (vn.multiply(x, 3.0625) * y).sum())(x).tolist() == [3.0625] * 2
    leaf = torch.ones(2, requires_grad=True)
    vn.multiply(leaf, 3.0625).sum().backward()
    assert leaf.grad.tolist() == [3.0625] * 2
    assert vn.multiply(x.to("meta"), 3.0625).is_meta


def test_a_scalar_outlives_no_trace():
    jax, tf = pytest.importorskip("jax"), pytest.importorskip("tensorflow")
    for x, compiled in ((jax.numpy.ones(2), jax.jit), (tf.ones(2), tf.function)):
        for _ in range(2):
            assert np.array(compiled(lambda y, x=x: vn.multiply(x, 5.0625) + y)(x)).tolist() == [6.0625] * 2
            assert np.array(vn.multiply(x, 5.0625)).tolist() == [5.0625] * 2
