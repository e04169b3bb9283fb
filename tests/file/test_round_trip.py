"""What is saved comes back."""

import collections
import dataclasses
import math
import struct
from functools import partial

import numpy as np
import pytest
import safetensors
from safetensors.numpy import load_file, save_file

import vinea as vn
from tests.file import version1
from tests.file.editing import nodes_of, program_of, split
from tests.file.test_version1 import assert_gives_expected
from tests.ops.runner import as_function, cases, op_names, run_all
from vinea._core import dtypes
from vinea._core.declare import op, primitive
from vinea._core.op import OPS
from vinea._core.parameters import ArrayT
from vinea._graph.graph import Constant, Location

NASTY = "a'\"\n\x1b[31m\\\ud800é'); raise SystemExit  # {0} [red]"


def reloaded(program, folder):
    program.save(folder / "model.vinea")
    loaded = vn.load(folder / "model.vinea")
    assert str(loaded) == str(program)
    return loaded


def weight(array, *names):
    return vn.Array(Constant(array, names, bool(names)))


def test_a_program_with_everything(tmp_path):
    program = version1.export()
    loaded = reloaded(program, tmp_path)
    assert_gives_expected(loaded.to("numpy"), 4, 2)
    for field in ("name", "signature", "example_sizes", "example_ranges"):
        assert getattr(loaded._contents, field) == getattr(program._contents, field)
    loaded.save(tmp_path / "again.vinea")
    assert (tmp_path / "again.vinea").read_bytes() == (tmp_path / "model.vinea").read_bytes()
    assert_gives_expected(reloaded(program.decompose(), tmp_path).to("numpy"), 4, 2)


@pytest.mark.sweep
def test_every_op_keeps_its_arguments(tmp_path):
    def check(case):
        reloaded(vn.export(*as_function(case)), tmp_path)

    chosen = {
        (name, case.number): case for name in op_names() for case in cases(OPS[name], every=False)[::-1]
    }
    run_all((str(case), partial(check, case)) for case in chosen.values() if not case.sample.error)


@pytest.mark.parametrize("dtype", vn.DType, ids=str)
def test_constants_of_every_layout(dtype, tmp_path):
    base = (
        (np.arange(24) % 7 * (1 + 2j if dtype in dtypes.COMPLEX else 1)).astype(str(dtype)).reshape(2, 3, 4)
    )
    arrays = [base, base.T, base[::-1, :, 1::2], base[1, 2, 3, ...], base[:, :0], base[0, 0, :3]]
    arrays += [np.broadcast_to(base[0, 1], (3, 4)), base[0, 1, ::-5]]
    program = vn.export(lambda: [weight(array) for array in arrays])
    for found, wanted in zip(reloaded(program, tmp_path).to("numpy")(), arrays, strict=True):
        assert (found.dtype, found.shape, found.tobytes()) == (wanted.dtype, wanted.shape, wanted.tobytes())
    assert len(safetensors.deserialize((tmp_path / "model.vinea").read_bytes())) == len(arrays)


def test_a_bool_that_is_not_0_or_1_is_saved_as_1(tmp_path):
    program = vn.export(lambda: weight(np.array([0, 7], np.uint8).view(bool)))
    assert reloaded(program, tmp_path).to("numpy")().tobytes() == b"\0\1"


def test_weights_are_stored_once_mapped_aligned_and_read_only(tmp_path):
    table = np.arange(1 << 19, dtype=np.float32)
    program = vn.export(
        lambda: (weight(np.ones(3, np.int8)), weight(table, "a", "tied"), weight(table[:], "b"))
    )
    _, first, second = reloaded(program, tmp_path)._contents.graph.constants()
    assert (tmp_path / "model.vinea").stat().st_size < table.nbytes + 2048
    assert (first.names, first.trainable, second.names) == (("a", "tied"), True, ("b",))
    assert not first.array.flags.owndata and not first.array.flags.writeable
    assert first.array.ctypes.data == second.array.ctypes.data and first.array.ctypes.data % 64 == 0


def test_the_safetensors_library_reads_it_and_may_write_it_again(tmp_path):
    version1.export().save(path := tmp_path / "model.vinea")
    tensors = load_file(path)
    for name, array in version1.weights().items():
        np.testing.assert_array_equal(tensors[name], array)
    save_file(tensors, tmp_path / "copy.vinea", split(path.read_bytes())[0]["__metadata__"])
    assert_gives_expected(vn.load(tmp_path / "copy.vinea").to("numpy"), 2, 2)


def test_fixed_values_keep_their_type_and_bits(tmp_path):
    Pair = collections.namedtuple("Pair", ["first", "class"], rename=True)
    floats = [math.nan, -math.nan, math.inf, -math.inf, -0.0, 0.1, 5e-324, 1.0]
    others = [1, True, None, 2**53, -(2**200), complex(-0.0, math.inf), "", "1", NASTY, vn.uint16]
    nests = [(), [], {}, ((1,), [2]), {1: "int", "1": "text", "tuple": {"slot": 0}}, Pair(1, 2)]
    program = vn.export(lambda given: (floats, given), ([others, nests],))
    found_floats, found = reloaded(program, tmp_path).to("numpy")()
    assert struct.pack("8d", *found_floats) == struct.pack("8d", *floats)
    assert repr(found) == repr([others, nests])


def test_sizes_without_an_example_and_symbolic_floats(tmp_path):
    n = vn.Dim("n", min=0)
    program = vn.export(
        lambda x: (x * (x.shape[0] ** -0.5), x.shape[0] > 3), (vn.Spec((2 * n + 1,), "float32"),)
    )
    scaled, is_long = reloaded(program, tmp_path).to("numpy")(np.ones(9, np.float32))
    np.testing.assert_allclose(scaled, np.full(9, 1 / 3), rtol=1e-6)
    assert is_long is True


def test_a_size_that_depends_on_data_inside_a_branch(tmp_path):
    def model(x):
        def positives():
            kept = x[x > 0]
            vn.check(kept.shape[0] >= 1, "none is positive")
            return vn.max(kept)

        return vn.cond(x[0] < 0, positives, lambda: x[0])

    program = vn.export(model, (np.ones(3),), dynamic_shapes=({0: vn.Dim("n")},))
    run = reloaded(program, tmp_path).to("numpy")
    assert (run(np.array([-1.0, 4, 2])), run(np.zeros(2))) == (4, 0)
    with pytest.raises(vn.InputError, match="none is positive"):
        run(-np.ones(2))


def test_names_stay_text(backend, tmp_path):
    def model(given):
        x = given[NASTY]
        vn.check(x.shape[0] < 5, NASTY)
        vn.check(x > 0, NASTY)
        return {
            NASTY: x * weight(np.full(1, 2, np.float32), NASTY)
            + weight(np.ones(1, np.float32), "__metadata__")
        }

    program = vn.export(
        model, ({NASTY: np.ones(2, np.float32)},), dynamic_shapes=({NASTY: {0: vn.Dim("n")}},)
    )
    for node in program._contents.graph.nodes:
        node.location = Location(NASTY, NASTY)
    loaded = reloaded(vn.Program(dataclasses.replace(program._contents, name=NASTY)), tmp_path)
    assert all(line.isprintable() for line in f"{loaded}\n{loaded!r}".split("\n"))
    assert not any(line.startswith("\\x1b") for line in str(loaded).split("\n"))
    run = loaded.to(backend)
    assert vn.to_numpy(run({NASTY: np.ones(3, np.float32)}))[NASTY].tolist() == [3, 3, 3]
    for refused in (np.ones(7, np.float32), np.zeros(2, np.float32)):
        with pytest.raises(vn.InputError, match="raise SystemExit") as caught:
            run({NASTY: refused})
        assert str(caught.value).isprintable()


@pytest.fixture
def own_ops():
    before = set(OPS)
    yield
    for name in set(OPS) - before:
        del OPS[name]


def test_an_op_from_outside_is_saved_as_its_body(own_ops, tmp_path):
    @op(dtypes=dtypes.FLOATING, samples=[])
    def shifted_relu(x: ArrayT, /, shift: object) -> ArrayT:
        return vn.nn.relu(x) + shift

    program = vn.export(lambda x: vn.cond(x[0] < 0, lambda: shifted_relu(x, 2), lambda: x), (np.ones(2),))
    program.save(path := tmp_path / "model.vinea")
    used = {node["op"] for node in nodes_of(program_of(path.read_bytes()))}
    assert "relu" in used and "shifted_relu" not in used and "shifted_relu" in str(program)
    assert vn.load(path).to("numpy")(np.array([-1.0, 3.0])).tolist() == [2, 5]


def test_a_primitive_from_outside_is_refused(own_ops, tmp_path):
    @primitive(dtypes=dtypes.FLOATING, samples=[])
    def opaque(x: ArrayT, /) -> ArrayT:
        return x

    with pytest.raises(vn.FormatError, match="'opaque' is not part of Vinea"):
        vn.export(opaque, (np.ones(2),)).save(tmp_path / "model.vinea")
