"""Picks sizes at which to verify a program."""

from collections.abc import Iterator, Mapping, Sequence

from vinea._shapes.conditions import all_of, sym_not
from vinea._shapes.expressions import Condition, Dim
from vinea._shapes.prover import prove, root_names
from vinea._shapes.traversal import holds

_LONGEST_DIAGONAL = 2048


def sample_sizes(
    dims: Sequence[Dim], example: Mapping[str, int], conditions: Sequence[Condition], count: int
) -> list[dict[str, int]]:
    """Return up to `count` distinct assignments that satisfy the conditions and are not the example."""
    names = {dim.name for dim in dims}
    # A check on a size that depends on data says nothing about the inputs.
    valid = all_of(condition for condition in conditions if root_names(condition) <= names)
    usual = {dim.name: example.get(dim.name, dim.min + 4) for dim in dims}
    ceilings = {dim.name: int(min(dim.bounds[1], 2 * usual[dim.name] + 32 + count)) for dim in dims}
    modest = all_of([valid, *(dim <= ceilings[dim.name] for dim in dims)])
    seen = [{dim.name: example.get(dim.name) for dim in dims}]
    samples: list[dict[str, int]] = []
    for floors in _targets(dims, usual, ceilings, count):
        if len(samples) >= count:
            break
        sizes = smallest(dims, all_of([modest, *(dim >= floors[dim.name] for dim in dims)]))
        # A check such as n + m <= 8 may leave room for one root at a time.
        for dim in dims:
            if sizes is None or sizes in seen or sizes in samples:
                sizes = smallest(dims, all_of([modest, dim >= floors[dim.name]]))
        if sizes is not None and sizes not in seen and sizes not in samples:
            samples.append(sizes)
    return samples


def smallest(dims: Sequence[Dim], condition: Condition) -> dict[str, int] | None:
    """Return small sizes at which the condition holds, if some are found."""
    found = prove(sym_not(condition)).counterexample
    return None if found is None else {dim.name: found.get(dim.name, dim.min) for dim in dims}


def along_diagonal(
    dims: Sequence[Dim], others: Mapping[str, int], condition: Condition
) -> dict[str, int] | None:
    """Return equal or neighbouring sizes of `dims` at which the condition holds, if there are any.

    The prover cannot factor a product of sizes, and the products that models ask about are mostly squares.
    """
    for size in range(1, _LONGEST_DIAGONAL):
        for step in (0, 1):
            sizes = {**others, **{dim.name: size + step * place for place, dim in enumerate(dims)}}
            if all(dim.min <= sizes[dim.name] <= dim.bounds[1] for dim in dims) and holds(condition, sizes):
                return sizes
    return None


def _targets(
    dims: Sequence[Dim], usual: Mapping[str, int], ceilings: Mapping[str, int], count: int
) -> Iterator[dict[str, int]]:
    lows = {dim.name: dim.min for dim in dims}
    yield lows
    wishes = [
        {name: (size + 1) | 1 for name, size in usual.items()},
        {name: low + 1 for name, low in lows.items()},
        # The top of the range where that is near, and else an even size above the example.
        {
            dim.name: dim.max if dim.max == ceilings[dim.name] else (usual[dim.name] * 5 // 4 + 6) & ~1
            for dim in dims
        },
        {name: ((low + usual[name]) // 2) | 1 for name, low in lows.items()},
        *({name: low + step for name, low in lows.items()} for step in range(2, count + 34)),
    ]
    for wish in wishes:
        sizes: dict[str, int] = {}
        for name, low in lows.items():
            # Distinct sizes, so that two axes mixed up cannot go unseen.
            start = min(wish[name], ceilings[name])
            nearby = (start + sign * step for step in (0, 2, 4, 6, 8, 1, 3) for sign in (1, -1))
            free = (size for size in nearby if low <= size <= ceilings[name] and size not in sizes.values())
            sizes[name] = next(free, start)
        yield sizes
