"""Modules under `vn.grad`, and the example that trains one."""

import numpy as np
import pytest

import vinea as vn
from examples import train_digits as example
from tests.nn.test_layers import FAMILIES, assert_same, pair, values
from tests.nn.test_module import KEY, Applying, Net, X, moved_mean
from tests.support.backends import BACKENDS, activated
from vinea._core.nest import leaves


@pytest.mark.parametrize(("name", "args", "options", "inputs", "call"), FAMILIES)
def test_each_family_has_pytorchs_gradients(name, args, options, inputs, call):
    mine, theirs = pair(name, args, options)
    output = leaves(theirs(*vn.to_backend(inputs, "torch")))[0]
    scales = values(*output.shape)
    (output * vn.to_backend(scales, "torch")).sum().backward()
    grads = vn.grad(lambda params: vn.sum(leaves(mine(*inputs, params=params, state=mine.state))[0] * scales))
    assert_same(grads(mine.params), [parameter.grad for parameter in theirs.parameters()])


@pytest.mark.parametrize("transform", [lambda f: f, lambda f: vn.jit(f)], ids=["eager", "jit"])
def test_statistics_are_carried_through_grad(transform):
    model = Net()

    def loss(params, state, x):
        output, state = model(x, params=params, state=state, key=KEY)
        return vn.sum(output**2), state

    step, state, wanted = transform(vn.grad(loss, has_aux=True)), model.state, 0
    for x in (X, X + 1):
        grads, state = step(model.params, state, x)
        wanted = moved_mean(model, x, wanted)
    assert_same(state.extras.norm.running_mean, wanted)
    assert state.extras.norm.num_batches_tracked == 2 and model.state.extras.norm.num_batches_tracked == 0
    assert abs(grads.layers[0].weight).max() > 0


def test_statistics_do_not_change_in_place_under_grad():
    model = Net()
    with pytest.raises(vn.TracingError, match="state=state"):
        vn.grad(lambda x: vn.sum(model(x, key=KEY)))(X)


def test_a_tied_parameter_gets_both_gradients():
    model = vn.nn.Sequential(vn.nn.Linear(1, 1, False), vn.nn.Linear(1, 1, False))
    model[1].weight = model[0].weight
    grads = vn.grad(lambda params: model(vn.ones(1), params=params)[0])(model.params)
    assert_same(grads, 2 * model.params)


@pytest.mark.parametrize("transform", [lambda f: f, vn.jit], ids=["eager", "jit"])
def test_gradients_through_control_flow_are_at_the_calls_parameters(transform):
    def forward(self, x):
        x = vn.scan(lambda carry, _: (carry * self.scale, None), x, None, length=2)[0]
        return vn.cond(x > 0, lambda: x * self.scale, lambda: x)

    model = Applying(forward, scale=vn.nn.Parameter(1.0))
    slope = transform(vn.grad(lambda params, x: model(x, params=params)))
    assert slope(model.params * 5, vn.asarray(2.0)).scale == 2 * 3 * 5**2


@pytest.fixture(scope="module")
def first_losses():
    return example.train("numpy", 5)[0]


@pytest.mark.parametrize("setting", ["torch", "x32", "tensorflow", "paddle"])
def test_the_examples_first_steps_agree(setting, first_losses):
    with activated(setting) as backend:
        losses, model = example.train(backend, 5)
    assert model.params.head.weight.backend == backend
    assert losses[-1] < losses[0]
    np.testing.assert_allclose(losses, first_losses, atol=1e-4)


@pytest.mark.sweep
def test_the_example_reaches_its_accuracy(tmp_path):
    assert example.main([*BACKENDS, "--plot", str(tmp_path / "curves.png")]) == 0
    assert (tmp_path / "curves.png").read_bytes().startswith(b"\x89PNG")
