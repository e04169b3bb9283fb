"""What `Program.write` does whatever the format, tried with a format that needs no framework."""

import os
import sys
import types

import numpy as np
import pytest

import vinea as vn
from tests.writing.isolation import run_isolated
from vinea._program import writing
from vinea._program.writing import checks
from vinea._program.writing.artefact import Artefact, named_results

N = vn.Dim("n", max=9)


@pytest.fixture(scope="module")
def program():
    def model(x, y, i):
        return {"picked": vn.take(x, i), "rest": (y, x.shape[0], "text")}

    example = (np.ones(3, np.float32), np.ones(7, np.float32), np.array([0, 1, 2]))
    return vn.export(model, example, dynamic_shapes=({0: N}, {0: 2 * N + 1}, {0: N}))


@pytest.fixture
def write(program, monkeypatch):
    """Writes `text` as a file, or as a folder with one file, and then calls `then`."""

    def run(path, text, *, is_folder, then=lambda: None):
        def save(draft):
            (draft / f"{text}.txt" if is_folder else draft).write_text(text)
            then()

        module = types.SimpleNamespace(build=lambda contents: Artefact(save, ["n <= 9", "n <= 9"]))
        monkeypatch.setitem(sys.modules, f"{writing.__name__}.plain", module)
        monkeypatch.setitem(writing.FORMATS, "plain", writing.Format("plain", is_folder, "numpy"))
        return program.write(path, format="plain")

    return run


def tree(folder):
    return {str(path): path.is_file() and path.read_text() for path in folder.rglob("*")}


def test_the_report_lists_what_is_not_checked(write, tmp_path):
    report = write(tmp_path / "a", "one", is_folder=False)
    assert report.to_dict() == {"path": str(tmp_path / "a"), "format": "plain", "unchecked": ["n <= 9"]}
    assert str(report).endswith("its caller must:\n  n <= 9")


def test_an_earlier_artefact_is_replaced_whole(write, tmp_path):
    for text in ("one", "two"):
        write(tmp_path / "file", text, is_folder=False)
        write(f"{tmp_path}/folder/", text, is_folder=True)
    assert sorted(os.listdir(tmp_path)) == ["file", "folder"]
    assert (tmp_path / "file").read_text() == "two"
    assert [path.name for path in (tmp_path / "folder").glob("*.txt")] == ["two.txt"]


@pytest.mark.parametrize("is_folder", [False, True])
@pytest.mark.parametrize("name", ["earlier", "new"])
def test_a_failed_write_changes_nothing(write, tmp_path, is_folder, name):
    def fail():
        raise KeyboardInterrupt

    write(tmp_path / "earlier", "one", is_folder=is_folder)
    before = tree(tmp_path)
    with pytest.raises(KeyboardInterrupt):
        write(tmp_path / name, "two", is_folder=is_folder, then=fail)
    assert tree(tmp_path) == before


def test_a_folder_comes_back_if_the_last_step_fails(write, tmp_path, monkeypatch):
    def fail(*_):
        raise OSError("no room")

    write(tmp_path / "a", "one", is_folder=True)
    before = tree(tmp_path)
    with pytest.raises(OSError, match="no room"):
        write(tmp_path / "a", "two", is_folder=True, then=lambda: monkeypatch.setattr(os, "replace", fail))
    assert tree(tmp_path) == before


def test_nothing_of_the_users_is_replaced(write, tmp_path):
    write(tmp_path / "added_to", "one", is_folder=True)
    (tmp_path / "own").mkdir()
    for name in ("added_to", "own"):
        (tmp_path / name / "notes").write_text("mine")
    before = tree(tmp_path)
    for name in ("added_to", "own"):
        with pytest.raises(FileExistsError, match="'notes', which Vinea did not write"):
            write(tmp_path / name, "two", is_folder=True)
    with pytest.raises(IsADirectoryError):
        write(tmp_path / "own", "two", is_folder=False)
    with pytest.raises(NotADirectoryError):
        write(tmp_path / "own" / "notes", "two", is_folder=True)
    with pytest.raises(FileNotFoundError):
        write(tmp_path / "absent" / "a", "two", is_folder=True)
    assert tree(tmp_path) == before


def test_an_artefact_that_was_edited_is_not_replaced(write, tmp_path):
    write(tmp_path / "a", "one", is_folder=True)
    (tmp_path / "a" / "one.txt").write_text("two")
    before = tree(tmp_path)
    with pytest.raises(FileExistsError, match=r"'one\.txt', which has changed"):
        write(tmp_path / "a", "one", is_folder=True)
    assert tree(tmp_path) == before


def test_the_current_folder_is_not_replaced(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(FileExistsError, match="is the current one"):
        write(".", "one", is_folder=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"format": "onnx"}, "no format 'onnx'; choose one of saved_model"),
        ({"format": "source"}, "needs a backend"),
        ({"format": "tflite", "backend": "jax"}, "leave the backend out"),
    ],
)
def test_bad_options(program, tmp_path, options, message):
    with pytest.raises(vn.ArgumentError, match=message):
        program.write(tmp_path / "a", **options)


def test_checks_and_results_in_words(program):
    contents = program.decompose()._contents
    assert checks.range_checks(contents) == ["1 <= n <= 9"]
    assert checks.axis_checks(contents) == [f"axis 0 of y has size {2 * N + 1}", "axis 0 of i has size n"]
    assert checks.value_checks(contents.graph)[0].startswith("never: index ... is out of range")
    assert [name for name, _ in named_results(contents)] == ["picked", "rest.0", "rest.1"]


def test_the_isolated_process_has_neither_vinea_nor_pytorch():
    [results] = run_isolated(
        "load = lambda path: lambda name: __import__(name).__name__", [("", ["json", "vinea", "torch"])]
    )
    assert results[0] == "json"
    assert all(str(error).startswith("ModuleNotFoundError") for error in results[1:])
