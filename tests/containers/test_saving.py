import os
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

import vinea as vn
from tests.support.layouts import values

FIXTURE = Path(__file__).parent / "fixtures" / "version1.safetensors"


def sample():
    """What the fixture holds. Files that users saved must keep opening, so neither may change."""
    return vn.Container(
        z={"weight": np.arange(6, dtype="float32").reshape(2, 3).T, "empty": {}},
        rows=[np.array(1 + 2j), (np.array([True, False]), None)],
        settings={"name": "é", "rate": 0.5, "steps": 3},
    )


def described(container):
    return repr(container), repr(container.flat())


def test_the_kept_file_opens_and_is_written_again_byte_for_byte(tmp_path):
    assert described(vn.Container.load(FIXTURE)) == described(sample())
    sample().save(tmp_path / "new")
    assert (tmp_path / "new").read_bytes() == FIXTURE.read_bytes()


def test_every_dtype_survives(tmp_path):
    saved = vn.Container({str(dtype): values(str(dtype)).T for dtype in vn.DType})
    saved.save(tmp_path / "all")
    for found, wanted in zip(vn.Container.load(tmp_path / "all").values(), saved.values(), strict=True):
        assert (found.dtype, found.shape, found.tobytes()) == (wanted.dtype, wanted.shape, wanted.tobytes())
        assert found.flags.writeable


def test_each_backend_saves_and_loads(backend, tmp_path):
    saved = vn.to_backend(sample().z, backend)
    saved.save(tmp_path / "z")
    found = vn.Container.load(tmp_path / "z", backend=backend).weight
    assert type(found) is type(saved.weight) and vn.to_numpy(found).tolist() == [[0, 3], [1, 4], [2, 5]]


def test_the_safetensors_library_reads_and_writes_the_same_files(tmp_path):
    assert safetensors.numpy.load_file(FIXTURE)["z.weight"].tolist() == [[0, 3], [1, 4], [2, 5]]
    safetensors.numpy.save_file({"layers.0.bias": np.ones(2)}, tmp_path / "theirs")
    assert vn.Container.load(tmp_path / "theirs").layers[0].bias.tolist() == [1, 1]


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda data: data[:-1], "truncated"),
        (lambda data: data[:-1] + b"\x07", "does not match its checksum"),
        (lambda data: data.replace(b"0.5", b"0.6"), "nesting does not match"),
        (lambda data: data.replace(b'"F32"', b'"I32"'), "does not match"),
        (lambda data: data.replace(b'"shape":[3,2]', b'"shape":[2,3]'), "does not match"),
        (lambda data: b"PK\x03\x04" + data, "not a safetensors file, but a zip"),
    ],
)
def test_a_spoiled_file_is_refused(spoil, words, tmp_path):
    (tmp_path / "bad").write_bytes(spoil(FIXTURE.read_bytes()))
    with pytest.raises(vn.FormatError, match=words):
        vn.Container.load(tmp_path / "bad")


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def full(_descriptor):
        raise OSError("no space")

    (tmp_path / "kept").write_bytes(b"old")
    with pytest.raises(vn.UnsupportedError, match="function"):
        vn.Container(f=full).save(tmp_path / "kept")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="no space"):
        sample().save(tmp_path / "kept")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]
