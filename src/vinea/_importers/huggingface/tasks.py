"""Chooses a model's example inputs and dims. Its config suggests shapes, and trial runs say which are free."""

import bisect
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from vinea._core.backend import NumpyArray
from vinea._importers.huggingface.inputs import (
    Adjust,
    Axis,
    Inputs,
    as_tensor,
    decoder_limit,
    free_axes,
    padding_token,
    part_of,
    position_limit,
    setting,
)
from vinea._importers.huggingface.loading import WRITE_A_FUNCTION
from vinea._shapes import Dim
from vinea.errors import UnsupportedError

#: The dims that trial runs found free. That is no proof, so export may narrow or fix them.
TENTATIVE_DIMS = ("height", "width", "samples", "frames")

_IMAGE_SIDE = 224
_SMALL_SIDE = 32
_LARGEST_SIDE = 4096
_SAMPLES = 4000
_FRAMES = 50
_INTERPOLATE = "interpolate_pos_encoding"


def own_image_size(model: Any) -> dict[str, int]:
    """Return the height and the width that the model was trained on."""
    config = part_of(part_of(model.config, "encoder"), "vision_config")
    return dict(zip(("height", "width"), _sides(config), strict=True))


def example_inputs(model: Any, adjust: Adjust) -> Inputs:
    """Return keyword arguments that suit the model's kind of task."""
    inputs = Inputs(model.forward, adjust)
    batch = inputs.axis(Dim("batch"), 2)
    if _needs_decoder_inputs(model, inputs.takes):
        config = part_of(model.config, "decoder")
        length = inputs.axis(Dim("decoder_length", max=decoder_limit(model, config)), 5)
        inputs.add("decoder_input_ids", inputs.tokens(config, batch.example, length.example), batch, length)
    add_main_inputs(inputs, model, batch)
    return inputs


def add_main_inputs(inputs: Inputs, model: Any, batch: Axis) -> None:
    """Add the text, the image or the sound that the model reads."""
    config, main = part_of(model.config, "encoder"), model.main_input_name
    has_both = {"input_ids", "pixel_values"} <= set(inputs.takes)
    if (
        has_both
        and {"text_config", "vision_config"} <= config.sub_configs.keys()
        and not model.can_generate()
    ):
        _add_text(inputs, model, config.text_config, batch)
        _add_image(inputs, model, config.vision_config, inputs.axis(Dim("images"), 3))
    elif has_both or main not in inputs.takes:
        raise _unknown_task(model, inputs)
    elif main == "input_ids":
        _add_text(inputs, model, part_of(config, "text_config"), batch)
    elif main == "pixel_values":
        _add_image(inputs, model, part_of(config, "vision_config"), batch)
    elif main in ("input_values", "input_features"):
        _add_sound(inputs, model, part_of(config, "encoder_config", "audio_config"), batch)
    else:
        raise _unknown_task(model, inputs)


def _add_text(inputs: Inputs, model: Any, config: Any, batch: Axis) -> None:
    if not setting(config, "vocab_size"):
        raise _unknown_task(model, inputs)
    limit = position_limit(model, config, "max_encoder_position_embeddings")
    length = inputs.axis(Dim("length", max=limit), 11)
    count = length.example
    tokens = inputs.tokens(config, batch.example, count)
    mask = _padded_mask(batch.example, count)
    inputs.add("input_ids", np.where(mask, tokens, padding_token(config)), batch, length)
    if "attention_mask" in inputs.takes:
        inputs.add("attention_mask", mask, batch, length)
    if "token_type_ids" in inputs.takes and (setting(config, "type_vocab_size") or 0) > 1:
        inputs.add("token_type_ids", mask * (np.arange(count) > count // 2), batch, length)


def _padded_mask(batch: int, count: int) -> NumpyArray:
    """The last row is padded, so that verification sees the mask at work."""
    mask = np.ones((batch, count), np.int64)
    mask[-1:, count - count // 3 :] = 0
    return mask


def _sides(config: Any) -> tuple[int, ...]:
    size = setting(config, "image_size") or _IMAGE_SIDE
    return tuple(size[-2:]) if isinstance(size, (tuple, list)) else (size, size)


def _add_image(inputs: Inputs, model: Any, config: Any, batch: Axis) -> None:
    sides = _sides(config)
    channels = setting(config, "num_channels") or 3
    trials = _Trials(model, inputs, "pixel_values")
    usual = min(*sides, _IMAGE_SIDE)
    odd = channels, _odd(usual * 5 // 4), _odd(usual * 3 // 2 + 3)
    # A model that takes another route at odd sizes, as to pad them, branches in Python. Its first run
    # is not compared, since that may also set things up.
    if trials.runs(*odd) and trials.route(*odd) == trials.route(channels, usual, 2 * usual):
        least = _least(lambda side: trials.runs(channels, side, side), min(usual, _SMALL_SIDE), usual)
        dims = [Dim(name, min=least, max=max(_LARGEST_SIDE, *sides)) for name in ("height", "width")]
        # Unequal sides, since models take shortcuts at the size that they were trained on.
        axes = [inputs.axis(dims[0], usual), inputs.axis(dims[1], usual * 5 // 4)]
    elif trials.runs(channels, *sides):
        pairs = zip(("height", "width"), sides, strict=True)
        axes = [inputs.axis(Dim(name, min=side, max=side), side) for name, side in pairs]
        is_own_size = not free_axes(*axes) and sides == tuple([axis.example for axis in axes])
        if not is_own_size and _INTERPOLATE in inputs.takes:
            inputs.values[_INTERPOLATE] = True
    else:
        raise trials.refusal()
    inputs.add_noise("pixel_values", batch, channels, *axes)


def _add_sound(inputs: Inputs, model: Any, config: Any, batch: Axis) -> None:
    main = model.main_input_name
    trials = _Trials(model, inputs, main)
    for name, before, count, after in _sound_layouts(config, main):

        def runs(count: int, before: Any = before, after: Any = after) -> bool:
            return trials.runs(*before, count, *after)

        if runs(count):
            is_free = runs(_odd(count * 2 // 3))
            dim = Dim(name, min=_least(runs, 1, count)) if is_free else Dim(name, min=count, max=count)
            time = inputs.axis(dim, count)
            inputs.add_noise(main, batch, *before, time, *after)
            # Waveform models that normalise by layer were trained with a mask, and the others without.
            if setting(config, "feat_extract_norm") == "layer" and _masks_samples(model, inputs):
                inputs.add("attention_mask", _padded_mask(batch.example, time.example), batch, time)
            return
    raise trials.refusal()


def _masks_samples(model: Any, inputs: Inputs) -> bool:
    return "attention_mask" in inputs.takes and not model.config.is_encoder_decoder


def _sound_layouts(config: Any, main: str) -> Iterator[tuple[str, tuple[int, ...], int, tuple[int, ...]]]:
    """Yield the likely shapes of one clip: the name of its time axis, the sizes before it, its own, those after."""
    if main == "input_values":
        yield "samples", (), _SAMPLES, ()
        yield "samples", (setting(config, "audio_channels") or 1,), _SAMPLES, ()
    features = setting(config, "num_mel_bins", "input_feat_per_channel", "feature_projection_input_dim")
    # A fixed window has two frames for each position, or a length of its own.
    windows = [2 * (setting(config, "max_source_positions") or 0), setting(config, "max_length")]
    for count in filter(None, [_FRAMES, *windows] if features else []):
        yield "frames", (), count, (features,)
        yield "frames", (features,), count, ()


class _Trials:
    """Runs a model with the inputs so far, and noise for one more."""

    def __init__(self, model: Any, inputs: Inputs, name: str) -> None:
        self._model, self._inputs, self._name = model, inputs, name
        self._failure = ""

    def runs(self, *shape: int) -> bool:
        return self.route(*shape) is not None

    def route(self, *shape: int) -> list[Any] | None:
        """Return the functions of PyTorch's that the model calls, or None if it refuses this shape."""
        import torch

        called = []

        class Noting(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
            def __torch_function__(
                self, function: Any, _types: Any, args: Any = (), kwargs: Any = None
            ) -> Any:
                called.append(function)
                return function(*args, **kwargs or {})

        others = {name: tensor[:1] for name, tensor in self._inputs.values.items()}
        try:
            with torch.no_grad(), Noting():
                self._model(**others, **{self._name: as_tensor(self._inputs.noise(1, *shape))})
        except Exception as error:
            # Models refuse a shape with errors of every kind.
            cause = str(error).strip().partition("\n")[0]
            self._failure = f" (at {[1, *shape]}, {type(error).__name__}: {cause})"
            return None
        return called

    def refusal(self) -> UnsupportedError:
        return UnsupportedError(
            f"{type(self._model).__name__} runs on no {self._name} that its config suggests{self._failure}; "
            f"{WRITE_A_FUNCTION}"
        )


def _least(runs: Callable[[int], bool], low: int, high: int) -> int:
    """Return the least size from `low` at which a model runs, given that it runs at `high`."""
    return low if runs(low) else bisect.bisect_left(range(high), True, low + 1, high, key=runs)


def _odd(size: int) -> int:
    return size | 1


def _needs_decoder_inputs(model: Any, takes: list[str]) -> bool:
    """A head that classifies or picks a span feeds its own decoder."""
    is_bare = model.base_model is model or model.can_generate()
    has_tokens = setting(part_of(model.config, "decoder"), "vocab_size")
    return bool("decoder_input_ids" in takes and model.config.is_encoder_decoder and is_bare and has_tokens)


def _unknown_task(model: Any, inputs: Inputs) -> UnsupportedError:
    return UnsupportedError(
        f"example inputs can be chosen for a model of text, images or sound, but {type(model).__name__} takes "
        f"{', '.join(inputs.takes[:3])} and so on; {WRITE_A_FUNCTION}"
    )
