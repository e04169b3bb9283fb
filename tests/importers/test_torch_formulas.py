"""Functions that `torch.export` cannot capture by itself, or only at fixed sizes."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F

import vinea as vn
from tests.importers.agreement import assert_agrees, check, check_at_lengths, export, randn


def test_comparisons_of_whole_tensors():
    def function(x):
        return (
            x.allclose(x + 1e-9),
            torch.allclose(x, x + 1, atol=0.5),
            x.equal(x),
            x.equal(-x),
            x.equal(x[0]),
        )

    check(function, randn(3, 2))


@pytest.mark.sweep
def test_covariances_and_combinations():
    def function(x):
        counts, weights = (x[:, 0] > 0).long() + 1, x[:, 1].abs()
        return [
            [
                x.T.cov(),
                x[:, 0].cov(correction=0),
                x.T.cov(fweights=counts, aweights=weights),
                x.T.corrcoef(),
            ],
            [torch.combinations(x[:, 0], 3), torch.combinations(x[:, 0], with_replacement=True)],
        ]

    check_at_lengths(function, lambda n: [randn(n, 3)], (2, 7))
    with pytest.raises(vn.InputError, match="cannot be negative"):
        export(lambda x: x.cov(aweights=x), randn(3)).to("numpy")(np.float32([1, -1, 1]))


def test_positions_from_tensors():
    def function(x, at):
        y = x.clone()
        y.narrow(0, at[0], 2).zero_()
        return y, x.tensor_split(at), x[0].masked_select(x > -1)

    x = randn(6, 2)
    program = export(function, x, torch.tensor([1, 2]))
    for at in ([0, 9], [-3, 2]):
        assert_agrees(program, function, x, torch.tensor(at))


def test_least_squares():
    def function(a, b):
        tall = [torch.linalg.lstsq(a, b, driver=driver) for driver in (None, "gels", "gelsd")]
        return tall, torch.linalg.lstsq(a.mT, b[:, :3, 0], driver="gelss")

    check(function, randn(2, 5, 3).double(), randn(2, 5, 2).double())


def test_a_loss_that_checks_its_values():
    check(
        lambda x: [F.gaussian_nll_loss(x, -x, var, True) for var in (x * x, x[:, 0].abs(), 0.5)], randn(3, 2)
    )


def test_a_decomposed_operator_keeps_its_check():
    program = export(lambda x: torch.linalg.tensorinv(x, 1), torch.eye(2))
    assert_agrees(program, torch.linalg.inv, randn(2, 2))
    with pytest.raises(vn.LinAlgError):
        program.to("numpy")(np.ones((2, 2), "float32"))


@pytest.mark.sweep
def test_functions_that_would_fix_a_size():
    def function(x):
        n = x.shape[0]
        return [
            [torch.kron(x, x[0]), torch.vander(x[:, 0]), torch.linalg.vander(x, N=3)],
            [torch.tril_indices(n, 3, -1), torch.triu_indices(n, n, 1), torch.triu_indices(2, n, -3)],
            [torch.hann_window(n), torch.blackman_window(n, False), torch.bartlett_window(n)],
            [
                torch.hamming_window(n, True, 0.6, 0.3),
                torch.kaiser_window(n, False, beta=5.0, dtype=torch.float64),
            ],
        ]

    check_at_lengths(function, lambda n: [randn(n, 2)])


def test_products_that_would_fix_a_size():
    weight, bias = randn(4, 3, 2), randn(4)

    def function(x):
        return F.bilinear(x, x[:, 1:], weight, bias), torch.linalg.multi_dot([x[:, 0], x, x.T])

    check_at_lengths(function, lambda n: [randn(n, 3)])


def test_sizes_that_values_give():
    def function(x):
        return F.one_hot(x), x.unique(dim=-1), torch.unique_consecutive(x, return_counts=True, dim=-1)

    program = export(function, torch.tensor([[0, 1, 2], [1, 1, 0]]))
    assert_agrees(program, function, torch.tensor([[4, 4, 0], [1, 1, 0]]))
