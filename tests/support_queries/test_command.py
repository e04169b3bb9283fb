"""`vinea support`, its probe, and the generated table."""

import dataclasses
import json
import runpy
from pathlib import Path

import numpy as np
import pytest

import vinea as vn
from tests.support_queries.helpers import REAL_FLOATS
from tests.support_queries.test_extending import lists  # noqa: F401
from vinea._core.registry import get_backend

# Ops whose limits differ there, or whose gradients need care. JAX compiles each for each dtype, so it gets one.
SHARES = {
    "numpy": ["nn.linear", "linalg.det", "nonzero", "scan"],
    "torch": ["nn.max_unpool1d", "nn.interpolate", "update_slice", "linalg.eigh"],
    "jax": ["negative"],
    "tensorflow": ["nextafter", "convolve", "nn.max_pool3d", "nn.avg_pool3d"],
    "paddle": ["sum", "nextafter", "concat", "nn.layer_norm"],
}
PLANTED = """
import vinea as vn

@vn.op
def too_bold(x):
    return x + x

@vn.kernel(too_bold, "torch", dtypes=["float32", "uint16"])
def _(x):
    return x + x

@vn.unsupported(dtypes="float16")
def too_shy(x):
    return x + x

@vn.op(dtypes="float32")
def wrong(x):
    return x + x

@vn.op(dtypes="float32")
def widened(x):
    return x + x

@vn.op(dtypes="float32")
def detached(x):
    return x + x

@vn.op(dtypes="float32")
def attached(x):
    return x + x

vn.kernel(wrong, "torch")(lambda x: x * 3)
vn.kernel(widened, "torch")(lambda x: (x + x).double())
vn.kernel(detached, "torch")(lambda x: (x + x).detach())
# As Vinea's own kernels register, since vn.kernel enforces differentiable=False.
vn._core.registry.get_backend("torch").kernels.register(attached, differentiable=False)(lambda x: x + x)
"""


def test_one_function(vinea):
    data = vinea.json("support", "max_unpool1d", "-b", "torch", "-b", "numpy")
    torch, numpy = data["backends"]["torch"], data["backends"]["numpy"]
    assert (data["name"], torch["type"], numpy["type"]) == (
        "nn.max_unpool1d",
        "partial mixed",
        "compositional",
    )
    assert torch["devices"]["cpu"]["primary"] == {"dtypes": list(REAL_FLOATS), "gradients": list(REAL_FLOATS)}
    assert list(numpy["devices"]) == ["cpu"] and "torch on a GPU was never measured" in data["unmeasured"]
    text = vinea("support", "vn.Array.__invert__", "-b", "torch", "--framework-version", "2.4").out
    assert "bool, integral" in text and "torch 2.4 was never measured" in text


def test_a_file(vinea):
    vn.export(lambda x: vn.astype(x, "uint16"), np.ones(2, "float32")).save("cast.vinea")
    found = vinea.json("support", "cast.vinea", "-b", "numpy,paddle")["backends"]
    assert found["numpy"]["devices"]["cpu"]["any"]["dtypes"] == ["float32"]
    assert found["paddle"]["devices"]["cpu"]["any"]["dtypes"] == []
    assert "paddle cannot store uint16" in vinea("support", "cast.vinea", "-b", "paddle").out


def test_the_docs_table_is_current_and_the_command_prints_it(vinea):
    tool = runpy.run_path(str(Path(__file__).parents[2] / "tools" / "support_table.py"))
    assert tool["PAGE"].read_text() == tool["render"](), "run `make docs`"
    functions = vinea.json("support", "-b", "numpy")["functions"]
    assert functions["nn.linear"]["numpy"]["type"] == "partial mixed"
    assert "complex64" not in functions["sort"]["numpy"]["dtypes"] and "export" not in functions
    assert ["sort", "all", "but", "complex", "M"] in map(
        str.split, vinea("support", "-b", "numpy").out.splitlines()
    )


@pytest.mark.parametrize(
    ("arguments", "words", "status"),
    [
        (["nn.liner"], "did you mean nn.linear?", 1),
        (["pi"], "expected a function", 1),
        (["missing.vinea"], "missing.vinea", 1),
        (["exp", "-b", "keras"], "no backend named", 1),
        (["exp", "-b", "numpy,torch", "--framework-version", "2"], "one framework", 1),
        (["model.vinea", "--probe"], "vinea verify", 1),
        (["--probe", "--framework-version", "2"], "runs what is installed", 2),
    ],
)
def test_refusals(vinea, arguments, words, status):
    assert words in vinea.refusal("support", *arguments, status=status)


def test_a_share_of_the_probe(vinea, any_backend):
    for name in SHARES[any_backend]:
        data = vinea.json("support", name, "--probe", "-b", any_backend)
        assert data["calls"] >= 15 and (data["gradients"] > 0) == (any_backend != "numpy")
        assert data["disagreements"] == []


@pytest.mark.sweep
def test_the_whole_probe(vinea, any_backend):
    assert vinea.json("support", "--probe", "-b", any_backend)["disagreements"] == []


def disagreements(vinea, *arguments):
    done = vinea("support", "--probe", "--json", *arguments)
    data = json.loads(done.out)
    assert (done.status, data["error"]["type"]) == (1, "ProbeError"), data
    return [
        (item["route"], item["dtype"], f"{item['declared']}: {item['found']}")
        for item in data["disagreements"]
    ]


@pytest.mark.parametrize(
    ("name", "route", "dtype", "words"),
    [
        ("too_bold", "primary", "uint16", "supported: raises"),
        ("too_shy", "any", "float16", "unsupported: runs"),
        ("wrong", "primary", "float32", "to agree with the body"),
        ("widened", "primary", "float32", "to give float32[4, 4]: gives float64[4, 4]"),
        ("detached", "primary", "float32", "differentiable: no gradient reaches"),
        ("attached", "primary", "float32", "not differentiable: gradients pass"),
    ],
)
def test_the_probe_catches_what_is_planted(vinea, name, route, dtype, words):
    Path("planted.py").write_text(PLANTED)
    (found,) = disagreements(vinea, f"planted.py:{name}", "-b", "torch")
    assert found[:2] == (route, dtype) and found[2].startswith(words)


def test_the_probe_catches_vineas_own_declarations_in_both_directions(vinea):
    table, op = get_backend("numpy").kernels, vn.bitwise_invert.op
    original = table.declared(op)

    def fails_on_int16(x):
        return np.asarray(~x) if x.dtype != "int16" else 1 / 0

    table.replace(
        op, [dataclasses.replace(original[0], function=fails_on_int16, dtypes=op.dtypes - {vn.int8})]
    )
    try:
        found = disagreements(vinea, "bitwise_invert", "-b", "numpy")
        text = vinea("support", "bitwise_invert", "--probe", "-b", "numpy").out
    finally:
        table.replace(op, original)
    assert [item[1:] for item in found] == [
        ("int8", "unsupported: runs"),
        ("int16", "supported: raises ZeroDivisionError: division by zero"),
    ]
    assert "declared unsupported, but runs" in text and "2 disagreements" in text


def test_a_new_backend_is_probed_against_numpy(vinea, lists):  # noqa: F811
    assert vinea.json("support", "add", "--probe", "-b", "lists")["disagreements"] == []
    vn.kernel(vn.negative, "lists")(lambda x: x)
    assert {item[2] for item in disagreements(vinea, "negative", "-b", "lists")} == {
        "to agree with NumPy: gives other values"
    }
