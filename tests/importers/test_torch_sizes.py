"""A PyTorch model is accepted exactly where one graph is right at every declared size."""

import pytest
import torch
import torch.nn.functional as F

import vinea as vn
from tests.importers.agreement import assert_agrees, check_at_lengths, export, randn

n, m = vn.Dim("n", max=64), vn.Dim("m", max=64)
TABLE, KERNEL = randn(16), randn(1, 1, 3)


def three_convolutions(x):
    x = x[None, None]
    for _ in range(3):
        x = F.conv1d(x, KERNEL, stride=2, padding=1)
    return x


def padded_if_needed(x):
    missing = -x.shape[0] % 4
    return (F.pad(x, (0, missing)) if missing else x).sum()


def vectors(lengths):
    return [randn(length, seed=place) for place, length in enumerate(lengths)]


ACCEPTED = {
    "n + 1": (lambda x, y: x + y[1:], lambda n, m: (n, n + 1)),
    "2 * n": (lambda x, y: x[::2] + y[1:], lambda n, m: (2 * n, n + 1)),
    "n + m": (lambda p, q, r: torch.cat([p, q]) * r, lambda n, m: (n, m, n + m)),
    "n * m": (lambda p, q, r: torch.outer(p, q).flatten() + r, lambda n, m: (n, m, n * m)),
    "65 - n": (lambda p, q: torch.cat([p, q]).view(5, 13), lambda n, m: (n, 65 - n)),
    "convolutions": (three_convolutions, lambda n, m: (n,)),
    "padding": (lambda x: F.pad(x, (0, -x.shape[0] % 8)).reshape(-1, 8), lambda n, m: (n,)),
    "clamped slice": (lambda x: x[:8] / x[:8].shape[0], lambda n, m: (n,)),
    "branch with equal sides": (lambda x: x.sum(0) if x.shape[0] > 1 else x[0], lambda n, m: (n,)),
    "assertion": (lambda x: x * 2 if x.shape[0] <= 64 else None, lambda n, m: (n,)),
}


@pytest.mark.parametrize("example", [1, 12])
@pytest.mark.parametrize("name", ACCEPTED)
def test_accepted(name, example):
    function, lengths = ACCEPTED[name]
    program = export(function, *vectors(lengths(example, 3)), dims=[{0: size} for size in lengths(n, m)])
    for sizes in [(1, 1), (2, 64), (8, 1), (9, 2), (64, 5)]:
        assert_agrees(program, function, *vectors(lengths(*sizes)))


REFUSED = {
    "two dims": (lambda x, y: x + y[1:], (5, 6), "m = n + 1"),
    "parity": (lambda x: x.reshape(-1, 2), (6,), "n = 2 * "),
    "branch at 1": (lambda x: x - 1 if x.shape[0] == 1 else x * 2, (5,), "min=2"),
    "branch at 1, from 1": (lambda x: x - 1 if x.shape[0] == 1 else x * 2, (1,), "n = 1"),
    "table": (lambda x: x + TABLE[: x.shape[0]], (5,), "max=16"),
    "branch in the middle": (lambda x: x + 1 if x.shape[0] > 40 else x, (5,), "max=40"),
    "sides that mostly agree": (lambda x: x.clamp(max=1e6) if x.shape[0] == 1 else x + 0, (5,), "min=2"),
    "sides that agree when positive": (lambda x: x.abs() if x.shape[0] == 1 else x + 0, (5,), "min=2"),
    "sides that agree when short": (lambda x: (x[:60] if x.shape[0] > 8 else x).sum(), (5,), "max="),
    "nested branch": (lambda x, y: -x if x.shape[0] == 1 and y.shape[0] == 7 else x + 0, (5, 5), "min=2"),
    "loop": (lambda x: sum(x[i] for i in range(x.shape[0])), (3,), "n = 3"),
    "squeeze": (lambda x: x.squeeze(), (3,), "min=2"),
    "squeeze, from 1": (lambda x: x.squeeze(), (1,), "n = 1"),
    "failure": (lambda x: x * (None if x.shape[0] == 3 else 2), (5,), "min=4"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_refused_with_a_fix_that_exports(name):
    function, lengths, fix = REFUSED[name]
    with pytest.raises(vn.ConstraintError) as caught:
        export(function, *vectors(lengths), dims=[{0: n}, {0: m}][: len(lengths)])
    assert fix in str(caught.value)
    assert f"test_torch_sizes.py:{function.__code__.co_firstlineno}" in caught.value.location
    program = export(function, *vectors(lengths), dims=caught.value.suggested)
    assert_agrees(program, function, *vectors(lengths))


@pytest.mark.parametrize("example", [0, 3])
def test_an_empty_cache(example):
    def function(past, new):
        return torch.cat([past, new]).softmax(0) * past.shape[0]

    program = export(function, *vectors((example, 1)), dims=[{0: vn.Dim("past", min=0)}, {0: n}])
    for lengths in [(0, 1), (0, 4), (1, 1), (6, 2)]:
        assert_agrees(program, function, *vectors(lengths))


def test_a_branch_at_zero_is_found():
    with pytest.raises(vn.ConstraintError, match="min=1"):
        export(lambda x: x.sum() + (1 if x.shape[0] == 0 else 0), randn(3), dims=[{0: vn.Dim("n", min=0)}])


def test_pytorchs_own_dims():
    def function(x, y, z, w):
        return x + y[1::2], z.sum(), w.sum()

    own = torch.export.Dim("own", max=9)
    dims = [{0: own}, {0: 2 * own + 1}, {0: torch.export.Dim.DYNAMIC}, {0: torch.export.Dim.STATIC}]
    program = export(function, *vectors((3, 7, 4, 2)), dims=dims)
    assert_agrees(program, function, *vectors((1, 3, 1, 2)))
    for lengths in [(10, 21, 1, 2), (3, 7, 4, 3)]:
        with pytest.raises(vn.InputError):
            program.to("numpy")(*vn.to_numpy(vectors(lengths)))


def test_specs_as_examples():
    program = export(three_convolutions, vn.Spec((n,), "float32"))
    assert_agrees(program, three_convolutions, randn(1))
    assert_agrees(program, three_convolutions, randn(33))


@pytest.mark.parametrize("factor", [1, 2])
def test_a_shortcut_at_one_derived_size_must_give_the_same(factor):
    table = randn(1, 1, 4)

    def positioned(x):
        count = x.shape[0] // 3
        resized = table * factor if count == 4 else F.interpolate(table, count)
        return x[: 3 * count : 3] + resized

    if factor == 1:
        check_at_lengths(positioned, lambda n: (randn(n),), lengths=(6, 12, 14, 15), example=20)
    else:
        with pytest.raises(vn.ConstraintError, match="another graph"):
            export(positioned, randn(20), dims=({0: vn.Dim("n", min=6, max=64)},))


def test_diff_with_both_ends():
    def model(x):
        return x.diff(2, 0, x[:1].long(), x), (x > 0).diff(dim=0), x.diff(0, 0, x)

    check_at_lengths(model, lambda n: (randn(n, 2),))
