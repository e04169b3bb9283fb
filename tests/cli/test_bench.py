"""`vinea bench`. No test depends on how long anything takes."""

import numpy as np
import pytest

import vinea as vn

TABLE = np.ones((5, 4), "float32")


@pytest.fixture(autouse=True)
def files(vinea):
    def model(ids):
        x = vn.nn.embedding(ids, TABLE)
        looped = vn.while_loop(lambda n, y: n < 2, lambda n, y: (n + 1, vn.sin(y)), (vn.asarray(0), x))[1]
        return vn.exp(looped) * vn.exp(x), ids.shape[0]

    vn.export(model, (np.arange(3),), dynamic_shapes=({0: vn.Dim("n", max=9)},)).save("net.vinea")
    np.save("good.npy", np.array([4, 0]))
    np.save("bad.npy", np.array([5]))


def test_each_backend_is_timed_with_its_ops(vinea, backend):
    data = vinea.json("bench", "net.vinea", "-b", backend, "--seconds", 0, "--top", 99)
    (row,) = data["backends"]
    assert (data["sizes"], row["backend"], row["calls"]) == ({"n": 3}, backend, 3)
    assert 0 < row["least_seconds"] <= row["median_seconds"]
    nodes, shares = {op["op"]: op["nodes"] for op in row["ops"]}, [op["share"] for op in row["ops"]]
    assert (nodes["exp"], nodes["while_loop"]) == (2, 1) and "sin" not in nodes
    assert shares == sorted(shares, reverse=True) and sum(shares) == pytest.approx(1)


def test_sizes_come_from_dims_or_from_given_inputs(vinea):
    quick = ("bench", "net.vinea", "-b", "numpy", "--seconds", 0)
    assert vinea.json(*quick, "good.npy", "--no-optimize")["sizes"] == {"n": 2}
    assert vinea.json(*quick, "--top", 0)["backends"][0]["ops"] == []
    text = vinea(*quick, "--dim", "n=7").out
    assert "n = 7" in text and "Slowest ops on numpy" in text


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("net.vinea --dim n=10", 1, "outside the range"),
        ("net.vinea --dim n=2:4", 1, "--dim n=SIZE"),
        ("net.vinea --dim m=2", 1, "the dims are n"),
        ("net.vinea bad.npy", 1, "numpy: index 5 is out of range"),
        ("net.vinea --device gpu:0", 1, "no device"),
        ("net.vinea good.npy --dim n=2", 2, "cannot go with"),
        ("net.vinea --seconds inf", 2, "finite"),
        ("missing.vinea", 1, "missing.vinea"),
    ],
)
def test_refusals(vinea, arguments, status, message):
    assert message in vinea.refusal("bench", *arguments.split(), "-b", "numpy", status=status)
