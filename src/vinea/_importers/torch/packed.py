"""Packed sequences. PyTorch's own code reads their lengths in Python, which a capture cannot follow."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

import torch
from torch.nn.utils.rnn import PackedSequence

from vinea._importers.patching import patched
from vinea._importers.torch.autocast import refuse_recurrent_layer
from vinea.errors import UnsupportedError


class _Layout(NamedTuple):
    batch_sizes: Any
    lengths: Any
    #: Which places of the padded `(length, batch)` hold a step.
    mask: Any


@contextmanager
def packing_by_masks() -> Iterator[None]:
    """Let a model pack sequences, run recurrent layers on them and pad them again, with lengths from data."""
    packer = _Packer()
    with ExitStack() as stack:
        for name, function in {
            "_pack_padded_sequence": packer.pack,
            "_pad_packed_sequence": packer.pad,
        }.items():
            stack.enter_context(patched(torch._VF, name, function))
        for kind in (torch.nn.RNN, torch.nn.LSTM, torch.nn.GRU):
            stack.enter_context(patched(kind, "forward", packer.wrapping(kind.forward)))
        yield


class _Packer:
    def __init__(self) -> None:
        self._layouts: list[_Layout] = []

    def pack(self, x: Any, lengths: Any, batch_first: bool) -> tuple[Any, Any]:
        x = x.transpose(0, 1) if batch_first else x
        torch._check(lengths.shape[0] == x.shape[1])
        fits = (
            (lengths > 0) & (lengths <= x.shape[0]) & (lengths == lengths.sort(descending=True).values)
        ).all()
        torch._assert_async(
            fits, "the lengths to pack must be from 1 to the padded length, and with enforce_sorted, decrease"
        )
        longest = lengths.max().item()
        torch._check(longest >= 1)
        torch._check(longest <= x.shape[0])
        mask = torch.arange(x.shape[0])[:, None] < lengths
        layout = _Layout(mask.sum(1)[:longest], lengths, mask.to(x.device))
        self._layouts.append(layout)
        return x[layout.mask], layout.batch_sizes

    def pad(
        self, data: Any, batch_sizes: Any, batch_first: bool, value: float, length: Any
    ) -> tuple[Any, Any]:
        layout = self._layout(batch_sizes)
        steps = torch.arange(length, device=data.device)
        mask = steps[:, None] < layout.lengths.to(data.device)
        padded = _unpacked(data, mask, value)
        return padded.transpose(0, 1) if batch_first else padded, layout.lengths.clone()

    def wrapping(self, original: Callable[..., Any]) -> Callable[..., Any]:
        def forward(layer: Any, input: Any, hx: Any = None) -> Any:
            if isinstance(input, PackedSequence):
                return self._recurrent(layer, input, hx)
            return original(layer, input, hx)

        return forward

    def _recurrent(self, layer: Any, packed: Any, hx: Any) -> Any:
        if layer.training and layer.dropout:
            raise UnsupportedError(
                "the model is in training mode, with active dropout; call model.eval() first"
            )
        mask, is_lstm = self._layout(packed.batch_sizes).mask, layer.mode == "LSTM"
        refuse_recurrent_layer(mask.device)
        x = _unpacked(packed.data, mask, 0)
        if hx is None:
            widths = [layer.proj_size or layer.hidden_size, layer.hidden_size][: 1 + is_lstm]
            count = layer.num_layers * (1 + layer.bidirectional)
            states = [x.new_zeros(count, x.shape[1], width) for width in widths]
        else:
            states = [_reordered(state, packed.sorted_indices) for state in (hx if is_lstm else [hx])]
        weights = [getattr(layer, name) for name in layer._flat_weights_names]
        options = layer.bias, layer.num_layers, layer.bidirectional, False
        outputs, *last = torch.ops.vinea.recurrent(layer.mode.lower(), x, states, weights, *options, mask)
        last = [_reordered(state, packed.unsorted_indices) for state in last]
        return packed._replace(data=outputs[mask]), tuple(last) if is_lstm else last[0]

    def _layout(self, batch_sizes: Any) -> _Layout:
        for layout in self._layouts:
            if layout.batch_sizes is batch_sizes:
                return layout
        raise packed_outside()


def packed_outside() -> UnsupportedError:
    return UnsupportedError(
        "a packed sequence must be made inside the model, by pack_padded_sequence; "
        "take the padded batch and its lengths as arguments"
    )


def _unpacked(data: Any, mask: Any, value: float) -> Any:
    rows = data[mask.flatten().cumsum(0).view_as(mask) - 1]
    return rows.masked_fill(~mask[(..., *[None] * (data.ndim - 1))], value)


def _reordered(state: Any, order: Any) -> Any:
    return state if order is None else state.index_select(1, order)
