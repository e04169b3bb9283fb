"""A write shows in each tensor that shares its memory, also where no schema says that it does."""

import pytest
import torch
import torch.nn.functional as F
from torch import nn

import vinea as vn
from tests.importers.agreement import assert_agrees, check, check_at_lengths, randn
from vinea._importers.torch import rewriting

VIEWS = {
    "dropout": lambda y: F.dropout(y, 0.5, training=False),
    "feature dropout": lambda y: F.dropout1d(y, 0.5, training=False),
    "type_as": lambda y: y.type_as(y),
    "einsum": lambda y: torch.einsum("ij->ji", y),
    "diagonal einsum": lambda y: torch.einsum("ii->i", y[:, :3]),
    "unsafe_chunk": lambda y: y.unsafe_chunk(2, 1)[1],
}


def test_a_write_through_an_undeclared_view_shows():
    def model(x):
        results = {}
        for name, view in VIEWS.items():
            y = x * 2
            row = y[1]
            results[name] = view(y).add_(1), y, row
        return results

    check(model, randn(3, 4))


def test_a_write_shows_in_an_undeclared_view():
    def model(x):
        y = x * 2
        views = torch.meshgrid(y[0], y[1], indexing="ij"), F.dropout(y, 0.0)
        return y.relu_(), views

    check(model, randn(3, 4))


class Residual(nn.Module):
    def __init__(self):
        super().__init__()
        self.dropout = nn.Dropout()

    def forward(self, x):
        hidden = x.sin()
        out = self.dropout(hidden)
        out += x
        return out * hidden


def test_dropout_that_is_off_gives_back_its_operand():
    model = Residual().eval()
    check_at_lengths(model, lambda n: (randn(n, 2),))
    assert_agrees(vn.export(torch.export.export(model, (randn(2),))), model, randn(2))


def test_a_last_write_after_dropout_needs_no_second_trace(monkeypatch):
    monkeypatch.delattr(rewriting, "_rewritten")
    check(lambda x: F.dropout(x * 2, training=False).add_(x), randn(2))


@pytest.mark.parametrize("start", [0, 1])
def test_as_strided_reads_what_was_written(start):
    def model(x):
        y = x * 2
        part = (y[start:] if start else y).add_(1)
        return part.as_strided((2, 2), (1, 2)), part.as_strided((3, 2), (4, 1), 1)

    check(model, randn(3, 4))
