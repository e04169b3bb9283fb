"""The pytest plugin, in a project of its own."""

import subprocess
import sys
import tomllib
from pathlib import Path

from tests.support.processes import run_python

_TESTS = """
import pytest

def test_plain(backend):
    import vinea as vn
    assert vn.zeros(1).backend == backend

@pytest.mark.parametrize("backend", ["direct"])
def test_direct(backend): ...

class TestOwn:
    @pytest.fixture(params=["own"])
    def backend(self, request):
        return request.param

    def test_own(self, backend): ...
"""


def run_pytest(folder, *arguments):
    (folder / "test_project.py").write_text(_TESTS)
    command = [sys.executable, "-m", "pytest", "--disable-plugin-autoload", "-p", "pytest_vinea", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_the_fixture_follows_the_option_and_gives_way_to_a_projects_own(tmp_path):
    done = run_pytest(
        tmp_path, "-v", "--vinea-backend", "numpy", "--vinea-backend=jax,numpy", "-k", "not jax"
    )
    passed = [line.split()[0].rpartition("::")[2] for line in done.stdout.splitlines() if "PASSED" in line]
    assert passed == ["test_plain[numpy]", "test_direct[direct]", "test_own[own]"], done.stdout
    assert "1 deselected" in done.stdout


def test_every_installed_backend_is_the_default_and_an_unknown_one_is_refused(tmp_path):
    assert run_pytest(tmp_path, "-q", "--collect-only").stdout.count("test_plain[") == 5
    assert "there is no backend named 'jacks'" in run_pytest(tmp_path, "--vinea-backend=jacks").stderr


def test_it_is_registered_and_light():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    (module,) = project["entry-points"]["pytest11"].values()
    source = f"import sys, {module}; assert 'numpy' not in sys.modules; import vinea; print(*sys.modules)"
    assert not {"vinea.testing", "hypothesis"} & set(run_python(source).split())
