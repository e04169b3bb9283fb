"""Calls a model on a flat list of tensors, and turns what it returns into plain nests."""

import copy
import dataclasses
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from vinea._core.backend import NumpyArray
from vinea._core.nest import map_nest
from vinea._core.registry import backend_of, get_backend
from vinea._core.scope import Scope
from vinea._core.spec import Spec
from vinea._core.wrapper import unwrap
from vinea._importers.torch import caches
from vinea._importers.torch.refusals import changes
from vinea._ops.conversion import to_numpy


@dataclass(frozen=True)
class Place:
    """Stands in a nest for the array with this number."""

    index: int


@dataclass(frozen=True)
class Call:
    """A model's arguments, with the arrays taken out.

    Attributes:
        arrays: What was taken out, in order.
        names: The dotted path of each.
        examples: The example that each stands for: an array of any framework, or a `Spec`.
    """

    model: "Model"
    template: tuple[tuple[Any, ...], dict[str, Any]]
    arrays: list[Any]
    names: list[str]
    examples: list[Any]

    def __call__(self, tensors: Sequence[Any]) -> Any:
        args, kwargs = _with_classes(self.model.example, filled(self.template, tensors))
        args, kwargs = caches.with_cache_rule(self.model.function, args, kwargs)
        named = dict(zip(caches.positional_names(self.model.declared, len(args)), args, strict=True)) | kwargs
        before = list(_containers(named))
        # Vinea code inside the model computes on PyTorch's tensors, and must not join the export's own trace.
        with Scope(get_backend("torch")):
            results = self.model.function(*args, **kwargs)
        # One that is filled in and returned, as a dict of features often is, loses nothing.
        returned = [id(container) for _, container, _ in _containers({"": results})]
        for path, container, items in before:
            if id(container) not in returned and _identities(_items(container)) != _identities(items):
                raise changes(f"its input {path!r}")
        return plain(results)

    def run(self, arrays: Sequence[NumpyArray]) -> Any:
        """Run the model itself on copies of NumPy arrays, and return NumPy arrays."""
        backend = get_backend("torch")
        tensors = [backend.from_numpy(array, copy=True).to(self.model.device) for array in arrays]
        with torch.no_grad(), _without_fast_path():
            return map_nest(lambda leaf: as_numpy(leaf).copy() if is_array(leaf) else leaf, self(tensors))


class Model:
    """A module or a function, with its example arguments.

    Attributes:
        module: The module that names the weights, if there is one.
        declared: The function whose signature says how the model is called.
    """

    def __init__(self, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self.function = function
        self.example = (args, kwargs)
        owner = getattr(function, "__self__", function)
        self.module = owner if isinstance(owner, torch.nn.Module) else None
        self.declared = function.forward if isinstance(function, torch.nn.Module) else function
        tensors = [*(self.module.parameters() if self.module is not None else ()), *args, *kwargs.values()]
        self.device = next((item.device for item in tensors if isinstance(item, torch.Tensor)), "cpu")

    def bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Call:
        """Take the arrays out of arguments that are nested as the example is."""
        arrays: list[Any] = []
        names: list[str] = []
        examples: list[Any] = []

        def take(given: Any, example: Any, path: str) -> Any:
            if is_array(given):
                arrays.append(given)
                names.append(path)
                examples.append(example)
                return Place(len(arrays) - 1)
            known = _items(example)
            return _map_items(lambda key, item: take(item, known.get(key), f"{path}.{key}"), given)

        parameters = caches.positional_names(self.declared, len(args))
        example_args, example_kwargs = map(_items, self.example)
        template = (
            tuple(
                [take(item, example_args.get(place), parameters[place]) for place, item in enumerate(args)]
            ),
            {name: take(item, example_kwargs.get(name), name) for name, item in kwargs.items()},
        )
        return Call(self, template, arrays, names, examples)


def is_array(leaf: Any) -> bool:
    return isinstance(leaf, (Spec, torch.Tensor)) or backend_of(unwrap(leaf)) is not None


def as_numpy(array: Any) -> NumpyArray:
    return np.asarray(to_numpy(array))


def filled(template: Any, values: Sequence[Any]) -> Any:
    return map_nest(lambda leaf: values[leaf.index] if isinstance(leaf, Place) else leaf, template)


def plain(result: Any) -> Any:
    """Return tuples, lists and dicts in place of a framework's own containers."""
    result = caches.flattened(result)
    if _is_record(result):
        result = _items(result)
    elif isinstance(result, tuple) and not hasattr(result, "_asdict"):
        result = tuple(result)
    return _map_items(lambda _, item: plain(item), result)


def _is_record(value: Any) -> bool:
    return dataclasses.is_dataclass(value) and not isinstance(value, (type, Mapping, Place))


def _items(nest: Any) -> dict[Any, Any]:
    if _is_record(nest):
        return {field.name: getattr(nest, field.name) for field in dataclasses.fields(nest)}
    if isinstance(nest, (tuple, list)):
        return dict(enumerate(nest))
    return dict(nest) if isinstance(nest, Mapping) else {}


def _containers(items: Mapping[Any, Any], path: str = "") -> Iterator[tuple[str, Any, dict[Any, Any]]]:
    """Yield each container among `items`, at any depth, with its dotted path and its own items."""
    for key, item in items.items():
        if isinstance(item, (tuple, list, Mapping)) or _is_record(item):
            yield f"{path}{key}", item, _items(item)
            yield from _containers(_items(item), f"{path}{key}.")


def _identities(items: Mapping[Any, Any]) -> dict[Any, int]:
    return {key: id(item) for key, item in items.items()}


def _map_items(function: Callable[[Any, Any], Any], nest: Any) -> Any:
    """Apply `function` to the key and the value of each of a container's own items."""
    if not isinstance(nest, (tuple, list, Mapping)) and not _is_record(nest):
        return nest
    items = {key: function(key, item) for key, item in _items(nest).items()}
    if isinstance(nest, tuple):
        return type(nest)(*items.values()) if hasattr(nest, "_asdict") else tuple(items.values())
    return list(items.values()) if isinstance(nest, list) else items


def _with_classes(example: Any, given: Any) -> Any:
    """Give back its class to each dataclass of the example, which export hands over as a dict."""
    known = _items(example)
    given = _map_items(lambda key, item: _with_classes(known.get(key), item), given)
    if not dataclasses.is_dataclass(example) or not isinstance(given, dict):
        return given
    record: Any = copy.copy(example)
    for name, value in given.items():
        if isinstance(record, dict):
            record[name] = value
        object.__setattr__(record, name, value)
    return record


@contextmanager
def _without_fast_path() -> Iterator[None]:
    # The fast path of nn.TransformerEncoder, which no capture takes, leaves zeros at padded positions.
    was_enabled = torch.backends.mha.get_fastpath_enabled()
    torch.backends.mha.set_fastpath_enabled(False)
    try:
        yield
    finally:
        torch.backends.mha.set_fastpath_enabled(was_enabled)
