"""One layer of an LSTM or a GRU, with its weights in PyTorch's gate order."""

from collections.abc import Sequence
from typing import Any

from vinea._core.declare import fronts, op
from vinea._core.dtypes import REAL_FLOATING
from vinea._core.parameters import Arrays, ArrayT
from vinea._core.samples import Random, Sample
from vinea._ops.control import scan
from vinea._ops.creation import zeros
from vinea._ops.nn.activations import sigmoid
from vinea._ops.nn.dense import linear
from vinea._ops.rules import require_rank, require_shape
from vinea._ops.shaping import swapaxes
from vinea._ops.slicing import narrow
from vinea._ops.transcendental import tanh
from vinea._shapes import Size
from vinea.errors import ArgumentError, ShapeError

_STATE, _SEQUENCE = Random((2, 3), -1, 1), Random((4, 2, 5), -1, 1)


def _weights(gates: int, state: int = 3) -> list[Random]:
    return [Random((gates * 3, *columns), -1, 1) for columns in ((5,), (state,), (), ())]


@op(
    dtypes=REAL_FLOATING,
    samples=[
        Sample(Random((2, 5), -1, 1), (_STATE, _STATE), *_weights(4)),
        Sample(Random((5,), -1, 1), [Random((3,)), Random((3,))], *_weights(4)[:2]),
        Sample(Random((2, 5), -1, 1), None, *_weights(4)),
        Sample(Random((2, 5)), (_STATE, _STATE), *_weights(3)).raises(ShapeError),
        Sample(Random((1, 5)), (_STATE, _STATE), *_weights(4)).raises(ShapeError),
        Sample(Random((2, 5)), (_STATE,), *_weights(4)).raises(ArgumentError),
    ],
)
def lstm_cell(
    x: ArrayT,
    /,
    hx: Arrays | None,
    w_ih: ArrayT,
    w_hh: ArrayT,
    b_ih: ArrayT | None = None,
    b_hh: ArrayT | None = None,
) -> tuple[ArrayT, ArrayT]:
    """Return the state `(h, c)` that follows `hx`, which is zeros if None.

    `x` is `(batch, features)` or `(features,)`. The weights' rows are the input, forget, cell and output gates.
    """
    require_rank("x", x, 1, 2)
    state = _lstm_state(x.shape[:-1], hx, w_ih, w_hh, (b_ih, b_hh), None)
    return lstm_step(linear(x, w_ih, b_ih), state, w_hh, b_hh, None)


@op(
    dtypes=REAL_FLOATING,
    samples=[
        Sample(Random((2, 5), -1, 1), _STATE, *_weights(3)),
        Sample(Random((5,), -1, 1), None, *_weights(3)[:2]),
        Sample(Random((2, 5)), _STATE, *_weights(4)).raises(ShapeError),
        Sample(Random((2, 4)), _STATE, *_weights(3)).raises(ShapeError),
    ],
)
def gru_cell(
    x: ArrayT,
    /,
    hx: ArrayT | None,
    w_ih: ArrayT,
    w_hh: ArrayT,
    b_ih: ArrayT | None = None,
    b_hh: ArrayT | None = None,
) -> ArrayT:
    """Return the state that follows `hx`, which is zeros if None.

    `x` is `(batch, features)` or `(features,)`. The weights' rows are the reset, update and new gates.
    """
    require_rank("x", x, 1, 2)
    state = _gru_state(x.shape[:-1], hx, w_ih, w_hh, (b_ih, b_hh))
    return gru_step(linear(x, w_ih, b_ih), state, w_hh, b_hh)


@op(
    name="lstm",
    dtypes=REAL_FLOATING,
    samples=[
        Sample(_SEQUENCE, (_STATE, _STATE), *_weights(4), None, False, False),
        Sample(_SEQUENCE, None, *_weights(4)[:2], None, None, None, True, True),
        Sample(Random((4, 5), -1, 1), None, *_weights(4, 2), Random((2, 3), -1, 1), True, False),
        Sample(_SEQUENCE, (_STATE, _STATE), *_weights(4), None, True, False).raises(ShapeError),
    ],
)
def lstm_layer(
    x: ArrayT,
    /,
    hx: Arrays | None,
    w_ih: ArrayT,
    w_hh: ArrayT,
    b_ih: ArrayT | None,
    b_hh: ArrayT | None,
    w_hr: ArrayT | None,
    batch_first: bool,
    reverse: bool,
) -> tuple[ArrayT, ArrayT, ArrayT]:
    """`lstm` with its results in one tuple."""
    steps = _time_first(x, batch_first)

    def step(state: Any, inputs: ArrayT) -> tuple[Any, ArrayT]:
        state = lstm_step(inputs, state, w_hh, b_hh, w_hr)
        return state, state[0]

    start = _lstm_state(steps.shape[1:-1], hx, w_ih, w_hh, (b_ih, b_hh), w_hr)
    (hidden, cell), outputs = scan(step, start, linear(steps, w_ih, b_ih), reverse=reverse)
    return _time_first(outputs, batch_first), hidden, cell


@fronts(lstm_layer)
def lstm(
    input: ArrayT,
    hx: Sequence[ArrayT] | None,
    w_ih: ArrayT,
    w_hh: ArrayT,
    b_ih: ArrayT | None = None,
    b_hh: ArrayT | None = None,
    *,
    w_hr: ArrayT | None = None,
    batch_first: bool = False,
    reverse: bool = False,
) -> tuple[ArrayT, tuple[ArrayT, ArrayT]]:
    """Run `lstm_cell` along a sequence. Return every `h`, and the last state `(h, c)`.

    `input` is `(length, batch, features)`, with the first two swapped if `batch_first`, or `(length, features)`.
    A state has no axis for layers. `w_hr` projects each `h`. With `reverse` the run starts from the end,
    as the second half of a bidirectional layer does.
    """
    outputs, hidden, cell = lstm_layer(input, hx, w_ih, w_hh, b_ih, b_hh, w_hr, batch_first, reverse)
    return outputs, (hidden, cell)


@op(
    dtypes=REAL_FLOATING,
    samples=[
        Sample(_SEQUENCE, _STATE, *_weights(3)),
        Sample(_SEQUENCE, None, *_weights(3)[:2], batch_first=True, reverse=True),
        Sample(Random((4, 5), -1, 1), Random((3,), -1, 1), *_weights(3)),
        Sample(Random((5,)), None, *_weights(3)).raises(ShapeError),
    ],
)
def gru(
    x: ArrayT,
    /,
    hx: ArrayT | None,
    w_ih: ArrayT,
    w_hh: ArrayT,
    b_ih: ArrayT | None = None,
    b_hh: ArrayT | None = None,
    *,
    batch_first: bool = False,
    reverse: bool = False,
) -> tuple[ArrayT, ArrayT]:
    """Run `gru_cell` along a sequence. Return every state, and the last. The axes and options are those of `lstm`."""
    steps = _time_first(x, batch_first)

    def step(state: ArrayT, inputs: ArrayT) -> tuple[ArrayT, ArrayT]:
        state = gru_step(inputs, state, w_hh, b_hh)
        return state, state

    start = _gru_state(steps.shape[1:-1], hx, w_ih, w_hh, (b_ih, b_hh))
    last, outputs = scan(step, start, linear(steps, w_ih, b_ih), reverse=reverse)
    return _time_first(outputs, batch_first), last


def lstm_step(inputs: ArrayT, state: Any, w_hh: ArrayT, b_hh: ArrayT, w_hr: ArrayT) -> tuple[ArrayT, ArrayT]:
    hidden, cell = state
    admit, forget, candidate, emit = _gates(inputs + linear(hidden, w_hh, b_hh), 4)
    cell = sigmoid(forget) * cell + sigmoid(admit) * tanh(candidate)
    hidden = sigmoid(emit) * tanh(cell)
    return hidden if w_hr is None else linear(hidden, w_hr), cell


def gru_step(inputs: ArrayT, state: ArrayT, w_hh: ArrayT, b_hh: ArrayT) -> ArrayT:
    reset, update, new = _gates(inputs, 3)
    own_reset, own_update, own_new = _gates(linear(state, w_hh, b_hh), 3)
    candidate = tanh(new + sigmoid(reset + own_reset) * own_new)
    return candidate + sigmoid(update + own_update) * (state - candidate)


def _gates(x: ArrayT, count: int) -> list[ArrayT]:
    size = x.shape[-1] // count
    return [narrow(x, x.ndim - 1, gate * size, (gate + 1) * size) for gate in range(count)]


def _time_first(x: ArrayT, batch_first: bool) -> ArrayT:
    require_rank("x", x, 2, 3)
    return swapaxes(x, 0, 1) if batch_first and x.ndim == 3 else x


def _lstm_state(
    batch: Any, hx: Any, w_ih: ArrayT, w_hh: ArrayT, biases: Any, w_hr: ArrayT
) -> tuple[ArrayT, ArrayT]:
    """Check the weights against each other, and return the state to start from."""
    if hx is not None and len(hx) != 2:
        raise ArgumentError(f"hx must be the pair (h, c) or None, but has {len(hx)} arrays")
    require_rank("w_hh", w_hh, 2, 2)
    hidden_size = cell_size = w_hh.shape[1]
    if w_hr is not None:
        cell_size = w_hh.shape[0] // 4
        require_shape("w_hr", w_hr, (hidden_size, cell_size))
    _require_rows(4 * cell_size, w_ih, w_hh, biases)
    hidden, cell = (None, None) if hx is None else hx
    return _start("h", hidden, (*batch, hidden_size), w_hh), _start("c", cell, (*batch, cell_size), w_hh)


def _gru_state(batch: Any, hx: ArrayT, w_ih: ArrayT, w_hh: ArrayT, biases: Any) -> ArrayT:
    require_rank("w_hh", w_hh, 2, 2)
    _require_rows(3 * w_hh.shape[1], w_ih, w_hh, biases)
    return _start("hx", hx, (*batch, w_hh.shape[1]), w_hh)


def _require_rows(rows: Size, w_ih: ArrayT, w_hh: ArrayT, biases: Any) -> None:
    require_rank("w_ih", w_ih, 2, 2)
    require_shape("w_hh", w_hh, (rows, w_hh.shape[1]))
    require_shape("w_ih", w_ih, (rows, w_ih.shape[1]))
    for name, bias in zip(("b_ih", "b_hh"), biases, strict=True):
        if bias is not None:
            require_shape(name, bias, (rows,))


def _start(name: str, given: ArrayT, shape: tuple[Size, ...], like: ArrayT) -> ArrayT:
    if given is None:
        return zeros(shape, dtype=like.dtype)
    require_shape(name, given, shape)
    return given
