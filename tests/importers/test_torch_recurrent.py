"""PyTorch's recurrent layers convert with a free batch and length."""

import pytest
import torch
from torch import nn

import vinea as vn
from tests.importers.agreement import assert_agrees, randn

pytestmark = pytest.mark.filterwarnings("error:The tensor attribute")


@pytest.mark.parametrize(
    "make",
    [
        lambda: nn.LSTM(4, 3, 2, bias=False, batch_first=True, dropout=0.5, bidirectional=True, proj_size=2),
        lambda: nn.GRU(4, 3, 2, bidirectional=True),
        lambda: nn.RNN(4, 3, nonlinearity="relu"),
    ],
)
@pytest.mark.filterwarnings("ignore:LSTM with projections")
def test_free_batch_and_length(make):
    torch.manual_seed(0)
    model = make().eval()
    program = vn.export(model, (randn(2, 5, 4),), dynamic_shapes=({0: vn.Dim("a"), 1: vn.Dim("b")},))
    for shape in [(1, 1), (3, 7)]:
        assert_agrees(program, model, randn(*shape, 4))


def test_a_given_state_and_no_batch():
    model = nn.LSTM(4, 3)
    state = (randn(1, 3), randn(1, 3, seed=1))
    program = vn.export(model, (randn(5, 4), state), dynamic_shapes=({0: vn.Dim("length")}, None))
    assert_agrees(program, model, randn(2, 4), state)


def test_dropout_between_layers_is_refused():
    with pytest.raises(vn.UnsupportedError, match="training mode"):
        vn.export(nn.GRU(4, 3, 2, dropout=0.5), (randn(2, 1, 4),))
