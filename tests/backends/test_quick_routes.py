"""The routes that optimised programs take on Paddle, TensorFlow and JAX, against PyTorch's own functions."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F

import vinea as vn
from tests.backends.test_paddle_kernels import as_view
from tests.program.test_passes import op_counts

RANDOM = np.random.default_rng(0)
ACTIVATIONS = ["relu", "relu6", "gelu"]


def normal(*shape):
    return RANDOM.normal(size=shape).astype("float32")


def assert_close(found, wanted):
    np.testing.assert_allclose(vn.to_numpy(found), wanted.detach().numpy(), rtol=2e-5, atol=2e-5, strict=True)


@pytest.fixture(params=["whole", "in blocks"])
def block_sizes(request, monkeypatch):
    """Make small tensors take the routes of large ones too."""
    from vinea._backends.paddle import dense, nn_attention

    if request.param == "in blocks":
        monkeypatch.setattr(dense, "BLOCK", 70)
        monkeypatch.setattr(dense, "_LEAST_ROWS", 5)
        monkeypatch.setattr(nn_attention, "_BLOCK", 130)


@pytest.mark.parametrize(
    ("sizes", "channels", "taps", "options"),
    [
        ((7, 6), 9, (3, 2), {"stride": (2, 1), "padding": (1, 2), "dilation": (1, 2)}),
        ((7, 6), 3, (3, 4), {"stride": (1, 2), "padding": (2, 1), "dilation": (2, 1)}),
        ((5, 6), 3, (4, 3), {"padding": "same"}),
        ((5, 4), 4, (1, 1), {}),
        ((5, 4), 4, (1, 1), {"stride": 2}),
        ((2, 3), 4, (1, 1), {"padding": 1}),
        ((9,), 2, (3,), {"stride": 2, "padding": 3}),
        ((4, 3, 5), 2, (2, 3, 2), {"stride": (1, 2, 2), "padding": 1}),
        ((1, 2), 3, (3, 3), {"padding": 4, "stride": 3}),
        ((1, 1), 9, (3, 3), {"padding": 1}),
        ((5, 4), 6, (3, 3), {"groups": 2, "padding": 1}),
    ],
)
@pytest.mark.filterwarnings("ignore:Using padding='same'")
def test_convolutions_on_paddle(sizes, channels, taps, options, block_sizes):
    x, bias = normal(3, channels, *sizes), normal(4)
    weight = normal(4, channels // options.get("groups", 1), *taps)
    name = f"conv{len(sizes)}d"
    run = vn.export(lambda x: getattr(vn.nn, name)(x, weight, bias, **options), (x,)).to("paddle")
    assert_close(run(x), getattr(F, name)(*map(torch.tensor, (x, weight, bias)), **options))


FIRST, SECOND, BIAS, MATRIX = normal(8, 8, 3, 3) / 8, normal(8, 8, 1, 1) / 3, normal(8), normal(8, 8) / 3


def residual_block(nn, hold, activation):
    def block(x):
        act = getattr(nn, activation)
        inner = act(nn.conv2d(x, hold(FIRST), hold(BIAS), padding=1))
        # The first sum may not overwrite `inner`, and the second may.
        outer = act(nn.conv2d(x, hold(SECOND), hold(BIAS)) + inner)
        images = act(nn.conv2d(outer, hold(SECOND)) + inner)
        return images, act(nn.linear(x, hold(MATRIX), hold(BIAS)) + x)

    return block


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_fused_layers_on_paddle_keep_nan_inputs_and_gradients(activation, block_sizes):
    x = normal(3, 8, 5, 8)
    dims = ({0: vn.Dim("batch")},)
    program = vn.export(residual_block(vn.nn, np.asarray, activation), (x,), dynamic_shapes=dims)
    counts = op_counts(program, "paddle")
    assert (counts["fused_convolve"], counts["fused_linear"], counts[activation]) == (3, 1, 0)
    run, reference = program.to("paddle"), residual_block(F, torch.tensor, activation)

    theirs, mine = torch.tensor(x, requires_grad=True), vn.to_backend(x, "paddle", copy=True)
    mine.stop_gradient = False
    for function, given in ((reference, theirs), (run, mine)):
        sum(result.sum() for result in function(given)).backward()
    assert_close(mine.grad, theirs.grad)

    x[1, 2, 0, 0] = np.nan
    given = vn.to_backend(x, "paddle", copy=True)
    for found, wanted in zip(run(given), reference(torch.tensor(x)), strict=True):
        assert_close(found, wanted)
    np.testing.assert_array_equal(vn.to_numpy(given), x)


def test_inputs_on_paddle_may_be_views(block_sizes):
    def model(nn, hold, x, rows):
        images = nn.max_pool2d(nn.conv2d(x, hold(SECOND)) + x, 2)
        attended = nn.scaled_dot_product_attention(x, x, x)
        return images, attended, nn.rms_norm(rows, (8,)), nn.relu(nn.linear(rows, hold(MATRIX)) + rows)

    inputs = normal(3, 8, 4, 2), normal(20, 8)
    run = vn.export(lambda *inputs: model(vn.nn, np.asarray, *inputs), inputs).to("paddle")
    generator = np.random.default_rng(0)
    for _ in range(12):
        results = run(*[as_view(x, generator) for x in inputs])
        for found, wanted in zip(results, model(F, torch.tensor, *map(torch.tensor, inputs)), strict=True):
            assert_close(found, wanted)
            assert found.is_contiguous()


@pytest.mark.parametrize(
    ("sizes", "options"),
    [
        ((7, 6), {"kernel_size": 3, "stride": 2, "padding": 1}),
        ((7, 6), {"kernel_size": (2, 3), "stride": (2, 2), "padding": (1, 0), "ceil_mode": True}),
        ((5,), {"kernel_size": 2, "stride": 2, "padding": 1, "ceil_mode": True}),
        ((3, 4, 5), {"kernel_size": (1, 2, 3)}),
    ],
)
def test_max_pooling_on_paddle_keeps_nan_and_infinities(sizes, options, block_sizes):
    x, name = normal(3, 2, *sizes), f"max_pool{len(sizes)}d"
    x[0, 0], x[1, 1, 0], x[2, 0, -1] = -np.inf, np.nan, np.inf
    run = vn.export(lambda x: getattr(vn.nn, name)(x, **options), (x,)).to("paddle")
    assert_close(run(x), getattr(F, name)(torch.tensor(x), **options))


def attend(backend, *operands, **options):
    """Compare attention whose six heads of queries share two of keys and values."""
    found = vn.nn.scaled_dot_product_attention(*vn.to_backend(operands, backend), enable_gqa=True, **options)
    assert_close(
        found, F.scaled_dot_product_attention(*map(torch.tensor, operands), enable_gqa=True, **options)
    )


@pytest.mark.parametrize("shape", [(5, 1, 1, 3), (1, 6, 3, 3), (6, 1, 3), (3, 3)])
def test_attention_on_paddle_takes_each_blocks_part_of_the_mask(shape, block_sizes):
    query, key, value = normal(5, 6, 3, 4), normal(5, 2, 3, 4), normal(5, 2, 3, 2)
    mask = normal(*shape) > 0
    mask[-1] = False
    for given in (mask, np.ones(shape, bool), normal(*shape)):
        attend("paddle", query, key, value, given)
    query[3, 1, 2, 0] = np.nan
    attend("paddle", query, key, value, normal(*shape))


@pytest.mark.parametrize("special", [1.0, 300.0, np.nan, np.inf])
@pytest.mark.parametrize("at", [0, 1, 2])
def test_attention_on_paddle_without_a_mask(at, special, block_sizes):
    operands = [normal(3, 6, 9, 4), normal(3, 2, 9, 4), normal(3, 2, 9, 2)]
    operands[at][1, 1, 2, 0] = special
    attend("paddle", *operands)


def test_a_far_key_has_no_weight_on_paddle():
    query, key, value = np.ones((1, 6, 3, 1), "float32"), normal(1, 2, 3, 1), normal(1, 2, 3, 2)
    key[:, :, 2], value[:, :, 2] = -500, 1e35
    attend("paddle", query, key, value)


def test_permutations_on_paddle_move_whole_rows_of_any_layout(monkeypatch):
    from vinea._backends.paddle import rows

    monkeypatch.setattr(rows, "_MOST_KEPT", 2000)
    generator = np.random.default_rng(0)
    for shape, axes in [
        ((3, 20, 4, 9), (0, 2, 1, 3)),
        ((700, 3, 8), (1, 0, 2)),
        ((5, 6, 9, 8), (2, 0, 1, 3)),
    ]:
        x = normal(*shape)
        run = vn.export(lambda x, axes=axes: vn.permute_dims(x, axes), (x,)).to("paddle")
        for _ in range(3):
            np.testing.assert_array_equal(vn.to_numpy(run(as_view(x, generator))), x.transpose(axes))
        assert sum(kept.shape[0] for kept in rows._KEPT.values()) <= 2000


def test_a_hidden_key_has_no_weight_on_paddle():
    value = normal(1, 2, 3, 2)
    value[:, :, 2] = 1e35
    attend("paddle", normal(1, 6, 3, 4), normal(1, 2, 3, 4), value, np.array([[True, True, False]]))


@pytest.mark.parametrize("name", ["jax", "tensorflow", "paddle"])
def test_causal_attention_shares_heads(name):
    attend(name, normal(2, 6, 3, 4), normal(2, 2, 5, 4), normal(2, 2, 5, 2), is_causal=True)


def test_tokens_made_from_patches_keep_their_layout():
    filters, gain = normal(8, 3, 2, 2), normal(8)

    def model(x):
        tokens = vn.reshape(vn.nn.conv2d(x, filters, stride=2), (2, 8, -1)).mT
        for _ in range(4):
            tokens = tokens + vn.nn.layer_norm(tokens, (8,)) * gain
        return tokens

    assert op_counts(vn.export(model, (normal(2, 3, 4, 6),)), "paddle")["permute_dims"] <= 3


@pytest.mark.parametrize(("groups", "columns", "uses_xla"), [(1, 64, True), (1, 2, False), (4, 64, False)])
def test_tensorflow_uses_xla_where_convolutions_are_a_minor_part(groups, columns, uses_xla, monkeypatch):
    from vinea._backends.tensorflow import compiler

    x, filters, matrix = normal(1, 4, 6, 6), normal(4, 4 // groups, 2, 2), normal(columns, 3)
    graphs, call = [], compiler._call
    monkeypatch.setattr(
        compiler, "_call", lambda graph, tensors: graphs.append(graph) or call(graph, tensors)
    )

    def model(nn, x, filters, matrix):
        return nn.linear(nn.conv2d(x, filters, stride=2, groups=groups), matrix)

    run = vn.export(lambda x: model(vn.nn, x, filters, matrix), (x,)).to("tensorflow")
    assert_close(run(x), model(F, *map(torch.tensor, (x, filters, matrix))))
    assert [graph.function_def.attr["_XlaMustCompile"].b for graph in graphs] == [uses_xla]
