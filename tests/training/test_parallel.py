"""A data-parallel step, by each framework's own engine, equals PyTorch's step on one device."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.training.frameworks import as_numpy, parameters, train, worst_error
from tests.training.tagger import IDS, TARGETS, loss_on, tagger

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("engine", "processes"),
    [
        ("jax-explicit", 1),
        pytest.param("jax-auto", 1, marks=pytest.mark.sweep),
        pytest.param("jax-shard_map", 1, marks=pytest.mark.sweep),
        pytest.param("torch", 2, marks=pytest.mark.sweep),
        pytest.param("tensorflow", 1, marks=pytest.mark.sweep),
    ],
)
def test_two_steps_on_two_devices(program, tmp_path, engine, processes):
    program.save(tmp_path / "model.vinea")
    np.savez(tmp_path / "batch.npz", ids=IDS, targets=TARGETS)
    command = [sys.executable, "-m", "tests.training.parallel", engine, str(tmp_path)]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    workers = [
        subprocess.Popen([*command, str(rank)], cwd=ROOT, env=environment) for rank in range(processes)
    ]
    try:
        assert [worker.wait(120) for worker in workers] == [0] * processes
    finally:
        for worker in workers:
            worker.kill()
    source = tagger()
    train(source, "torch", loss_on("torch"), 2, rate=0.1, momentum=0)
    held = parameters(source, "torch")
    for rank in range(processes):
        error = worst_error(dict(np.load(tmp_path / f"trained{rank}.npz")), as_numpy(held, held))
        print(f"\n{engine}: {error:.1e}")
        assert error < 1e-6
