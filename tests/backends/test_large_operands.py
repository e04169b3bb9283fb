"""Kernels that take another way for large arrays must give the same answers there."""

import numpy as np
import pytest

import vinea as vn

VALUES = np.resize(np.array([np.nan, -np.inf, -2.5, -0.0, 0.5, 3, np.inf], "float32"), 2**14 + 1)


@pytest.mark.parametrize("backend", ["numpy", "torch"])
def test_scalar_bounds_and_powers(backend):
    x = vn.to_backend(VALUES, backend)
    for low, high in [(-1.0, 1.0), (2.0, 1.0), (np.nan, 1.0), (-1.0, np.nan), (-np.inf, np.inf)]:
        expected = np.minimum(np.maximum(VALUES, low), high)
        np.testing.assert_array_equal(vn.to_numpy(vn.clip(x, low, high)), expected)
    np.testing.assert_array_equal(vn.to_numpy(vn.clip(x, max=1.0)), np.minimum(VALUES, 1))
    np.testing.assert_array_equal(vn.to_numpy(vn.pow(x, 2.0)), VALUES * VALUES)


def test_a_scalar_operand_still_gets_its_gradient():
    torch = pytest.importorskip("torch")
    x, two = torch.full((2**14,), 4.0), torch.tensor(2.0, requires_grad=True)
    (vn.clip(x, max=two) + vn.pow(x, two)).mean().backward()
    assert two.grad.item() == pytest.approx(1 + 16 * np.log(4), rel=1e-5)


@pytest.mark.parametrize(("shape", "axis"), [((100_003, 2), 0), ((2, 1001, 3), 1), ((300, 0, 2), 0)])
def test_numpy_adds_a_long_outer_axis_without_drift(shape, axis):
    x = np.random.default_rng(0).uniform(0.1, 0.2, shape).astype("float32")
    np.testing.assert_allclose(vn.sum(x, axis=axis), x.sum(axis, "float64"), rtol=2e-7)
