import json

import numpy as np
import pytest

import vinea as vn
from tests.support.backends import BACKENDS

N = vn.Dim("n", max=40)
X = np.linspace(-1, 1, 5, dtype="float32")


def centred(x):
    return {"y": x - vn.mean(x), "positive": x > 0}


@pytest.fixture(scope="module")
def program():
    return vn.export(centred, (X,), dynamic_shapes=({0: N},))


def test_every_backend_at_several_sizes(program):
    report = vn.verify(centred, program)
    assert report.ok, report
    assert {row.backend for row in report.rows} == set(BACKENDS)
    sizes = {row.sizes["n"] for row in report.rows}
    assert {1, 5} < sizes
    assert str(report).splitlines()[0].split() == ["backend", "sizes", "difference", "tolerance", "result"]


@pytest.mark.parametrize(
    ("fault", "detail"),
    [
        (lambda x, y: y + 1e-3, "result.y"),
        (lambda x, y: y + 1 if x.shape[0] == 1 else y, "result.y"),
        (lambda x, y: vn.where(x > 0.9, np.nan, y), "result.y"),
        (lambda x, y: y[None], "not float32[1, "),
        (lambda x, y: vn.astype(y, "float64"), "not float64"),
        (lambda x, y: (y,), "it returns"),
        (lambda x, y: y + 0 * x[1], "only the reference raises IndexingError"),
    ],
)
def test_a_different_source_is_caught(program, fault, detail):
    report = vn.verify(lambda x: {**centred(x), "y": fault(x, centred(x)["y"])}, program, ["numpy"])
    assert not report.ok
    assert detail in str(report)
    assert json.loads(json.dumps(report.to_dict(), allow_nan=False))["ok"] is False


def test_positions_stay_valid_at_smaller_sizes(tmp_path):
    def picked(x, positions):
        return x[positions]

    program = vn.export(picked, (X, np.array([4, 3])), dynamic_shapes=({0: N}, None))
    program.save(tmp_path / "picked.vinea")
    for candidate in program, vn.load(tmp_path / "picked.vinea"):
        report = vn.verify(picked, candidate, ["numpy"])
        assert report.ok and all(row.difference == 0 for row in report.rows), report


def test_convert(backend):
    run = vn.convert(centred, (X,), to=backend, dynamic_shapes=({0: N},))
    assert run.report.ok and isinstance(run.program, vn.Program)
    np.testing.assert_allclose(vn.to_numpy(run(X[:2])["y"]), [-0.25, 0.25])


def test_convert_refuses_a_model_that_it_cannot_match():
    calls = []

    def drifting(x):
        calls.append(None)
        return x + len(calls)

    with pytest.raises(vn.VerificationError) as caught:
        vn.convert(drifting, (X,), to="numpy")
    assert not caught.value.report.ok
