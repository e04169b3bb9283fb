"""Users' ops, kernels and backends."""

import functools
import inspect
import re
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

import vinea as vn
from tests.support_queries.helpers import ALL, COMPLEX, REAL_FLOATS
from vinea._core import registry

X = np.array([[1.0, -2.0], [3.0, 4.0]], "float32")
BLOCKS = re.findall(
    r"```python\n(.*?)```", (Path(__file__).parents[2] / "docs" / "extending.md").read_text(), re.DOTALL
)


@vn.op
def pick(x, at, axis, bias=None, *, scale: "float" = 1.0):
    """Take and scale."""
    taken = vn.take(x, at, axis=axis) * scale
    return taken if bias is None else taken + bias


def test_a_plain_function_is_an_op_on_every_backend(any_backend):
    x, at = vn.to_backend((X, np.array([1, 1], "int32")), any_backend)
    result = pick(x, at, 1, scale=2)
    assert type(result) is type(x) and vn.to_numpy(result).tolist() == [[-4, -4], [8, 8]]
    assert pick(vn.asarray(x), at, axis=0, bias=x).tolist() == [[4, 2], [6, 8]]


def test_an_op_keeps_its_name_and_signature():
    assert (pick.__name__, pick.__doc__) == ("pick", "Take and scale.")
    assert list(inspect.signature(pick).parameters) == ["x", "at", "axis", "bias", "scale"]
    out = vn.zeros((2, 1))
    assert pick(X, np.array([0]), 1, out=out) is out and out.tolist() == [[1], [3]]
    with pytest.raises(TypeError, match=r"pick\(\) missing"):
        pick(X)


def test_unusual_parameters_and_results():
    class Pair(NamedTuple):
        low: vn.Array
        high: vn.Array

    @vn.op
    def extremes(arrays: list[vn.Array], out: dict, _key=0) -> Pair:
        joined = vn.concat(arrays) + out["shift"]
        return Pair(vn.min(joined), vn.max(joined))

    assert extremes([X, X * 2], {"shift": 1}).high == 9
    program = vn.export(lambda x: extremes([x, x * 2], {"shift": 1}).low, X)
    assert program.to("numpy")(X) == -3
    assert vn.op(lambda n: vn.ones(n))(2).tolist() == [1, 1]
    assert [item.tolist() for item in vn.op(lambda x: [x, -x])(X[0])] == [[1, -2], [-1, 2]]


def test_a_body_sees_its_arguments_own_dtypes():
    mixed = vn.op(lambda x, weight: vn.astype(x * weight, x.dtype))
    vn.kernel(mixed, "numpy")(lambda x, weight: x * weight)
    assert mixed(X.astype("float16"), X).dtype == "float16"


def test_declared_dtypes_and_samples():
    @vn.op(dtypes="floating", samples=[(np.ones(7), 7)])
    def ordered(x, count):
        return vn.sort(vn.reshape(x, (count,)))

    assert vn.function_supported_dtypes(ordered) == REAL_FLOATS
    assert vn.function_supported_dtypes(ordered, recurse=False) == REAL_FLOATS + COMPLEX
    with pytest.raises(vn.DTypeError, match="int64 is not supported"):
        ordered(np.arange(7), 7)


def test_a_users_op_never_takes_the_place_of_vineas(tmp_path):
    @vn.op
    def reshape(x):
        return -x

    def exp(x):
        return x + 1

    exp.__module__ = vn.exp.__module__
    disguised = vn.op(exp)
    vn.kernel(reshape, "numpy")(np.negative)
    program = vn.export(lambda x: disguised(reshape(vn.reshape(x, (4,)))), X)
    program.save(tmp_path / "own.vinea")
    for same in (program, vn.load(tmp_path / "own.vinea")):
        assert same.to("numpy")(X).tolist() == [0, 3, -2, -3]
    assert ":reshape(" in str(program) and ":reshape(" not in str(vn.load(tmp_path / "own.vinea"))


def test_redefinition_starts_afresh():
    def run_cell(source, names):
        exec(source, names)
        return names["scaled"](X[0]).tolist()

    names = {"vn": vn, "__name__": "notebook"}
    assert run_cell("@vn.op\ndef scaled(x): return x * 2", names) == [2, -4]
    before = vn.export(names["scaled"], X[0])
    # Each kernel is wrong on purpose, so that its answer shows that it ran.
    assert run_cell("@vn.kernel(scaled, 'numpy')\ndef fast(x): return x * 20", names) == [20, -40]
    assert run_cell("@vn.kernel(scaled, 'numpy', dtypes='int8')\ndef fast(x): return x * 30", names) == [
        2,
        -4,
    ]
    assert run_cell("@vn.kernel(scaled, 'numpy')\ndef other(x): return x * 40", names) == [40, -80]
    assert run_cell("@vn.op\ndef scaled(x): return x * 3", names) == [3, -6]
    assert before.to("numpy")(X[0]).tolist() == [40, -80]


def test_a_kernel_runs_only_within_its_limits():
    @vn.op
    def marked(x, *, flag=False):
        return x * 0

    def mark(value, **limits):
        vn.kernel(marked, "numpy", **limits)(lambda x, *, flag: x * 0 + value)

    def marks(x, **options):
        lowered = vn.export(lambda x: marked(x, **options), x).to("numpy")
        return {marked(x, **options).flat[0], lowered(x).flat[0]}

    mark(1, versions="<2")
    mark(2, devices="gpu")
    assert marks(X) == {0}
    mark(3, dtypes="integral", devices="cpu", versions=">=2")
    assert (marks(X), marks(X.astype("int8"))) == ({0}, {3})
    mark(4, when=lambda x, flag: flag and x.ndim == 2)
    assert (marks(X, flag=True), marks(X[0], flag=True)) == ({4}, {0})
    assert vn.function_type(marked) == "partial mixed"


def test_each_route_has_its_own_limits():
    @vn.op
    @vn.unsupported(dtypes="bfloat16")
    def reversed_bytes(x):
        return np.asarray(memoryview(x.native))[::-1]

    vn.kernel(reversed_bytes, "numpy", dtypes="real floating", when=lambda x: x.size > 100)(lambda x: x[::-1])
    body = tuple(name for name in ALL if name != "bfloat16")
    for recurse in (True, False):
        ask = functools.partial(vn.function_supported_dtypes, reversed_bytes, recurse=recurse)
        assert ask() == {"primary": REAL_FLOATS, "compositional": body} and ask(route="any") == ALL
    assert reversed_bytes(np.arange(101).astype("bfloat16"))[0] == 100
    assert reversed_bytes(np.arange(3.0)).tolist() == [2, 1, 0]
    with pytest.raises(vn.UnsupportedError, match="declared unsupported for bfloat16"):
        reversed_bytes(np.ones(3, "bfloat16"))


def test_own_ops_and_limits_run_under_torch_compile():
    import torch

    @vn.unsupported(backend="torch", versions="<2", devices="cpu")
    @vn.op
    def shifted(x, by=1):
        return x + by

    vn.kernel(shifted, "torch", versions=">=2", devices="cpu", when=lambda x, by: by == 2)(
        lambda x, by: x + 20
    )
    compiled = torch.compile(lambda x: (shifted(x), shifted(x, by=2)), fullgraph=True, backend="eager")
    assert [item.tolist() for item in compiled(torch.zeros(1))] == [[1], [20]]


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda: vn.op("name"), "decorates a function"),
        (lambda: vn.op(lambda *arrays: arrays[0]), "pass arrays as a sequence"),
        (lambda: vn.op(lambda x: {"x": x})(X), "must return an array"),
        (lambda: vn.op(lambda nest: nest["x"])({"x": X}), "vn.portable"),
        (lambda: vn.kernel(np.sin, "numpy"), "not an op"),
        (lambda: vn.kernel(pick, "pytorch"), "no backend named"),
        (lambda: vn.kernel(pick, "numpy")(lambda x: x), "must take the arguments of"),
        (lambda: vn.kernel(pick, "numpy", when=True), "must be a function"),
        (lambda: vn.kernel(vn.sort, "numpy", dtypes="complex64"), "takes none of"),
    ],
)
def test_mistakes(mistake, words):
    with pytest.raises(vn.VineaError, match=words):
        mistake()


@pytest.fixture
def lists(install):
    (source,) = [block for block in BLOCKS if block.startswith("# lists.py")]
    install("lists", source, "Lists")


def test_the_page_on_extending_runs(lists, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "page"}
    scripts = [block for block in BLOCKS if not block.startswith("# lists.py")]
    for block in scripts:
        exec(block, names)
    assert len(scripts) >= 3


def test_a_kernel_waits_for_its_framework(lists):
    negated = vn.op(lambda x: -x)
    vn.kernel(negated, "lists")(lambda x: type(x)([-item for item in x.items], x.shape, x.dtype))
    assert "lists" not in sys.modules
    assert negated(vn.asarray(np.ones(1), backend="lists")).tolist() == [-1]


def test_a_backend_is_found_by_its_arrays(lists):
    from lists import Tensor

    assert "lists" not in registry._LOADED
    x = Tensor([0.0, 1.0], (2,), "float64")
    assert (vn.exp(x).items, vn.add(x, np.ones(2)).items) == ([1, np.e], [1, 2])
    assert vn.to_backend(x, "torch").tolist() == [0, 1]
    with pytest.raises(vn.DTypeError, match="lists cannot compute sin"):
        vn.sin(x)
    assert vn.function_supported_dtypes(vn.sin, backend="lists") == ()
    assert "never measured" in vn.function_supported_devices(vn.exp, backend="lists").unmeasured[0]


@pytest.mark.parametrize(
    ("source", "words"),
    [("raise OSError('no driver')", "cannot be loaded.*no driver"), ("Broken = 3", "subclass of vn.Backend")],
)
def test_a_broken_backend_is_named(install, source, words):
    install("broken", source, "Broken")
    with pytest.raises(vn.BackendError, match=words):
        vn.asarray([1], backend="broken")
    with pytest.raises(vn.BackendError, match=r"use one of numpy.*broken"):
        vn.asarray([1], backend="other")
