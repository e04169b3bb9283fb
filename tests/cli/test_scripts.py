"""`vinea convert` and `vinea verify` on `file.py:function`."""

from pathlib import Path

import numpy as np
import pytest

import vinea as vn

SCRIPT = """
import os
import numpy as np
import vinea as vn
from neighbour_of_the_script import X

print("noise from Python")
os.write(1, b"noise from C")
n = vn.Dim("n", max=16)

def scaled(x, *, by=2.0):
    return x * by

def plain():
    return scaled, (X,)

def dynamic():
    return scaled, (X,), {"by": 3.0}, ({0: 2 * n},)

def other():
    return {"model": lambda x, by: x + by, "args": X, "kwargs": {"by": 3.0}}

def narrow():
    return lambda x: x + 1 if x.shape[0] > 2 else x, (X,), None, ({0: n},)

def unfaithful():
    return lambda x: x + (x.backend == "numpy"), (X,)

def failing():
    return 1 / 0

def exiting():
    raise SystemExit(0)

def model_alone():
    return scaled

def module():
    import torch
    layer = torch.nn.Linear(2, 1)
    layer.load_state_dict({"weight": torch.tensor([[1.0, 2.0]]), "bias": torch.tensor([0.5])})
    return layer, (torch.ones(3, 2),), {}, ({0: torch.export.Dim("rows", max=9)},)
"""


@pytest.fixture(autouse=True)
def script(vinea):
    Path("code").mkdir()
    Path("code/net.py").write_text(SCRIPT)
    Path("code/neighbour_of_the_script.py").write_text("import numpy\nX = numpy.arange(4, dtype='float32')")
    Path("code/typo.py").write_text("def (")


def test_convert_verifies_and_writes_to_a_default_name(vinea, tmp_path):
    done = vinea("convert", "code/net.py:plain")
    assert done.status == 0 and "Agrees with the source" in done.out and "Wrote net.vinea" in done.out
    assert "noise" not in done.out and "Exporting" in done.err and done.err.count("noise") == 2
    assert vn.load("net.vinea").to("numpy")(np.ones(4, np.float32)).tolist() == [2] * 4
    assert str(tmp_path).encode() not in Path("net.vinea").read_bytes()
    assert vinea.json("convert", "code/net.py:plain", "-o", "code")["output"] == str(Path("code/net.vinea"))


@pytest.mark.parametrize(
    ("option", "least", "most"), [("n=2:64", 2, 64), ("n=:3", 1, 3), ("n=0:", 0, 16), ("n=2", 2, 2)]
)
def test_a_range_can_be_changed(vinea, option, least, most):
    data = vinea.json("convert", "code/net.py:dynamic", "--dim", option, "-o", "out.vinea")
    assert data["dims"] == {"n": {"min": least, "max": most}} and data["report"]["ok"]
    assert vn.load("out.vinea").to("numpy")(np.ones(2 * most, np.float32)).tolist() == [3] * 2 * most


def test_a_torch_module_with_its_own_kind_of_dims(vinea):
    data = vinea.json("convert", "code/net.py:module", "--dim", "rows=1:20", "-b", "numpy,torch")
    assert {row["backend"] for row in data["report"]["rows"]} == {"numpy", "torch"}
    assert vn.load("net.vinea").to("numpy")(np.ones((20, 2), np.float32)).tolist() == [[3.5]] * 20
    vinea.json("verify", "net.vinea", "--source", "code/net.py:module", "-b", "numpy")


def test_a_model_that_does_not_agree_is_not_written(vinea):
    Path("net.vinea").write_text("old")
    assert "nothing was written" in vinea.refusal("convert", "code/net.py:unfaithful")
    assert Path("net.vinea").read_text() == "old"
    assert vinea.json("convert", "code/net.py:unfaithful", "--no-verify")["report"] is None
    assert vn.load("net.vinea").inputs == {"x": vn.Spec((4,), "float32")}


def test_verify(vinea):
    vinea.json("convert", "code/net.py:dynamic")
    report = vinea.json("verify", "net.vinea", "--source", "code/net.py:dynamic", "-b", "numpy")["report"]
    assert report["reference"] == "the source" and {"n": 1} in [row["sizes"] for row in report["rows"]]
    assert "does not agree" in vinea.refusal(
        "verify", "net.vinea", "--source", "code/net.py:other", "-b", "numpy"
    )
    shown = vinea("verify", "net.vinea", "--source", "code/net.py:other", "-b", "numpy").out
    assert "a real fault" in shown and "at net.py:" in shown


def test_verify_compares_every_installed_backend_by_default(vinea):
    vinea.json("convert", "code/net.py:plain")
    rows = vinea.json("verify", "net.vinea")["report"]["rows"]
    assert [row["backend"] for row in rows] == ["numpy", "torch", "jax", "tensorflow", "paddle"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("code/net.py", "code/net.py:function"),
        ("absent.py:make", "no file 'absent.py'"),
        ("code/net.py:absent", "no function named 'absent'"),
        ("code/typo.py:make", "SyntaxError"),
        ("code/net.py:failing", "net.py:30 raised ZeroDivisionError"),
        ("code/net.py:exiting", "raised SystemExit"),
        ("code/net.py:model_alone", "must return (model, args)"),
        ("code/net.py:narrow", "give --dim"),
        ("code/net.py:dynamic --dim m=1:2", "the dims are n"),
        ("code/net.py:dynamic --dim n=1-2", "name=min:max"),
        ("code/net.py:dynamic --dim n=5:2", "below min"),
        ("code/net.py:dynamic --dim n=5:9", "the example does not fit"),
        ("code/net.py:plain -b mxnet", "no backend named"),
        ("code/net.py:plain -o absent/net.vinea", "No such file"),
        ("code/net.py:plain -o code/net.py", "end the name in .vinea"),
        ("code", "has no config.json"),
        ("./absent", "is not a model's folder"),
    ],
)
def test_mistakes(vinea, arguments, message):
    assert message in vinea.refusal("convert", *arguments.split())
    assert not list(Path().glob("*.vinea"))
