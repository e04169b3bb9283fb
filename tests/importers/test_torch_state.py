"""Writes show in a program's results, and state that a program cannot keep is refused by name."""

import random
from collections import deque
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch import nn

import vinea as vn
from tests.importers.agreement import assert_agrees, check, export, randn


class Keeping(nn.Module):
    def __init__(self, step):
        super().__init__()
        self.step, self.count, self.log, self.total = step, 0, [], torch.zeros(2)
        self.weight = nn.Parameter(torch.ones(2))
        self.register_buffer("running", torch.ones(2))
        self.register_buffer("previous", None)

    def forward(self, x):
        return self.step(self, x)


def counts(self, x):
    self.count += 1
    return x * self.count


def accumulates(self, x):
    self.total = self.total + x
    return self.total


def accumulates_in_place(self, x):
    return self.total.add_(x) * 1


def replaces_a_buffer(self, x):
    self.running = self.running * 2
    return x * self.running


def fills_a_buffer(self, x):
    change, self.previous = x if self.previous is None else x - self.previous, x
    return change


def writes_without_gradients(self, x):
    with torch.no_grad():
        self.running.add_(1)
    return x


def calibrates_once(self, x):
    self.previous = x.mean() if self.previous is None else self.previous
    return x - self.previous


def assigns_data(self, x):
    self.weight.data = x
    return self.weight * x


@pytest.mark.parametrize(
    ("step", "name"),
    [
        (counts, "'0.count'"),
        (accumulates, "'0.total'"),
        (accumulates_in_place, "'0.total'"),
        (replaces_a_buffer, "'0.running'"),
        (fills_a_buffer, "'0.previous'"),
        (calibrates_once, "'0.previous'"),
        (writes_without_gradients, "buffer '0.running'"),
        (assigns_data, r"self\.weight\.data = x"),
    ],
)
def test_state_is_refused_by_name_and_left_as_it_was(step, name):
    model = Keeping(step)
    with pytest.raises(vn.UnsupportedError, match=name):
        vn.export(nn.Sequential(model), (randn(2),))
    assert (model.count, model.previous, model.running.tolist()) == (0, None, [1, 1])
    assert model.total.tolist() == [0, 0] and model.weight.requires_grad


class Smoother:
    def __init__(self):
        self.mean = 0

    def add(self, x):
        self.mean = (self.mean + x) / 2
        return self.mean


@pytest.mark.parametrize(
    ("held", "step", "name"),
    [
        (Smoother(), lambda self, x: self.log.add(x), "'log.mean'"),
        (deque(), lambda self, x: self.log.append(x) or sum(self.log), "'log'"),
        (SimpleNamespace(a=[[]]), lambda self, x: self.log.a[0].append(x) or sum(self.log.a[0]), "'log.a'"),
    ],
)
def test_state_in_an_object_that_the_model_holds(held, step, name):
    model = Keeping(step)
    model.log, before = held, repr(getattr(held, "__dict__", held))
    with pytest.raises(vn.UnsupportedError, match=name):
        vn.export(model, (randn(2),))
    assert repr(getattr(held, "__dict__", held)) == before


def test_state_that_a_function_reaches():
    model, count = Keeping(accumulates), 0

    def counting(x):
        nonlocal count
        count += 1
        return x * count

    for function, name in ((lambda x: model(x) * 2, "'model.total'"), (counting, "'count'")):
        with pytest.raises(vn.UnsupportedError, match=name):
            export(function, randn(2))
    assert (model.total.tolist(), count) == ([0, 0], 0)


@pytest.mark.parametrize("draw", [random.random, np.random.random])
def test_a_draw_is_refused_only_if_it_shows(draw):
    with pytest.raises(vn.UnsupportedError, match="random generator"):
        export(lambda x: x + draw(), randn(2))
    check(lambda x: x * 2 if draw() < 1 else x, randn(2))


def test_a_hook_that_the_first_call_adds_is_added_once():
    def step(self, x):
        if not self.count:
            self.count = 1
            self.inner.register_forward_hook(lambda _module, _args, result: result + 1)
        return self.inner(x)

    model = Keeping(step)
    model.inner = nn.Tanh()
    program = vn.export(model, (randn(2),))
    np.testing.assert_allclose(program.to("numpy")(np.zeros(2, np.float32)), [1, 1])
    assert model(torch.zeros(2)).tolist() == [1, 1]


def test_a_log_or_a_cache_is_no_state():
    def step(self, x):
        self.log.append(x)
        if self.previous is None:
            self.previous = self.running.exp()
        return x * self.previous

    model = Keeping(step)
    program = vn.export(model, (randn(2),))
    assert (model.log, model.previous) == ([], None)
    assert_agrees(program, model, randn(2))


def test_changing_an_arguments_shape_or_items_is_refused_by_name():
    with pytest.raises(vn.UnsupportedError, match="shape of its input 'x'"):
        export(lambda x: x.t_() * 2, randn(2, 2))
    with pytest.raises(vn.UnsupportedError, match=r"input 'past\.keys'"):
        export(lambda x, past: past["keys"].append(x) or x, randn(2), {"keys": []})


def test_a_container_may_be_filled_in_and_returned():
    def model(features):
        features["twice"] = features["x"] * 2
        return features

    check(model, {"x": randn(2)})


def test_writes_through_views_show():
    layer = nn.Linear(4, 4)

    def model(x):
        y = x.clone()
        y[:2].relu_()
        left, right = layer(x).chunk(2)  # Autograd would forbid this write.
        left += right
        z = torch.complex(x, y)
        z.imag[0] = 5
        return y, left, z

    check(model, torch.tensor([-1.0, -2.0, -3.0, 4.0]))
    assert layer.weight.requires_grad
