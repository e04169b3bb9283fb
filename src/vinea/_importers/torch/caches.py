"""Hugging Face's key-value cache: off unless asked for, and plain tuples of tensors when it is on."""

import inspect
import sys
from typing import Any

# Transformers is moving from the second name to the first.
_CACHE_NAMES = ("cache", "past_key_values")


def with_cache_rule(model: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
    """Return the keyword arguments to call a model with. Only a Hugging Face model's are changed."""
    modeling = sys.modules.get("transformers.modeling_utils")
    if modeling is None or not isinstance(model, modeling.PreTrainedModel):
        return kwargs
    given = dict(zip(positional_names(model.forward, len(args)), args, strict=True)) | kwargs
    for name in _CACHE_NAMES:
        if isinstance(kwargs.get(name), (tuple, list)):
            return kwargs | {name: _cache_of(kwargs[name])}
    parameters = inspect.signature(model.forward).parameters
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    has_cache = "use_cache" in parameters or (takes_any and getattr(model.config, "use_cache", False))
    if has_cache and "use_cache" not in given and all(given.get(name) is None for name in _CACHE_NAMES):
        return kwargs | {"use_cache": False}
    return kwargs


def flattened(value: Any) -> Any:
    """Return a cache as each layer's keys and values, those of cross-attention last. Anything else stays."""
    module = sys.modules.get("transformers.cache_utils")
    if module is None or not isinstance(value, module.Cache):
        return value
    if isinstance(value, module.EncoderDecoderCache):
        halves = flattened(value.self_attention_cache), flattened(value.cross_attention_cache)
        return tuple([(*own, *cross) for own, cross in zip(*halves, strict=True)])
    if not all(isinstance(layer, module.DynamicLayer) for layer in getattr(value, "layers", [None])):
        return value
    return tuple([(layer.keys, layer.values) for layer in value.layers])


def positional_names(function: Any, count: int) -> list[str]:
    """Return the names of a function's first `count` arguments, made up where it has none."""
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except ValueError:
        parameters = []
    names = [item.name for item in parameters if item.kind <= item.POSITIONAL_OR_KEYWORD]
    return [names[place] if place < len(names) else f"arg{place}" for place in range(count)]


def _cache_of(layers: Any) -> Any:
    from transformers import DynamicCache, EncoderDecoderCache

    def half(start: int) -> Any:
        cache = DynamicCache()
        for number, layer in enumerate(layers):
            cache.update(layer[start], layer[start + 1], number)
        return cache

    return EncoderDecoderCache(half(0), half(2)) if layers and len(layers[0]) == 4 else half(0)
