"""Loads a Hugging Face checkpoint, and chooses example inputs and dims from its config."""

import inspect
import os
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from vinea._core.backend import NumpyArray
from vinea._core.registry import get_backend
from vinea._shapes import Dim, Size
from vinea.errors import ArgumentError, BackendError, UnsupportedError, VineaError

#: Takes a dim as the config suggests it, and returns it with the range that the user wants.
Adjust = Callable[[Dim], Dim]

_MODEL_ID = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?", re.ASCII)
_IMAGE_SIDE = 224
_WRITE_A_FUNCTION = "write a function that returns the model and example arguments, and give file.py:function"


def model_name(reference: str) -> str:
    """Return a model's id, or its folder's name without the path to it."""
    if os.path.isdir(reference):
        if not os.path.isfile(os.path.join(reference, "config.json")):
            raise ArgumentError(f"the folder {reference!r} has no config.json; save_pretrained writes one")
        return os.path.basename(os.path.abspath(reference))
    if os.path.exists(reference) or not _MODEL_ID.fullmatch(reference):
        raise ArgumentError(f"{reference!r} is not a model's folder, a Hugging Face id or file.py:function")
    return reference


def load_model(reference: str) -> Any:
    """Return the checkpoint's own architecture, head included, in float32. None of its code is run."""
    transformers = _transformers()
    try:
        config = transformers.AutoConfig.from_pretrained(reference, trust_remote_code=False)
        model, loading = _architecture(transformers, config).from_pretrained(
            reference, config=config, dtype="float32", trust_remote_code=False, output_loading_info=True
        )
    except VineaError:
        raise
    except Exception as error:
        # The hub, the config's validators and each reader of weights have errors of their own.
        if "trust_remote_code" in str(error):
            raise UnsupportedError(
                f"{reference!r} needs code of its own, which Vinea never runs. If you trust it, {_WRITE_A_FUNCTION}"
            ) from error
        raise ArgumentError(f"cannot load the model {reference!r}: {error}") from error
    if missing := sorted(loading["missing_keys"]):
        raise ArgumentError(
            f"the checkpoint lacks {len(missing)} weights of {type(model).__name__}, such as {missing[0]!r}, "
            f"so they would be random; correct `architectures` in its config.json, or {_WRITE_A_FUNCTION}"
        )
    return model.eval()


def example_inputs(model: Any, adjust: Adjust) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return keyword arguments that suit the model's kind of task, and their `dynamic_shapes`."""
    config, main = model.config, model.main_input_name
    takes = list(inspect.signature(model.forward).parameters)
    if main not in ("input_ids", "pixel_values") or {"input_ids", "pixel_values"} <= set(takes):
        raise UnsupportedError(
            f"example inputs can be chosen for a model of text or of images, but {type(model).__name__} takes "
            f"{', '.join(takes[:3])} and so on; {_WRITE_A_FUNCTION}"
        )
    inputs = _Inputs(adjust)
    batch = inputs.axis(Dim("batch"), 2)
    if main == "pixel_values":
        _add_image(inputs, getattr(config, "encoder", config), batch)
    else:
        _add_text(inputs, model, takes, batch)
    if _needs_decoder_inputs(model, takes):
        text = getattr(config, "decoder", config)
        length = inputs.axis(Dim("decoder_length", max=_position_limit(model, text)), 5)
        inputs.add("decoder_input_ids", inputs.tokens(text, batch, length), batch, length)
    from_numpy = get_backend("torch").from_numpy
    names = [name for name in takes if name in inputs.arrays]
    return {name: from_numpy(inputs.arrays[name]) for name in names}, {
        name: inputs.axes[name] for name in names
    }


#: An axis as it is declared, and its size in the example.
_Axis = tuple[Size, int]


class _Inputs:
    def __init__(self, adjust: Adjust) -> None:
        self.arrays: dict[str, NumpyArray] = {}
        self.axes: dict[str, dict[int, Size]] = {}
        self.generator = np.random.default_rng(0)
        self._adjust = adjust

    def axis(self, suggested: Dim, preferred: int) -> _Axis:
        dim = self._adjust(suggested)
        example = int(min(max(preferred, dim.min), dim.bounds[1]))
        return (example if dim.min == dim.max else dim), example

    def add(self, name: str, array: NumpyArray, *axes: _Axis) -> None:
        self.arrays[name] = array
        self.axes[name] = {place: size for place, (size, _) in enumerate(axes) if isinstance(size, Dim)}

    def tokens(self, config: Any, batch: _Axis, length: _Axis) -> NumpyArray:
        ordinary = np.setdiff1d(np.arange(config.vocab_size), [_padding_token(config)])
        return self.generator.choice(ordinary, (batch[1], length[1])).astype(np.int64)


def _add_text(inputs: _Inputs, model: Any, takes: list[str], batch: _Axis) -> None:
    config = getattr(model.config, "encoder", model.config)
    length = inputs.axis(Dim("length", max=_position_limit(model, config)), 11)
    tokens, places = inputs.tokens(config, batch, length), np.arange(length[1])
    # The last row is padded, so that verification sees the mask at work.
    mask = np.ones_like(tokens)
    mask[-1:, length[1] - length[1] // 3 :] = 0
    inputs.add("input_ids", np.where(mask, tokens, _padding_token(config)), batch, length)
    if "attention_mask" in takes:
        inputs.add("attention_mask", mask, batch, length)
    if "token_type_ids" in takes and (getattr(config, "type_vocab_size", None) or 0) > 1:
        inputs.add("token_type_ids", mask * (places > length[1] // 2), batch, length)


def _add_image(inputs: _Inputs, config: Any, batch: _Axis) -> None:
    size = getattr(config, "image_size", None) or _IMAGE_SIDE
    sides = size if isinstance(size, (tuple, list)) else (size, size)
    channels = getattr(config, "num_channels", None) or 3
    axes = [batch, (channels, channels)]
    for name, side in zip(("height", "width"), sides[-2:], strict=True):
        axes.append(inputs.axis(Dim(name, min=side, max=side), side))
    pixels = inputs.generator.standard_normal([example for _, example in axes], np.float32)
    inputs.add("pixel_values", pixels, *axes)


def _needs_decoder_inputs(model: Any, takes: list[str]) -> bool:
    """A head that classifies or picks a span feeds its own decoder."""
    is_bare = model.base_model is model or model.can_generate()
    return "decoder_input_ids" in takes and bool(model.config.is_encoder_decoder) and is_bare


def _padding_token(config: Any) -> int:
    token = getattr(config, "pad_token_id", None)
    return token if isinstance(token, int) and 0 <= token < config.vocab_size else 0


def _position_limit(model: Any, config: Any) -> int | None:
    limit = getattr(config, "max_position_embeddings", None)
    if not isinstance(limit, int) or limit < 1:
        return None
    for name, module in model.named_modules():
        padding = getattr(module, "padding_idx", None)
        # A table of positions that has a row for padding counts from the row after it.
        if name.endswith("position_embeddings") and padding is not None and module.num_embeddings == limit:
            return int(limit - padding - 1)
    return limit


def _architecture(transformers: Any, config: Any) -> Any:
    if not config.architectures:
        return transformers.AutoModel
    name = str(config.architectures[0])
    found = getattr(transformers, name, None)
    if not isinstance(found, type) or not issubclass(found, transformers.PreTrainedModel):
        raise UnsupportedError(
            f"transformers {transformers.__version__} has no architecture {name!r}; upgrade it, or {_WRITE_A_FUNCTION}"
        )
    return found


def _transformers() -> Any:
    try:
        import torch  # noqa: F401
        import transformers
    except ImportError as error:
        raise BackendError(
            f"a Hugging Face model needs transformers and PyTorch ({error}). "
            "Install them with: pip install transformers torch"
        ) from error
    return transformers
