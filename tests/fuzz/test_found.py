"""The faults that fuzzing found, each as a plain test."""

import numpy as np
import pytest

import vinea as vn
from tests.file.editing import node_named, program_of, with_program
from tests.fuzz.programs import reloaded

N = vn.Dim("n", min=0, max=8)


def floats(*values):
    return np.array(values, "float32")


def routes(function, example=(1, 2, 3)):
    program = vn.export(function, (floats(*example),), dynamic_shapes=({0: N},))
    programs = [program, reloaded(program), reloaded(program.decompose())]
    return [each.to("numpy", optimize=optimize) for each in programs for optimize in (True, False)]


def largest_positive(x):
    return vn.max(x[x > 0])


REGIONS = {
    "cond": lambda x: vn.cond(vn.any(x > 0), lambda: largest_positive(x), lambda: vn.zeros(())),
    "while_loop": lambda x: vn.while_loop(lambda y: y < vn.sum(x), lambda y: y + largest_positive(x), 0.0),
    "scan": lambda x: vn.scan(lambda y, _: (largest_positive(x), None), 0.0, x)[0],
}


@pytest.mark.parametrize("name", REGIONS)
def test_what_a_region_demands_of_its_own_sizes_says_nothing_outside(name):
    def function(x):
        return REGIONS[name](x), vn.cond(x.shape[0] > 0, lambda: vn.ones(()), lambda: -vn.ones(())), x[:1]

    for run in routes(function):
        assert [part.tolist() for part in run(floats())] == [0, -1, []]
        assert [part.tolist() for part in run(floats(4))] == [4, 1, [4]]
    with pytest.raises(vn.ConstraintError, match="fails at n = 0"):
        routes(lambda x: REGIONS[name](x) + vn.min(x))


def test_a_region_whose_result_is_unused_keeps_its_check():
    def function(x):
        vn.cond(vn.any(x < 0), lambda: largest_positive(x), lambda: vn.zeros(()))
        return x + 1

    for run in routes(function):
        assert run(floats(-1, 2)).tolist() == [0, 3]
        with pytest.raises(vn.InputError, match="u0 >= 1"):
            run(floats(-1))


@pytest.mark.parametrize(
    "function",
    [
        lambda x: vn.cond(x[:1].sum() > 0, lambda: x[x > 0], lambda: x[x < 0]),
        lambda x: vn.cond(x.shape[0] > 2, lambda: x[x > 0], lambda: x),
        lambda x: vn.scan(lambda carry, row: (carry, x[x > row]), 0, x),
    ],
)
def test_a_size_cannot_leave_the_region_that_found_it(function):
    with pytest.raises(vn.UnsupportedError, match="found in data"):
        routes(function)


@pytest.mark.parametrize("mode", ["edge", "wrap", "reflect", "symmetric"])
def test_an_empty_axis_may_be_padded_by_nothing(mode):
    for run in routes(lambda x: vn.pad(x, (0, x.shape[0] % 2), mode)):
        assert run(floats()).shape == (0,)
        assert run(floats(1, 2, 3)).tolist() == np.pad(floats(1, 2, 3), (0, 1), mode).tolist()


def test_an_eager_scan_of_no_rows_whose_step_selects():
    x = vn.asarray(floats(1, -2))
    carry, ys = vn.scan(lambda carry, row: (carry, vn.sum(x[x > row])), 0, vn.zeros((0,)))
    assert (carry.item(), ys.shape, ys.dtype) == (0, (0,), vn.float32)


def test_a_file_whose_check_has_a_number_for_a_message(tmp_path):
    path = tmp_path / "model.vinea"
    vn.export(lambda x: vn.check(x > 0), (floats(1),)).save(path)
    program = program_of(path.read_bytes())
    node_named(program, "raise_if")["args"]["message"] = 2
    path.write_bytes(with_program(path.read_bytes(), program))
    with pytest.raises(vn.FormatError, match="must be a tuple of text"):
        vn.load(path)


def test_an_index_beside_an_empty_one_is_never_used(backend):
    x, rows = np.ones((2, 3), "float32"), np.zeros(0, "int64")
    a = vn.asarray(x, backend=backend)
    assert a[rows, [7]].shape == x[rows, [7]].shape
    assert a[[False, False], [7]].shape == x[[False, False], [7]].shape
    assert vn.to_numpy(vn.at(a)[rows, [7]].set(5.0)).tolist() == x.tolist()
    for index in [([0], [7]), (rows, np.array(7))]:
        with pytest.raises(IndexError, match="index 7 is out of"):
            x[index]
        with pytest.raises(IndexError, match="index 7 is out of range for axis 1"):
            a[index]
