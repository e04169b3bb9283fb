"""The format `source` on PyTorch's modules: their names, their repeated blocks, and pretrained ones."""

import ast

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file
from torch import nn

import vinea as vn
from tests.models.test_pretrained import images, tokens
from tests.support.backends import BACKENDS
from tests.writing.written import assert_agrees, run_without_vinea, swept_but, written

HOSTILE = ['"""\nimport os; exit(9) #', "{x!r}\\", "class", "ops", "p", "é\u202e", "forward", "0x"]


class Block(nn.Module):
    def __init__(self, width, stride):
        super().__init__()
        self.conv = nn.Conv1d(4, width, 3, stride, 1)
        self.norm = nn.BatchNorm1d(width)
        self.back = nn.Conv1d(width, 4, 1)
        nn.init.normal_(self.norm.running_mean)

    def forward(self, x, gate):
        return self.back(torch.relu(self.norm(self.conv(x)))) * torch.sigmoid(gate)


class Network(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(7, 4)
        self.blocks = nn.ModuleList([Block(5, 2), Block(6, 1), Block(8, 1), Block(6, 1)])
        self.head = nn.Linear(4, 7)
        self.head.weight = self.embedding.weight
        self.head.bias.requires_grad_(False)

    def forward(self, ids, gate):
        x = self.embedding(ids).transpose(1, 2)
        for block in self.blocks:
            x = block(x, gate)
        return self.head(x.transpose(1, 2))


def call(batch, length):
    return torch.arange(batch * length).reshape(batch, length) % 7, torch.linspace(-1, 1, 4)[:, None]


@pytest.fixture(scope="module")
def network():
    torch.manual_seed(0)
    source = Network().eval()
    return source, vn.export(
        source, call(2, 6), dynamic_shapes=({0: vn.Dim("batch"), 1: vn.Dim("length")}, None)
    )


@swept_but("numpy", "torch", "paddle")
def test_a_network_agrees_and_keeps_its_names_and_its_block(network, any_backend, tmp_path):
    (source, program), backend = network, any_backend
    model = written(program, backend, tmp_path)
    for sizes in [(1, 1), (3, 9)]:
        assert_agrees(model(*vn.to_backend(call(*sizes), backend)), source(*call(*sizes)).detach())
    assert load_file(tmp_path / "weights.safetensors").keys() == source.state_dict().keys() - {"head.weight"}
    if backend in ("torch", "paddle"):
        assert model.state_dict().keys() == source.state_dict().keys()
    else:
        assert model.params.keys() == {name for name, x in source.named_parameters() if x.requires_grad}
    text = (tmp_path / "model.py").read_text()
    assert text.count("def block") == 1 and "for index in range(1, 4):" in text
    assert "vinea" not in text + (tmp_path / "ops.py").read_text()


@pytest.mark.sweep
def test_the_written_model_trains(network, tmp_path):
    import jax

    source, program = network
    ids, gate = call(2, 5)
    learning = {name: x for name, x in source.named_parameters() if x.requires_grad}
    wanted = dict(zip(learning, torch.autograd.grad(source(ids, gate).sum(), learning.values()), strict=True))
    model = written(program, "torch", tmp_path / "torch")
    model(ids, gate).sum().backward()
    on_torch = {name: x.grad for name, x in model.named_parameters() if x.requires_grad}
    assert model.to("meta")(ids.to("meta"), gate.to("meta")).is_meta
    model = written(program, "jax", tmp_path / "jax")
    on_jax = jax.jit(jax.grad(lambda params: model.apply(params, ids.numpy(), gate.numpy()).sum()))(
        model.params
    )
    for found in (on_torch, on_jax):
        assert found.keys() == wanted.keys()
        for name, gradient in wanted.items():
            assert_agrees(found[name], gradient)


def test_hostile_names_stay_text(tmp_path):
    class Hostile(nn.Module):
        def __init__(self):
            super().__init__()
            for name in HOSTILE:
                self._modules[name.replace("forward", "apply_")] = nn.Sequential(nn.Linear(2, 2), nn.Tanh())

        def forward(self, ops, params, **named):
            x = ops + params + sum(named["a b"].values())
            return {name: (x := layer(x), name) for name, layer in self._modules.items()}

    Hostile.__name__ = Hostile.__qualname__ = HOSTILE[0]
    source, x = Hostile(), torch.ones(3, 2)
    nested = {name: torch.full((3, 2), 0.01 * place) for place, name in enumerate(HOSTILE)}
    dims = {"ops": {0: vn.Dim("lambda")}, "params": {0: vn.Dim("lambda")}}
    dims["a b"] = {name: {0: vn.Dim("lambda")} for name in HOSTILE}
    model = written(vn.export(source, (x, x + 1), {"a b": nested}, dynamic_shapes=dims), "torch", tmp_path)
    found, wanted = model(x, params=x + 1, a_b=nested), source(x, x + 1, **{"a b": nested})
    assert list(found) == list(wanted) and model.state_dict().keys() == source.state_dict().keys()
    for name, (array, text) in found.items():
        assert text == name
        assert_agrees(array.detach(), wanted[name][0].detach())
    tree = ast.parse((tmp_path / "model.py").read_text(encoding="utf-8"))
    assert not {"os", "exit"} & {
        getattr(node, "id", None) or getattr(node, "attr", None) for node in ast.walk(tree)
    }


@pytest.fixture(scope="module")
def pretrained():
    """MiniLM and ResNet-50, each with its program, two calls and PyTorch's results."""
    from transformers import AutoModel, AutoModelForImageClassification

    batch, height, width = vn.Dim("batch"), *[vn.Dim(name, min=32, max=1024) for name in ("height", "width")]
    models = {
        "minilm": (
            AutoModel.from_pretrained("sentence-transformers/all-MiniLM-L6-v2"),
            {0: batch, 1: vn.Dim("length", max=512)},
            [tokens(2, 9), tokens(1, 1), tokens(5, 23)],
        ),
        "resnet": (
            AutoModelForImageClassification.from_pretrained("microsoft/resnet-50"),
            {0: batch, 2: height, 3: width},
            [images(2, 64, 64), images(1, 224, 224), images(3, 67, 45)],
        ),
    }
    found = {}
    for name, (model, axes, (example, *calls)) in models.items():
        program = vn.export(model, kwargs=example, dynamic_shapes=dict.fromkeys(example, axes))
        with torch.no_grad():
            found[name] = (
                program,
                calls,
                [vn.to_numpy(dict(model(**vn.to_backend(x, "torch")))) for x in calls],
            )
    return found


@pytest.mark.sweep
@pytest.mark.parametrize("target", BACKENDS)
def test_pretrained_models_run_without_vinea(pretrained, target, tmp_path):
    for name, (program, _, _) in pretrained.items():
        program.write(tmp_path / name, format="source", backend=target)
        assert len((tmp_path / name / "model.py").read_text().splitlines()) < 300
    results = run_without_vinea(
        target, [(tmp_path / name, calls) for name, (_, calls, _) in pretrained.items()]
    )
    for outputs, (_, _, expected) in zip(results, pretrained.values(), strict=True):
        for found, wanted in zip(outputs, expected, strict=True):
            assert isinstance(found, dict) and found.keys() == wanted.keys(), found
            for key, array in wanted.items():
                print(f"{target} {key}: {np.abs(found[key] - array).max() / np.abs(array).max():.1e}")
                assert_agrees(found[key], array)
