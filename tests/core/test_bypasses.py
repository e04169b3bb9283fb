"""An eager call's bypass is taken where it should be, and shows in nothing but the time."""

import numpy as np
import pytest
import scipy.special

import vinea as vn
from vinea._core import routes
from vinea._core.op import OPS
from vinea._core.registry import get_backend
from vinea.testing._calls import strided

X = np.random.default_rng(0).normal(size=(50, 60)).astype("float32")
ROWS = np.array([[3, 0], [49, 3]], "int32")
#: Each call takes NumPy's namespace or Vinea's.
CALLS = {
    "argmin": lambda xp, x, rows: xp.argmin(x, axis=0),
    "concat": lambda xp, x, rows: (np.concatenate if xp is np else vn.concat)([x, x], axis=-1),
    "stack": lambda xp, x, rows: xp.stack([x, x], axis=-1),
    "take": lambda xp, x, rows: xp.take(x, rows, axis=1),
    "argmax": lambda xp, x, rows: xp.argmax(x),
    "ones_like": lambda xp, x, rows: xp.ones_like(x),
    "sign": lambda xp, x, rows: xp.sign(x),
    "leaky_relu": lambda xp, x, rows: np.maximum(x, x / 4) if xp is np else vn.nn.leaky_relu(x, 0.25),
    "mean": lambda xp, x, rows: xp.mean(x, axis=0),
    "var": lambda xp, x, rows: xp.var(x, axis=1, keepdims=True, **{"ddof" if xp is np else "correction": 1}),
    "std": lambda xp, x, rows: xp.std(x),
    "sort": lambda xp, x, rows: xp.sort(x, axis=0),
    "clip": lambda xp, x, rows: xp.clip(x, -0.5, 0.25),
    "softmax": lambda xp, x, rows: (scipy.special if xp is np else vn.nn).softmax(x, 1),
}


def test_usual_calls_run_no_body(backend, monkeypatch):
    def run_body(op, args, owner, usual=routes.run_body):
        assert owner is not get_backend(backend), f"{op.name} ran by its body"
        return usual(op, args, owner)

    monkeypatch.setattr(routes, "run_body", run_body)
    place = strided if backend in ("numpy", "torch", "paddle") else vn.to_backend
    for name, call in CALLS.items():
        if get_backend(backend).bypasses.of(OPS[name], vn.float32):
            found = vn.to_numpy(call(vn, place(X, backend), place(ROWS, backend)))
            np.testing.assert_allclose(found, call(np, X, ROWS), rtol=1e-5, atol=1e-6, strict=True)


def test_other_calls_take_the_usual_route(backend):
    x, rows = vn.to_backend((X[:4, :3], np.array([-1, 2], "int32")), backend)
    for _ in range(2):
        np.testing.assert_array_equal(vn.to_numpy(vn.take(x, rows, axis=0)), X[[3, 2], :3])
        assert np.isnan(vn.to_numpy(vn.std(x, axis=1, correction=3))).all()
        for index in (4, -5, 2**31 - 1):
            with pytest.raises(IndexError, match=rf"take\(.*index {index} is out of range"):
                vn.take(x, vn.to_backend(np.array([0, index], "int32"), backend), axis=0)
        for join in (vn.stack, vn.concat):
            join([x, x], axis=1)
            for axis in (1.0, True):
                with pytest.raises(vn.DTypeError, match="expected an integer"):
                    join([x, x], axis=axis)
            with pytest.raises(vn.ShapeError, match=rf"{join.__name__}\(.*axis 3 is out of range"):
                join([x, x], axis=3)
            with pytest.raises(vn.ShapeError):
                join([x, rows])
            with pytest.raises(vn.ShapeError):
                join([x, vn.to_backend(X[:0], backend)], axis=0)


def test_an_index_is_checked_where_nothing_is_read(backend):
    x, rows = vn.to_backend((X[:0], np.array([60], "int32")), backend)
    with pytest.raises(IndexError, match="index 60 is out of range"):
        vn.take(x, rows, axis=1)


def test_a_users_kernel_is_not_passed_by():
    table, op = get_backend("numpy").kernels, OPS["sum"]
    kept = table.declared(op)
    assert vn.mean(X) == pytest.approx(X.mean(), abs=1e-6)
    try:
        vn.kernel(vn.sum, "numpy")(lambda x, axis, dtype, keepdims: np.full((), x.size, x.dtype))
        assert vn.mean(X) == 1
    finally:
        table.replace(op, kept)
    assert not table.overridden
