"""Reading, assignment and `vn.at` against NumPy on random indices, and the rules of views."""

import numpy as np
import pytest

import vinea as vn
from tests.support.indices import random_index, random_shape

_COMBINERS = {"add": np.add, "multiply": np.multiply, "min": np.minimum, "max": np.maximum}
# JAX compiles each new shape, so it takes a small share.
_ROUNDS = {"numpy": 400, "torch": 100, "paddle": 100, "tensorflow": 50, "jax": 5}


def trials(backend, seed):
    """Yield a generator, an array and an index. About one index in eight is invalid."""
    for number in range(_ROUNDS[backend]):
        generator = np.random.default_rng([seed, number])
        shape = random_shape(generator)
        dtype = ("int32", "float32")[number % 2]
        yield generator, generator.integers(-9, 9, shape).astype(dtype), random_index(generator, shape)


def placed(index, backend, generator):
    """Return the index with its arrays as NumPy's, the backend's own, or `vn.Array` objects."""

    def place(item):
        if not isinstance(item, np.ndarray) or generator.random() < 0.3:
            return item
        array = vn.asarray(item, backend=backend if generator.random() < 0.8 else "numpy")
        return array if generator.random() < 0.5 else array.native

    return tuple(map(place, index)) if isinstance(index, tuple) else place(index)


def as_slices(items):
    """Return the items with whole slices in place of each array."""
    for item in items:
        if item is None or item is Ellipsis:
            yield item
        else:
            yield from [slice(None)] * (np.ndim(item) if np.asarray(item).dtype == bool else 1)


def selected(values, index):
    """Return the flat positions that NumPy selects, or None if it refuses the index."""
    try:
        positions = np.asarray(np.arange(values.size).reshape(values.shape)[index])
        if isinstance(index, tuple):
            # NumPy overlooks an index out of range if another array selects nothing. Vinea does not.
            for place in range(len(index)):
                values[(*as_slices(index[:place]), index[place], *as_slices(index[place + 1 :]))]
    except IndexError:
        return None
    return positions


def random_value(generator, shape, dtype):
    """Return a scalar, or an array that broadcasts to `shape`."""
    if generator.random() < 0.25:
        return int(generator.integers(-2, 3))
    kept = shape[generator.integers(len(shape) + 1) :] if generator.random() < 0.4 else shape
    return generator.integers(-2, 3, [1 if generator.random() < 0.15 else size for size in kept]).astype(
        dtype
    )


def combined(values, positions, value, mode):
    result = values.copy().reshape(-1)
    for position, item in zip(positions.flat, np.broadcast_to(value, positions.shape).flat, strict=True):
        item = values.dtype.type(item)
        result[position] = item if mode == "set" else _COMBINERS[mode](result[position], item)
    return result.reshape(values.shape)


def assert_holds(array, wanted, label=""):
    np.testing.assert_array_equal(vn.to_numpy(array), wanted, err_msg=label, strict=True)


def test_reading_agrees_with_numpy(any_backend):
    for generator, values, index in trials(any_backend, 1):
        array, own = vn.asarray(values, backend=any_backend), placed(index, any_backend, generator)
        label = f"{values.shape}[{index!r}]"
        if selected(values, index) is None:
            with pytest.raises(vn.IndexingError):
                array[own]
                pytest.fail(label)
        else:
            result = array[own]
            assert result.backend == any_backend
            assert_holds(result, np.asarray(values[index]), label)


def test_assignment_agrees_with_numpy(any_backend):
    for generator, values, index in trials(any_backend, 2):
        original, positions = values.copy(), selected(values, index)
        array, own = vn.asarray(values, backend=any_backend), placed(index, any_backend, generator)
        before, label = array.native, f"{values.shape}[{index!r}]"
        if positions is None:
            with pytest.raises(vn.IndexingError):
                array[own] = 1
                pytest.fail(label)
            assert_holds(array, original, label)
        else:
            value = random_value(generator, positions.shape, values.dtype)
            array[own] = placed(value, any_backend, generator)
            assert array.backend == any_backend
            assert_holds(array, combined(original, positions, value, "set"), f"{label} = {value!r}")
        assert_holds(before, original, label)
        assert_holds(values, original, label)


def test_at_agrees_with_numpy(any_backend):
    for generator, values, index in trials(any_backend, 3):
        mode = str(generator.choice(["set", *_COMBINERS]))
        native, positions = vn.to_backend(values, any_backend, copy=True), selected(values, index)
        update = getattr(vn.at(native)[placed(index, any_backend, generator)], mode)
        label = f"at({values.shape})[{index!r}].{mode}"
        if positions is None:
            with pytest.raises(vn.IndexingError):
                update(1)
                pytest.fail(label)
            continue
        value = random_value(generator, positions.shape, values.dtype)
        result = update(placed(value, any_backend, generator))
        assert type(result) is type(native)
        assert_holds(result, combined(values, positions, value, mode), f"{label}({value!r})")
        assert_holds(native, values, label)


def test_writes_through_chains_of_views_agree_with_numpy(any_backend):
    for number in range(_ROUNDS[any_backend] // 5):
        generator = np.random.default_rng([4, number])
        values = generator.integers(-9, 9, random_shape(generator)).astype("int32")
        pairs = [(vn.asarray(values, backend=any_backend), values.copy())]
        for step in range(6):
            array, mirror = pairs[generator.integers(len(pairs))]
            index = random_index(generator, mirror.shape)
            if selected(mirror, index) is None:
                continue
            if step % 2 == 0:
                pairs.append((array[index], np.asarray(mirror[index])))
            else:
                array[index] += step
                mirror[index] += step
        for array, mirror in pairs:
            assert_holds(array, mirror, f"chain {number}")


@pytest.fixture
def grid(any_backend):
    return vn.asarray([[0, 1, 2], [3, 4, 5]], backend=any_backend)


def test_assignment_to_a_row_reaches_the_array(grid):
    grid[0][1] = 9
    grid.T[2][1] = 8
    assert grid.tolist() == [[0, 9, 2], [3, 4, 8]]


def test_rows_change_in_a_loop(grid):
    for row in grid:
        row += 1
    assert grid.tolist() == [[1, 2, 3], [4, 5, 6]]


def test_a_stale_view_loses_no_write(grid):
    row, column = grid[0], grid[:, 1]
    grid[0, 0] = 7
    column[:] = 8
    row[2] = 9
    assert (grid.tolist(), row.tolist(), column.tolist()) == ([[7, 8, 9], [3, 8, 5]], [7, 8, 9], [8, 8])


def test_elements_and_selections_are_copies(grid):
    element, selection = grid[0, 1], grid[[0]]
    element += 5
    selection[0] = 7
    grid[0, 1] = -1
    assert (grid.tolist(), element.item(), selection.tolist()) == ([[0, -1, 2], [3, 4, 5]], 6, [[7, 7, 7]])


def test_overlapping_assignment_reads_first(grid):
    grid[:, 1:] = grid[:, :-1]
    assert grid.tolist() == [[0, 0, 1], [3, 3, 4]]


def test_the_callers_memory_never_changes(any_backend):
    values = np.zeros((2, 3), "float32")
    native = vn.to_backend(values, any_backend)
    array = vn.asarray(native)
    array[0][1] = 5
    array += 1
    array[array > 2] = 3
    assert array.tolist() == [[1, 3, 1], [1, 1, 1]]
    assert not values.any() and not vn.to_numpy(native).any()


def test_an_assigned_array_is_copied(any_backend):
    array, source = vn.asarray([0.0, 0.0], backend=any_backend), np.ones(2, "float32")
    array[:] = source
    source[0] = 5
    assert array.tolist() == [1, 1]


def test_a_long_chain_of_views_works():
    whole = rest = vn.zeros(1201)
    for _ in range(1200):
        rest = rest[1:]
    rest[0] = 1
    whole += 1
    assert (rest.tolist(), whole[-2:].tolist()) == ([2], [1, 2])


def test_an_index_out_of_range_is_named(grid):
    for index in (-4, [0, -4]):
        with pytest.raises(IndexError, match=r"^index -4 is out of range for axis 1, which has size 3$"):
            grid[:, index]


def test_slices_take_arrays_and_huge_numbers_as_bounds(grid):
    one = vn.asarray(1, backend=grid.backend)
    assert grid[one:, np.int8(1) : 10**30 : 10**30].tolist() == [[4]]
    grid[:, :: -(10**30)] = 7
    assert grid.tolist() == [[0, 1, 7], [3, 4, 7]]


def test_lists_are_assigned(grid):
    grid[0] = [7, 8, 9]
    grid[:, 0] = (True, 2)
    grid[1] = [[[4, 5, 6]]]
    assert grid.tolist() == [[1, 8, 9], [4, 5, 6]]


@pytest.mark.parametrize(
    "index",
    [
        1.0,
        "a",
        [0.5],
        np.ones(2, "float32"),
        (..., ...),
        (0, 0, 0),
        slice(0.5),
        10**30,
        [10**30],
        [0, None],
        np.array([2**32]),
        np.array([2**64 - 1], "uint64"),
    ],
    ids=repr,
)
def test_a_malformed_index_is_refused(grid, index):
    with pytest.raises(vn.IndexingError):
        grid[index]
    with pytest.raises(vn.IndexingError):
        grid[index] = 0


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "uint32", "uint64", "int8"])
def test_numpy_indices_of_any_integer_dtype_work(grid, dtype):
    assert grid[:, np.array([2, 0], dtype)].tolist() == [[2, 0], [5, 3]]


def test_a_value_that_does_not_fit_is_refused(grid):
    for index in (0, [0, 1], (slice(None), np.array([True, False, False])), np.array([False, False])):
        with pytest.raises(vn.ShapeError):
            grid[index] = vn.asarray([1, 2, 3, 4], backend=grid.backend)
    with pytest.raises(vn.DTypeError):
        grid[0] = 0.5
    with pytest.raises(vn.DTypeError):
        grid[0] = 2**70
    with pytest.raises(vn.ArgumentError):
        grid[::0]
    assert grid.tolist() == [[0, 1, 2], [3, 4, 5]]


def test_at_returns_the_kind_that_it_was_given(grid):
    result = vn.at(grid)[0].add(1)
    result[1] = 0
    part = vn.at(grid, 1).get()
    part[0] = 9
    assert (result.tolist(), grid.tolist()) == ([[1, 2, 3], [0, 0, 0]], [[0, 1, 2], [3, 4, 5]])
    assert type(vn.at(grid.native)[::-1].get()) is type(grid.native)


def test_at_needs_an_array_and_one_index():
    with pytest.raises(vn.DTypeError, match="needs an array"):
        vn.at([1, 2])
    with pytest.raises(vn.IndexingError, match="needs an index"):
        vn.at(vn.zeros(2)).set(1)
    with pytest.raises(vn.IndexingError, match="one index"):
        vn.at(vn.zeros((2, 2)))[0][1]
