"""Each pass does its work, and leaves the answers as they were."""

import collections

import numpy as np
import pytest
import torch
import torch.nn.functional as F

import vinea as vn
from vinea._core.registry import get_backend
from vinea._program.optimization import prepare

RANDOM = np.random.default_rng(0)
STEM, BRANCH, MEAN, GAIN = (
    RANDOM.normal(size=shape).astype("float32") for shape in [(4, 3, 3, 3), (4, 4, 1, 1), 4, 4]
)
VARIANCE = GAIN**2 + 0.1
DIMS = ({0: vn.Dim("batch", max=4), 2: vn.Dim("height", min=4, max=16)},)


def block(x, nn=vn.nn, constant=vn.asarray, join=vn.concat, average=vn.mean):
    stem, branch, mean, gain, variance = map(constant, (STEM, BRANCH, MEAN, GAIN, VARIANCE))
    x = nn.max_pool2d(nn.relu(nn.batch_norm(nn.conv2d(x, stem, padding=1), mean, variance, gain, mean)), 2)
    shared = nn.conv2d(x, branch, gain)
    x = join([nn.batch_norm(shared, mean, variance) + x, shared * gain[:, None, None]], axis=1)
    return x, average(x, axis=(2, 3))


def op_counts(program, backend="numpy", **options):
    options = {"optimize": True, "trainable": False, **options}
    return collections.Counter(
        node.op.name for node in prepare(program._contents, get_backend(backend), **options).walk()
    )


@pytest.fixture(scope="module")
def program():
    return vn.export(block, (np.ones((2, 3, 6, 5), "float32"),), dynamic_shapes=DIMS)


@pytest.mark.parametrize("optimize", [True, False])
def test_a_convolutional_block_agrees_with_pytorch(program, backend, optimize):
    run = program.to(backend, optimize=optimize)
    for shape in (1, 3, 4, 5), (4, 3, 15, 5):
        x = RANDOM.normal(size=shape).astype("float32")
        wanted = block(torch.tensor(x), F, torch.tensor, torch.concatenate, torch.mean)
        for mine, theirs in zip(vn.to_numpy(run(x)), wanted, strict=True):
            np.testing.assert_allclose(mine, theirs, atol=1e-5 * float(theirs.abs().max()))


def test_batch_norm_is_folded_only_where_it_is_the_one_user(program):
    assert op_counts(program, "torch", optimize=False)["batch_norm"] == 2
    assert op_counts(program, "torch")["batch_norm"] == 1


def test_channels_stay_last_between_convolutions():
    def chain(x):
        x = vn.nn.relu(vn.nn.conv2d(x, STEM))
        return vn.nn.max_pool2d(vn.nn.conv2d(x, BRANCH) + x * GAIN[:, None, None], 2)

    assert op_counts(vn.export(chain, (np.ones((2, 3, 6, 6), "float32"),)))["permute_dims"] == 2


def test_constants_are_folded_unless_they_would_grow():
    def function(x):
        return x * vn.exp(vn.asarray(GAIN) + 1), vn.sum(vn.ones((1000, 1000)) * x[0])

    counts = op_counts(vn.export(function, (MEAN,)))
    assert (counts["exp"], counts["add"], counts["fill"]) == (0, 0, 1)


def test_a_fault_in_constants_is_raised_by_the_call():
    run = vn.export(lambda x: x + vn.take(vn.asarray(GAIN), vn.asarray([9])), (MEAN,)).to("numpy")
    with pytest.raises(IndexError, match="index 9"):
        run(MEAN)


def test_movement_that_changes_nothing_goes():
    def function(x):
        return vn.exp(vn.reshape(vn.reshape(+x.mT.mT, (-1,)), x.shape))

    assert op_counts(vn.export(function, (STEM,))) == {"exp": 1}
