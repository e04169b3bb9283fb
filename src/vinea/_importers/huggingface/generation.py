"""The examples and dims with which a model that generates text is exported with its key-value cache."""

from typing import Any

import numpy as np

from vinea._core.nest import map_nest
from vinea._importers.huggingface.inputs import (
    Adjust,
    Axis,
    Inputs,
    as_tensor,
    decoder_limit,
    free_axes,
    part_of,
)
from vinea._importers.huggingface.tasks import add_main_inputs
from vinea._shapes import Dim, Guard, SymBool
from vinea.errors import ArgumentError, UnsupportedError

_PAST, _NEW = 3, 2


def generation_inputs(model: Any, adjust: Adjust, capacity: int | None) -> tuple[Inputs | None, Inputs]:
    """Return the inputs of the first step, if the model has an encoder to run then, and of every other step.

    With a `capacity` the cache has that fixed size, and otherwise it grows.
    """
    from vinea._importers.torch.cache_objects import require_plain_cache

    require_plain_cache(model)
    decoder = _Decoder(model, adjust, capacity)
    if not model.config.is_encoder_decoder:
        step = Inputs(model.forward, adjust)
        decoder.add_step(step, decoder.first_results({})[decoder.name], None)
        return None, step
    start, step = Inputs(model.forward, adjust), Inputs(model.forward, adjust)
    decoder.add_tokens(start)
    add_main_inputs(start, model, decoder.batch)
    results = decoder.first_results(start.values)
    states = results["encoder_last_hidden_state"]
    # Text keeps its length in the encoder, and its mask. Sound and images come out in steps of their own.
    if "attention_mask" in start.values:
        size = start.axes["attention_mask"].get(1, states.shape[1])
        source = Axis(size, states.shape[1])
        step.values["attention_mask"] = start.values["attention_mask"]
        step.axes["attention_mask"] = start.axes["attention_mask"]
    elif start.axes[model.main_input_name].keys() - {0}:
        source = step.axis(Dim("encoded"), states.shape[1])
    else:
        source = Axis(states.shape[1], states.shape[1])
    step.values["encoder_outputs"] = (states,)
    step.axes["encoder_outputs"] = (free_axes(decoder.batch, source),)
    decoder.add_start(start, results[decoder.name])
    decoder.add_step(step, results[decoder.name], source)
    return start, step


class _Decoder:
    """Adds the tokens, the mask and the cache of a model's decoder."""

    def __init__(self, model: Any, adjust: Adjust, capacity: int | None) -> None:
        from vinea._importers.torch.caches import CACHE_NAMES

        self._model, self._capacity = model, capacity
        self._inputs = inputs = Inputs(model.forward, adjust)
        self._prefix = "decoder_" if model.config.is_encoder_decoder else ""
        self._config = part_of(model.config, "decoder", "text_config")
        names = [name for name in CACHE_NAMES if name in inputs.takes]
        if not model.can_generate() or not names or f"{self._prefix}input_ids" not in inputs.takes:
            raise UnsupportedError(f"{type(model).__name__} does not generate text with a key-value cache")
        self.name = names[0]
        self._limit = decoder_limit(model, self._config)
        if capacity and self._limit and capacity > self._limit:
            raise ArgumentError(f"the capacity is {capacity}, but the model has only {self._limit} positions")
        self.batch = inputs.axis(Dim("batch"), 2)
        self._new = inputs.axis(Dim("new", max=capacity or self._limit), _NEW)
        if capacity and self._new.example > capacity:
            raise ArgumentError(f"the capacity is {capacity}, but new is at least {self._new.example}")

    def first_results(self, others: dict[str, Any]) -> dict[str, Any]:
        """Run the model on a few tokens, and refuse it unless its cache gives what it does without one."""
        import torch

        from vinea._importers.torch.cache_examples import is_within_rounding
        from vinea._importers.torch.calling import Model

        def run(tokens: Any, **kwargs: Any) -> dict[str, Any]:
            kwargs |= others | {f"{self._prefix}input_ids": as_tensor(np.ascontiguousarray(tokens))}
            call = Model(self._model, (), kwargs).bind((), kwargs)
            with torch.no_grad():
                return dict(call(call.arrays))

        tokens = self._inputs.tokens(self._config, self.batch.example, _PAST + _NEW)
        first = run(tokens[:, :_PAST], use_cache=True)
        if not first.get(self.name):
            raise UnsupportedError(f"{type(self._model).__name__} returns no key-value cache")
        found = run(tokens[:, _PAST:], use_cache=True, **{self.name: first[self.name]})
        if not is_within_rounding(found["logits"], run(tokens)["logits"][:, _PAST:]):
            raise UnsupportedError(
                f"{type(self._model).__name__} gives other logits from its cached keys and values than from "
                "the tokens themselves; convert it without a cache"
            )
        return first

    def add_start(self, inputs: Inputs, cache: Any) -> None:
        inputs.values["use_cache"] = True
        if self._capacity:
            self._add_cache(inputs, [layer[:2] for layer in cache], self._capacity, None, length=0)

    def add_step(self, inputs: Inputs, cache: Any, source: Axis | None) -> None:
        self.add_tokens(inputs)
        inputs.values["use_cache"] = True
        batch, new = self.batch, self._new
        slots: Axis | int
        if self._capacity:
            slots, count = self._capacity, min(_PAST, (self._capacity - new.example) // 2)
            self._add_cache(inputs, cache, slots, source, length=count)
        else:
            past = inputs.axis(Dim("past", min=0, max=self._limit and self._limit - 1), _PAST)
            slots, count = Axis(past.size + new.size, past.example + new.example), past.example
            self._add_cache(inputs, cache, past, source, length=None)
            if self._limit and isinstance(fits := slots.size <= self._limit, SymBool):
                inputs.checks.append(Guard(fits, f"the model has {self._limit} positions", None))
        mask = np.ones((batch.example, slots.example if isinstance(slots, Axis) else slots), np.int64)
        # The last row is padded, so that verification sees the mask at work.
        mask[1:][-1:, : min(count, 1)] = 0
        if not self._prefix and "attention_mask" in inputs.takes:
            inputs.add("attention_mask", mask, batch, slots)
        if not self._prefix and "position_ids" in inputs.takes:
            inputs.add("position_ids", mask.cumsum(1)[:, count : count + new.example] - 1, batch, new)

    def add_tokens(self, inputs: Inputs) -> None:
        tokens = inputs.tokens(self._config, self.batch.example, self._new.example)
        inputs.add(f"{self._prefix}input_ids", tokens, self.batch, self._new)

    def _add_cache(
        self, inputs: Inputs, cache: Any, slots: Axis | int, source: Axis | None, length: int | None
    ) -> None:
        count = slots.example if isinstance(slots, Axis) else slots
        own = map_nest(lambda x: x[..., np.arange(count) % _PAST, :], [layer[:2] for layer in cache])
        layers = tuple([(*pair, *layer[2:]) for pair, layer in zip(own, cache, strict=True)])
        axes = [
            [
                free_axes(self.batch, *x.shape[1:-2], source if source and place >= 2 else slots)
                for place, x in enumerate(layer)
            ]
            for layer in layers
        ]
        if length is None:
            inputs.values[self.name], inputs.axes[self.name] = layers, axes
        else:
            inputs.values[self.name] = {"layers": layers, "length": as_tensor(np.array(length, np.int64))}
            inputs.axes[self.name] = {"layers": axes}
