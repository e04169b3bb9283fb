"""A program keeps what its source's gradients depend on, or refuses to give them."""

import pickle

import numpy as np
import pytest
import torch
from torch import nn
from torch.utils.checkpoint import checkpoint

import vinea as vn
from tests.importers.agreement import assert_agrees, export, randn
from vinea._core.registry import get_backend


def gradient(function, x):
    x = x.clone().requires_grad_()
    return torch.autograd.grad(function(x).sum(), x)[0]


def scaled(x):
    with torch.no_grad():
        scale = x.float().abs().max()  # `float` returns x itself.
        with torch.enable_grad():
            square = x * x
    return x / scale + square


def with_a_rewrite(x):
    y = x * 2
    y[:2].relu_()
    with torch.set_grad_enabled(False):
        mask = torch.zeros_like(y)
        mask[1:] = y[1:].exp()
    return y * mask


def written_between(x):
    with torch.no_grad():
        y = torch.zeros_like(x)
    y[1:] = x[1:]
    return torch.no_grad()(torch.exp)(y) * y


def inferring(x):
    with torch.inference_mode():
        y = x.exp()
    return x * y.clone()


def in_a_branch(x):
    return torch.cond(x.sum() > -9, scaled, torch.neg, (x,))


def checkpointed(x):
    return checkpoint(torch.sin, x, use_reentrant=False) * x


def rounded_apart(x):
    with torch.no_grad():
        y = rounded(x * 3)
    return x * y


class Calling(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


@pytest.mark.parametrize(
    "function",
    [
        scaled,
        with_a_rewrite,
        written_between,
        inferring,
        in_a_branch,
        checkpointed,
        rounded_apart,
    ],
)
def test_gradient_modes_are_kept(function):
    x = randn(4)
    with torch.inference_mode():  # The caller's own mode is not the model's.
        program = export(function, x)
    assert_agrees(program, function, x)
    torch.testing.assert_close(gradient(program.to("torch"), x), gradient(function, x))


def test_an_exported_programs_regions_are_kept_and_it_is_left_alone():
    x = randn(4)
    exported = torch.export.export(Calling(with_a_rewrite), (x,))
    before = str(exported)
    run = vn.export(exported).to("torch")
    torch.testing.assert_close(gradient(run, x), gradient(with_a_rewrite, x))
    assert str(exported) == before


def under_no_grad(x):
    y = x * 2
    with torch.no_grad():
        y[:3].clamp_(-0.1, 0.1)
    return y


def through_data(x):
    y = x * 2
    y.data.fill_(3)
    return y


def into_a_detached_tensor(x):
    y = (x * 2).detach()
    y += x
    return y


@pytest.mark.parametrize("function", [under_no_grad, through_data, into_a_detached_tensor])
def test_a_write_that_autograd_misses_shows_and_has_no_gradient(function):
    x = randn(4)
    program = export(function, x)
    assert_agrees(program, function, x)
    with pytest.raises(vn.UnsupportedError, match="autograd does not see"):
        gradient(program.to("torch"), x)


class Rounded(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        return x.long().float()

    backward = staticmethod(lambda context, change: change)


class Reversed(torch.autograd.Function):
    forward = staticmethod(lambda context, x: x.view_as(x))
    backward = staticmethod(lambda context, change: -change)


class Doubled(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        context.mark_dirty(x)
        return x.mul_(2)

    backward = staticmethod(lambda context, change: change)


rounded = Rounded.apply


@pytest.fixture(scope="module")
def straight_through():
    program = export(lambda x, y: rounded(x * 3) + y, randn(4), randn(4))
    return pickle.loads(pickle.dumps(program)).decompose()


def test_a_custom_backward_is_never_replaced_silently(straight_through, backend):
    x = vn.to_backend(np.float32([0.5, 1.5, -0.9, 0]), backend)
    run = straight_through.to(backend)
    np.testing.assert_allclose(vn.to_numpy(run(x, x)), [1.5, 5.5, -2.9, 0])
    if backend != "numpy":
        with pytest.raises(Exception, match="Function Rounded has a backward of its own"):
            get_backend(backend).gradients(lambda x: vn.sum(run(x, x)), [x])


@pytest.mark.parametrize("function", [Reversed, Doubled])
def test_a_function_that_returns_its_arguments_memory(function):
    def model(x):
        y = x + 1
        return function.apply(y) * y

    program = export(model, randn(4))
    assert_agrees(program, model, randn(4))
    with pytest.raises(vn.UnsupportedError, match="no gradient here"):
        gradient(program.to("torch"), randn(4))


@pytest.mark.parametrize("place", ["branch", "ExportedProgram"])
def test_a_function_that_pytorch_has_inlined(place):
    def model(x):
        return (
            Rounded.apply(x)
            if place != "branch"
            else torch.cond(x[0] < 9, lambda x: Rounded.apply(x), torch.neg, (x,))
        )

    x = randn(4) * 3
    program = export(model if place == "branch" else torch.export.export(Calling(model), (x,)), x)
    assert_agrees(program, Rounded.apply, x)
    with pytest.raises(vn.UnsupportedError, match="Function Rounded"):
        gradient(program.to("torch"), x)


def test_a_reentrant_checkpoint_is_its_function():
    run = export(lambda x: checkpoint(torch.sin, x, use_reentrant=True), randn(4)).to("torch")
    torch.testing.assert_close(gradient(run, randn(4)), randn(4).cos())


def test_a_gradient_that_goes_around_a_custom_backward(straight_through):
    assert gradient(lambda y: straight_through.to("torch")(randn(4), y), randn(4)).tolist() == [1] * 4


def test_a_write_to_a_functions_view_is_refused():
    with pytest.raises(vn.UnsupportedError, match="Reversed returns a view"):
        export(lambda x: Reversed.apply(x + 1).relu_(), randn(4))


@pytest.mark.parametrize("same", [False, True])
def test_an_operators_own_backward(same):
    @torch.library.custom_op(f"gradients::twice{same}", mutates_args=())
    def twice(x: torch.Tensor) -> torch.Tensor:
        return x * 2

    twice.register_fake(torch.empty_like)
    twice.register_autograd(lambda context, change: change * 2)
    vn.conversion(twice, same_gradient=same)(lambda x: x * 2)
    run = export(lambda x: twice(x), randn(2)).to("torch")
    if same:
        assert gradient(run, randn(2)).tolist() == [2, 2]
    else:
        with pytest.raises(vn.UnsupportedError, match="same_gradient=True"):
            gradient(run, randn(2))


def test_frozen_parameters_and_buffers_are_told_apart(backend):
    model = nn.BatchNorm1d(2).eval()
    model.bias.requires_grad_(False)
    run = pickle.loads(pickle.dumps(vn.export(model, (randn(3, 2),)))).to(backend, trainable=True)
    if backend in ("numpy", "jax"):
        assert list(run.params) == ["weight"]
        return
    found = run.params if backend == "tensorflow" else dict(run.named_parameters())
    flag = "requires_grad" if backend == "torch" else "trainable"
    assert {name: getattr(item, flag) for name, item in found.items()} == {"weight": True, "bias": False}


def test_zero_lengths_and_limits_have_pytorchs_gradients():
    functions = [
        lambda x: x[0].norm(),
        lambda x: x.norm(p=0.5),
        lambda x: nn.functional.normalize(x) * 1e-12,
        lambda x: x.std(1),
        lambda x: torch.std_mean(x, 1)[0],
        lambda x: torch.cdist(x, x),
        lambda x: torch.cdist(x, x, compute_mode="use_mm_for_euclid_dist"),
        nn.functional.pdist,
        lambda x: x.clamp_min(0) + 2 * x.clamp_max(1),
        lambda x: x.fmax(torch.zeros(2)) + 2 * x.fmin(torch.ones(2)),
        lambda x: x.fmod(0.7),
    ]

    def model(xs):
        return sum(function(x).sum() for function, x in zip(functions, xs, strict=True))

    xs = torch.tensor([[0.0, 0], [1, 1], [1, 1], [0, 3]]).repeat(len(functions), 1, 1)
    run = export(model, xs).to("torch", trainable=True)
    torch.testing.assert_close(gradient(run, xs), gradient(model, xs))


def test_an_embedding_that_scales_its_gradient_has_none():
    def model(table):
        return nn.functional.embedding(torch.tensor([0, 0, 1]), table, scale_grad_by_freq=True)

    program = export(model, randn(2, 2))
    assert_agrees(program, model, randn(2, 2))
    with pytest.raises(vn.UnsupportedError, match="scale_grad_by_freq"):
        gradient(program.to("torch", trainable=True), randn(2, 2))
