"""Answers that XLA changes when it fuses or simplifies, and complex special values."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import vinea as vn
from vinea._ops.reductions import accumulate

pytestmark = pytest.mark.optimized_xla

COMPLEX_FUNCTIONS = ["exp", "log", "sqrt", "sin", "cos", "tan", "asin", "acos", "atan"]
COMPLEX_FUNCTIONS += ["sinh", "cosh", "tanh", "asinh", "acosh", "atanh", "log1p", "expm1"]

_KEEPING_NAN = {
    "max": vn.max,
    "min": lambda x: vn.min(x, axis=0)[5],
    "maximum": lambda x: vn.sum(vn.maximum(x, 0)),
    "minimum": lambda x: vn.mean(vn.minimum(2, x)),
    "clip": lambda x: vn.sum(vn.clip(x, max=2)),
    "relu": lambda x: vn.sum(vn.nn.relu(x)),
    "running max": lambda x: accumulate(x, 0, "max")[-1, 5],
}


@pytest.mark.parametrize("name", _KEEPING_NAN)
def test_nan_survives_large_fused_reductions(name):
    x = np.ones((128, 128), "float32")
    x[77, 5] = np.nan
    assert np.isnan(jax.jit(_KEEPING_NAN[name])(x))


def test_dividing_by_one_number_rounds_once():
    x = np.arange(1, 2000, dtype="float32")
    for quotient in (vn.divide(jnp.asarray(x), 41), jax.jit(lambda x: vn.divide(x, 41))(x)):
        np.testing.assert_array_equal(quotient, x / np.float32(41))
    assert vn.mean(jnp.ones(41)) == 1


def test_matmul_asks_for_full_precision():
    x = jnp.ones((2, 2))
    with jax.default_matmul_precision("bfloat16"):
        assert "HIGHEST" in jax.jit(vn.matmul).lower(x, x).as_text()


@pytest.mark.parametrize("name", COMPLEX_FUNCTIONS)
def test_complex_cuts_infinities_and_slopes(name):
    function, reference = getattr(vn, name), getattr(np, name)
    parts = [0.0, -0.0, 0.5, -2.5, 1e-4]
    # NumPy's own expm1 does not follow C at infinities.
    parts += [] if name == "expm1" else [np.inf, -np.inf, np.nan]
    z = np.array([complex(*pair) for pair in itertools.product(parts, parts)])
    single = z.astype("complex64")
    found, slope = jax.jit(lambda z: jax.jvp(function, (z,), (jnp.ones_like(z),)))(single)
    with np.errstate(all="ignore"):
        wanted = reference(z)
        wanted_slope = (reference(z + 1e-7) - reference(z - 1e-7)) / 2e-7
    # C leaves the sign open where the other part is NaN.
    unsigned = np.isnan(wanted)
    for part in (np.real, np.imag):
        mine, theirs = [np.where(unsigned, abs(part(item)), part(item)) for item in (found, wanted)]
        np.testing.assert_allclose(mine, theirs, rtol=1e-5, atol=1e-10)
    smooth = np.isfinite(z) & (z.real != 0) & (z.imag != 0)
    np.testing.assert_allclose(np.asarray(slope)[smooth], wanted_slope[smooth], rtol=1e-3)
