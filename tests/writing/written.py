"""Loads the packages that the format `source` writes."""

import importlib.util
import itertools
import sys

import numpy as np
import pytest

import vinea as vn
from tests.support.backends import SETTINGS
from tests.writing.isolation import run_isolated

_NUMBERS = itertools.count()

_LOADER = """
    import importlib, os

    def load(path):
        sys.path.insert(0, os.path.dirname(path))
        model = importlib.import_module(os.path.basename(path)).load()
        read = lambda x: x.detach().numpy() if hasattr(x, "detach") else np.asarray(x)
        return lambda inputs: {name: read(x) for name, x in model(**inputs).items()}
"""


def swept_but(*settings):
    """Parametrise `any_backend` by every setting, and leave those that are not named to the sweep."""
    marked = [pytest.param(name, marks=() if name in settings else pytest.mark.sweep) for name in SETTINGS]
    return pytest.mark.parametrize("any_backend", marked, indirect=True)


def imported(folder):
    """Import a written package into this process, under a name of its own."""
    name = f"written{next(_NUMBERS)}"
    spec = importlib.util.spec_from_file_location(name, folder / "__init__.py")
    sys.modules[name] = package = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(package)
    finally:
        for key in (name, f"{name}.model", f"{name}.ops"):
            sys.modules.pop(key, None)
    return package


def written(program, backend, folder):
    """Return the model that `program` is written as."""
    assert program.write(folder, format="source", backend=backend).unchecked == ()
    return imported(folder).load()


def run_without_vinea(backend, jobs):
    """Run packages whose arguments and results are dicts of arrays. See `run_isolated`."""
    return run_isolated(_LOADER, jobs, with_torch=backend == "torch")


def assert_agrees(found, wanted):
    found, wanted = vn.to_numpy(found), vn.to_numpy(wanted)
    assert found.shape == wanted.shape
    assert np.abs(found - wanted).max(initial=0) <= 5e-5 * np.abs(wanted).max(initial=0)
