"""Runs an artefact in a process that cannot import Vinea, nor PyTorch unless that is its framework."""

import pickle
import tempfile
import textwrap
from pathlib import Path

from tests.support.processes import run_python

# None in `sys.modules` makes an import fail, and makes `find_spec` say that nothing is installed.
_BEFORE = """
import pickle, sys
sys.modules.update(dict.fromkeys(sys.argv[2:]))
import numpy as np
"""

_AFTER = """
def _attempt(model, inputs):
    try:
        return model(inputs)
    except Exception as error:
        return RuntimeError(f"{type(error).__name__}: {error}")

with open(sys.argv[1], "rb") as file:
    _jobs = pickle.load(file)
_results = []
for _path, _calls in _jobs:
    _model = load(_path)
    _results.append([_attempt(_model, _inputs) for _inputs in _calls])
with open(sys.argv[1], "wb") as file:
    pickle.dump(_results, file)
"""


def run_isolated(loader, jobs, *, with_torch=False, **options):
    """Run several artefacts in one process, since starting a framework takes seconds.

    Args:
        loader: Source that defines `load(path)`, which returns a function from one call's inputs to its
            outputs. Both are nests of NumPy arrays, and `np` is imported.
        jobs: Pairs of an artefact's path and a list of calls' inputs.
        with_torch: Whether PyTorch may be imported.

    Returns:
        For each job, each call's outputs, or a `RuntimeError` with the text of what the call raised.
    """
    blocked = ["vinea"] if with_torch else ["vinea", "torch"]
    with tempfile.TemporaryDirectory() as folder:
        exchange = Path(folder, "exchange.pickle")
        exchange.write_bytes(pickle.dumps([(str(path), list(calls)) for path, calls in jobs]))
        run_python(_BEFORE + textwrap.dedent(loader) + _AFTER, exchange, *blocked, **options)
        return pickle.loads(exchange.read_bytes())
