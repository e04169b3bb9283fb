"""A lowered program is called from several threads at once, with its first calls and new shapes among them."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import vinea as vn
from tests.support.backends import activated

THREADS = 4
RANDOM = np.random.default_rng(0)
TABLE, WEIGHT = RANDOM.normal(size=(2, 8, 8)).astype("float32")


def model(ids):
    x = vn.take(TABLE, ids, axis=0)
    return vn.nn.relu(x @ WEIGHT + x) * 2 + 1


@pytest.fixture
def restless():
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(usual)


def test_each_thread_gets_its_own_answers_and_its_own_errors(backend, restless):
    run = vn.export(model, (np.arange(3),), dynamic_shapes=({0: vn.Dim("n")},)).to(backend)
    together = threading.Barrier(THREADS, timeout=60)

    def work(number):
        generator = np.random.default_rng(number)
        inputs = [generator.integers(8, size=size) for size in [5, 6 + number % 2] * 10]
        with activated(backend):
            together.wait()
            results = [run(ids) for ids in inputs]
            with pytest.raises(IndexError, match=str(10 + number)):
                run(np.full(5, 10 + number))
        for ids, result in zip(inputs, results, strict=True):
            expected = np.maximum(TABLE[ids] @ WEIGHT + TABLE[ids], 0) * 2 + 1
            np.testing.assert_allclose(vn.to_numpy(result), expected, rtol=1e-5, atol=1e-5)

    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(work, range(THREADS)))
