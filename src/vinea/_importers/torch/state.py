"""State that a model keeps by assigning to its attributes, which a capture would fix at its first call."""

import copy
import itertools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch

from vinea._core.nest import leaves
from vinea._core.spec import Spec
from vinea._importers.torch import probes
from vinea._importers.torch.calling import Call
from vinea.errors import UnsupportedError

_TENSORS = frozenset({"_buffers", "_parameters"})
# PyTorch's other tables, and the lists in which a recurrent layer repeats its weights.
_BOOKKEEPING = frozenset([*vars(torch.nn.Module()), "_flat_weights", "_flat_weight_refs"]) - _TENSORS
_MOST_NAMES = 5


@contextmanager
def attributes_restored(module: Any, changed: set[str]) -> Iterator[None]:
    """Undo what a block does to the attributes of a module and its parts, and add their names to `changed`."""
    parts = [] if module is None else list(module.named_modules())
    saved = [{name: (value, _items(value)) for name, value in _attributes(part).items()} for _, part in parts]
    try:
        yield
    finally:
        for (path, part), before in zip(parts, saved, strict=True):
            changed.update(f"{path}.{name}".removeprefix(".") for name in _restore(part, before))


def refuse_remembering(call: Call, specs: Sequence[Spec], changed: set[str]) -> None:
    """Refuse a model whose results depend on its earlier calls. A cache or a log changes no result."""
    first, second = itertools.islice(probes.inputs(specs, call.examples, ()), 2)
    with attributes_restored(call.model.module, set()):
        try:
            results = [call.run(arrays) for arrays in (first, second, first)]
        except Exception:
            # The model refuses these values, so they say nothing.
            return
    before, after = leaves(results[0]), leaves(results[-1])
    if len(before) != len(after) or not all(map(probes.is_close, after, before)):
        names = ", ".join(map(repr, sorted(changed)[:_MOST_NAMES]))
        raise UnsupportedError(
            f"the model changes its {names}, and gives other results when it is called again. "
            "A program keeps no state: take the old value as an argument and return the new one."
        )


def _attributes(module: Any) -> dict[str, Any]:
    return {name: value for name, value in vars(module).items() if name not in _BOOKKEEPING}


def _items(value: Any) -> Any:
    return copy.copy(value) if type(value) in (list, dict) else None


def _restore(module: Any, before: dict[str, tuple[Any, Any]]) -> Iterator[str]:
    own = vars(module)
    for name in _attributes(module).keys() - before.keys():
        del own[name]
        yield name
    for name, (value, items) in before.items():
        if name not in own or own[name] is not value:
            own[name] = value
            yield name
        if isinstance(items, list) and list(map(id, items)) != list(map(id, value)):
            value[:] = items
            yield name
        elif isinstance(items, dict):
            keys = [key for key in items | value if items.get(key) is not value.get(key)]
            value.clear()
            value.update(items)
            yield from [key if name in _TENSORS else name for key in keys]
