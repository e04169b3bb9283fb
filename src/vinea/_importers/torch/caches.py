"""Hugging Face's key-value cache: off unless asked for, and plain nests of tensors when it is on."""

import inspect
import sys
from typing import Any

from vinea.errors import ArgumentError

# Transformers is moving from the second name to the first.
CACHE_NAMES = ("cache", "past_key_values")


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
    if "transformers.cache_utils" not in sys.modules:
        return args, kwargs
    from vinea._importers.torch import cache_objects

    given = by_name(model, args, kwargs)
    for name, value in given.items():
        is_named = is_transformer(model) and name in CACHE_NAMES and isinstance(value, (tuple, list, dict))
        if is_named or cache_objects.was_object(value):
            given[name] = cache_objects.as_object(value, model, _attends_to_an_encoder(model, given))
    if is_transformer(model) and all(given.get(name) is None for name in CACHE_NAMES):
        parameters = inspect.signature(model.forward).parameters
        takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
        configs = model.config, model.config.get_text_config(decoder=True)
        if "use_cache" in parameters or (takes_any and any(getattr(c, "use_cache", False) for c in configs)):
            given.setdefault("use_cache", False)
        if given.get("use_cache") and cache_objects.has_window(model):
            # The model's own cache would drop old tokens, and with them the count of all so far.
            name = next(name for name in (*given, *parameters, CACHE_NAMES[0]) if name in CACHE_NAMES)
            given[name] = cache_objects.as_object((), model, _attends_to_an_encoder(model, given))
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


def _attends_to_an_encoder(model: Any, given: dict[str, Any]) -> bool:
    is_paired = getattr(getattr(model, "config", None), "is_encoder_decoder", False)
    return bool(is_paired) or given.get("encoder_hidden_states") is not None
