"""LSTM and GRU layers."""

from typing import Any

import torch

from vinea._backends.torch.backend import kernel
from vinea._backends.torch.tensors import Tensor
from vinea._core.kernel import VIA_FLOAT32
from vinea._core.spec import Spec
from vinea._ops.nn import recurrent
from vinea._shapes import proved


def _is_standard(x: Spec, hx: Any, w_ih: Spec, w_hh: Spec, b_ih: Any, b_hh: Any, *_options: Any) -> bool:
    """Whether there is a batch, something to compute, and both biases or neither."""
    return x.ndim == 3 and proved(x.size * w_hh.size > 0) and (b_ih is None) == (b_hh is None)


def _is_unprojected(*arguments: Any) -> bool:
    *_, w_hr, _, _ = arguments
    return w_hr is None and _is_standard(*arguments)


def _run(
    x: Tensor, hx: Any, count: int, weights: list[Any], batch_first: bool, reverse: bool
) -> tuple[Tensor, ...]:
    """Return the outputs and the last states of a layer that keeps `count` states: 2 for an LSTM, 1 for a GRU."""
    steps = x.transpose(0, 1) if batch_first else x
    steps = steps.flip(0) if reverse else steps
    states = [x.new_zeros((steps.shape[1], weights[1].shape[1]))] * count if hx is None else list(hx)
    # cuDNN rounds float32 to ten bits by default, and the whole-layer kernels cannot be compiled.
    if x.is_cpu and not torch.compiler.is_compiling():
        present = [weight for weight in weights if weight is not None]
        options = (present, len(present) == 4, 1, 0.0, torch.is_grad_enabled(), False, False)
        first = [state[None] for state in states]
        outputs, *last = (
            torch.lstm(steps, first, *options) if count == 2 else torch.gru(steps, *first, *options)
        )
        states = [state[0] for state in last]
    else:
        rows = []
        for step in steps.unbind():
            states = (
                torch.lstm_cell(step, states, *weights)
                if count == 2
                else [torch.gru_cell(step, *states, *weights)]
            )
            rows.append(states[0])
        outputs = torch.stack(rows)
    outputs = outputs.flip(0) if reverse else outputs
    return outputs.transpose(0, 1) if batch_first else outputs, *states


@kernel(recurrent.lstm_layer, via=VIA_FLOAT32, when=_is_unprojected)
def lstm(x: Tensor, hx: Any, *arguments: Any) -> tuple[Tensor, ...]:
    *weights, _, batch_first, reverse = arguments
    return _run(x, hx, 2, weights, batch_first, reverse)


@kernel(recurrent.gru, via=VIA_FLOAT32, when=_is_standard)
def gru(x: Tensor, hx: Any, *arguments: Any) -> tuple[Tensor, ...]:
    *weights, batch_first, reverse = arguments
    return _run(x, None if hx is None else [hx], 1, weights, batch_first, reverse)
