import os

import ml_dtypes  # noqa: F401  So that NumPy knows "bfloat16" by name.
import pytest

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")

from tests.support.backends import BACKENDS, SETTINGS, activated, compile_quickly
from vinea._program import optimization

optimization.VERIFY_PASSES = True


def pytest_addoption(parser):
    parser.addoption(
        "--sweep", action="store_true", help="run the long sweeps, and every sample in every dtype"
    )
    parser.addoption("--models", action="store_true", help="run the tests of the larger pretrained models")
    parser.addoption("--gpu", action="store_true", help="run the tests that need a GPU")
    parser.addoption(
        "--quick-xla", action="store_true", help="compile three times as fast, without optimising"
    )


def pytest_configure(config):
    if config.getoption("quick_xla"):
        compile_quickly()


def pytest_collection_modifyitems(config, items):
    left_out = {marker for marker in ("sweep", "models", "gpu") if not config.getoption(marker)}
    deselected = [item for item in items if left_out & {marker.name for marker in item.iter_markers()}]
    if deselected:
        config.hook.pytest_deselected(items=deselected)
        items[:] = [item for item in items if item not in deselected]


@pytest.fixture(params=BACKENDS)
def backend(request):
    """Each backend's name in turn, with JAX's 64-bit switch on."""
    with activated(request.param) as name:
        yield name


@pytest.fixture(params=SETTINGS)
def any_backend(request):
    """Each backend's name in turn, and JAX again with its 64-bit switch off."""
    with activated(request.param) as name:
        yield name
