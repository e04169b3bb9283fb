"""Frozen weights stay in the program's memory where the framework cannot write to them."""

import numpy as np
import pytest
import torch

import vinea as vn
from tests.support.backends import BACKENDS
from vinea._program import uploading
from vinea._program.file.disk import _SMALLEST_MAPPED

WIDTH = _SMALLEST_MAPPED // 4


@pytest.fixture(scope="module", params=["exported", "mapped"])
def program(request, tmp_path_factory):
    model = torch.nn.LayerNorm(WIDTH, bias=False).eval()
    torch.nn.init.constant_(model.weight, 0.5)
    program = vn.export(model, (torch.ones(1, WIDTH),))
    if request.param == "exported":
        return program
    path = tmp_path_factory.mktemp("shared") / "model.vinea"
    program.save(path)
    return vn.load(path)


def weight_of(model):
    (weight,) = model._vinea_weights().values()
    return weight


def own_weight(program):
    return weight_of(program.to("numpy", optimize=False))


@pytest.mark.parametrize("backend", [name for name in BACKENDS if name != "numpy"])
@pytest.mark.parametrize("trainable", [False, True])
def test_only_a_weight_that_cannot_change_is_shared(program, backend, trainable):
    weight = weight_of(program.to(backend, trainable=trainable))
    is_shared = np.shares_memory(vn.to_numpy(weight), own_weight(program))
    assert is_shared == (backend in ("jax", "tensorflow") and not trainable)


def test_donating_a_shared_weight_leaves_the_program_alone(program):
    import jax

    doubled = jax.jit(lambda x: x * 2, donate_argnums=0)(weight_of(program.to("jax")))
    np.testing.assert_array_equal(doubled, 1)
    np.testing.assert_array_equal(own_weight(program), 0.5)


def test_a_variable_made_of_a_shared_weight_leaves_the_program_alone(program):
    import tensorflow as tf

    variable = tf.Variable(weight_of(program.to("tensorflow")))
    variable.assign_add(variable)
    np.testing.assert_array_equal(variable.numpy(), 1)
    np.testing.assert_array_equal(own_weight(program), 0.5)


@pytest.mark.parametrize("backend", ["jax", "tensorflow"])
def test_moving_a_shared_weight_to_a_writable_array_copies_it(program, backend):
    vn.to_backend(weight_of(program.to(backend)), "torch").zero_()
    np.testing.assert_array_equal(own_weight(program), 0.5)


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_mapped_table_of_several_parts_arrives_whole(backend, tmp_path, monkeypatch):
    monkeypatch.setattr(uploading, "_BYTES_AT_A_TIME", 100_001)
    table, rows = np.arange(WIDTH * 2, dtype="float32").reshape(-1, 2), np.arange(WIDTH)
    vn.export(lambda rows: vn.nn.embedding(rows, table), (rows,)).save(tmp_path / "table.vinea")
    for trainable in (False, True):
        run = vn.load(tmp_path / "table.vinea").to(backend, trainable=trainable)
        np.testing.assert_array_equal(vn.to_numpy(run(rows)), table)


@pytest.mark.parametrize("backend", ["torch", "paddle"])
def test_writing_to_a_frozen_weight_changes_only_that_model(program, backend):
    first, second = program.to(backend), program.to(backend)
    weight_of(first).zero_()
    program.to("numpy")
    x = np.arange(WIDTH, dtype="float32")[None]
    assert not vn.to_numpy(first(x)).any()
    np.testing.assert_array_equal(vn.to_numpy(weight_of(second)), 0.5)
    np.testing.assert_array_equal(own_weight(program), 0.5)


@pytest.mark.parametrize("trainable", [False, True])
@pytest.mark.parametrize("optimize", [False, True])
def test_a_torch_module_owns_its_small_weights_and_buffers(optimize, trainable):
    model = torch.nn.Sequential(torch.nn.Linear(3, 3), torch.nn.BatchNorm1d(3)).eval()
    x = torch.ones(2, 3)
    program, wanted = vn.export(model, (x,)), model(x).detach()
    module = program.to("torch", optimize=optimize, trainable=trainable)
    module.load_state_dict({name: value + 10 for name, value in module.state_dict().items()})
    for other in model, program.to("torch"), program.to("torch", optimize=False):
        torch.testing.assert_close(other(x), wanted)
