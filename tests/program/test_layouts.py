"""`vn.infer`'s layouts, and the memory that views share, against real PyTorch tensors."""

import math
import random

import numpy as np
import pytest
import torch

import vinea as vn
from tests.support.processes import run_python
from vinea._shapes import evaluate

DTYPES = ["uint8", "int16", "bfloat16", "float32", "float64", "complex64"]


def random_tensor(rng):
    """A view of a large buffer, with gaps, an offset and permuted axes more often than not."""
    shape = [rng.choice([1, 2, 2, 3, 4]) for _ in range(rng.randint(1, 4))]
    strides, step = [], rng.choice([1, 1, 1, 2])
    for size in reversed(shape):
        strides.insert(0, step)
        step = step * size + rng.choice([0, 0, 0, 1, 2])
    buffer = torch.arange(2000).to(getattr(torch, rng.choice(DTYPES)))
    tensor = buffer.as_strided(shape, strides, rng.choice([0, 0, 1, 2, 4, 8]))
    return tensor.permute(rng.sample(range(len(shape)), len(shape))) if rng.random() < 0.3 else tensor


def random_view(rng, tensor):
    """Return the same op for Vinea and for PyTorch, where it raises if it cannot be a view."""
    axis, dtype = rng.randrange(tensor.ndim), rng.choice(DTYPES)
    order = rng.sample(range(tensor.ndim), tensor.ndim)
    index = (*[slice(None)] * axis, rng.choice([0, -1, slice(1, None), slice(None, None, 2)]))
    first = rng.choice([size for size in range(1, 9) if tensor.numel() % size == 0])
    shape = rng.choice([(first, -1), (-1, first), (-1,), (1, -1, first, 1)])
    wide = (2, *[3 if size == 1 else size for size in tensor.shape])
    return rng.choice(
        [
            (lambda x: vn.permute_dims(x, order), lambda t: t.permute(order)),
            (lambda x: vn.swapaxes(x, axis, -1), lambda t: t.transpose(axis, -1)),
            (lambda x: x[index], lambda t: t[index]),
            (lambda x: vn.expand_dims(x, axis), lambda t: t.unsqueeze(axis)),
            (lambda x: vn.broadcast_to(x, wide), lambda t: t.expand(wide)),
            *[(lambda x: vn.reshape(x, shape), lambda t: t.view(shape))] * 3,
            *[(lambda x: vn.view_dtype(x, dtype), lambda t: t.view(getattr(torch, dtype)))] * 4,
            *[(vn.view_as_complex, torch.view_as_complex)]
            * (tensor.dtype in (torch.float32, torch.float64))
            * 6,
            *[(vn.view_as_real, torch.view_as_real)] * tensor.is_complex() * 2,
        ]
    )


def spec_of(tensor):
    return vn.Spec(tensor.shape, tensor.dtype, tensor.stride(), tensor.storage_offset())


def addresses(spec):
    """The strides that matter: an axis of size 1 takes no step."""
    return [stride for size, stride in zip(spec.shape, spec.strides, strict=True) if size != 1], spec.offset


def test_layouts_match_pytorch():
    rng, views, copies = random.Random(0), 0, 0
    for _ in range(3000):
        tensor = random_tensor(rng)
        mine, theirs = random_view(rng, tensor)
        try:
            inferred = vn.infer(mine, spec_of(tensor))
        except vn.ShapeError:
            with pytest.raises(RuntimeError):
                theirs(tensor.contiguous())
            continue
        try:
            wanted = spec_of(theirs(tensor))
            views += 1
        except RuntimeError:
            wanted = spec_of(theirs(tensor.clone(memory_format=torch.contiguous_format)))
            copies += 1
        assert (inferred.shape, inferred.dtype) == (wanted.shape, wanted.dtype)
        assert inferred.size == 0 or addresses(inferred) == addresses(wanted), (
            spec_of(tensor),
            inferred,
            wanted,
        )
    assert views > 1500 and copies > 300


@pytest.mark.parametrize("name", ["numpy", "torch"])
def test_memory_is_shared_exactly_where_pytorch_shares_it(name):
    rng = random.Random(1)
    for _ in range(600):
        tensor, dtype = random_tensor(rng), rng.choice(DTYPES)
        if tensor.shape[-1] * tensor.itemsize % getattr(torch, dtype).itemsize:
            continue
        x = tensor
        if name == "numpy":
            buffer = vn.to_numpy(tensor.as_strided((2000,), (1,), 0)).copy()
            strides = [stride * tensor.itemsize for stride in tensor.stride()]
            x = np.ndarray(
                tensor.shape, buffer.dtype, buffer, tensor.storage_offset() * tensor.itemsize, strides
            )
        assert vn.to_numpy(vn.view_dtype(x, dtype)).tobytes() == vn.to_numpy(x).tobytes()
        try:
            tensor.view(getattr(torch, dtype))
        except RuntimeError:
            with pytest.raises(vn.BackendError, match="copy=False"):
                vn.view_dtype(x, dtype, copy=False)
        else:
            assert np.shares_memory(vn.to_numpy(vn.view_dtype(x, dtype, copy=False)), vn.to_numpy(x))
        assert not np.shares_memory(vn.to_numpy(vn.view_dtype(x, dtype, copy=True)), vn.to_numpy(x))


@pytest.mark.parametrize(
    ("mine", "theirs"),
    [
        (lambda x: x[1:, ::2], lambda t: t[1:, ::2]),
        (lambda x: x.mT[-1], lambda t: t.mT[-1]),
        (lambda x: vn.reshape(x, (x.shape[0], -1, 2)), lambda t: t.view(t.shape[0], -1, 2)),
        (lambda x: vn.view_dtype(x, "float64"), lambda t: t.view(torch.float64)),
        (lambda x: vn.view_dtype(x, "uint8"), lambda t: t.view(torch.uint8)),
        (lambda x: vn.view_as_complex(x[:, :2]), lambda t: torch.view_as_complex(t[:, :2])),
        (lambda x: vn.reshape(x, (-1,)), lambda t: t.contiguous().view(-1)),
        (lambda x: x + 1, lambda t: t + 1),
    ],
)
def test_symbolic_layouts(mine, theirs):
    n, m = vn.Dim("n"), vn.Dim("m")
    inferred = vn.infer(mine, vn.Spec((n + 1, 2 * m), "float32", (2 * m + 4, 1), 2 * n))
    for sizes in {"n": 1, "m": 1}, {"n": 3, "m": 5}:
        rows, columns = sizes["n"] + 1, 2 * sizes["m"]
        real = theirs(torch.zeros(999).as_strided((rows, columns), (columns + 4, 1), 2 * sizes["n"]))
        shape, strides = (
            [evaluate(size, sizes) for size in part] for part in (inferred.shape, inferred.strides)
        )
        found = vn.Spec(shape, inferred.dtype, strides, evaluate(inferred.offset, sizes))
        assert (found.shape, addresses(found)) == (tuple(real.shape), addresses(spec_of(real)))


def test_infer_needs_no_framework_and_no_data():
    printed = run_python(
        """
        import sys
        import vinea as vn
        n = vn.Dim("n", max=10**9)
        x = vn.Spec((n, 10**6), "bfloat16")
        print(vn.infer(lambda x, k: {"y": vn.sum(x @ x.T, axis=0), "kept": x[x[:, 0] > k], "k": k}, x, k=2))
        assert not {"torch", "jax", "tensorflow", "paddle"} & set(sys.modules)
        """
    )
    assert printed.strip() == "{'y': Spec((n,), bfloat16), 'kept': Spec((u0, 1000000), bfloat16), 'k': 2}"


def test_infer_refuses_a_shape_that_only_some_sizes_have():
    with pytest.raises(vn.ConstraintError, match="fails at"):
        vn.infer(lambda x: vn.reshape(x, (-1, 2)), vn.Spec((vn.Dim("n"),), "float32"))


def complex_energy(x):
    return vn.sum(vn.view_as_real(vn.view_as_complex(x) * (1 + 2j)) ** 2)


@pytest.mark.parametrize("framework", ["torch", "jax", "tensorflow", "paddle"])
def test_complex_views_keep_gradients(framework):
    values = np.array([[1, 2], [-3, math.pi]], "float32")
    x, module = vn.to_backend(values, framework, copy=True), __import__(framework)
    if framework == "jax":
        gradient = module.grad(complex_energy)(x)
    elif framework == "tensorflow":
        with module.GradientTape() as tape:
            tape.watch(x)
            energy = complex_energy(x)
        gradient = tape.gradient(energy, x)
    else:
        x.requires_grad = True
        complex_energy(x).backward()
        gradient = x.grad
    np.testing.assert_allclose(vn.to_numpy(gradient), 10 * values, rtol=1e-5)
