"""What models are often written with, at free sizes."""

import pytest
import torch
import torch.nn.functional as F

import vinea as vn
from tests.importers.agreement import check_at_lengths, export, randn
from vinea._importers.torch import rewriting


def test_these_need_no_second_trace(monkeypatch):
    def function(x):
        places = torch.arange(x.shape[0])
        return (
            [torch.einsum(equation, x, x) for equation in ("nij, nkj -> nik", "...j,...j", "...j,...k->kj")],
            torch.einsum("n...i->n", x),
            torch.einsum("nii,n", x[:, :, :3], x[:, 0, 0]),
            [torch.meshgrid(places, places[0], torch.arange(3), indexing=order) for order in ("ij", "xy")],
            torch.meshgrid(places, indexing="xy"),
            torch.tensor_split(x, [1, -1, 2, 9], dim=-1),
            torch.divide(torch.subtract(torch.multiply(x, 3), x, alpha=2), 0.3, rounding_mode="floor"),
        )

    monkeypatch.setattr(rewriting, "_rewritten", None)
    check_at_lengths(function, lambda n: (randn(n, 3, 4),), lengths=(2, 7))


def in_chunks(x):
    spare = -x.shape[0] % 4
    y = F.pad(x, (0, spare)).reshape(-1, 4).cumsum(1).flatten()
    return y[: x.shape[0]] if spare > 0 else y


def test_padding_that_the_example_does_not_need():
    check_at_lengths(in_chunks, lambda n: (randn(n),), lengths=(2, 4, 9, 12), example=8)


def test_a_branch_on_a_remainder_that_matters_is_refused():
    with pytest.raises(vn.ConstraintError, match="% 4"):
        export(lambda x: x + 1 if x.shape[0] % 4 else x, randn(8), dims=({0: vn.Dim("n", min=2, max=64)},))
