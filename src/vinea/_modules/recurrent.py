"""Recurrent layers."""

from typing import Any, ClassVar

from vinea._modules.initializers import Factory, counted
from vinea._modules.members import require_array
from vinea._modules.module import Module
from vinea._ops.nn import recurrent
from vinea._ops.nn.dropout import as_probability, dropout
from vinea._ops.rules import require_rank
from vinea._ops.slicing import concat, stack
from vinea._shapes import require
from vinea.errors import ArgumentError

_WEIGHTS = ("weight_ih", "weight_hh", "bias_ih", "bias_hh", "weight_hr")


class _Recurrent(Module):
    _gates: ClassVar[int]

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        proj_size: int = 0,
        device: str | None = None,
        dtype: Any = None,
        *,
        key: Any = None,
    ) -> None:
        self.input_size = counted("input_size", input_size)
        self.hidden_size = counted("hidden_size", hidden_size, 1)
        self.num_layers = counted("num_layers", num_layers, 1)
        self.bias, self.batch_first, self.bidirectional = bias, batch_first, bidirectional
        self.dropout, self.proj_size = as_probability(dropout), counted("proj_size", proj_size)
        if proj_size >= hidden_size:
            raise ArgumentError(f"proj_size {proj_size} must be less than hidden_size {hidden_size}")
        rows, emitted, ways = self._gates * hidden_size, proj_size or hidden_size, 1 + bidirectional
        make = Factory(device, dtype, key, len(_WEIGHTS) * num_layers * ways)
        for layer in range(num_layers):
            shapes = [(rows, ways * emitted if layer else input_size), (rows, emitted), (rows,), (rows,)]
            shapes.append((proj_size, hidden_size))
            for reverse in range(ways):
                wanted = (True, True, bias, bias, proj_size > 0)
                for name, shape, present in zip(_names(layer, reverse), shapes, wanted, strict=True):
                    if present:
                        setattr(self, name, make.uniform(shape, hidden_size))

    def _run(self, x: Any, states: tuple[Any, ...] | None) -> tuple[Any, tuple[Any, ...]]:
        """Run every layer and direction. Each of `states` has a first axis that counts those."""
        require_array("input", x)
        require_rank("input", x, 2, 3)
        ways = 1 + self.bidirectional
        for state in states or ():
            self._require_state(state, x.ndim, ways * self.num_layers)
        lasts: list[tuple[Any, ...]] = []
        for layer in range(self.num_layers):
            if layer and self.training and self.dropout:
                x = dropout(x, self.dropout, key=self.next_key())
            outputs = []
            for reverse in range(ways):
                start = None if states is None else [state[len(lasts)] for state in states]
                weights = [getattr(self, name, None) for name in _names(layer, reverse)]
                output, *last = self._layer(x, start, weights, bool(reverse))
                outputs.append(output)
                lasts.append(tuple(last))
            x = concat(outputs, axis=-1) if self.bidirectional else outputs[0]
        return x, tuple([stack(parts) for parts in zip(*lasts, strict=True)])

    def _layer(self, x: Any, start: Any, weights: list[Any], reverse: bool) -> tuple[Any, ...]:
        raise NotImplementedError

    def _require_state(self, state: Any, rank: int, count: int) -> None:
        require_array("hx", state)
        require_rank("hx", state, rank, rank)
        require(
            state.shape[0] == count,
            lambda: f"hx must have {count} rows, one for each layer and direction, but has {state.shape[0]}",
        )


def _names(layer: int, reverse: int) -> list[str]:
    return [f"{name}_l{layer}{'_reverse' if reverse else ''}" for name in _WEIGHTS]


class LSTM(_Recurrent):
    """Layers of `lstm`, with `dropout` between them.

    >>> output, (h, c) = vn.nn.LSTM(4, 6, 2, bidirectional=True)(vn.ones((7, 3, 4)))
    >>> output.shape, h.shape
    ((7, 3, 12), (4, 3, 6))
    """

    _gates = 4

    def forward(self, input: Any, hx: tuple[Any, Any] | None = None) -> tuple[Any, tuple[Any, ...]]:
        """Return the last layer's outputs, and `(h, c)`. Each is `(layers * directions, batch, features)`."""
        if hx is not None and (not isinstance(hx, (tuple, list)) or len(hx) != 2):
            raise ArgumentError("hx must be the pair (h, c), or None")
        return self._run(input, hx)

    def _layer(self, x: Any, start: Any, weights: list[Any], reverse: bool) -> tuple[Any, ...]:
        w_ih, w_hh, b_ih, b_hh, w_hr = weights
        return recurrent.lstm_layer(x, start, w_ih, w_hh, b_ih, b_hh, w_hr, self.batch_first, reverse)


class GRU(_Recurrent):
    """Layers of `gru`, with `dropout` between them."""

    _gates = 3

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        *,
        device: str | None = None,
        dtype: Any = None,
        key: Any = None,
    ) -> None:
        options = (num_layers, bias, batch_first, dropout, bidirectional)
        super().__init__(input_size, hidden_size, *options, device=device, dtype=dtype, key=key)

    def forward(self, input: Any, hx: Any = None) -> tuple[Any, Any]:
        """Return the last layer's outputs, and a state of shape `(layers * directions, batch, features)`."""
        if isinstance(hx, (tuple, list)):
            raise ArgumentError("a GRU's hx is one array, or None")
        output, (last,) = self._run(input, None if hx is None else (hx,))
        return output, last

    def _layer(self, x: Any, start: Any, weights: list[Any], reverse: bool) -> tuple[Any, ...]:
        state = None if start is None else start[0]
        return recurrent.gru(x, state, *weights[:4], batch_first=self.batch_first, reverse=reverse)
