"""Layers that take another way at sizes which the ops' samples do not reach."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F

import vinea as vn
from vinea._core.registry import get_backend

COMPILERS = ["jax", "tensorflow"]


def normal(*shape):
    return np.random.default_rng(len(shape)).normal(size=shape).astype("float32")


def assert_agrees(found, wanted):
    np.testing.assert_allclose(vn.to_numpy(found), wanted, atol=1e-5 * np.nanmax(np.abs(np.asarray(wanted))))


@pytest.mark.parametrize("name", COMPILERS)
@pytest.mark.parametrize(("width", "has_bias"), [(300, True), (300, False), (301, True)])
def test_a_wide_layer_agrees_at_few_rows_and_many(name, width, has_bias):
    model = torch.nn.Linear(256, width, bias=has_bias).requires_grad_(False)
    program = vn.export(model, (torch.ones(2, 3, 256),), dynamic_shapes=({0: vn.Dim("batch")},))
    run = program.to(name)
    for batch in 1, 5, 20:
        x = normal(batch, 3, 256)
        x[0, 1, 7] = np.nan
        assert_agrees(run(x), model(torch.tensor(x)))


@pytest.mark.parametrize("name", COMPILERS)
def test_a_wide_layer_of_few_rows_has_its_frameworks_gradient(name):
    x, weight = normal(4, 256), normal(300, 256) / 16
    run = vn.export(lambda x, weight: vn.sum(vn.nn.linear(x, weight) ** 2), (x, weight)).to(name)
    found = get_backend(name).gradients(run, vn.to_backend([x, weight], name))
    assert_agrees(found[0], 2 * x @ weight.T @ weight)
    assert_agrees(found[1], 2 * weight @ x.T @ x)


@pytest.mark.parametrize("name", COMPILERS)
def test_a_layers_matrix_is_not_copied(name):
    program = vn.export(torch.nn.Linear(8, 4, bias=False), (torch.ones(2, 8),))
    (weight,), (own,) = [program.to(backend)._vinea_weights().values() for backend in (name, "numpy")]
    assert np.shares_memory(vn.to_numpy(weight), own)


@pytest.mark.parametrize(
    ("taps", "options"),
    [
        ((3, 3), {"padding": 1}),
        ((2, 4), {"stride": (2, 1), "padding": (0, 2), "dilation": (2, 1)}),
        ((8,), {"stride": 2, "padding": 3}),
        ((3, 2), {"stride": (1, 2), "padding": 1, "groups": 32}),
    ],
)
def test_deep_and_grouped_filters_on_jax(taps, options):
    model = (torch.nn.Conv1d, torch.nn.Conv2d)[len(taps) - 1](256, 512, taps, **options).requires_grad_(False)
    x = torch.tensor(normal(2, 256, *(7, 6)[: len(taps)]))
    assert_agrees(vn.export(model, (x,)).to("jax")(x.numpy()), model(x))


def overhanging(x, nn=vn.nn):
    return (
        nn.avg_pool2d(x, 40, ceil_mode=True),
        nn.avg_pool2d(x, (40, 2), (39, 1), (3, 1), ceil_mode=True),
        nn.avg_pool2d(x, 40, 40, 2, ceil_mode=True, count_include_pad=False),
        *nn.max_pool2d(x, 40, padding=(0, 5), ceil_mode=True, return_indices=True),
    )


@pytest.mark.parametrize("most", [None, 32, 64])
def test_a_window_may_be_longer_than_its_input(backend, most):
    dims = {2: vn.Dim("height", min=2, max=most), 3: vn.Dim("width", max=most)}
    run = vn.export(overhanging, (normal(1, 2, 5, 7),), dynamic_shapes=(dims,)).to(backend)
    for sides in [(2, 1), (32, 7) if most == 32 else (41, 39)]:
        x = normal(1, 2, *sides)
        wanted = overhanging(torch.tensor(x), F)
        for found in run(x), overhanging(vn.to_backend(x, backend)):
            for mine, theirs in zip(found, wanted, strict=True):
                assert_agrees(mine, theirs)


@pytest.mark.parametrize("dims", [None, ({2: vn.Dim("height"), 3: vn.Dim("width")},)])
def test_a_window_is_never_padded_to_its_whole_size(dims):
    def pooled(x):
        return vn.nn.avg_pool2d(x, 10**6, ceil_mode=True)

    x = normal(1, 2, 5, 7)
    program = vn.export(pooled, (x,), dynamic_shapes=dims)
    assert_agrees(program.to("numpy")(x), x.mean((2, 3), keepdims=True))


@pytest.mark.parametrize("reduce", ["sum", "prod", "amax", "amin"])
def test_numpy_combines_many_rows(reduce):
    def combined(x, rows, updates):
        if reduce == "sum":
            return x.index_add(0, rows, updates)
        return x.index_reduce(0, rows, updates, reduce)

    rows = torch.tensor(np.random.default_rng(0).integers(0, 900, 3001))
    inputs = torch.tensor(normal(5, 1000, 3)).transpose(0, 1), rows, torch.tensor(normal(3001, 5, 3))
    run = vn.export(combined, inputs, source="torch").to("numpy")
    assert_agrees(run(*[x.numpy() for x in inputs]), combined(*inputs))


def test_pytorchs_topk_is_not_a_whole_sort(backend):
    x = torch.tensor(normal(3, 500))
    program = vn.export(
        lambda x: tuple(x.topk(4)), (x,), dynamic_shapes=({1: vn.Dim("length", min=4)},), source="torch"
    )
    assert "top_k" in {node.op.name for node in program._contents.graph.walk()}
    for part in x, x[:, :4]:
        for mine, theirs in zip(program.to(backend)(part.numpy()), part.topk(4), strict=True):
            np.testing.assert_array_equal(vn.to_numpy(mine), theirs)
