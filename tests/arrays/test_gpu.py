"""Arrays and programs on a GPU."""

import pickle

import numpy as np
import pytest

import vinea as vn

pytestmark = [pytest.mark.gpu, pytest.mark.parametrize("name", ["torch", "jax"])]
VALUES = np.arange(6, dtype="float32").reshape(2, 3)


def work(x):
    y = vn.zeros((3, 3))
    y[1:] = x[::-1] * 2 + np.ones(3, "float32")
    return vn.sort(y[[0, 2]], descending=True) + vn.arange(3)


def test_ops_and_creation_follow_the_device(name):
    x = vn.asarray(VALUES, backend=name, device="gpu:0")
    for result, wanted in [
        (vn.portable(work)(x), [[0, 1, 2], [5, 4, 3]]),
        (vn.ones_like(x), np.ones((2, 3))),
        (np.hstack([x, VALUES]), np.hstack([VALUES, VALUES])),
        (pickle.loads(pickle.dumps(x)), VALUES),
    ]:
        assert result.device == "gpu:0"
        np.testing.assert_array_equal(vn.to_numpy(result), wanted)


def test_to_device_goes_both_ways(name):
    x = vn.asarray(VALUES, backend=name, device="cpu").to_device("gpu:0")
    back = x.to_device("cpu")
    assert (x.device, back.device, (back + 1).device, back.tolist()) == (
        "gpu:0",
        "cpu",
        "cpu",
        VALUES.tolist(),
    )
    with pytest.raises(vn.BackendError, match="copy=False"):
        vn.to_backend(x, "numpy", copy=False)


def test_an_array_stays_on_its_gpu_between_frameworks(name):
    x = vn.asarray(VALUES, backend=name, device="gpu:0")
    moved = vn.to_backend(x, "jax" if name == "torch" else "torch")
    assert (moved.device, moved.tolist()) == ("gpu:0", VALUES.tolist())
    assert x.__dlpack_device__()[0] != 1
    np.testing.assert_array_equal(np.from_dlpack(x, device="cpu"), VALUES)


def test_a_program_runs_on_the_device_it_was_given(name):
    run = vn.export(work, (VALUES,)).to(name, device="gpu:0")
    for x in (VALUES, vn.asarray(VALUES, backend=name, device="gpu:0").native):
        result = vn.asarray(run(x))
        assert (result.device, result.tolist()) == ("gpu:0", [[0, 1, 2], [5, 4, 3]])
