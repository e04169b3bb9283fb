"""Stacks of recurrent layers, as loops, so that the length of a sequence stays free."""

from functools import partial
from typing import Any

import torch

from vinea._importers.torch.rows.table import row
from vinea._ops.comparison import where
from vinea._ops.control import scan
from vinea._ops.nn.dense import linear
from vinea._ops.nn.rectifiers import relu
from vinea._ops.nn.recurrent import gru, gru_step, lstm, lstm_step
from vinea._ops.shaping import swapaxes
from vinea._ops.slicing import concat, stack
from vinea._ops.transcendental import tanh
from vinea._shapes import require

KINDS = ("lstm", "gru", "rnn_tanh", "rnn_relu")

# PyTorch finds the shapes of its own operators by unrolling them, which fixes the length. This one has a rule.
_LIBRARY = torch.library.Library("vinea", "FRAGMENT")
_LIBRARY.define(
    "recurrent(str kind, Tensor input, Tensor[] hx, Tensor[] params, bool has_biases, int num_layers, "
    "bool bidirectional, bool batch_first, Tensor? mask=None) -> Tensor[]"
)


def _shapes(
    _kind: str,
    x: Any,
    hx: Any,
    _params: Any,
    _biases: bool,
    _layers: int,
    both: bool,
    batch_first: bool,
    _mask: Any = None,
) -> list[Any]:
    length, batch = (x.shape[1], x.shape[0]) if batch_first else x.shape[:2]
    outputs = x.new_empty(length, batch, hx[0].shape[-1] * (1 + both))
    return [outputs.transpose(0, 1) if batch_first else outputs, *[x.new_empty(state.shape) for state in hx]]


torch.library.register_fake("vinea::recurrent", _shapes, lib=_LIBRARY)


def stand_in(
    kind: str,
    x: Any,
    hx: Any,
    params: Any,
    has_biases: bool,
    layers: int,
    dropout: float,
    training: bool,
    bidirectional: bool,
    batch_first: bool,
) -> Any:
    """Take the place of `torch.lstm` and its like in a capture, but not for a packed sequence or with dropout."""
    if not isinstance(has_biases, bool) or (training and dropout):
        return None
    states = list(hx) if kind == "lstm" else [hx]
    return tuple(
        torch.ops.vinea.recurrent(
            kind, x, states, list(params), has_biases, layers, bidirectional, batch_first
        )
    )


@row("vinea::recurrent")
def recurrent(
    kind: str,
    x: Any,
    hx: Any,
    params: Any,
    has_biases: bool,
    layers: int,
    both: bool,
    batch_first: bool,
    mask: Any = None,
) -> tuple[Any, ...]:
    """Outside a `mask` of shape `(length, batch)`, a sequence keeps its state."""
    x = swapaxes(x, 0, 1) if batch_first else x
    require(x.shape[0] > 0, lambda: "a recurrent layer needs a sequence of at least one step")
    directions = 1 + both
    count = len(params) // (layers * directions)
    last = []
    for layer in range(layers):
        outputs = []
        for direction in range(directions):
            place = layer * directions + direction
            weights = params[place * count : (place + 1) * count]
            if not has_biases:
                weights = (*weights[:2], None, None, *weights[2:])
            output, state = _layer(kind, x, [state[place] for state in hx], weights, direction == 1, mask)
            outputs.append(output)
            last.append(state)
        x = concat(outputs, axis=-1) if both else outputs[0]
    return swapaxes(x, 0, 1) if batch_first else x, *[stack(states) for states in zip(*last, strict=True)]


def _layer(
    kind: str, x: Any, start: list[Any], weights: Any, reverse: bool, mask: Any
) -> tuple[Any, tuple[Any, ...]]:
    w_ih, w_hh, b_ih, b_hh, *projection = weights
    w_hr = next(iter(projection), None)
    if kind == "lstm" and mask is None:
        return lstm(x, start, w_ih, w_hh, b_ih, b_hh, w_hr=w_hr, reverse=reverse)
    if kind == "gru" and mask is None:
        outputs, last = gru(x, start[0], w_ih, w_hh, b_ih, b_hh, reverse=reverse)
        return outputs, (last,)

    def advance(state: Any, inputs: Any) -> Any:
        if kind == "lstm":
            return lstm_step(inputs, state, w_hh, b_hh, w_hr)
        if kind == "gru":
            return [gru_step(inputs, state[0], w_hh, b_hh)]
        return [(tanh if kind == "rnn_tanh" else relu)(inputs + linear(state[0], w_hh, b_hh))]

    def step(state: Any, given: Any) -> tuple[Any, Any]:
        inputs, active = given
        new = advance(state, inputs)
        if active is not None:
            new = [where(active[:, None], *pair) for pair in zip(new, state, strict=True)]
        return new, new[0]

    last, outputs = scan(step, start, (linear(x, w_ih, b_ih), mask), reverse=reverse)
    return outputs, tuple(last)


def _pytorchs_own(
    kind: str, x: Any, hx: Any, params: Any, has_biases: bool, layers: int, *options: Any
) -> tuple[Any, ...]:
    # Active dropout has been refused by now.
    _dropout, _training, both, batch_first = options
    return recurrent(kind, x, hx if kind == "lstm" else (hx,), params, has_biases, layers, both, batch_first)


for _kind in KINDS:
    row(f"{_kind}.input")(partial(_pytorchs_own, _kind))
