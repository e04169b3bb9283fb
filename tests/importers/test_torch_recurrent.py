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


@pytest.mark.parametrize("kind", [nn.LSTMCell, nn.GRUCell, nn.RNNCell])
def test_cells(kind):
    model = kind(4, 3)
    assert_agrees(vn.export(model, (randn(2, 4),)), model, randn(2, 4, seed=1))


class Packing(nn.Module):
    def __init__(self, layer):
        super().__init__()
        self.layer = layer

    def forward(self, x, lengths, state=None):
        packed = nn.utils.rnn.pack_padded_sequence(x, lengths, batch_first=True, enforce_sorted=False)
        outputs, state = self.layer(packed, state)
        return *nn.utils.rnn.pad_packed_sequence(outputs, batch_first=True, padding_value=-1), state


def test_packed_sequences_with_free_sizes():
    torch.manual_seed(0)
    model, batch = Packing(nn.LSTM(4, 3, 2, bidirectional=True)), vn.Dim("batch")
    dims = ({0: batch, 1: vn.Dim("length")}, {0: batch})
    program = vn.export(model, (randn(2, 5, 4), torch.tensor([3, 5])), dynamic_shapes=dims)
    for length, lengths in [(1, [1]), (7, [2, 6, 1, 6])]:
        assert_agrees(program, model, randn(len(lengths), length, 4), torch.tensor(lengths))
    with pytest.raises(vn.InputError, match="lengths to pack"):
        assert_agrees(program, model, randn(2, 3, 4), torch.tensor([0, 2]))


@pytest.mark.parametrize("kind", [nn.GRU, nn.RNN])
def test_packed_sequences_with_a_given_state(kind):
    model, x, state = Packing(kind(4, 3)), randn(3, 4, 4), randn(1, 3, 3)
    program = vn.export(model, (x, torch.tensor([4, 3, 2]), state))
    assert_agrees(program, model, x, torch.tensor([1, 3, 2]), state)


def test_a_packed_argument_is_refused():
    with pytest.raises(vn.UnsupportedError, match="inside the model"):
        vn.export(nn.GRU(2, 2), (nn.utils.rnn.pack_sequence([randn(3, 2)]),))
