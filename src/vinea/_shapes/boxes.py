"""Finds wide ranges around the example in which a condition is proved."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from vinea._shapes.expressions import Condition, Size
from vinea._shapes.prover import always, span
from vinea._shapes.traversal import distinct_roots, roots, substitute

# Stands for an open upper end while searching.
_OPEN = 2**62
_LOW, _HIGH = 0, 1

_Box = dict[str, tuple[int, int]]


def width(sizes: Sequence[Size]) -> tuple[int, int, int]:
    """Rank what some sizes admit: by how few are fixed, how many roots are open, and the others' volume."""
    dims = distinct_roots(sizes)
    closed = [dim.max - dim.min + 1 for dim in dims if dim.max is not None]
    return -sum(isinstance(size, int) for size in sizes), len(dims) - len(closed), math.prod(closed)


def widest_box(conditions: Sequence[Condition], examples: Mapping[str, int]) -> dict[str, Size]:
    """Return narrower roots under which the conditions, which hold at the example, are proved."""
    failing = [condition for condition in conditions if not always(condition)]
    dims = {dim.name: dim for condition in failing for dim in roots(condition)}
    limits = {name: (dim.min, _OPEN if dim.max is None else dim.max) for name, dim in dims.items()}

    def fits(box: _Box) -> bool:
        narrowed = _as_sizes(box)
        return all(always(substitute(condition, narrowed)) for condition in failing)

    candidates = []
    for sides in ((_LOW, _HIGH), (_HIGH, _LOW))[: len(dims)]:
        box = {name: (examples[name], examples[name]) for name in dims}
        for side in sides:
            # All together first, so that one root does not use up a limit that several share.
            for group in dict.fromkeys([tuple(dims), *((name,) for name in dims)]):
                box = _grow(partial(_extend, box, {name: limits[name] for name in group}, side), fits)
        candidates.append(box)
    best = max(candidates, key=lambda box: width(list(_as_sizes(box).values())), default={})
    return _as_sizes({name: ends for name, ends in best.items() if ends != limits[name]})


def _as_sizes(box: _Box) -> dict[str, Size]:
    return {name: span(name, low, None if high == _OPEN else high) for name, (low, high) in box.items()}


def _extend(box: _Box, limits: _Box, side: int, amount: int) -> _Box:
    """Move one end of some ranges outwards: lower ends by `amount`, and upper ends to it."""
    moved = dict(box)
    for name, (floor, ceiling) in limits.items():
        low, high = box[name]
        moved[name] = (
            (max(low - amount, floor), high) if side == _LOW else (low, min(max(high, amount), ceiling))
        )
    return moved


def _grow(extended: Callable[[int], _Box], fits: Callable[[_Box], bool]) -> _Box:
    """Return the furthest extension that fits. No extension is taken to fit."""
    if fits(extended(_OPEN)):
        return extended(_OPEN)
    good, bad = 0, 1
    while bad < _OPEN and fits(extended(bad)):
        good, bad = bad, 2 * bad
    while bad - good > 1:
        middle = (good + bad) // 2
        good, bad = (middle, bad) if fits(extended(middle)) else (good, middle)
    return extended(good)
