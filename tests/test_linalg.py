"""What the samples of `vn.linalg` cannot express: errors on values, extremes, large inputs and gradients."""

import math
from functools import partial

import numpy as np
import pytest
import scipy.linalg

import vinea as vn
from tests.ops.runner import quiet, run_all, strided
from tests.support.gradients import check_gradient
from vinea import linalg
from vinea._core.nest import leaves

GOOD = np.array([[4.0, 1, 0], [1, 5, 2], [0, 2, 6]])
INDEFINITE = np.array([[1.0, 2, 0], [2, 1, 0], [0, 0, 1]])
SINGULAR = np.array([[1.0, 2, 0], [2, 4, 0], [0, 0, 1]])


def call(backend, function, *arrays, **options):
    return vn.to_numpy(function(*vn.to_backend(arrays, backend), **options))


def pair(first, second, dtype="float32"):
    return np.stack([first, second]).astype(dtype)


def on_backends(*dtypes):
    """JAX compiles every step for each new dtype and shape, so it takes these tests only in a sweep."""
    cases = [(name, dtype) for name in ("numpy", "torch", "tensorflow", "paddle") for dtype in dtypes]
    cases += [pytest.param("jax", dtype, marks=pytest.mark.sweep) for dtype in dtypes]
    return pytest.mark.parametrize(("backend", "dtype"), cases, indirect=["backend"])


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
def test_one_bad_matrix_in_a_stack_raises(backend, dtype):
    for matrix in (INDEFINITE, SINGULAR, -GOOD):
        with pytest.raises(vn.LinAlgError, match=r"cholesky.*not positive definite"):
            call(backend, linalg.cholesky, pair(GOOD, matrix, dtype))
    x = pair(GOOD, SINGULAR, dtype)
    for function in (linalg.inv, lambda x: linalg.solve(x, x), lambda x: linalg.matrix_power(x, -1)):
        with pytest.raises(np.linalg.LinAlgError, match="singular"):
            call(backend, function, x)


def test_a_saved_program_raises_too_and_then_runs_on(backend, tmp_path):
    def function(a, b):
        return linalg.solve(b, linalg.cholesky(a))

    good = pair(GOOD, GOOD)
    vn.export(function, (good, good)).save(tmp_path / "f.vinea")
    run = vn.load(tmp_path / "f.vinea").to(backend)
    with pytest.raises(vn.LinAlgError, match="not positive definite"):
        run(pair(GOOD, INDEFINITE), good)
    with pytest.raises(vn.LinAlgError, match="singular"):
        run(good, pair(SINGULAR, GOOD))
    wanted = np.linalg.solve(GOOD, np.linalg.cholesky(GOOD))
    np.testing.assert_allclose(vn.to_numpy(run(good, good))[1], wanted, atol=1e-6)


def test_inside_a_users_jit_a_bad_matrix_gives_nan():
    import jax

    results = jax.jit(lambda x: (linalg.cholesky(x), linalg.inv(x)))(pair(GOOD, SINGULAR))
    for result in map(np.asarray, results):
        assert np.isfinite(result[0]).all() and np.isnan(result[1]).all()


def test_one_program_takes_any_stack_and_size(backend):
    def function(x):
        return linalg.inv(x), linalg.svdvals(x), linalg.slogdet(x).logabsdet, linalg.trace(x)

    count, n = vn.Dim("count", min=0), vn.Dim("n", min=0)
    run = vn.export(function, (pair(GOOD, GOOD),), dynamic_shapes=({0: count, 1: n, 2: n},)).to(backend)
    for shape in [(1, 5, 5), (0, 2, 2), (2, 0, 0)]:
        x = np.random.default_rng(0).uniform(-1, 1, shape).astype("float32") + 4 * np.eye(shape[1], dtype="f")
        wanted = np.linalg.inv(x), np.linalg.svdvals(x), np.linalg.slogdet(x)[1], np.linalg.trace(x)
        for found, right in zip(vn.to_numpy(run(x)), wanted, strict=True):
            np.testing.assert_allclose(found, right, rtol=1e-5, atol=1e-6, strict=True)


@on_backends("float32", "complex128")
def test_infinity_spoils_only_its_own_matrix(backend, dtype):
    names = "cholesky det eig eigh eigvals eigvalsh inv lu matrix_exp pinv qr slogdet svd svdvals"
    x = pair(GOOD, GOOD, dtype)
    x[1, 2, 0] = -math.inf
    for name in names.split():
        for result in leaves(call(backend, getattr(linalg, name), x)):
            assert np.isfinite(result[0]).all() and np.isnan(result[1]).all(), name


@on_backends("float32", "complex64")
def test_the_other_triangle_is_not_read(backend, dtype):
    x = (np.tril(GOOD) + np.triu(np.full((3, 3), math.nan), 1)).astype(dtype)
    np.testing.assert_allclose(call(backend, linalg.cholesky, x), np.linalg.cholesky(GOOD), rtol=1e-6)
    np.testing.assert_allclose(call(backend, linalg.eigvalsh, x), np.linalg.eigvalsh(GOOD), rtol=1e-5)
    found = call(backend, linalg.solve_triangular, x, GOOD.astype(dtype), upper=False)
    np.testing.assert_allclose(np.tril(GOOD) @ found, GOOD, atol=1e-6)


@on_backends("float32", "complex64", "complex128")
def test_values_near_overflow_and_underflow(backend, dtype):
    for scale in (2.0**1020, 2.0**-900) if dtype == "complex128" else (2.0**124, 2.0**-100):
        x = (GOOD * scale).astype(dtype)
        with quiet():
            results = {
                "svdvals": (call(backend, linalg.svdvals, x), np.linalg.svdvals(GOOD) * scale),
                "eigvalsh": (call(backend, linalg.eigvalsh, x), np.linalg.eigvalsh(GOOD) * scale),
                "eigvals": (np.sort(call(backend, linalg.eigvals, x).real), np.linalg.eigvalsh(GOOD) * scale),
                "slogdet": (call(backend, linalg.slogdet, x), (1, np.linalg.slogdet(GOOD * scale)[1])),
                "cholesky": (call(backend, linalg.cholesky, x), np.linalg.cholesky(GOOD * scale)),
                "qr": (abs(call(backend, linalg.qr, x)[1]), abs(np.linalg.qr(GOOD)[1]) * scale),
                "lu": (call(backend, linalg.lu, x)[2], scipy.linalg.lu(GOOD * scale)[2]),
                "solve": (call(backend, linalg.solve, x, x[0]) + 1, [2, 1, 1]),
                "matrix_rank": (call(backend, linalg.matrix_rank, x), 3),
            }
        run_all(
            (f"{name} at {scale}", partial(np.testing.assert_allclose, *values, rtol=1e-5))
            for name, values in results.items()
        )


@on_backends("float64", "complex128")
def test_large_strided_matrices_of_high_rank(backend, dtype):
    generator = np.random.default_rng(0)
    x = generator.normal(size=(2, 48, 40, 2)).view("complex128")[..., 0]
    x = x if dtype == "complex128" else x.real
    a, same = x[:, :40], partial(np.testing.assert_allclose, atol=1e-10)

    def run(function, *arrays, **options):
        return vn.to_numpy(function(*[strided(array, backend) for array in arrays], **options))

    u, s, vh = run(linalg.svd, x)
    same(u[..., :40] * s[:, None] @ vh, x)
    same(u.conj().mT @ u, np.broadcast_to(np.eye(48), u.shape))
    values, vectors = run(linalg.eig, a)
    same(a @ vectors, vectors * values[:, None])
    same(np.matmul(*run(linalg.qr, x.mT)), x.mT)
    for found, wanted in zip(run(linalg.lu, x), scipy.linalg.lu(x), strict=True):
        same(found, wanted)
    gram = x.conj().mT @ x
    factor = run(linalg.cholesky, gram)
    same(factor, np.linalg.cholesky(gram))
    same(factor @ run(linalg.solve_triangular, factor, a, upper=False), a)
    same(run(linalg.matrix_exp, a / 4), scipy.linalg.expm(a / 4))
    same(run(linalg.lstsq, x[0], x[1]).solution, np.linalg.lstsq(x[0], x[1])[0])
    deep = a.reshape(2, 1, 1, 1, 1, 40, 40)
    same(run(linalg.solve, deep, x.mT), np.linalg.solve(deep, x.mT))
    same(run(linalg.solve, a[0], x.mT), np.linalg.solve(a[0], x.mT))
    same(run(linalg.svd, deep).S, np.linalg.svdvals(deep))


@on_backends("float32")
def test_matrices_without_elements(backend, dtype):
    for shape in [(3, 0), (0, 3), (0, 3, 2)]:
        x = np.zeros(shape, dtype)
        for name, options in [("svd", {}), ("qr", {"mode": "complete"}), ("qr", {}), ("pinv", {})]:
            found = call(backend, getattr(linalg, name), x, **options)
            for mine, theirs in zip(
                leaves(found), leaves(getattr(np.linalg, name)(x, **options)), strict=True
            ):
                np.testing.assert_array_equal(mine, theirs, strict=True)
        p, lower, upper = call(backend, linalg.lu, x)
        assert (p @ lower @ upper).shape == shape
    assert call(backend, linalg.solve, SINGULAR.astype(dtype), np.zeros((3, 0), dtype)).shape == (3, 0)


@on_backends("float64")
def test_the_exponential_of_hard_matrices(backend, dtype):
    x = np.array([[[-700, 0], [0, -50]], [[1, 1e8], [0, -1]], [[0, -40], [40, 0]], [[0, 0], [0, 0]]], dtype)
    turn = [[math.cos(40), -math.sin(40)], [math.sin(40), math.cos(40)]]
    wanted = [np.diag(np.exp([-700, -50])), [[math.e, 1e8 * math.sinh(1)], [0, 1 / math.e]], turn, np.eye(2)]
    np.testing.assert_allclose(call(backend, linalg.matrix_exp, x), wanted, rtol=1e-8)


def test_tensorflow_takes_a_denormal_pivot_for_zero():
    with pytest.raises(vn.LinAlgError, match="singular"):
        call("tensorflow", linalg.inv, np.diag(np.array([1, 1e-44, 1, 1, 1], "float32")))


def test_a_tolerance_keeps_its_precision():
    x = np.diag([1, 0.7, 1e-60])
    assert [linalg.matrix_rank(x, rtol=rtol) for rtol in (0.7, 1e-70, 1e300, -1)] == [1, 3, 0, 3]
    assert linalg.pinv(x.astype("float32"), rtol=np.array(0.9)).dtype == np.float32


def test_integers_are_factored_as_floats_and_raised_to_powers_exactly():
    x = np.array([[1, 1], [1, 0]])
    assert linalg.inv(x).dtype == np.float32
    assert linalg.matrix_power(x, 90)[0, 1] == 2880067194370816120


def rebuilt(x):
    u, s, vh = linalg.svd(x, full_matrices=False)
    return u * s[..., None, :] ** 2 @ vh


def projector(vectors):
    return vectors[..., :1] @ vn.conj(vectors[..., :1]).mT


SQUARE, TALL = (2, 3, 3), (4, 3)
DIFFERENTIATED = {
    "cholesky": (linalg.cholesky, SQUARE),
    "solve": (lambda x: linalg.solve(vn.flip(x, axis=1), x * x), SQUARE),
    "svd": (rebuilt, TALL),
    "slogdet": (lambda x: linalg.slogdet(vn.flip(x, axis=1)), SQUARE),
    "matrix_exp": (lambda x: linalg.matrix_exp(x / 2), SQUARE),
    "constant matrix": (lambda x: linalg.solve(GOOD, x), SQUARE),
    "constant columns": (lambda x: linalg.solve_triangular(x, GOOD, upper=True), SQUARE),
    "one factor": (lambda x: [linalg.lu(x).L, vn.abs(linalg.qr(x).Q), linalg.slogdet(x).sign], SQUARE),
    "other factor": (lambda x: [linalg.lu(x).U, vn.abs(linalg.qr(x).R), linalg.svd(x).S], SQUARE),
    "det": (linalg.det, SQUARE),
    "inv": (linalg.inv, SQUARE),
    "solve_triangular": (lambda x: linalg.solve_triangular(x, x * x, upper=False), SQUARE),
    "lu": (lambda x: linalg.lu(vn.roll(x, 1, axis=0)), TALL),
    "wide lu": (lambda x: linalg.lu(vn.roll(x.mT, 1, axis=0)), TALL),
    "qr": (lambda x: [vn.abs(part) ** 2 for part in linalg.qr(x)], TALL),
    "wide qr": (lambda x: [vn.abs(part) ** 2 for part in linalg.qr(x.mT)], TALL),
    "wide svd": (lambda x: rebuilt(x.mT), TALL),
    "full svd": (lambda x: projector(linalg.svd(x).U), SQUARE),
    "svdvals": (linalg.svdvals, TALL),
    "eigh": (lambda x: projector(linalg.eigh(x).eigenvectors), SQUARE),
    "eigvalsh": (linalg.eigvalsh, SQUARE),
    "eig": (lambda x: vn.sum(vn.abs(linalg.eig(x).eigenvectors) ** 4, axis=-1), SQUARE),
    "eigvals": (lambda x: vn.sum(linalg.eigvals(x) ** 3, axis=-1), SQUARE),
    "powers": (lambda x: [(x + 1) ** x, linalg.matrix_power(x, -3)], SQUARE),
    "pinv": (linalg.pinv, TALL),
    "lstsq": (lambda x: linalg.lstsq(x, x * x)[:2], TALL),
    "norms": (
        lambda x: [linalg.vector_norm(x, ord=3), linalg.matrix_norm(x, ord=2), linalg.trace(x)],
        SQUARE,
    ),
}


@pytest.mark.parametrize(
    ("backend", "is_complex"),
    [
        *[(name, True) for name in ("torch", "tensorflow", "paddle")],
        ("paddle", False),
        *[pytest.param(name, False, marks=pytest.mark.sweep) for name in ("torch", "tensorflow", "jax")],
        pytest.param("jax", True, marks=pytest.mark.sweep),
    ],
    indirect=["backend"],
)
def test_gradients(backend, is_complex):
    def check(function, shape):
        check_gradient(backend, function, shape, is_complex=is_complex, shift=np.eye(*shape[-2:]) * [2, 4, 6])

    run_all((name, partial(check, *case)) for name, case in DIFFERENTIATED.items())


@pytest.mark.sweep
def test_torch_compiles_it_whole():
    import torch

    def function(x):
        return linalg.solve(x, linalg.cholesky(x)) + linalg.matrix_exp(x / 8), linalg.svdvals(x)

    x = torch.asarray(GOOD)
    torch.testing.assert_close(torch.compile(function, fullgraph=True, backend="eager")(x), function(x))
