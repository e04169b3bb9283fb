"""Where the derivative does not exist, or is not what a body would give, the gradient is PyTorch's."""

import functools
import math

import numpy as np
import pytest
import torch
from torch.nn import functional

import vinea as vn
from tests.ops.runner import quiet, run_all
from tests.support.backends import activated

POINTS = [-6.0, -3.0, -1.0, -0.5, 0.0, 0.5, 1.0, 3.0, 6.0, 20.0, -800.0, 800.0]
TIES = [[1.0, 3.0, 3.0, 0.0], [0.0, 0.0, 2.0, 2.0], [-1.0, 0.0, -1.0, 5.0]]
OTHERS = [[1.0, 2.0, 3.0, 0.0], [0.0, 1.0, -2.0, 2.0], [2.0, -1.0, -1.0, 0.0]]
ZEROS = [[0.0, 0.0, 0.0], [2.0, 2.0, 2.0]]
IDS, CLASSES = np.array([[0, 2], [2, 1]]), np.array([1, -100, 0])
HIDDEN = np.array([[True, False, True], [False] * 3, [True] * 3])
_ACTIVATIONS = "relu relu6 leaky_relu elu selu celu hardtanh hardsigmoid hardswish hardshrink softshrink"
_SMOOTH = "softplus softsign logsigmoid sigmoid silu gelu mish"


def same(name, *arrays, **options):
    """A case for a function that `vn.nn` and PyTorch spell alike."""
    both = [functools.partial(getattr(module, name), **options) for module in (vn.nn, functional)]
    return (*both, arrays)


CASES = {
    **{name: same(name, POINTS) for name in f"{_ACTIVATIONS} {_SMOOTH}".split()},
    **{
        name: (getattr(vn, name), getattr(torch, name), [POINTS]) for name in ("abs", "sign", "floor", "sinc")
    },
    **{
        name: (getattr(vn, name), getattr(torch, name), [TIES, OTHERS])
        for name in ("maximum", "minimum", "logaddexp", "copysign", "atan2", "hypot", "nextafter")
    },
    "sqrt": (vn.sqrt, torch.sqrt, [[0.0, 4.0]]),
    "complex abs": (vn.abs, torch.abs, [[0j, 3 + 4j]]),
    "pow": (vn.pow, torch.pow, [[0.0, 0.0, 0.0, 2.0], [0.0, 1.0, 2.0, 0.0]]),
    "clip": (vn.clip, torch.clamp, [[0.0, 1.0, 2.0, 3.0, -1.0], [0.0] * 5, [2.0, 2.0, 2.0, 2.0, -2.0]]),
    "max": (lambda x: vn.max(x, axis=1), lambda x: x.amax(1), [TIES]),
    "min": (vn.min, torch.min, [TIES]),
    "prod": (lambda x: vn.prod(x, axis=1), lambda x: x.prod(1), [TIES]),
    "cumprod": (lambda x: vn.cumulative_prod(x, axis=1), lambda x: x.cumprod(1), [TIES]),
    "cummax": (lambda x: vn.cummax(x, 1), lambda x: x.cummax(1).values, [TIES]),
    "sort": (vn.sort, lambda x: x.sort(stable=True).values, [TIES]),
    "std": (lambda x: vn.std(x, axis=1), lambda x: x.std(1, correction=0), [ZEROS]),
    "norm": (lambda x: vn.linalg.vector_norm(x, axis=1), lambda x: x.norm(dim=1), [ZEROS]),
    "logsumexp": (vn.logsumexp, lambda x: x.logsumexp(0), [[800.0, 800.0, -math.inf]]),
    "singular det": (
        vn.linalg.det,
        lambda x: x[0, 0] * x[1, 1] - x[0, 1] * x[1, 0],
        [[[1.0, 2.0], [2.0, 4.0]]],
    ),
    "equal eigenvalues": (lambda x: vn.sum(vn.linalg.eigh(x)[0]), torch.trace, [np.eye(3)]),
    "pinv of equal values": (vn.linalg.pinv, torch.linalg.pinv, [2 * np.eye(3, 2)]),
    "pinv of low rank": (vn.linalg.pinv, torch.linalg.pinv, [np.diag([1.0, 0.0, 0.0])]),
    "lstsq": (lambda a, b: vn.linalg.lstsq(a, b)[0], lambda a, b: a.pinverse() @ b, [np.eye(3), TIES]),
    "narrowing": (lambda x: vn.astype(x, "float32"), lambda x: x.float(), [POINTS]),
    "normalize": same("normalize", ZEROS),
    "l1_loss": same("l1_loss", TIES, OTHERS),
    "huber_loss": same("huber_loss", TIES, OTHERS),
    "binary_cross_entropy": (
        lambda x: vn.nn.binary_cross_entropy(x, np.array([0.0, 1.0, 1.0, 0.0])),
        lambda x: functional.binary_cross_entropy(x, torch.tensor([0.0, 1.0, 1.0, 0.0]).double()),
        [[0.0, 1.0, 0.0, 1.0]],
    ),
    "with_logits": same("binary_cross_entropy_with_logits", [0.0, 800.0, -800.0], [1.0, 0.0, 0.5]),
    "max_pool": same("max_pool2d", [TIES], kernel_size=2),
    "overlapping max_pool": same("max_pool2d", [TIES], kernel_size=3, stride=1, padding=1),
    "max_pool of NaN": same("max_pool1d", [[math.nan, math.nan, -math.inf, -math.inf]], kernel_size=2),
    "adaptive_max_pool": same("adaptive_max_pool2d", [TIES], output_size=2),
    "layer_norm": same("layer_norm", ZEROS, normalized_shape=(3,)),
    "cross_entropy": (
        lambda x: vn.nn.cross_entropy(x, CLASSES),
        lambda x: functional.cross_entropy(x, torch.from_numpy(CLASSES)),
        [[[-math.inf, 1.0], [0.0, -math.inf], [-800.0, 800.0]]],
    ),
    "embedding": (
        lambda w: vn.nn.embedding(IDS, w, 0),
        lambda w: functional.embedding(torch.from_numpy(IDS), w, 0),
        [TIES],
    ),
    "attention": (
        lambda x: vn.nn.scaled_dot_product_attention(x, x, x, HIDDEN),
        lambda x: functional.scaled_dot_product_attention(x, x, x, torch.from_numpy(HIDDEN)),
        [TIES],
    ),
}


@functools.cache
def reference(name):
    """Return a cotangent, and the gradients that PyTorch's autograd gives for it."""
    _, function, arrays = CASES[name]
    tensors = [torch.tensor(np.array(x), requires_grad=True) for x in arrays]
    result = function(*tensors)
    seed = (torch.arange(result.numel()).reshape(result.shape) + 1).to(result.dtype)
    return seed.numpy(), [gradient.numpy() for gradient in torch.autograd.grad(result, tensors, seed)]


def gradients(inputs):
    return {name: vn.vjp(CASES[name][0], *inputs[name])[1](reference(name)[0]) for name in inputs}


@pytest.mark.parametrize(
    "setting",
    [
        "numpy",
        "torch",
        "paddle",
        *[pytest.param(name, marks=pytest.mark.sweep) for name in ("jax", "tensorflow")],
    ],
)
def test_against_pytorch(setting):
    inputs = {name: [np.array(x) for x in arrays] for name, (_, _, arrays) in CASES.items()}
    with activated(setting) as backend, quiet():
        if backend in ("jax", "tensorflow"):
            found = vn.export(gradients, (inputs,)).to(backend)(inputs)
        else:
            found = gradients(vn.to_backend(inputs, backend))
        found = vn.to_numpy(found)
    run_all(
        [
            (name, functools.partial(np.testing.assert_allclose, mine, theirs, rtol=1e-7, atol=1e-12))
            for name in CASES
            for mine, theirs in zip(found[name], reference(name)[1], strict=True)
        ]
    )


def test_vectors_of_repeated_values_give_no_finite_gradient():
    def rebuilt(x):
        values, vectors = vn.linalg.eigh(x)
        return ((vectors * values) @ vectors.mT)[1, 0]

    assert not np.isfinite(vn.grad(rebuilt)(np.eye(2))).all()


def test_vectors_that_complete_a_basis_are_refused():
    for factors in (vn.linalg.svd, functools.partial(vn.linalg.qr, mode="complete")):
        with pytest.raises(vn.LinAlgError, match="not unique"):
            vn.grad(lambda x, factors=factors: vn.sum(factors(x)[0]))(np.array(TIES).T)
        with pytest.raises(vn.LinAlgError, match="not unique"):
            vn.jvp(factors, (np.array(TIES).T,), (np.array(TIES).T,))


def test_a_slope_passes_the_vectors_that_a_full_decomposition_fixes():
    def projection(x):
        left = vn.linalg.svd(x)[0][:, :2]
        return left @ left.mT

    x, direction = np.random.default_rng(0).normal(size=(2, 4, 2))
    wanted = (projection(x + 1e-6 * direction) - projection(x - 1e-6 * direction)) / 2e-6
    np.testing.assert_allclose(vn.jvp(projection, (x,), (direction,))[1], wanted, atol=1e-7)


@pytest.mark.parametrize(
    "vectors",
    [
        lambda x: vn.linalg.eigh(x @ vn.conj(x).mT)[1],
        lambda x: vn.linalg.eig(x)[1],
        lambda x: vn.linalg.svd(x)[2],
    ],
)
def test_the_phase_of_a_complex_vector_is_refused(vectors):
    x = np.array([[1 + 2j, 3 - 1j], [-2j, 0.5]])
    with pytest.raises(vn.LinAlgError, match="phases"):
        vn.grad(lambda x: vn.sum(vn.real(vectors(x))))(x)
    with pytest.raises(vn.LinAlgError, match="phases"):
        vn.jvp(vectors, (x,), (x,))
