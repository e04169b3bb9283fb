"""Help, usage errors, `inspect` and `doctor`."""

import dataclasses
import io
import sys
from pathlib import Path

import numpy as np
import pytest

import vinea as vn
from tests.file.editing import FIXTURE
from tests.file.test_round_trip import NASTY, weight
from vinea._cli import describe, doctor
from vinea._cli.main import main
from vinea._cli.progress import Progress

COMMANDS = ["convert", "inspect", "run", "verify", "support", "doctor"]


def test_version_and_help(vinea):
    assert vinea("--version") == (0, f"vinea {vn.__version__}\n", "")
    bare = vinea()
    assert bare.status == 2 and all(command in bare.out for command in COMMANDS)
    for command in COMMANDS:
        done = vinea(command, "--help")
        assert done.status == 0 and "--json" in done.out


@pytest.mark.parametrize(
    "arguments", [["fly"], ["run"], ["doctor", "--all"], ["convert", "a", "--no-verify", "-b", "jax"]]
)
def test_usage_errors(vinea, arguments):
    assert "--help" in vinea.refusal(*arguments, status=2)


@pytest.mark.parametrize("command", ["inspect", "run", "verify"])
def test_a_bad_file(vinea, command):
    assert vinea.refusal(command, "absent.vinea") == "'absent.vinea': No such file or directory"
    Path("cut.vinea").write_bytes(FIXTURE.read_bytes()[:-5])
    assert "truncated: 5 bytes" in vinea.refusal(command, "cut.vinea")


def test_an_interrupt_and_a_fault_of_our_own(vinea, monkeypatch, capfd):
    def fail(_path):
        raise error

    monkeypatch.setattr(describe, "load", fail)
    error = KeyboardInterrupt()
    assert vinea.refusal("inspect", FIXTURE, status=130) == "interrupted"
    error = KeyError("oops")
    assert "KeyError: 'oops'\nSet VINEA_DEBUG=1" in vinea("inspect", FIXTURE).err
    monkeypatch.setenv("VINEA_DEBUG", "1")
    assert main(["inspect", str(FIXTURE)]) == 1 and "Traceback" in capfd.readouterr().err


def test_a_terminal_gets_a_spinner(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    with Progress() as progress:
        progress.step("Loading [/bold]\a")
        progress.step("Exporting")
    assert "Loading [/bold]\\x07" in terminal.getvalue() and "Exporting" in terminal.getvalue()
    assert sys.stderr is terminal


def test_inspect(vinea):
    data = vinea.json("inspect", FIXTURE, "--graph")
    assert data["inputs"][0] == {"name": "ids", "dtype": "int64", "shape": ["batch", "length"]}
    assert data["outputs"][0] == {"name": "scores", "dtype": "float32", "shape": ["batch", "length", 11]}
    assert data["dims"] == {"batch": {"min": 1, "max": 8}, "length": {"min": 1, "max": 16}}
    assert (data["fixed"], data["checks"]) == ({"mode": "fast"}, ["batch * length <= 40", "u0 <= 20"])
    assert (data["nodes"], data["ops"]["multiply"], data["ops"]["scan"]) == (35, 5, 1)
    assert data["weights"][0]["names"] == ["embed.weight", "head.weight"]
    assert sum(item["bytes"] for item in data["weights"]) == 4 * (44 + 16 + 4 + 12)
    plain, full = vinea("inspect", FIXTURE).out, vinea("inspect", FIXTURE, "--graph").out
    for part in ("int64[batch, length]", "1 to 16", "too many tokens", "Ops: 35", "76 elements"):
        assert part in plain
    assert full == f"{plain}\n{data['graph']}\n" and "while_loop(" not in plain


def test_names_stay_text(vinea):
    program = vn.export(
        lambda given, text: {NASTY: given[NASTY] + weight(np.ones(2), NASTY), "text": text},
        ({NASTY: np.ones(2)}, NASTY),
    )
    vn.Program(dataclasses.replace(program._contents, name=NASTY)).save("odd.vinea")
    np.save("x.npy", np.ones(2))
    for arguments in (["inspect", "odd.vinea", "--graph"], ["run", "odd.vinea", "x.npy", "-o", "y.npz"]):
        lines = vinea(*arguments).out.split("\n")
        assert all(line.isprintable() and line.count("SystemExit") == line.count("a\\'") for line in lines)
        assert any("[red]" in line for line in lines)
        assert vinea.json(*arguments)["outputs"][0]["name"] == NASTY


def test_doctor_survives_broken_and_missing_frameworks(vinea, tmp_path, monkeypatch):
    (tmp_path / "torch.py").write_text("import os; print('noise'); os._exit(9)")
    (tmp_path / "jax.py").write_text("raise RuntimeError('bad\\x1b wheel')")
    sys.path.insert(0, str(tmp_path))
    monkeypatch.setitem(sys.modules, "tensorflow", None)
    monkeypatch.setitem(sys.modules, "paddle", None)
    found = vinea.json("doctor")["frameworks"]
    assert [item["status"] for item in found.values()] == ["ok", "broken", "broken", "missing", "missing"]
    assert (found["numpy"]["version"], found["numpy"]["devices"]) == (np.__version__, ["cpu"])
    assert (
        "status 9" in found["torch"]["problem"] and found["paddle"]["install"] == "pip install paddlepaddle"
    )
    monkeypatch.setattr(doctor, "_try", lambda name: found[name])
    text = vinea("doctor").out
    assert (
        "bad\\x1b wheel. Try: pip install --force-reinstall jax" in text and "pip install tensorflow" in text
    )
