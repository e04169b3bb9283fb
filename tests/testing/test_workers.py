"""Workers: the channel, crashes and hangs, and a real environment with old versions."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import vinea as vn
from tests.matrix import run_ops
from tests.ops.runner import op_names
from tests.support.layouts import values
from tests.testing import planted
from vinea.testing import CheckError, Worker, WorkerError, arrays, check

OLD = "jax==0.4.38 numpy==1.26.4"
PAIR = np.array([1.5, 2], "float32")


@pytest.fixture(scope="module")
def worker():
    with Worker(sys.executable, "numpy") as started:
        yield started


@pytest.fixture(scope="module")
def old():
    # An older XLA ends the process on a flag that it does not know.
    with Worker(OLD, env={"JAX_ENABLE_X64": "1", "XLA_FLAGS": ""}) as started:
        yield started


def test_every_dtype_and_value_survives_whatever_is_printed(worker):
    given = [values(str(dtype)).T for dtype in vn.DType]
    given += [np.array([np.nan, -0.0, np.inf], name) for name in ("bfloat16", "complex128")]
    given += [np.zeros((0, 2), "complex128"), np.array(1j)]
    for found, wanted in zip(worker.call(planted.noisy, given), given, strict=True):
        assert (found.dtype, found.shape, found.tobytes()) == (wanted.dtype, wanted.shape, wanted.tobytes())
    plain = {1: (None, True, 2**70, float("nan"), -1j), "dtype": [vn.bfloat16, "\ud800"]}
    assert repr(worker.call(planted.noisy, plain)) == repr(plain)


def test_errors_come_back_and_leave_the_worker_running(worker):
    process = worker.call(lambda: os.getpid())
    with pytest.raises(vn.ShapeError, match="matmul"):
        worker.call(vn.matmul, np.ones(2), np.ones(3))
    with pytest.raises(WorkerError, match="raised ZeroDivisionError"):
        worker.call(lambda: 1 / 0)
    with pytest.raises(vn.ArgumentError, match="cannot be sent to another process"):
        worker.call(planted.Layer(2, 2), PAIR)
    assert worker.call(lambda: os.getpid()) == process


def test_a_crash_is_reported_with_its_input_and_the_worker_restarts(worker):
    with pytest.raises(CheckError, match="was ended by SIGSEGV") as caught:
        check(planted.crashes, arrays(shape=(2,)), backends=worker)
    failure = caught.value.report.rows[0].failure
    assert failure.kind == "crash" and "in crashes" in failure.message
    assert 'np.array([0.0, 0.0], "float32")' in failure.script and repr(worker) in failure.script
    assert check(planted.Layer, PAIR, init=(2, 3), backends=worker).ok


def test_a_hang_is_reported_with_its_input_and_the_worker_restarts():
    with Worker(sys.executable, "numpy", timeout=3) as worker:
        with pytest.raises(CheckError, match="gave no answer within 3 seconds") as caught:
            check(planted.hangs, arrays(shape=(2,), min_value=1.5), backends=worker)
        failure = caught.value.report.rows[0].failure
        assert failure.kind == "hang" and "np.array([1.5, 1.5]" in failure.script
        assert worker.call(vn.sum, PAIR) == 3.5


def test_a_closed_pipe_is_reported_with_its_input(worker):
    with pytest.raises(WorkerError, match=r"closes_its_pipe\(float32\[2\]\).* closed its pipe"):
        worker.call(planted.closes_its_pipe, PAIR)
    assert worker.call(vn.export(vn.sum, (PAIR,)), PAIR) == 3.5


def test_a_worker_that_hangs_in_c_ends_with_a_parent_that_is_killed(tmp_path):
    script, mark = tmp_path / "parent.py", tmp_path / "pid"
    script.write_text(
        "import ctypes, os, sys\n"
        "from vinea.testing import Worker\n"
        "def stay(path):\n"
        "    os.symlink(str(os.getpid()), path)\n"
        "    ctypes.PyDLL(None).sleep(600)\n"
        "Worker(sys.executable, 'numpy').call(stay, sys.argv[1])\n"
    )

    def wait_until(condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.05)

    def has_ended():
        state = subprocess.run(
            ["ps", "-o", "state=", "-p", os.readlink(mark)], capture_output=True, text=True
        )
        return state.stdout.strip() in ("", "Z")

    with subprocess.Popen([sys.executable, script, mark]) as parent:
        wait_until(lambda: mark.is_symlink() or parent.poll() is not None)
        assert not has_ended()
        parent.send_signal(signal.SIGKILL)
    wait_until(has_ended)


def test_an_environment_that_cannot_be_had_gets_a_clear_error(tmp_path, monkeypatch):
    monkeypatch.setenv("VINEA_CACHE", str(tmp_path))
    with pytest.raises(vn.BackendError, match=r"cannot install 'numpy==1\.26\.4 numpy==2\.0\.0'\. uv says"):
        check(vn.exp, backends="numpy==1.26.4 numpy==2.0.0")
    assert not list((tmp_path / "environments").iterdir())
    with pytest.raises(vn.BackendError, match="no Python interpreter"):
        Worker(tmp_path)
    with pytest.raises(vn.BackendError, match="say which to use"):
        Worker(Path(sys.executable)).call(vn.exp, PAIR)


def test_old_versions_face_new_ones(old):
    assert (old.backend, old.version, old.call(lambda: np.__version__)) == ("jax", "0.4.38", "1.26.4")
    report = check(planted.sound, arrays(shape=(2, 3)), backends=old, reference="jax", examples=3)
    assert report.rows[0].ways["gradients"] == report.rows[0].ways["traced"] == 3
    assert (
        check(planted.sound, PAIR.astype("bfloat16"), backends="numpy", reference=old).reference
        == "jax 0.4.38"
    )


def test_a_worker_answers_queries_for_its_own_version(old):
    @vn.unsupported(dtypes="float16", backend="jax", versions="<0.5")
    def limited(x):
        return vn.exp(x)

    assert vn.float16 in vn.function_supported_dtypes(limited, backend="jax")
    answer = old.query(vn.function_supported_dtypes, limited)
    assert vn.float16 not in answer and vn.float64 in answer and "jax 0.4.38" in answer.unmeasured[0]
    assert old.query(vn.function_type, vn.exp) == "primary"
    assert old.query(vn.function_supported_devices_and_dtypes, vn.view_as_real)["cpu"] == (
        "complex64",
        "complex128",
    )


def test_a_share_of_the_ops_pass_on_old_versions(old):
    assert run_ops(old, ["layer_norm", "svdvals"])[1:] == ([], [])
    with Worker(old.call(lambda: sys.executable), "numpy") as old_numpy:
        count, *faults = run_ops(old_numpy, [*op_names()[::16], "layer_norm", "real_transform", "svdvals"])
        assert count > 100 and faults == [[], []]
        joined = old_numpy.call(lambda x: np.from_dlpack(np.concatenate([vn.asarray(x), x])), PAIR)
        assert joined.tolist() == [1.5, 2, 1.5, 2]
