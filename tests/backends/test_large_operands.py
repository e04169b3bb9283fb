"""Kernels that take another way for large arrays must give the same answers there."""

import numpy as np
import pytest

import vinea as vn
from vinea.testing._calls import strided

VALUES = np.resize(np.array([np.nan, -np.inf, -2.5, -0.0, 0.5, 3, np.inf], "float32"), 2**14 + 1)


@pytest.mark.parametrize("backend", ["numpy", "torch", "paddle"])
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


def layouts(x, backend):
    return [vn.to_backend(x, backend), *([strided(x, backend)] if backend != "tensorflow" else [])]


@pytest.mark.parametrize("backend", ["numpy", "paddle", "tensorflow"])
@pytest.mark.parametrize(
    ("shape", "axis"),
    [
        ((100_003, 2), 0),
        ((4, 1009, 5), 1),
        ((17, 1000), 1),
        ((1000, 17), 0),
        ((1000, 1001), None),
        ((17_000, 1), 0),
    ],
)
def test_long_totals_do_not_drift(backend, shape, axis):
    # Equal terms round the same way every time: one after another, 1,000 of these are off by 1e-5.
    for x in (
        np.full(shape, 1.1, "float32"),
        np.random.default_rng(0).uniform(0, 1, shape).astype("float32"),
    ):
        for given, keepdims in zip(layouts(x, backend), (False, True), strict=False):
            for name in ("sum", "mean"):
                found = vn.to_numpy(getattr(vn, name)(given, axis=axis, keepdims=keepdims))
                wanted = getattr(x, name)(axis, "float64", keepdims=keepdims).astype("float32")
                np.testing.assert_allclose(found, wanted, rtol=4e-6, strict=True)


@pytest.mark.parametrize("name", ["add", "subtract", "multiply", "divide"])
def test_arithmetic_with_a_scalar_on_paddle_is_exact(name):
    x = np.concatenate(
        [VALUES[:7], [0, 1e-42, 3e38], np.random.default_rng(0).normal(size=3000)], dtype="float32"
    )
    for given in layouts(x, "paddle"):
        for number in (0.0, -0.0, 1.0, 3.0, -0.25, 2.0**127, 2.0**-140, np.inf, np.nan):
            for order in (1, -1):
                with np.errstate(all="ignore"):
                    wanted = getattr(np, name)(*(x, np.float32(number))[::order])
                found = vn.to_numpy(getattr(vn, name)(*(given, number)[::order]))
                np.testing.assert_array_equal(found, wanted, strict=True)
                assert (np.signbit(found) == np.signbit(wanted))[wanted == 0].all()


def test_scalars_on_paddle_pass_gradients():
    x, two = vn.to_backend((np.full(4096, 4, "float32"), np.array(2, "float32")), "paddle", copy=True)
    x.stop_gradient = two.stop_gradient = False
    vn.sum(vn.divide(vn.subtract(1.0, vn.multiply(x, two)), 5.0) + vn.clip(x, max=3.0)).backward()
    np.testing.assert_allclose(vn.to_numpy(x.grad), -0.4)
    assert two.grad.item() == pytest.approx(-0.8 * 4096, rel=1e-4)


@pytest.mark.parametrize("backend", ["jax", "paddle", "tensorflow"])
@pytest.mark.parametrize("axis", [None, 0, 1])
def test_extremes_find_nan_anywhere_and_nothing_else(backend, axis):
    generator = np.random.default_rng(0)
    plain = generator.normal(size=(301, 257)).astype("float32")
    for special in ([np.nan], [np.nan, -np.nan, np.inf], [np.inf, -np.inf], [3e38, -3e38], []):
        for first in (0, plain.size - 1, *generator.integers(plain.size, size=2)):
            x = plain.copy()
            x.flat[[first - 40 * place for place in range(len(special))]] = special
            given = vn.to_backend(x, backend)
            for name in ("max", "min", "argmax", "argmin"):
                found = getattr(vn, name)(given, axis=axis)
                np.testing.assert_array_equal(vn.to_numpy(found), getattr(x, name)(axis))


def test_numpy_sorts_zeros_stably():
    x = np.resize(np.array([0.0, 1, -0.0, -0.0, np.nan, 0.0, -1], "float32"), 700)[::-1]
    assert vn.sort(x).tobytes() == np.sort(x, kind="stable").tobytes()


def test_exp_on_paddle_finds_a_low_value_beside_nan():
    for place in range(0, 96, 5):
        x = np.full(4096, np.nan, "float32")
        x[0], x[place + 1] = 0, -np.inf
        for part in (x, x[:100], x[::-1].copy()):
            np.testing.assert_array_equal(vn.to_numpy(vn.exp(vn.to_backend(part, "paddle"))), np.exp(part))


@pytest.mark.parametrize("shape", [(0,), (0, 3), (2, 0, 2)])
def test_paddle_needs_no_look_at_the_sizes_of_an_empty_array(shape):
    x = vn.to_backend(np.ones(shape, "float32"), "paddle")
    assert (vn.sum(x).item(), tuple(vn.exp(x).shape)) == (0, shape)
    for wanted in ((), (1,), (2, 3)):
        with pytest.raises(vn.ShapeError, match="0 elements cannot take"):
            vn.reshape(x, wanted)


def test_sign_and_leaky_relu_keep_special_values(backend):
    for x in (VALUES, VALUES[~np.isnan(VALUES)]):
        given = vn.to_backend(x, backend)
        np.testing.assert_array_equal(vn.to_numpy(vn.sign(given)), np.sign(x))
        np.testing.assert_array_equal(vn.to_numpy(vn.nn.leaky_relu(given, 0.25)), np.where(x > 0, x, x / 4))


@pytest.mark.parametrize("backend", ["numpy", "torch", "paddle"])
@pytest.mark.filterwarnings("ignore:invalid value")
def test_a_power_of_one_half_is_a_root_only_above_zero(backend):
    for value, wanted in [(9, 3), (np.inf, np.inf), (np.nan, np.nan), (-0.0, 0.0), (-np.inf, np.inf)]:
        x = np.full(2**15, 4, "float32")
        x[77] = value
        found = vn.to_numpy(vn.pow(vn.to_backend(x, backend), 0.5))
        np.testing.assert_equal([float(item) for item in found[76:78]], [2.0, float(wanted)])


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize("shape", [(), (1,), (2, 1), (2, 40)])
def test_numpy_takes_no_square_root_for_a_repeated_power(shape):
    x = np.resize(np.array([-0.0, -np.inf, 4, np.inf], "float32"), (2, 40))
    found = vn.pow(x, np.broadcast_to(np.float32(0.5), shape))
    assert found.tobytes() == np.resize(np.array([0, np.inf, 2, np.inf], "float32"), x.shape).tobytes()


@pytest.mark.parametrize("backend", ["numpy", "paddle"])
def test_gelu_keeps_the_largest_numbers(backend):
    x = np.array([3e38, 1e30], "float32")
    np.testing.assert_allclose(vn.to_numpy(vn.nn.gelu(vn.to_backend(x, backend))), x, rtol=1e-6)
