"""`vinea check`."""

import json
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

import vinea as vn
from vinea._cli import check as command

_SCRIPT = """
import vinea as vn

@vn.op
def double(x):
    return x * 2

@vn.kernel(double, "torch")
def wrong(x):
    return x * 3
"""


def test_one_of_vineas_functions(vinea):
    done = vinea("check", "nn.linear", "--on", "torch", "--examples", 4)
    assert done.status == 0 and "primary 2, compositional 2" in done.out and "Checking torch" in done.err


def test_a_failure_as_text_json_and_junit(vinea):
    Path("lib.py").write_text(_SCRIPT)
    arguments = [
        "check",
        "lib.py:double",
        "--on",
        "torch",
        "--on",
        f"numpy:{sys.executable}",
        "--examples",
        2,
    ]
    done = vinea(*arguments, "--junit", "out.xml")
    assert done.status == 1 and "FAILED: value" in done.out and "from vinea.testing import check" in done.out
    failed, passed = ElementTree.parse("out.xml").iter("testcase")
    assert failed.find("failure").get("type") == "value" and passed.find("failure") is None
    data = json.loads(vinea(*arguments[:4], "--json").out)
    assert not data["ok"] and data["reports"][0]["rows"][0]["failure"]["kind"] == "value"


def test_a_dotted_name_and_a_file(vinea):
    assert vinea.json("check", "tests.testing.planted.sound", "--on", "numpy", "--examples", 2)["reports"]
    vn.export(vn.exp, (np.ones(3),), dynamic_shapes=({0: vn.Dim("n")},)).save("exp.vinea")
    (report,) = vinea.json("check", "exp.vinea", "--on", "numpy", "--reference", "torch")["reports"]
    assert report["reference"].startswith("torch") and report["rows"][0]["examples"] > 1


def test_every_op(vinea, monkeypatch):
    functions = command.every_function()
    monkeypatch.setattr(command, "every_function", lambda: dict(list(functions.items())[:3]))
    assert "3 of 3 ops agree" in vinea("check", "--on", "numpy", "--examples", 1).out


def test_mistakes(vinea):
    assert "no function" in vinea.refusal("check", "missing.module.name", "--on", "numpy")
    assert "names no backend" in vinea.refusal("check", "exp", "--on", "jacks")
    assert "ways must be" in vinea.refusal("check", "exp", "--on", "numpy", "--way", "sideways")
    assert "timeout" in vinea.refusal("check", "exp", "--on", "numpy==1.26.4", "--timeout", 0)
