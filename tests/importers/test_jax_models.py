"""Whole models from Flax, Equinox and Keras, and the road from PyTorch to JAX and back."""

import functools
import os
import subprocess
import sys

import equinox as eqx
import jax
import numpy as np
import pytest
import torch
from flax import linen, nnx

import vinea as vn
from tests.importers import jax_models
from tests.importers.jax_agreement import assert_same, normal
from tests.support.backends import BACKENDS

SHAPES = ({0: vn.Dim("batch"), 1: vn.Dim("length", max=32)},)
MODELS = ("transformer", "convolutional", "recurrent")


@functools.cache
def exported(name):
    model, make = getattr(jax_models, name)()
    return model, make, vn.export(model, (make(2, 9),), dynamic_shapes=SHAPES)


@functools.cache
def expected(name, *sizes):
    model, make, _ = exported(name)
    return jax.jit(lambda x: model(x))(make(*sizes))


def names(program):
    module = program.to("torch", trainable=True)
    return set(dict(module.named_parameters())), set(dict(module.named_buffers()))


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize(
    "target",
    [name if name == "numpy" else pytest.param(name, marks=pytest.mark.sweep) for name in BACKENDS],
)
def test_models_agree_at_other_sizes(name, target):
    _, make, program = exported(name)
    run = program.to(target)
    for sizes in ((3, 14),) if target == "numpy" else ((1, 1), (3, 14)):
        assert_same(run(make(*sizes)), expected(name, *sizes))


def test_parameters_keep_their_names():
    assert "params.MultiHeadDotProductAttention_1.query.kernel" in names(exported("transformer")[2])[0]
    assert {"cell.weight_hh", "head.layers.1.bias"} <= names(exported("recurrent")[2])[0]
    parameters, buffers = names(exported("convolutional")[2])
    assert {"first.kernel", "norm.scale"} <= parameters
    assert buffers == {"norm.mean", "norm.var"}


def test_a_function_that_reads_a_model_keeps_its_names():
    bound, make, program = exported("transformer")
    module, variables = bound.unbind()
    for function in (
        functools.partial(module.apply, variables),
        jax.jit(lambda x: module.apply(variables, x)),
    ):
        assert names(vn.export(function, (make(2, 3),), source="jax"))[0] == names(program)[0]


def test_a_mapped_module_keeps_its_names():
    head = exported("recurrent")[0].head
    program = vn.export(jax.vmap(head), (normal(2, 8),), source="jax")
    assert names(program)[0] == {f"layers.{place}.{name}" for place in (0, 1) for name in ("weight", "bias")}


@pytest.mark.sweep
def test_weights_may_be_arguments():
    bound, make, _ = exported("transformer")
    module, variables = bound.unbind()
    run = vn.export(module.apply, (variables, make(3, 14)), source="jax").to("numpy")
    assert_same(run(vn.to_numpy(variables), make(3, 14)), expected("transformer", 3, 14))


def test_pytorch_finds_jaxs_gradients():
    model, make, program = exported("recurrent")
    module, x = program.to("torch", trainable=True), make(2, 4)
    module(torch.from_numpy(x)).square().sum().backward()
    wanted = jax.jit(jax.grad(lambda cell: (eqx.tree_at(lambda m: m.cell, model, cell)(x) ** 2).sum()))
    assert_same(module.cell.weight_hh.grad, wanted(model.cell).weight_hh)


def test_models_that_cannot_be_exported_say_why():
    with pytest.raises(vn.ArgumentError, match=r"bind\(variables\)"):
        vn.export(jax_models.Transformer(), (np.zeros((1, 2), np.int32),))
    with pytest.raises(vn.UnsupportedError, match=r"changes 'mean'.*eval\(\)"):
        vn.export(nnx.BatchNorm(3, rngs=nnx.Rngs(0)), (normal(2, 3),))


@pytest.mark.parametrize("is_dynamic", [pytest.param(False, marks=pytest.mark.sweep), True])
def test_from_pytorch_to_jax_and_back(is_dynamic):
    torch.manual_seed(0)
    layers = [
        torch.nn.Conv1d(3, 8, 3, padding=1),
        torch.nn.BatchNorm1d(8),
        torch.nn.ReLU(),
        torch.nn.MaxPool1d(2),
    ]
    model = torch.nn.Sequential(*layers, torch.nn.TransformerEncoderLayer(4, 2, 8, batch_first=True)).eval()
    shapes = ({0: vn.Dim("batch")},) if is_dynamic else None
    x = torch.from_numpy(normal(2, 3, 8))
    in_jax = vn.export(model, (x,), dynamic_shapes=shapes).to("jax", trainable=True)
    back = vn.export(in_jax, (x.numpy(),), dynamic_shapes=shapes, source="jax").to("torch", trainable=True)
    x = torch.from_numpy(normal(5, 3, 8)) if is_dynamic else x
    assert_same(back(x), model(x).detach().numpy())
    assert dict(back.named_parameters()).keys() == dict(model.named_parameters()).keys()


def run_script(module, *args, **environment):
    command = [sys.executable, "-m", f"tests.importers.{module}", *map(str, args)]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    print(done.stdout)


@pytest.mark.sweep
def test_the_results_train_in_pytorch_without_jax(tmp_path):
    for name in MODELS:
        _, make, program = exported(name)
        program.save(tmp_path / f"{name}.vinea")
        np.save(tmp_path / f"{name}.npy", make(4, 7))
    run_script("train_without_jax", tmp_path)


@pytest.mark.sweep
def test_mobilenet_comes_from_keras_on_jax(tmp_path):
    run_script("keras_mobilenet", tmp_path, *BACKENDS, KERAS_BACKEND="jax")
    run_script("train_without_jax", tmp_path)


@pytest.mark.sweep
def test_mobilenet_comes_from_keras_on_pytorch(tmp_path):
    run_script("keras_mobilenet", tmp_path, "numpy", KERAS_BACKEND="torch")


def test_a_write_to_a_parameter_is_refused():
    class Decaying(nnx.Module):
        def __init__(self):
            self.weight = nnx.Param(jax.numpy.ones(2))

        def __call__(self, x):
            self.weight[...] = self.weight[...] / 2
            return x * self.weight[...]

    with pytest.raises(vn.UnsupportedError, match="changes 'weight'"):
        vn.export(Decaying(), (normal(2),))


def test_flax_in_training_mode_is_refused():
    statistics = {"batch_stats": {"mean": np.zeros(2, np.float32), "var": np.ones(2, np.float32)}}
    norm = nnx.BatchNorm(2, rngs=nnx.Rngs(0))
    for model in (
        linen.BatchNorm(False, use_bias=False, use_scale=False).bind(statistics),
        linen.Dropout(0.5, deterministic=False).bind({}),
        lambda x: norm(x) * 2,
    ):
        with pytest.raises(vn.UnsupportedError, match="evaluation mode"):
            vn.export(model, (normal(3, 2),), source="jax")
