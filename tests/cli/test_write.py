import os
from pathlib import Path

import numpy as np
import pytest

import vinea as vn
from tests.writing.tensorflow_loaders import load


@pytest.fixture
def saved(vinea):
    example = np.ones((2, 3), np.float32)
    vn.export(lambda x: 2 * x, (example,), dynamic_shapes=({0: vn.Dim("n")},)).save("net.vinea")
    vn.export(vn.exp, (np.ones(2),)).save("wide.vinea")
    return vinea


def test_it_writes_and_lists_what_is_not_checked(saved):
    data = saved.json("write", "net.vinea", "--format", "tflite")
    unchecked = ["axis 1 of x has size 3"]
    assert data == {"ok": True, "path": "net.tflite", "format": "tflite", "unchecked": unchecked}
    done = saved("write", "net.vinea", "-f", "saved_model", "-o", "served")
    assert (done.status, done.out) == (0, "Wrote served as saved_model.\n") and "Writing served" in done.err
    for path in ("net.tflite", "served"):
        assert load(path)({"x": np.ones((5, 3), np.float32)})["output"].tolist() == [[2, 2, 2]] * 5


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("net.vinea -f onnx", "no format 'onnx'"),
        ("net.vinea -f source", "needs a backend"),
        ("absent.vinea -f tflite", "absent.vinea"),
        ("net.vinea -f tflite -o net.vinea", "the file that is being read"),
        ("net.vinea -f saved_model -o .", "which Vinea did not write"),
        ("wide.vinea -f tflite", "cannot compute exp"),
    ],
)
def test_refusals(saved, arguments, message):
    assert message in saved.refusal("write", *arguments.split())
    assert sorted(os.listdir()) == ["net.vinea", "wide.vinea"]


def test_the_format_must_be_given(saved):
    assert "--format" in saved.refusal("write", "net.vinea", status=2)


def test_the_archive_that_a_file_came_from_is_not_replaced_by_default(saved):
    Path("net.pt2").write_text("the only copy")
    assert "choose another name with -o" in saved.refusal("write", "net.vinea", "-f", "pt2")
    assert Path("net.pt2").read_text() == "the only copy"
