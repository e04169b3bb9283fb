"""What models are often written with, at free sizes."""

import math

import pytest
import torch
import torch.nn.functional as F

import vinea as vn
from tests.importers.agreement import check, check_at_lengths, export, randn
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


def test_python_floats_from_tensors_keep_their_digits_where_that_shows():
    def function(x):
        count = (x > -9).sum().item()
        # In float32, 90 * 0.7 is 63. In float64 it is a little less.
        return torch.full((1,), math.floor(count * 0.7)), x.double() * (x[0].item() * 0.1) * 1e8 % 1

    check(function, randn(90))


def test_other_python_floats_need_no_float64():
    def function(x):
        count = (x > 0).sum().item()
        return x * (x[0].item() * 0.1), torch.full((1,), math.ceil(count / 4))

    assert "float64" not in str(export(function, randn(9)))


def test_integer_ranges_of_floats_and_rrelu_without_training():
    def function(x):
        bounds = [(0.5, 5, 1.5), (-2.5, 4, 1.5), (3.0, -2.5, -1.0)]
        ranges = [torch.arange(*item, dtype=dtype) for item in bounds for dtype in (torch.int32, torch.int64)]
        return ranges, F.rrelu(x, 0.1, 0.4), F.rrelu(x * 2, inplace=True)

    check(function, randn(6))


def test_frequencies_at_a_free_length():
    def function(x):
        return torch.fft.fftfreq(x.shape[0], 0.5) + x, torch.fft.rfftfreq(x.shape[0], dtype=torch.float64)

    check_at_lengths(function, lambda n: (randn(n),))
