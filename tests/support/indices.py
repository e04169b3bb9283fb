"""Random shapes, and random indices of every kind that NumPy takes."""

import numpy as np


def random_shape(generator):
    rank = generator.choice([0, 1, 2, 3, 4, 7], p=[0.04, 0.16, 0.27, 0.3, 0.18, 0.05])
    sizes = generator.choice([0, 1, 2, 3, 4], rank, p=[0.03, 0.12, 0.25, 0.3, 0.3])
    return tuple(int(min(size, 2) if rank > 4 else size) for size in sizes)


def random_index(generator, shape):
    """Return an index for `shape`. Some are out of range, or have arrays that do not fit together."""
    common = tuple(generator.integers(1, 4, generator.integers(1, 3)))
    kinds = ["integer", "slice", "array", "mask", "new", "truth", "ellipsis"]
    basic = generator.random() < 0.3
    weights = np.array([3, 6, 0, 0, 1, 0, 1] if basic else [2, 4, 4, 1.5, 1, 0.4, 1])
    items, axis = [], 0
    while len(items) < 5 and generator.random() < (0.92 if axis < len(shape) else 0.2):
        kind = generator.choice(kinds, p=weights / weights.sum())
        size = shape[axis] if axis < len(shape) else 2
        if kind == "ellipsis":
            items.append(...)
            weights[-1] = 0
            axis = max(axis, len(shape) - generator.integers(0, 3))
        elif kind == "new":
            items += [None] * (len(shape) + len(items) < 8)
        elif kind == "truth":
            truth = [bool, np.bool_, np.array][generator.integers(3)](generator.random() < 0.8)
            items += [truth] * (len(shape) + len(items) < 8)
        elif axis >= len(shape) and generator.random() < 0.8:
            break
        elif kind == "mask":
            sizes = shape[axis : axis + generator.integers(1, 3)] or (2,)
            mask = generator.random(np.add(sizes, generator.random() < 0.05)) < 0.6
            items.append(mask.tolist() if mask.size and generator.random() < 0.2 else mask)
            axis += mask.ndim
        else:
            items.append(
                _slice(generator, size) if kind == "slice" else _positions(generator, size, kind, common)
            )
            axis += 1
    return items[0] if len(items) == 1 and generator.random() < 0.5 else tuple(items)


def _slice(generator, size):
    start, stop = [
        None if generator.random() < 0.6 else int(generator.integers(-size - 2, size + 3)) for _ in range(2)
    ]
    return slice(start, stop, [None, None, 1, 2, 3, -1, -1, -2, -5][generator.integers(9)])


def _positions(generator, size, kind, common):
    reach = max(size, 1) + (generator.random() < 0.1)
    if kind == "integer":
        return [int, int, np.int32, np.array][generator.integers(4)](generator.integers(-reach, reach))
    shape = [1 if generator.random() < 0.2 else count for count in common[generator.integers(len(common)) :]]
    positions = generator.integers(-reach, reach, [0] if generator.random() < 0.04 else shape)
    if generator.random() < 0.3:
        return positions.tolist()
    return positions.astype(generator.choice(["int8", "int32", "int64"]))
