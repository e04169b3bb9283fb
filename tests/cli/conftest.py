import json
import sys
from typing import NamedTuple

import pytest

from vinea._cli.main import main


class Done(NamedTuple):
    status: int
    out: str
    err: str


class Command:
    """Runs `vinea` in this process, in an empty folder."""

    def __init__(self, capture):
        self._capture = capture

    def __call__(self, *arguments):
        self._capture.readouterr()
        done = Done(main([str(argument) for argument in arguments]), *self._capture.readouterr())
        assert "Traceback" not in done.out + done.err and "\x1b" not in done.out + done.err
        return done

    def json(self, *arguments):
        """Demand success, and return the data."""
        done = self(*arguments, "--json")
        data = json.loads(done.out)
        assert done.status == 0 and data["ok"], done.out
        return data

    def refusal(self, *arguments, status=1):
        """Demand the same failure as text and as JSON, and return its message."""
        text, data = self(*arguments), self(*arguments, "--json")
        found = json.loads(data.out)
        assert (text.status, data.status, found["ok"]) == (status, status, False)
        assert "error: " in text.err and "VINEA_DEBUG" not in text.err, text.err
        return found["error"]["message"]


@pytest.fixture
def vinea(capfd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    for name in ("VINEA_DEBUG", "FORCE_COLOR"):
        monkeypatch.delenv(name, raising=False)
    return Command(capfd)
