"""State that a model keeps in Python, which a capture would fix at its first call."""

import itertools
import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from vinea._core.nest import leaves
from vinea._core.spec import Spec
from vinea._importers.torch import probes
from vinea._importers.torch.attributes import attributes_restored
from vinea._importers.torch.calling import Call
from vinea.errors import UnsupportedError

_MOST_NAMES = 5
_GENERATOR = "the random generator"
# A draw that only decides a branch, as whether to skip a layer, often gives the same result again.
_DRAWS = 12


@contextmanager
def noting_state(model: Any, changed: set[str]) -> Iterator[None]:
    """Add to `changed` the names of what a block changes that a later call of `model` could read."""
    before = _generators()
    with attributes_restored(model, changed):
        yield
    if _generators() != before:
        changed.add(_GENERATOR)


def refuse_remembering(call: Call, specs: Sequence[Spec], changed: set[str]) -> None:
    """Refuse a model whose results depend on its earlier calls. A cache or a log changes no result."""
    first, second = itertools.islice(probes.inputs(specs, call.examples, ()), 2)
    repeats = _DRAWS if _GENERATOR in changed else 1
    try:
        start, later, *again = _in_turn(call, [first, second, *[first] * repeats])
        # What the first call settles for good, such as a scale, shows only against another first call.
        [fresh] = _in_turn(call, [second])
    except Exception:
        # The model refuses these values, so they say nothing.
        return
    if _are_close(later, fresh) and all(_are_close(results, start) for results in again):
        return
    if changed == {_GENERATOR}:
        raise UnsupportedError(
            "the model draws from Python's or NumPy's random generator, and gives other results when it is "
            "called again. Call model.eval() first, or take the draws as an argument."
        )
    names = ", ".join(map(repr, sorted(changed - {_GENERATOR})[:_MOST_NAMES]))
    raise UnsupportedError(
        f"the model changes its {names}, and gives other results when it is called again. "
        "A program keeps no state: take the old value as an argument and return the new one."
    )


def _in_turn(call: Call, inputs: Sequence[Any]) -> list[list[Any]]:
    with attributes_restored(call.model.function, set()):
        return [leaves(call.run(arrays)) for arrays in inputs]


def _are_close(found: list[Any], expected: list[Any]) -> bool:
    return len(found) == len(expected) and all(map(probes.is_close, found, expected))


def _generators() -> tuple[Any, ...]:
    return random.getstate(), [np.asarray(part).tobytes() for part in leaves(np.random.get_state())]
