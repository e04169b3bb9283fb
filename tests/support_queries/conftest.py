import sys

import pytest

from tests.cli.conftest import vinea  # noqa: F401
from vinea._core import registry


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Install a one-module package that provides a backend, and take it out again afterwards."""
    installed = []

    def install(name, source, target):
        (tmp_path / f"{name}.py").write_text(source)
        info = tmp_path / f"{name}-1.0.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[vinea.backends]\n{name} = {name}:{target}\n")
        monkeypatch.syspath_prepend(tmp_path)
        installed.append(name)

    yield install
    for name in installed:
        sys.modules.pop(name, None)
        registry._LOADED.pop(name, None)
        registry._WAITING.pop(name, None)
