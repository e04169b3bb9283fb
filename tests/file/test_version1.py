"""A file from the first release keeps its meaning."""

import hashlib

import numpy as np
import pytest

import vinea as vn
from tests.file import version1
from tests.file.editing import FIXTURE, nodes_of, program_of, with_program
from tests.support.processes import run_python
from vinea._core.op import OPS
from vinea._program.templates import named_leaves

# Files hold these names. A parameter may be added, with a default, but none renamed or removed.
PARAMETERS = {
    "add": "x1 x2",
    "cond": "pred if_true if_false",
    "cond_on_sizes": "condition if_true if_false",
    "conv2d": "x weight bias stride padding dilation groups",
    "divide": "x1 x2",
    "embedding": "x weight padding_idx max_norm norm_type scale_grad_by_freq sparse",
    "fill": "shape value dtype device",
    "gather": "x indices axis",
    "gelu": "x approximate",
    "greater": "x1 x2",
    "layer_norm": "x normalized_shape weight bias eps",
    "less": "x1 x2",
    "linear": "x weight bias",
    "max_pool2d": "x kernel_size stride padding dilation ceil_mode return_indices",
    "multiply": "x1 x2",
    "relu": "x",
    "reshape": "x shape",
    "scaled_dot_product_attention": "query key value attn_mask dropout_p is_causal scale enable_gqa",
    "scan": "carry xs length rows step",
    "slice_axis": "x axis start stop step",
    "softmax": "x axis dtype",
    "subtract": "x1 x2",
    "true_positions": "mask",
    "while_loop": "carry test step",
    "zeros": "shape dtype device",
}


def assert_gives_expected(run, batch, length):
    arguments = version1.inputs(batch, length)
    results, expected = vn.to_numpy(run(*arguments)), version1.expected(*arguments)
    assert results["parts"]._fields == ("pooled", "kept")
    assert repr(results.pop("static")) == repr(expected.pop("static"))
    found, wanted = dict(named_leaves(results)), dict(named_leaves(expected))
    assert list(found) == list(wanted)
    for name, array in wanted.items():
        assert found[name].shape == array.shape
        np.testing.assert_allclose(found[name], array, rtol=1e-5, atol=2e-6, err_msg=name)


def test_the_fixture_has_not_been_written_again():
    assert hashlib.sha256(FIXTURE.read_bytes()).hexdigest()[:16] == "0ff261e54f46b725"


def test_it_runs_on_every_backend(backend):
    run = vn.load(FIXTURE).to(backend)
    for batch, length in [(1, 1), (3, 7)]:
        assert_gives_expected(run, batch, length)


def test_its_ops_keep_their_names():
    used = {node["op"]: " ".join(node["args"]) for node in nodes_of(program_of(FIXTURE.read_bytes()))}
    assert used == PARAMETERS
    for name, stored in PARAMETERS.items():
        declared = OPS[name].signature.parameters
        assert set(stored.split()) <= declared.keys()
        assert all(
            item.default is not item.empty for key, item in declared.items() if key not in stored.split()
        )


def test_it_keeps_dims_checks_and_weights():
    program = vn.load(FIXTURE)
    assert [(dim.name, dim.min, dim.max) for dim in program.dims.values()] == [
        ("batch", 1, 8),
        ("length", 1, 16),
    ]
    assert program.checks == ("batch * length <= 40", "u0 <= 20")
    run = program.to("numpy", trainable=True)
    for name in ("embed.weight", "mix.weight", "conv.weight"):
        np.testing.assert_array_equal(run.params[name], version1.weights()[name])
    with pytest.raises(vn.InputError, match="too many tokens"):
        run(*version1.inputs(8, 16))
    ids, extra = version1.inputs(3, 10)
    with pytest.raises(vn.InputError, match="too many are kept"):
        run(np.full_like(ids, 9), extra)
    with pytest.raises(IndexError):
        run(np.full_like(ids, -20), extra)


def test_a_parameter_that_the_file_lacks_takes_its_default_and_unknown_fields_are_passed_over(tmp_path):
    content = FIXTURE.read_bytes()
    program = program_of(content) | {"from_a_later_release": [1]}
    for node in nodes_of(program):
        node["note"] = {}
        for name in ("sparse", "groups", "enable_gqa", "ceil_mode"):
            node["args"].pop(name, None)
    (tmp_path / "older.vinea").write_bytes(with_program(content, program))
    assert_gives_expected(vn.load(tmp_path / "older.vinea").to("numpy"), 2, 3)


def test_it_needs_numpy_alone(tmp_path):
    ids, extra = version1.inputs(2, 5)
    np.savez(tmp_path / "in.npz", **{"ids": ids, "extra.image": extra["image"], "extra.7.0": extra[7][0]})
    source = """
        import runpy, sys
        for name in ("torch", "jax", "jaxlib", "tensorflow", "paddle", "transformers"):
            sys.modules[name] = None
        sys.argv = ["vinea", "run", *sys.argv[1:]]
        runpy.run_module("vinea", run_name="__main__")
    """
    run_python(source, FIXTURE, tmp_path / "in.npz", "-o", tmp_path / "out.npz")
    wanted = version1.expected(ids, extra)["scores"]
    np.testing.assert_allclose(np.load(tmp_path / "out.npz")["scores"], wanted, rtol=1e-5)
