"""Ranks, histograms, factorisations and other rare operators, at free sizes and on awkward values."""

import math

import numpy as np
import pytest
import torch
import torch.nn.functional as F

import vinea as vn
from tests.importers.agreement import assert_agrees, check, check_at_lengths, export, randn

NAN, INF = math.nan, math.inf


def test_ranks_with_ties_and_nans():
    x = torch.tensor([[2, 1, 2, 1, 3, 0], [1, NAN, 0, NAN, 5, 4], [NAN] * 6, [INF, -INF, 0, INF, 0, 7]])

    def function(x):
        return [
            [
                x.median(1),
                x[:2].nanmedian(1, keepdim=True),
                x.nanmedian(1).values,
                x.median(),
                x.nanmedian(),
                x[:0].median(),
            ],
            [x[::3].mode(1), x[0].long().mode(), x[0, 0].mode(), x[0].long().median(0)],
            [x.kthvalue(k, 1).values for k in (1, 4, 6)],
        ]

    check(function, x)


@pytest.mark.sweep
def test_ranks_and_distances_at_free_sizes():
    def function(x):
        distances = [torch.cdist(x, x[:1] + 1, p) for p in (0, 0.5, 1, 2, INF)]
        return x.median(0), x.nanmedian(), x.kthvalue(1, 0), x.mode(0).values, x.logcumsumexp(0), distances

    check_at_lengths(function, lambda n: [randn(n, 3)], (1, 2, 7, 40))
    check_at_lengths(lambda x: F.pdist(x, 3), lambda n: [randn(n, 3)])


def test_logcumsumexp_over_any_range():
    x = torch.tensor([[-INF, -INF, -1e4, -1e4, 0, 1e4, 3], [1, INF, INF, -INF, 0, NAN, 1]])
    check(lambda x: x.logcumsumexp(1), x)


@pytest.mark.sweep
def test_histograms():
    def function(x, odd):
        return [
            [x.histc(7), odd.histc(4, -1, 1), (x * 0).histc(3), x[:0].histc(2)],
            [x.histogram(5), x.histogram(4, range=(-1, 1), weight=x * x, density=True)],
            odd[:-1].histogram(torch.tensor([-1, 0, 0.5, 1])),
            torch.histogramdd(x.view(-1, 2), [3, 2], density=True),
        ]

    check(function, randn(60), torch.tensor([-INF, -1, -0.5, 0, 0.5, 1, 1.5, INF, NAN]))
    with pytest.raises(ValueError, match="include nan"):
        export(lambda x: x.histc(3), randn(2)).to("numpy")(np.float32([1, NAN]))


@pytest.mark.sweep
def test_searches_and_distinct_slices():
    def function(x):
        edges, order = x.sort(1)
        return [
            [torch.searchsorted(edges, x, right=right) for right in (False, True)],
            torch.searchsorted(x, x[:, :2].contiguous(), sorter=order),
            [x.unique(dim=dim, return_inverse=True, return_counts=True) for dim in (0, 1)],
            x.unique_consecutive(True, True, dim=0),
            [x.nonzero_static(size=size, fill_value=-7) for size in (0, 3, 40)],
        ]

    check(function, torch.tensor([[1, 0, 1, 2], [1, 0, 1, 2], [0, 5, 0, 0], [1, 0, 1, 2], [1, 0, 1, -1]]))


@pytest.mark.sweep
@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128])
def test_packed_factorisations_at_free_sizes(dtype):
    def function(a):
        square = a @ a.mH + torch.eye(a.shape[0])
        packed, pivots = torch.linalg.lu_factor(square.flip(0))
        solutions = [torch.linalg.lu_solve(packed, pivots, a, adjoint=adjoint) for adjoint in (False, True)]
        codes = (
            torch.linalg.cholesky_ex(square),
            torch.linalg.inv_ex(square),
            torch.linalg.solve_ex(square, a),
        )
        return packed, pivots, torch.lu_unpack(packed, pivots), solutions, codes

    def make(n):
        return [torch.randn(n, 3, dtype=dtype, generator=torch.Generator().manual_seed(n))]

    check_at_lengths(function, make, (2, 7))
    for n in (1, 5):
        check(
            lambda a: [
                packed := torch.geqrf(a),
                torch.ormqr(*packed, a),
                torch.ormqr(*packed, a.mH, False, True),
            ],
            *make(n),
        )


@pytest.mark.skipif(torch.__version__ >= (2, 14), reason="PyTorch 2.14 itself rejects spare pivots")
def test_pivots_beyond_the_last_step_are_not_read():
    check(
        lambda x, pivots: torch.lu_unpack(x, pivots), randn(3, 1), torch.tensor([2, 3, 3], dtype=torch.int32)
    )


def test_codes_say_where_a_factorisation_failed():
    x = torch.stack(
        [torch.diag(torch.tensor(item)) for item in ([1.0, 2, 3], [0.0, 1, 1], [1.0, 1, -1], [1.0, 0, 0])]
    )
    check(
        lambda x: [
            torch.linalg.cholesky_ex(x).info,
            torch.linalg.inv_ex(x).info,
            torch.linalg.lu_factor_ex(x),
        ],
        x,
    )
    with pytest.raises(vn.LinAlgError, match="code 1"):
        export(lambda x: torch.linalg.cholesky_ex(x, check_errors=True), x).to("numpy")(x.numpy())


@pytest.mark.parametrize("reduction", ["none", "mean", "sum"])
def test_ctc_loss(reduction):
    def function(scores, targets, durations, lengths):
        return [
            F.ctc_loss(scores, targets, durations, lengths, 0, reduction, zero_infinity=True),
            F.ctc_loss(scores, targets.flatten()[:7], (6, 5, 6, 6), (3, 0, 3, 1), 4, reduction),
        ]

    scores, targets = (
        randn(6, 4, 5).log_softmax(2),
        torch.tensor([[1, 1, 2], [3, 2, 1], [2, 2, 2], [3, 1, 1]]),
    )
    program = export(function, scores, targets, torch.tensor([6, 6, 6, 6]), torch.tensor([1, 1, 1, 1]))
    assert_agrees(program, function, scores, targets, torch.tensor([6, 4, 4, 2]), torch.tensor([3, 2, 3, 0]))


def test_fractional_pools_with_given_samples():
    def function(x, samples):
        options = {"return_indices": True}
        return [
            F.fractional_max_pool2d(
                x[:, :, 0], (2, 3), (5, 6), _random_samples=samples[..., :2].contiguous(), **options
            ),
            F.fractional_max_pool3d(x, 2, (3, 5, 6), _random_samples=samples, **options),
        ]

    check(function, randn(2, 3, 6, 9, 11), randn(2, 3, 3).sigmoid())


def test_a_function_of_no_tensors():
    check(lambda: torch.arange(3) * 2)


def test_simulated_quantisation():
    def function(x, scales, zeros):
        return [
            torch.fake_quantize_per_tensor_affine(x, 0.1, 3, -8, 7),
            torch.fake_quantize_per_tensor_affine(x, scales[0], zeros[1], 0, 255),
            [torch.fake_quantize_per_channel_affine(x, scales, z, 1, 0, 15) for z in (zeros, zeros + 0.25)],
        ]

    x = torch.cat([torch.arange(-30, 30) / 20, torch.tensor([1e3, -1e3, 0])]).view(-1, 3)
    check(function, x, torch.tensor([0.1, 0.5, 0.03]), torch.tensor([0, 5, 9], dtype=torch.int32))


def test_exponentials_of_large_complex_numbers():
    check(lambda z: (z.logsumexp(0), z.sigmoid(), (z - 100).sigmoid()), torch.tensor([100 + 1j, 101 - 2j]))
