"""A share of what `make operators` tries, on every backend."""

import subprocess
import sys
from pathlib import Path

from tests.operators.__main__ import parse, sweep
from tests.support.backends import BACKENDS

#: Operators from several families of rows, a formula, and one that PyTorch decomposes.
NAMES = (
    "fmod scatter_reduce.mean as_strided mode unique_consecutive cdist linalg.lu_factor fft.hfft special.i1e cov "
    "nn.functional.huber_loss"
)


def test_a_share_matches(tmp_path, capsys):
    share = [*NAMES.split(), "--count", "1", "--seed", "0", "--keep", str(tmp_path)]
    # That process exports the samples, and this one finds the programs in the folder.
    command = [sys.executable, "-m", "tests.operators", *share, "--on", "numpy"]
    exporting = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert exporting.returncode == 0, exporting.stdout + exporting.stderr
    assert sweep(parse(share), tmp_path)
    assert capsys.readouterr().out.count(f": 100.0% of {len(NAMES.split())} operators") == len(BACKENDS)
