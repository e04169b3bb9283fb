"""`vinea run`."""

import pickle
import sys
from pathlib import Path

import numpy as np
import pytest
import safetensors
from safetensors.numpy import load_file, save_file

import vinea as vn
from vinea._core import registry

A, B = np.arange(6, dtype=np.float32).reshape(3, 2), np.array([10, 20], np.float32)


@pytest.fixture(autouse=True)
def files(vinea):
    def model(a, b):
        return {"file": a - b, "more": (a.T, a.shape[0])}

    vn.export(model, (A[:2], B), dynamic_shapes=({0: vn.Dim("n", max=4)}, None)).save("two.vinea")
    np.save("a.npy", A)
    np.save("b.npy", B.astype(">f4"))
    np.save("b=c.npy", B)
    np.savez("named.npz", b=B, a=A)
    np.savez_compressed("ordered.npz", A, B)
    np.savez("single.npz", other=B)
    save_file({"a": A, "b": B}, "named.safetensors")


@pytest.mark.parametrize(
    "inputs",
    [
        "a.npy b.npy",
        "b=b.npy a=a.npy",
        "a=a.npy ./b=c.npy",
        "b=b=c.npy a.npy",
        "named.npz",
        "ordered.npz",
        "named.safetensors",
        "a=named.npz b=single.npz",
    ],
)
def test_ways_to_give_inputs(vinea, inputs):
    data = vinea.json("run", "two.vinea", *inputs.split(), "-o", "out.npz")
    assert data["outputs"][1:] == [
        {"name": "more.0", "dtype": "float32", "shape": [2, 3]},
        {"name": "more.1", "value": "3"},
    ]
    saved = np.load("out.npz")
    assert {name: array.tolist() for name, array in saved.items()} == {
        "file": (A - B).tolist(),
        "more.0": A.T.tolist(),
    }


def test_on_each_backend(vinea, backend):
    done = vinea(
        "run", "two.vinea", "named.npz", "--backend", backend, "--device", "cpu", "-o", "out.safetensors"
    )
    assert done.status == 0 and "-10, -19, -8" in done.out and f"Running on {backend}" in done.err
    saved = load_file("out.safetensors")
    np.testing.assert_array_equal(saved["file"], A - B)
    np.testing.assert_array_equal(saved["more.0"], A.T)


def test_one_output_and_bfloat16(vinea):
    vn.export(lambda x: vn.sum(x), (A,)).save("sum.vinea")
    vinea.json("run", "sum.vinea", "a.npy", "-o", "sum.npy")
    assert np.load("sum.npy").shape == () and np.load("sum.npy") == 15
    vn.export(lambda x: -x, (half := B.astype("bfloat16"),)).save("half.vinea")
    save_file({"anything": half}, "half.safetensors")
    assert "use .safetensors" in vinea.refusal("run", "half.vinea", "half.safetensors", "-o", "out.npz")
    vinea.json("run", "half.vinea", "half.safetensors", "-o", "out.safetensors")
    ((name, tensor),) = safetensors.deserialize(Path("out.safetensors").read_bytes())
    assert (name, tensor["dtype"], bytes(tensor["data"])) == ("output", "BF16", (-half).tobytes())


def test_names_in_an_archive_are_distinct_and_are_not_paths(vinea):
    vn.export(lambda x: {"../up": x, 1: x + 1, "1": x + 2}, (B,)).save("names.vinea")
    vinea.json("run", "names.vinea", "b.npy", "-o", "out.npz")
    assert {name: array[0] for name, array in np.load("out.npz").items()} == {".._up": 10, "1": 11, "1_": 12}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("a.npy", "'b' is missing; the program takes 'a', 'b'"),
        ("a.npy b.npy b.npy", "3 arrays were given"),
        ("c=a.npy", "'c' is not an input"),
        ("named.npz a=a.npy", "'a' was given twice"),
        ("a=ordered.npz", "no array named 'a'"),
        ("b.npy b.npy", "must have rank 2"),
        ("long.npy b.npy", "n is at most 4"),
        ("wide.npy b.npy", "a is float64, but the program takes float32"),
        ("absent.npy", "No such file"),
        ("a.csv", "must end in .npy"),
        ("cut.npy", "cannot read 'cut.npy'"),
        ("cut.safetensors", "cannot read"),
        ("words.npy", "other than numbers"),
        ("named.npz -o out.npy", "holds one array"),
        ("named.npz -o absent/out.npz", "'absent/out.npz': No such file"),
        ("named.npz -b mxnet", "no backend named 'mxnet'"),
        ("named.npz --device gpu:7", "no device 'gpu:7'"),
    ],
)
def test_mistakes(vinea, arguments, message):
    np.save("long.npy", np.zeros((5, 2), np.float32))
    np.save("wide.npy", A.astype(np.float64))
    np.save("words.npy", np.array(["a"]))
    Path("cut.npy").write_bytes(Path("a.npy").read_bytes()[:-3])
    Path("cut.safetensors").write_bytes(Path("named.safetensors").read_bytes()[:-3])
    assert message in vinea.refusal("run", "two.vinea", *arguments.split())
    assert not list(Path().glob("out*"))


class Marker:
    def __reduce__(self):
        return Path("unpickled").touch, ()


def test_nothing_is_unpickled(vinea):
    np.save("objects.npy", np.array([Marker()]))
    np.savez("objects.npz", a=np.array([Marker()]))
    Path("pickle.npy").write_bytes(pickle.dumps(Marker()))
    for name in ("objects.npy", "objects.npz", "pickle.npy"):
        assert "cannot read" in vinea.refusal("run", "two.vinea", name)
    assert not Path("unpickled").exists()


def test_a_missing_framework_gives_the_install_command(vinea, monkeypatch):
    monkeypatch.setattr(registry, "_LOADED", {})
    for name in [name for name in sys.modules if name.startswith("vinea._backends.paddle")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "paddle", None)
    assert "pip install paddlepaddle" in vinea.refusal("run", "two.vinea", "named.npz", "-b", "paddle")
