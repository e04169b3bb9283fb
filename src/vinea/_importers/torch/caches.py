"""Hugging Face's key-value cache: off unless asked for, and plain nests of tensors when it is on."""

import inspect
import sys
from collections.abc import Mapping
from typing import Any, NamedTuple

from vinea.errors import ArgumentError

# Transformers is moving from the second name to the first.
CACHE_NAMES = ("cache", "past_key_values")


class Layer(NamedTuple):
    """A layer of an example that was a cache object, and so becomes one again for any model."""

    keys: Any
    values: Any


class CrossLayer(NamedTuple):
    """Such a layer, with its cross-attention."""

    keys: Any
    values: Any
    cross_keys: Any
    cross_values: Any


def is_transformer(model: Any) -> bool:
    modeling = sys.modules.get("transformers.modeling_utils")
    return modeling is not None and isinstance(model, modeling.PreTrainedModel)


def is_cache(value: Any) -> bool:
    module = sys.modules.get("transformers.cache_utils")
    return module is not None and isinstance(value, module.Cache)


def with_cache_rule(
    model: Any, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """Return the arguments to call a model with, in which each cache is an object again."""
    if not is_transformer(model) and not any(map(_was_object, (*args, *kwargs.values()))):
        return args, kwargs
    given = by_name(model, args, kwargs)
    if is_transformer(model) and all(given.get(name) is None for name in CACHE_NAMES):
        given |= _defaults(model, given)
    for name, value in given.items():
        is_named = is_transformer(model) and name in CACHE_NAMES and isinstance(value, (tuple, list, dict))
        if is_named or _was_object(value):
            from vinea._importers.torch.cache_objects import as_object

            given[name] = as_object(value, model, _attends_to_an_encoder(model, given))
    return as_call(given, len(args))


def _defaults(model: Any, given: dict[str, Any]) -> dict[str, Any]:
    """Return the arguments to add for a model that is given no cache."""
    parameters = inspect.signature(model.forward).parameters
    if given.get("use_cache"):
        from vinea._importers.torch.cache_objects import has_window

        # The model's own cache would drop old tokens, and with them the count of all so far.
        name = next(name for name in (*given, *parameters, *CACHE_NAMES) if name in CACHE_NAMES)
        return {name: ()} if has_window(model) else {}
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    configs = model.config, model.config.get_text_config(decoder=True)
    has_cache = "use_cache" in parameters or (takes_any and any(getattr(c, "use_cache", 0) for c in configs))
    return {"use_cache": False} if has_cache and "use_cache" not in given else {}


def plain_example(
    model: Any, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """Return the example with nests for its cache objects, having tried a cache of fixed capacity."""
    if not is_transformer(model) and not any(map(is_cache, (*args, *kwargs.values()))):
        return args, kwargs
    given = by_name(model, args, kwargs)
    for name, value in given.items():
        is_named = is_transformer(model) and name in CACHE_NAMES
        if is_cache(value) or (is_named and isinstance(value, dict)):
            from vinea._importers.torch import cache_examples

            given[name] = cache_examples.as_example(model, given, name) if is_cache(value) else value
            if is_named and isinstance(given[name], dict):
                cache_examples.try_fixed_capacity(model, given, name)
    return as_call(given, len(args))


def flattened(value: Any) -> Any:
    """Return a cache as a plain nest. Anything else stays."""
    if not is_cache(value):
        return value
    from vinea._importers.torch import cache_objects

    return cache_objects.as_nest(value)


def by_name(model: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
    names = positional_names(getattr(model, "forward", model), len(args))
    if twice := kwargs.keys() & set(names):
        raise ArgumentError(f"the argument {min(twice)!r} is given both by position and by name")
    return dict(zip(names, args, strict=True)) | kwargs


def as_call(given: dict[str, Any], by_position: int) -> tuple[tuple[Any, ...], dict[str, Any]]:
    items = list(given.items())
    return tuple([value for _, value in items[:by_position]]), dict(items[by_position:])


def positional_names(function: Any, count: int) -> list[str]:
    """Return the names of a function's first `count` arguments, made up where it has none."""
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except ValueError:
        parameters = []
    names = [item.name for item in parameters if item.kind <= item.POSITIONAL_OR_KEYWORD]
    return [names[place] if place < len(names) else f"arg{place}" for place in range(count)]


def _was_object(nest: Any) -> bool:
    layers = nest.get("layers") if isinstance(nest, Mapping) else nest
    return isinstance(layers, tuple) and any(isinstance(layer, (Layer, CrossLayer)) for layer in layers[:1])


def _attends_to_an_encoder(model: Any, given: dict[str, Any]) -> bool:
    is_paired = getattr(getattr(model, "config", None), "is_encoder_decoder", False)
    return bool(is_paired) or given.get("encoder_hidden_states") is not None
