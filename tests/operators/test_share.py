"""A share of what `make operators` tries, on every backend."""

import subprocess
import sys
from pathlib import Path

from tests.operators.__main__ import parse, sweep
from tests.support.backends import BACKENDS


def test_every_fortieth_operator_matches(tmp_path, capsys):
    share = ["--every", "40", "--count", "1", "--seed", "0", "--keep", str(tmp_path)]
    # That process exports the samples, and this one finds the programs in the folder.
    command = [sys.executable, "-m", "tests.operators", *share, "--on", "numpy"]
    exporting = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert exporting.returncode == 0, exporting.stdout + exporting.stderr
    assert sweep(parse(share), tmp_path)
    assert capsys.readouterr().out.count(": 100.0% of") == len(BACKENDS)
