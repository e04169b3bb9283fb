"""What export does with a PyTorch model's weights, arguments and results, and the models that it refuses."""

import collections
import dataclasses

import numpy as np
import pytest
import torch
from torch import nn

import vinea as vn
from tests.importers.agreement import IS_OLDEST, assert_agrees, differences, export, randn
from vinea._importers.source import source_for

Pair = collections.namedtuple("Pair", "low high")


class Tied(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = nn.Linear(3, 3), nn.Linear(3, 3, bias=False)
        self.second.weight = self.first.weight
        self.register_buffer("shift", randn(3), persistent=False)
        self.scale = randn(1)

    def forward(self, x):
        return self.second(self.first(x)) * self.scale.to(x.dtype) + self.shift


def test_weights_are_named_snapshots():
    model, x = Tied(), randn(2, 3)
    expected = model(x).detach()
    program = vn.export(model, (x,))
    for tensor in (model.first.weight, model.shift, model.scale):
        tensor.data.zero_()
    assert not differences(program.to("numpy")(x.numpy()), expected)
    constants = {item.names: item.trainable for item in program._contents.graph.constants() if item.names}
    assert constants == {("first.weight", "second.weight"): True, ("first.bias",): True}


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_weights(dtype):
    torch.manual_seed(0)
    model, x = Tied().to(dtype), randn(2, 3).to(dtype)
    assert_agrees(vn.export(model, (x,)), model, x)


def test_nests_keywords_and_kinds_of_example():
    @dataclasses.dataclass
    class Options:
        shift: object
        name: str

    def function(pair, options, *, scale, flag=False):
        total = (pair[0] + pair[1]["y"]) * scale + options.shift
        return {
            "range": Pair(total.min(), total.max()),
            "rest": [None, options.name, flag],
            "top": total.max(0),
        }

    x, y, z = randn(3), randn(3, seed=1), randn(3, seed=2)
    args = ([x.numpy(), {"y": vn.asarray(y.numpy())}], Options(vn.Spec((3,), "float32"), "a"))
    program = vn.export(function, args, {"flag": True, "scale": x}, source="torch")
    given = ([x.numpy(), {"y": y.numpy()}], Options(z.numpy(), "a"))
    expected = function([x, {"y": y}], Options(z, "a"), scale=y, flag=True)
    found = program.to("numpy")(*given, scale=y.numpy())
    assert isinstance(found["range"], Pair) and not differences(found, expected)
    source = source_for(function, args, {"flag": True, "scale": x}, "torch")
    assert not differences(source.run(given, {"flag": True, "scale": y.numpy()}), expected)


class Shifted(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = Tied()

    def forward(self, x, *, y):
        return {"sum": self.layer(x).relu_() + y[1::2]}


@pytest.mark.parametrize("saved", [False, True])
def test_an_exported_program_brings_its_example_and_dims(saved, tmp_path):
    model, n = Shifted(), torch.export.Dim("n", max=9)
    dims = {"x": {0: n}, "y": {0: 2 * n + 1}}
    exported = torch.export.export(model, (randn(3, 3),), {"y": randn(7, 3)}, dynamic_shapes=dims)
    if saved:
        torch.export.save(exported, tmp_path / "model.pt2")
        exported = torch.export.load(tmp_path / "model.pt2")
    run = vn.export(exported).to("numpy")
    for length in (1, 9):
        x, y = randn(length, 3), randn(2 * length + 1, 3)
        assert not differences(run(x.numpy(), y=y.numpy()), model(x, y=y))
    with pytest.raises(vn.InputError):
        run(randn(10, 3).numpy(), y=randn(21, 3).numpy())
    with pytest.raises(vn.ConstraintError, match="max=9"):
        vn.export(exported, dynamic_shapes={"x": {0: vn.Dim("k")}, "y": {0: 2 * vn.Dim("k") + 1}})


@pytest.mark.parametrize("saved", [False, True])
def test_an_exported_programs_guards_are_kept(saved, tmp_path):
    class Branching(nn.Module):
        def forward(self, x):
            return x * 2 if x.shape[0] % 3 == 0 else x

    exported = torch.export.export(Branching(), (randn(6),), dynamic_shapes=({0: torch.export.Dim.AUTO},))
    if saved:
        torch.export.save(exported, tmp_path / "model.pt2")
        exported = torch.export.load(tmp_path / "model.pt2")
    if saved and IS_OLDEST:
        # PyTorch 2.8 leaves the guards out of the file.
        with pytest.raises(vn.UnsupportedError, match="saves no guards"):
            vn.export(exported)
        return
    program = vn.export(exported)
    assert_agrees(program, Branching(), randn(9))
    with pytest.raises(vn.InputError):
        program.to("numpy")(randn(7).numpy())


def test_a_hugging_face_cache_is_off_unless_asked_for():
    from transformers import LlamaConfig, LlamaForCausalLM

    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 2, "num_hidden_layers": 1}
    model = LlamaForCausalLM(LlamaConfig(vocab_size=11, **sizes)).eval()
    ids = torch.tensor([[1, 5, 7]])
    run = vn.export(model, (ids,), dynamic_shapes=({1: vn.Dim("n")},)).to("numpy")
    assert model.config.use_cache
    for given in (ids, ids[:, :1]):
        found = run(given.numpy())
        assert type(found) is dict and not differences(found, {"logits": model(given).logits})
    assert list(source_for(model, (ids,), {}).run((ids.numpy(),), {})) == ["logits"]
    cache = vn.export(model, (ids,), {"use_cache": True}).to("numpy")(ids.numpy())["cache"]
    assert not differences(cache[0][0], model(ids).cache.layers[0].keys)
    step = vn.export(model, (ids[:, :1],), {"cache": cache}).to("numpy")(ids[:, :1].numpy(), cache=cache)
    assert not differences(step["logits"], model(torch.cat([ids, ids[:, :1]], 1)).logits[:, -1:])


@torch.library.custom_op("vinea_tests::twice", mutates_args=())
def twice(x: torch.Tensor) -> torch.Tensor:
    return x * 2


twice.register_fake(torch.empty_like)


def test_one_error_lists_every_missing_operator():
    class Odd(nn.Module):
        def forward(self, x):
            return twice(x) + torch.rand_like(x)

    with pytest.raises(vn.UnsupportedError) as caught:
        vn.export(nn.Sequential(collections.OrderedDict(a=Odd(), b=nn.ReLU(), c=Odd())), (randn(2),))
    assert "vinea_tests.twice: 2 calls, in 'a', 'c'" in str(caught.value)
    assert "aten.rand_like: 2 calls, in 'a', 'c'" in str(caught.value)


@pytest.mark.parametrize(("layer", "habit"), [(nn.Dropout(), "dropout"), (nn.BatchNorm1d(3), "statistics")])
def test_training_mode_is_named(layer, habit):
    with pytest.raises(vn.UnsupportedError, match=rf"training mode.*{habit} in '1'.*\.eval\(\)"):
        vn.export(nn.Sequential(nn.Linear(3, 3), layer), (randn(2, 3),))


def test_changing_a_buffer_or_an_input_is_refused_by_name():
    class Counting(nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("calls", torch.zeros(()))

        def forward(self, x, cache):
            self.calls += 1
            cache["keys"][0] = x[0]
            return x

    model = nn.ModuleDict({"inner": Counting()})["inner"]
    with pytest.raises(vn.UnsupportedError, match=r"buffer 'calls'.*input 'cache\.keys'"):
        vn.export(model, (randn(2), {"keys": randn(2)}))
    assert model.calls == 0


def test_a_branch_on_data_points_to_cond(capfd):
    with pytest.raises(vn.TracingError, match=r"(?s)torch\.cond.*test_torch_models\.py"):
        export(lambda x: x if x.sum() > 0 else -x, randn(3))
    assert capfd.readouterr().err == ""


def test_a_failed_capture_gives_its_cause():
    with pytest.raises(vn.UnsupportedError, match=r"(?s)could not capture.*test_torch_models\.py.*numpy"):
        export(lambda x: torch.from_numpy(np.sin(x.numpy())), randn(3))


def test_nodes_know_their_line_and_module():
    nodes = vn.export(Shifted(), (randn(1, 3),), {"y": randn(3, 3)})._contents.graph.nodes
    line = Tied.forward.__code__.co_firstlineno + 1
    assert nodes[0].location == (f"test_torch_models.py:{line}", "layer.first", "aten.linear")


def test_a_transformer_with_a_causal_mask_and_no_hint():
    torch.manual_seed(0)
    model = nn.TransformerEncoder(nn.TransformerEncoderLayer(4, 2, 4, batch_first=True), 1).eval()
    x, causal = randn(2, 3, 4), nn.Transformer.generate_square_subsequent_mask(3)
    program = vn.export(model, (x, causal))
    for mask in (causal, causal.T):
        assert_agrees(program, model, x, mask)


@pytest.mark.parametrize("wrapped", [vn.portable, vn.jit])
def test_a_model_may_call_code_written_with_vinea(wrapped):
    centred = wrapped(lambda x: vn.exp(x) - vn.mean(x, axis=1, keepdims=True) + vn.ones(3))
    program = export(lambda x: centred(x.relu()), randn(2, 3), dims=({0: vn.Dim("n")},))
    for count in (1, 5):
        assert_agrees(program, lambda x: x.relu().exp() - x.relu().mean(1, keepdim=True) + 1, randn(count, 3))
