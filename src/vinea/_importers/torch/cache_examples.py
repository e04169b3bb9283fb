"""Prepares an example that has a key-value cache, by short runs of the model itself."""

from typing import Any

import numpy as np
import torch
from transformers import cache_utils as hf

from vinea._core.nest import leaves, map_nest
from vinea._core.registry import get_backend
from vinea._core.spec import Spec
from vinea._importers.torch import cache_objects, caches
from vinea._importers.torch.calling import Model, as_numpy, is_array
from vinea.errors import ArgumentError, UnsupportedError, VineaError

# The arguments that have an entry for each new token.
_PER_TOKEN = ("input_ids", "inputs_embeds", "position_ids", "token_type_ids")


def is_within_rounding(found: Any, wanted: Any) -> bool:
    """Say whether two of the model's own routes to one result agree."""
    found, wanted = as_numpy(found), as_numpy(wanted)
    tolerance = 5e-2 if wanted.dtype.itemsize == 2 else 1e-4
    found, wanted = found.astype(np.float64), wanted.astype(np.float64)
    scale = np.abs(wanted[np.isfinite(wanted)]).max(initial=0)
    return found.shape == wanted.shape and bool(np.allclose(found, wanted, rtol=0, atol=tolerance * scale))


def as_example(model: Any, given: dict[str, Any], name: str) -> Any:
    """Return the cache object among the arguments `given` as a nest."""
    own, cross = cache_objects.halves(given[name])
    if any(layer.keys is not None for layer in (*own, *cross)):
        return cache_objects.nested(*cache_objects.parts(cache_objects.as_nest(given[name])))
    if not caches.is_transformer(model):
        raise ArgumentError(f"the cache {name!r} is empty and has no shapes yet; run the model on it once")
    # An empty cache has no tensors yet, so one step shows their shapes.
    results = _step(model, given, name, (), 0, 1)
    layers = next((results[key] for key in caches.CACHE_NAMES if key in results), None)
    if not layers:
        raise UnsupportedError(f"{type(model).__name__} returns no cache, so it cannot be exported with one")
    capacities = [layer.max_cache_len for layer in own if isinstance(layer, hf.StaticLayer)]
    capacity = max(capacities, default=0)
    empty = [
        [_tensor(model, x).new_zeros(*x.shape[:-2], capacity, x.shape[-1]) for x in layer[:2]]
        for layer in layers
    ]
    return cache_objects.nested(empty, torch.tensor(0, device=model.device) if capacities else None)


def try_fixed_capacity(model: Any, given: dict[str, Any], name: str) -> None:
    """Refuse a model that takes the size of its keys for the number of tokens so far."""
    layers = map_nest(lambda x: _tensor(model, x), cache_objects.parts(given[name])[0])
    capacity, generator = layers[0][0].shape[-2], torch.Generator().manual_seed(0)
    if capacity < 1:
        raise ArgumentError("a cache of fixed capacity needs room for at least one token")
    noise = map_nest(lambda x: torch.randn(x.shape, generator=generator).to(x), layers)
    for length in {min(count, capacity - 1) for count in (1, 5)}:
        cut = [(keys[..., :length, :], values[..., :length, :], *rest) for keys, values, *rest in noise]
        fixed = {"layers": noise, "length": torch.tensor(length)}
        found = _step(model, given, name, fixed, length, capacity)
        wanted = _step(model, given, name, cut, length, length + 1)
        if not is_within_rounding(leaves(found)[0], leaves(wanted)[0]):
            raise UnsupportedError(
                f"{type(model).__name__} gives other results with a cache of fixed capacity than with a growing "
                "one, so export it with a growing cache" + ", after model.eval()" * model.training
            )


def _step(model: Any, given: dict[str, Any], name: str, cache: Any, length: int, slots: int) -> Any:
    """Run the example's first token after `length` others, with nothing masked in the cache's `slots`."""
    prefix = "decoder_" if any(key.startswith("decoder_") for key in given) else ""
    kwargs = map_nest(
        lambda x: _tensor(model, x), given | {name: cache, "use_cache": True, "return_dict": True}
    )
    for key in _PER_TOKEN:
        if kwargs.get(prefix + key) is not None:
            first = kwargs[prefix + key]
            kwargs[prefix + key] = (
                torch.full_like(first[..., :1], length) if key == "position_ids" else first[:, :1]
            )
    if (mask := kwargs.get(f"{prefix}attention_mask")) is not None:
        kwargs[f"{prefix}attention_mask"] = mask.new_ones(len(mask), slots)
    call = Model(model, (), kwargs).bind((), kwargs)
    try:
        return call.run([as_numpy(array) for array in call.arrays])
    except VineaError:
        raise
    except Exception as error:
        kind = "a cache of fixed capacity" if isinstance(cache, dict) else "a growing cache"
        cause = str(error).strip().partition("\n")[0]
        raise UnsupportedError(
            f"{type(model).__name__} does not run on the example with {kind} ({type(error).__name__}: {cause})"
        ) from error


def _tensor(model: Any, leaf: Any) -> Any:
    if isinstance(leaf, Spec):
        raise ArgumentError("the model must run once on this kind of cache, so give arrays and not specs")
    return get_backend("torch").from_numpy(as_numpy(leaf)).to(model.device) if is_array(leaf) else leaf
