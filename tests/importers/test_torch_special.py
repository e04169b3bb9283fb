"""The special functions, far beyond PyTorch's own samples. SciPy gives the values, and PyTorch the edges."""

import math

import numpy as np
import pytest
import torch
from scipy import special

import vinea as vn
from tests.importers.agreement import check, export

SIZES = np.concatenate([np.geomspace(1e-20, 0.1, 30), np.linspace(0.11, 12, 150), np.geomspace(12.5, 80, 30)])
EDGES = torch.tensor([-math.inf, -3.0, -0.5, -0.0, 0.0, 0.5, 1.0, 2.0, 200.0, math.inf, math.nan])
SIGNED, LARGE = np.concatenate([-SIZES, SIZES]), np.concatenate([SIZES, np.geomspace(100, 1e8, 20)])
TAILS = np.geomspace(1e-35, 0.49, 100)

#: Each function's reference and points. The waves have zeros, so beside those an error counts absolutely.
FUNCTIONS = {
    "i0": (special.i0, SIGNED),
    "i1": (special.i1, SIGNED),
    "i0e": (special.i0e, -LARGE),
    "i1e": (special.i1e, -LARGE),
    "modified_bessel_k0": (special.k0, SIZES),
    "modified_bessel_k1": (special.k1, SIZES),
    "scaled_modified_bessel_k0": (special.k0e, LARGE),
    "scaled_modified_bessel_k1": (special.k1e, LARGE),
    "erfcx": (special.erfcx, np.concatenate([LARGE, -SIZES[SIZES < 5]])),
    "ndtri": (special.ndtri, np.concatenate([TAILS, 1 - TAILS[-15:]])),
    "log_ndtr": (special.log_ndtr, -LARGE),
}
WAVES = {
    "bessel_j0": (lambda x: special.jv(0, x), -LARGE),
    "bessel_j1": (lambda x: special.jv(1, x), -LARGE),
    "bessel_y0": (lambda x: special.yv(0, x), LARGE),
    "bessel_y1": (lambda x: special.yv(1, x), LARGE),
    "airy_ai": (lambda x: special.airy(x)[0], SIGNED[abs(SIGNED) < 20]),
    "spherical_bessel_j0": (lambda x: special.spherical_jn(0, x), LARGE),
}
PRECISIONS = pytest.mark.parametrize(
    ("dtype", "error"), [("float32", 2e-5), pytest.param("float64", 1e-11, marks=pytest.mark.sweep)]
)


def assert_near(name, function, reference, points, dtype, rtol, atol):
    arrays = [x.astype(dtype) for x in np.broadcast_arrays(*points)]
    found = export(function, *map(torch.tensor, arrays)).to("numpy")(*arrays)
    expected = reference(*[x.astype("float64") for x in arrays])
    assert found.dtype == dtype
    np.testing.assert_allclose(found, expected, rtol, atol, err_msg=name)


@PRECISIONS
@pytest.mark.parametrize("name", FUNCTIONS | WAVES)
def test_values(name, dtype, error):
    reference, points = (FUNCTIONS | WAVES)[name]
    floor = error / 10 if name in WAVES else 0
    assert_near(name, lambda x: getattr(torch.special, name)(x), reference, [points], dtype, error, floor)


@pytest.mark.sweep
def test_edges_and_integers():
    names = [*FUNCTIONS, *WAVES]
    # PyTorch's own series overflows there.
    x = EDGES[-math.inf != EDGES]
    check(
        lambda *both: [{name: getattr(torch.special, name)(x) for name in names} for x in both],
        x,
        torch.arange(4),
    )


@PRECISIONS
def test_incomplete_gamma(dtype, error):
    a = np.concatenate([np.geomspace(1e-6, 1e9, 46), [1, 99, 101, 9999, 10001]])[:, None]
    x = np.concatenate(
        [abs(a + np.sqrt(a) * np.linspace(-4, 4, 17)), a * [0.3, 1, 2], 0 * a + [1e-3, 0.9, 1.9, 15]], 1
    )
    assert_near("lower", lambda a, x: torch.igamma(a, x), special.gammainc, [a, x], dtype, 10 * error, 1e-30)
    assert_near(
        "upper", lambda a, x: torch.igammac(a, x), special.gammaincc, [a, x], dtype, 10 * error, 1e-30
    )
    check(lambda x: [torch.igamma(x, x[:, None]), torch.igammac(x, x[:, None])], EDGES[:-1])


@PRECISIONS
def test_zeta_and_polygamma(dtype, error):
    s, q = np.array([[1.001], [1.5], [2], [3], [8], [20]]), np.geomspace(0.02, 1e12, 40)
    assert_near("zeta", lambda s, q: torch.special.zeta(s, q), special.zeta, [s, q], dtype, error, 1e-35)
    x = np.array([-1000.25, -40.7, -3.3, -0.1, 0.01, 1, 7.5, 1e4])
    check(lambda x: x.polygamma(1), torch.tensor([*x, -4.9991], dtype=getattr(torch, dtype)))
    for n in (2, 5):
        assert_near(
            n, lambda x, n=n: x.polygamma(n), lambda x, n=n: special.polygamma(n, x), [x], dtype, error, 0
        )
    check(lambda x: torch.special.zeta(x[:, None], x), EDGES[1:-3].double())


def test_polynomials_of_any_degree():
    names = [name for name in dir(torch.special) if "polynomial" in name]
    x, degrees = (
        torch.tensor([-1.5, -1, -0.3, 0, 0.6, 1, 2]).double(),
        torch.tensor([[-1], [0], [1], [2.7], [9], [30]]),
    )
    check(lambda x, n: {name: getattr(torch.special, name)(x, n) for name in names}, x, degrees.double())
    check(lambda x: torch.special.legendre_polynomial_p(x, 4), x)


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32, torch.float64])
def test_frexp_is_exact(dtype):
    limits = torch.finfo(dtype)
    x = torch.tensor([*EDGES, limits.max, -limits.tiny, limits.tiny / 8, 1 - limits.eps], dtype=dtype)
    found = export(lambda x: torch.frexp(x), x).to("numpy")(x.numpy())
    for ours, theirs in zip(found, vn.to_numpy(tuple(torch.frexp(x))), strict=True):
        np.testing.assert_array_equal(ours, theirs, strict=True)
