"""Vinea's pytest plugin: a `backend` fixture, and `--vinea-backend` to choose what it runs on.

pytest loads this in every project of an environment, so it lies outside the package and imports it late.
A project's own fixture named `backend` takes the place of this one.
"""

import importlib.util
from collections.abc import Iterator

import pytest

_NAMES = ("numpy", "torch", "jax", "tensorflow", "paddle")
_PARAMETER = "_vinea_backend"


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("vinea").addoption(
        "--vinea-backend",
        action="append",
        metavar="NAME",
        help="run the tests that take `backend` on this one; repeat it for several (default: all installed)",
    )


def pytest_configure(config: pytest.Config) -> None:
    if given := _given(config):
        from vinea._core.registry import check_backend_name
        from vinea.errors import BackendError

        try:
            for name in given:
                check_backend_name(name)
        except BackendError as error:
            raise pytest.UsageError(f"--vinea-backend: {error}") from None


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    # Only this plugin's `backend` asks for the inner fixture, so no other of that name is parametrised.
    marked = [mark.args[0] for mark in metafunc.definition.iter_markers("parametrize") if mark.args]
    names = [name for item in marked for name in (item.split(",") if isinstance(item, str) else item)]
    if _PARAMETER in metafunc.fixturenames and "backend" not in map(str.strip, names):
        metafunc.parametrize(_PARAMETER, _given(metafunc.config) or _installed(), indirect=True)


@pytest.fixture(name=_PARAMETER)
def _chosen(request: pytest.FixtureRequest) -> str | None:
    return getattr(request, "param", None)


@pytest.fixture
def backend(request: pytest.FixtureRequest, _vinea_backend: str | None) -> Iterator[str]:
    """Each backend's name in turn. Arrays are created on it while the test runs."""
    import vinea

    name = getattr(request, "param", _vinea_backend)
    with vinea.use_backend(str(name)):
        yield str(name)


def _given(config: pytest.Config) -> list[str]:
    parts = [part.strip() for item in config.getoption("vinea_backend") or () for part in item.split(",")]
    return list(dict.fromkeys(name for part in parts for name in (_installed() if part == "all" else [part])))


def _installed() -> list[str]:
    return [name for name in _NAMES if importlib.util.find_spec(name)]
