"""Vinea as a user installs it, away from the checkout."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.support.processes import run_python

ROOT = Path(__file__).parents[1]
_SCRIPT = """
import numpy as np
import vinea as vn

def build():
    return (lambda x: vn.cumulative_sum(x) * 2), (np.ones(3),), {}, ({0: vn.Dim("n")},)
"""


def test_importing_loads_no_framework():
    loaded = run_python("import sys, vinea; print(*sys.modules)").split()
    assert not {"torch", "jax", "tensorflow", "paddle", "transformers", "scipy", "typer"} & set(loaded)


@pytest.mark.sweep
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_command_works_in_an_environment_of_its_own(source, tmp_path, monkeypatch):
    def run(*command):
        subprocess.run(command, cwd=tmp_path, check=True)

    monkeypatch.delenv("PYTHONPATH", raising=False)
    scripts, requirement = tmp_path / "env" / "bin", f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT)
        (requirement,) = tmp_path.glob("*.whl")
    run(sys.executable, "-m", "venv", "env")
    run(scripts / "pip", "install", "--quiet", requirement)
    (tmp_path / "model.py").write_text(_SCRIPT)
    np.save(tmp_path / "x.npy", [1.0, 2.0, 3.0, 4.0])
    run(scripts / "vinea", "convert", "model.py:build", "-o", "model.vinea")
    run(scripts / "vinea", "run", "model.vinea", "x.npy", "-o", "y.npy")
    assert np.load(tmp_path / "y.npy").tolist() == [2, 6, 12, 20]
