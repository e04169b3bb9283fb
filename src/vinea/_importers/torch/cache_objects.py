"""Hugging Face's cache objects as plain nests, and back.

A growing cache is a tuple with each layer's keys and values, followed by those of its cross-attention
once they are known. A cache of fixed capacity is a dict of such `layers` and the `length` in use.
Both keep every token, also where attention has a window: the model's mask applies that.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from transformers import cache_utils as hf

from vinea._importers.torch.caches import CrossLayer, Layer, is_transformer
from vinea.errors import ArgumentError, UnsupportedError

_GROWING = (hf.DynamicLayer, hf.DynamicSlidingWindowLayer)
_STATIC = (hf.StaticLayer, hf.StaticSlidingWindowLayer)


class _FixedLayer(hf.DynamicLayer):  # type: ignore[misc]
    """Puts new tokens after the `length` in use. It makes new tensors, since a program writes to no input."""

    is_compileable = True
    keys: Any
    values: Any

    def __init__(self, length: Any) -> None:
        super().__init__()
        self.length = length

    def update(self, keys: Any, values: Any, *_args: Any, **_kwargs: Any) -> tuple[Any, Any]:
        places = torch.arange(keys.shape[-2], device=keys.device) + self.length
        torch._assert_async(self.length >= 0, "the cache's length is negative")
        self.length = self.length + keys.shape[-2]
        torch._assert_async(
            self.length <= self.get_max_length(),
            "the cache is full: its length and the new tokens together exceed its capacity",
        )
        self.keys = self.keys.index_copy(2, places, keys)
        self.values = self.values.index_copy(2, places, values)
        return self.keys, self.values

    def get_mask_sizes(self, _query_length: Any) -> tuple[Any, int]:
        return self.get_max_length(), 0

    def get_seq_length(self) -> Any:
        # Models may add to it in place.
        return self.length.clone()

    def get_max_length(self) -> Any:
        return self.keys.shape[-2]


def as_nest(cache: Any) -> Any:
    """Return all that a cache holds, or refuse one that holds more than keys and values."""
    own, cross = halves(cache)
    layers = [(layer.keys, layer.values) for layer in own]
    if any(layer.keys is not None for layer in cross):
        layers = [(*pair, layer.keys, layer.values) for pair, layer in zip(layers, cross, strict=False)]
    if any(array is None for layer in layers for array in layer) or len(layers) != len(own):
        raise UnsupportedError("only some layers of the cache hold keys and values, so it cannot be carried")
    for layer in own:
        if layer.is_sliding and layer.get_seq_length() > layer.keys.shape[-2]:
            raise UnsupportedError(
                "the cache's sliding window has dropped old tokens, and a program's cache keeps them all; "
                "start from DynamicCache() with no config, or from fewer tokens than the window"
            )
    if not own or type(own[0]) in _GROWING:
        return tuple(layers)
    if any(layer.keys.shape[-2] != own[0].keys.shape[-2] for layer in own):
        raise UnsupportedError(
            "the cache's layers differ in capacity; give a StaticCache that is still empty"
        )
    return {"layers": tuple(layers), "length": torch.as_tensor(own[0].get_seq_length())}


def halves(cache: Any) -> tuple[list[Any], list[Any]]:
    """Return the layers of self-attention and of cross-attention."""
    if type(cache) is hf.EncoderDecoderCache:
        return halves(cache.self_attention_cache)[0], halves(cache.cross_attention_cache)[0]
    if type(cache) not in (hf.Cache, hf.DynamicCache, hf.StaticCache):
        raise _other_state(f"a {type(cache).__name__}")
    for layer in cache.layers:
        if type(layer) not in (*_GROWING, *_STATIC, _FixedLayer):
            raise _other_state(f"a cache with a {type(layer).__name__}")
    return cache.layers, []


def as_object(nest: Any, model: Any, has_encoder: bool) -> Any:
    """Return the cache that a nest stands for, to be given to `model`."""
    require_plain_cache(model)
    layers, length = parts(nest)
    own = _filled([layer[:2] for layer in layers], length)
    cross = _filled([layer[2:] for layer in layers if layer[2:]], None)
    return hf.EncoderDecoderCache(own, cross) if has_encoder or cross.layers else own


def parts(nest: Any) -> tuple[Any, Any]:
    """Return a nest's layers, and its length if it has a fixed capacity."""
    is_fixed = isinstance(nest, Mapping)
    layers, length = (nest.get("layers"), nest.get("length")) if is_fixed else (nest, None)
    is_valid = isinstance(layers, (tuple, list)) and all(
        isinstance(layer, (tuple, list))
        and len(layer) == len(layers[0])
        and len(layer) in (2, 4)
        and all(getattr(array, "ndim", 0) >= 3 for array in layer)
        for layer in layers
    )
    if is_fixed:
        is_count = getattr(length, "ndim", None) == 0 and "int64" in str(getattr(length, "dtype", None))
        is_valid = is_valid and is_count and len(nest) == 2 and bool(layers)
    if not is_valid:
        raise ArgumentError(
            "a cache must be a tuple with (keys, values) or (keys, values, cross keys, cross values) for each "
            "layer, or a dict of such 'layers' and their 'length' in use, an int64 array with no axes"
        )
    return layers, length


def nested(layers: Sequence[Any], length: Any) -> Any:
    """Return the nest for an example that was a cache object."""
    marked = tuple([(Layer if len(layer) == 2 else CrossLayer)(*layer) for layer in layers])
    return marked if length is None else {"layers": marked, "length": length}


def require_plain_cache(model: Any) -> None:
    """Refuse a model that keeps more than keys and values from one step to the next."""
    for module in model.modules() if isinstance(model, torch.nn.Module) else ():
        if getattr(module, "_is_stateful", False):
            raise _other_state(f"the state of {type(module).__name__}")
    if is_transformer(model):
        halves(hf.DynamicCache(config=model.config))


def has_window(model: Any) -> bool:
    return any(hf.DynamicCache(config=model.config).is_sliding)


def _filled(pairs: Sequence[Any], length: Any) -> Any:
    cache = hf.DynamicCache() if length is None else hf.Cache(layers=[])
    for keys, values in pairs:
        layer = hf.DynamicLayer() if length is None else _FixedLayer(length)
        layer.lazy_initialization(keys, values)
        layer.keys, layer.values = keys, values
        cache.layers.append(layer)
    return cache


def _other_state(what: str) -> UnsupportedError:
    return UnsupportedError(
        f"{what} is more than each layer's keys and values, which is all that a program's cache carries; "
        "export the model without a cache"
    )
