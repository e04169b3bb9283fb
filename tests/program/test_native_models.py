"""A lowered program behaves as a model of its framework: it trains, copies, compiles and shares checkpoints."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from torch import nn

import vinea as vn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.dense, self.norm, self.unused = nn.Linear(3, 3), nn.BatchNorm1d(3), nn.Linear(1, 1)
        self.register_buffer("shift", torch.randn(3))
        self.register_buffer("scale", torch.randn(3), persistent=False)

    def forward(self, x):
        return self.norm(self.dense(x)) * self.scale.exp() + self.shift.exp() + 1


@pytest.fixture(scope="module")
def exported():
    torch.manual_seed(0)
    model, x = Net().eval(), torch.randn(2, 3)
    return model, x, vn.export(model, (x,), dynamic_shapes=({0: vn.Dim("batch")},))


@pytest.mark.parametrize("pickled", [False, True])
def test_checkpoints_pass_both_ways(exported, pickled):
    model, x, program = exported
    run = (pickle.loads(pickle.dumps(program)) if pickled else program).to("torch", trainable=True)
    assert [name for name, _ in run.named_parameters()] == [name for name, _ in model.named_parameters()]
    other = copy.deepcopy(model)
    other.load_state_dict({name: value + 1 for name, value in run.state_dict().items()})
    run.load_state_dict(other.state_dict())
    torch.testing.assert_close(run(x), other(x))


def test_paddle_has_the_same_state(exported):
    model, _, program = exported
    assert set(program.to("paddle", trainable=True).state_dict()) == set(model.state_dict())


def test_a_deep_copy_runs(exported, backend):
    model, x, program = exported
    run = copy.deepcopy(copy.deepcopy(program).to(backend, trainable=True))
    found = vn.to_numpy(run(vn.to_backend(x, backend)))
    np.testing.assert_allclose(found, model(x).detach(), rtol=1e-5)


def test_torch_compile(exported):
    model, x, program = exported
    torch.testing.assert_close(
        torch.compile(program.to("torch"), fullgraph=True, backend="eager")(x), model(x)
    )


def test_threads_convert_at_once():
    model, x = nn.Linear(3, 3), torch.ones(2, 3)
    with ThreadPoolExecutor(3) as pool:
        assert all(pool.map(lambda _: vn.convert(model, (x,), to="numpy").report.ok, range(3)))


def test_detach_stops_gradients():
    def rounded(x):
        error = x.round()
        error[:] -= x  # A write through a view, so that the capture is rewritten.
        return x + error.detach(), x.data

    x = torch.tensor([0.25, 1.75], requires_grad=True)
    straight_through, constant = vn.export(rounded, (x,), source="torch").to("torch")(x)
    assert torch.autograd.grad(straight_through.sum(), x)[0].tolist() == [1, 1]
    assert not constant.requires_grad
    assert constant.data_ptr() != x.data_ptr()


def test_a_lowered_program_refuses_pickling(exported):
    *_, program = exported
    with pytest.raises(vn.UnsupportedError, match=r"vn\.Program"):
        pickle.dumps(program.to("torch"))


@pytest.mark.parametrize(
    ("model", "remedy"),
    [
        (lambda x: torch.relu(x), "source='torch'"),
        (nn.ReLU, "instance"),
        (nn.LazyLinear(2), "call it once"),
        (nn.Linear(2, 2, device="meta"), "meta device"),
    ],
)
def test_mistaken_models(model, remedy):
    with pytest.raises(vn.VineaError, match=remedy):
        vn.export(model, (torch.ones(2),))


@pytest.mark.parametrize("name", ["torch", "jax"])
def test_a_frameworks_own_device_object(name):
    assert vn.zeros(1, device=vn.to_backend(np.ones(1, "float32"), name).device).device == "cpu"
