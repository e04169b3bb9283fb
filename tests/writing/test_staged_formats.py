"""stablehlo, pt2 and paddle: small programs at awkward sizes, in a process without Vinea."""

import os
import warnings

import numpy as np
import pytest

import vinea as vn
from tests.writing.staged import FORMATS, run_written
from tests.writing.staged_programs import CONTROL, DERIVED, MASKED, SIZES, M, floats
from vinea._program.writing import staging

# A size of 0 comes after a larger one, so that a result left over from that call would show.
VALID = [(9, 6), (0, 1), (1, 2)]
_GOOD = SIZES.inputs(2, 2)
INVALID = {
    "above a range": SIZES.inputs(10, 2),
    "below a range": SIZES.inputs(2, 0),
    "a derived axis": [_GOOD[0], floats(7), *_GOOD[2:]],
    "a sum of dims": [*_GOOD[:2], floats(5), _GOOD[3]],
    "a fixed axis": [*_GOOD[:3], np.array([0, 1, 1])],
}
STRAY_INDEX = [*_GOOD[:3], np.array([0, 4])]


def assert_right(found, wanted):
    assert not isinstance(found, Exception), found
    assert found.keys() == wanted.keys()
    for name, value in wanted.items():
        assert found[name].shape == np.shape(value), name
        np.testing.assert_allclose(found[name], value, rtol=1e-5, atol=1e-5, err_msg=name)


@pytest.fixture(scope="module", params=FORMATS)
def written(request, tmp_path_factory):
    """The format, the report on `SIZES`, and what that gave for the valid calls and then the invalid ones."""
    path = tmp_path_factory.mktemp("written") / f"sizes.{request.param}"
    report = SIZES.export().write(path, format=request.param)
    calls = [*[SIZES.inputs(*sizes) for sizes in VALID], *INVALID.values(), STRAY_INDEX]
    return request.param, report, run_written(request.param, [(path, calls)])[0]


def test_it_agrees_at_both_ends_of_the_dims(written):
    for sizes, found in zip(VALID, written[2], strict=False):
        assert_right(found, SIZES.reference(*SIZES.inputs(*sizes)))


def test_it_refuses_wrong_shapes(written):
    for kind, found in zip(INVALID, written[2][len(VALID) : -1], strict=True):
        assert isinstance(found, RuntimeError), kind


def test_a_check_on_values_is_carried_or_listed(written):
    format, report, results = written
    listed = [check for check in report.unchecked if "out of range" in check]
    if format == "stablehlo":
        assert len(listed) == 1
        assert np.isnan(results[-1]["picked"]).tolist() == [False, True]
    else:
        assert not listed
        assert isinstance(results[-1], RuntimeError)


@pytest.mark.sweep
@pytest.mark.parametrize("format", FORMATS)
def test_control_flow_masks_and_derived_dims(format, tmp_path):
    examples = [CONTROL, DERIVED] if format == "stablehlo" else [CONTROL, DERIVED, MASKED]
    paths = [
        x.export().write(tmp_path / f"{place}.{format}", format).path for place, x in enumerate(examples)
    ]
    calls = [[example.inputs(*sizes) for sizes in VALID] for example in examples]
    for example, own, results in zip(
        examples, calls, run_written(format, zip(paths, calls, strict=True)), strict=True
    ):
        for inputs, found in zip(own, results, strict=True):
            assert_right(found, example.reference(*inputs))


@pytest.mark.sweep
@pytest.mark.parametrize("format", FORMATS)
def test_strided_layers_follow_free_sides(format, tmp_path):
    import torch
    from torch import nn

    torch.manual_seed(0)
    model = nn.Sequential(
        nn.Conv2d(3, 4, 7, 2, 3),
        nn.MaxPool2d(3, 2, 1),
        nn.Conv2d(4, 4, 1, 2),
        nn.Conv2d(4, 8, 3, (2, 1), 2, dilation=2, groups=4),
        nn.Conv2d(8, 8, 3, (1, 2), groups=8),
        nn.AvgPool2d(3, 2, 1),
        nn.Conv2d(8, 2, 1, (1, 3)),
    ).eval()
    height, width = (vn.Dim(name, min=48, max=256) for name in ("height", "width"))
    axes = {0: M, 2: height, 3: width}
    program = vn.export(model, (torch.from_numpy(floats(2, 3, 128, 160)),), dynamic_shapes=(axes,))
    calls = [[floats(1, 3, 48, 49)], [floats(3, 3, 131, 205)]]
    [results] = run_written(format, [(program.write(tmp_path / f"model.{format}", format).path, calls)])
    for [x], found in zip(calls, results, strict=True):
        wanted = {"output": model(torch.from_numpy(x)).detach().numpy()}
        assert_right(found if format == "paddle" else {"output": found}, wanted)


@pytest.mark.parametrize(
    ("format", "function", "message"),
    [
        ("stablehlo", lambda x: vn.nonzero(x), "stablehlo cannot .*depends on values, as with nonzero"),
        ("stablehlo", lambda x: vn.fft.rfft(x), "stablehlo cannot compute rfft"),
        ("paddle", lambda x: vn.linalg.inv(x), "paddle cannot compute inv at test_staged_formats.py"),
        ("paddle", lambda x: vn.sum(x[(None,) * 5], axis=-1), "paddle cannot compute .*more than the 6 axes"),
        ("paddle", lambda x: vn.astype(x, "uint32"), "paddle cannot .*(astype|uint32)"),
        ("pt2", lambda x: "text", "pt2 cannot hold a program that returns no array"),
    ],
)
def test_a_refusal_names_the_op_and_writes_nothing(format, function, message, tmp_path):
    program = vn.export(function, (floats(3, 3),), dynamic_shapes=({0: M, 1: M},))
    with pytest.raises(vn.UnsupportedError, match=message):
        program.write(tmp_path / "model", format=format)
    assert not os.listdir(tmp_path)


def test_a_dim_that_needs_a_search_is_refused(tmp_path):
    program = vn.export(lambda x: x + 1, (floats(9),), dynamic_shapes=({0: M * M},))
    with pytest.raises(vn.UnsupportedError, match="give m an axis of its own"):
        program.write(tmp_path / "model", format="stablehlo")


def test_a_size_that_is_frozen_in_is_found_before_anything_is_written(tmp_path, monkeypatch):
    from vinea._backends.jax import exporting

    program = vn.export(lambda x: x * x.shape[0], (floats(3),), dynamic_shapes=({0: M},))
    monkeypatch.setattr(exporting.jnp, "asarray", lambda _size, dtype: exporting.jnp.full((), 3, dtype))
    with pytest.raises(vn.VerificationError, match="at m = 1"):
        program.write(tmp_path / "model", format="stablehlo")
    assert not os.listdir(tmp_path)


def test_pt2_refuses_a_kernel_that_branches_on_a_size(tmp_path, monkeypatch):
    from vinea._backends.torch import indexing

    monkeypatch.setattr(indexing, "scatter_in_range", lambda x, *_: x if x.shape[0] > 2 else -x)
    arrays = (floats(3), np.array([0]))
    program = vn.export(lambda x, i: vn.at(x)[i].set(1.0), arrays, dynamic_shapes=({0: M}, None))
    with pytest.raises(vn.UnsupportedError, match="its kernel is right only where"):
        program.write(tmp_path / "model", format="pt2")


def test_pt2_keeps_names_ties_and_ranges(tmp_path):
    import torch

    model = torch.nn.Sequential(torch.nn.Linear(3, 3), torch.nn.BatchNorm1d(3), torch.nn.Linear(3, 3)).eval()
    model[2].weight = model[0].weight
    vn.export(model, (torch.ones(4, 3),), dynamic_shapes=({0: M},)).write(tmp_path / "a.pt2", format="pt2")
    with warnings.catch_warnings(action="ignore"):
        archive = torch.export.load(tmp_path / "a.pt2")
    assert archive.state_dict.keys() >= model.state_dict().keys() - {"1.num_batches_tracked"}
    assert archive.graph_signature.user_inputs == ("input",)
    assert [(bounds.lower, bounds.upper) for bounds in archive.range_constraints.values()] == [(1, 6)]
    x = torch.from_numpy(floats(1, 3))
    torch.testing.assert_close(archive.module()(x), model(x))
    with pytest.raises(RuntimeError, match="dtype"):
        archive.module()(x.double())


def test_paddle_does_not_overwrite_a_result_that_is_read_again(tmp_path, monkeypatch):
    def model(x):
        y = x + x
        return {"output": vn.sin(y) * vn.cos(y) + y}

    # The process below stands in for the trial.
    monkeypatch.setattr(staging, "try_artefact", lambda *_: None)
    x = floats(2, 3)
    vn.export(model, (x,), dynamic_shapes=({0: M},)).write(tmp_path / "model", format="paddle")
    [[found]] = run_written("paddle", [(tmp_path / "model", [[x]])])
    assert_right(found, {"output": np.sin(2 * x) * np.cos(2 * x) + 2 * x})


@pytest.mark.sweep
def test_paddle_keeps_an_activation_in_every_dtype(tmp_path):
    def model(x):
        whole, wide = vn.astype(x * 9, "int32"), vn.astype(x, "float64")
        return {"whole": vn.abs(whole - whole * whole) + 1, "wide": vn.tanh(wide * wide) + 1}

    x = floats(2, 3)
    vn.export(model, (x,), dynamic_shapes=({1: M},)).write(tmp_path / "model", format="paddle")
    [[found]] = run_written("paddle", [(tmp_path / "model", [[x]])])
    whole, wide = (x * 9).astype("int32"), x.astype("float64")
    assert_right(found, {"whole": np.abs(whole - whole * whole) + 1, "wide": np.tanh(wide * wide) + 1})


def test_the_sizes_in_a_pt2_archive_do_not_compound(tmp_path):
    import torch

    def model(x):
        for _ in range(4):
            cut = x.shape[0] // 3
            x = vn.concat([x[cut:], 2 * x[:cut]])
        return x

    vn.export(model, (floats(7),), dynamic_shapes=({0: vn.Dim("n", min=0)},)).write(tmp_path / "a.pt2", "pt2")
    archive = torch.export.load(tmp_path / "a.pt2")
    assert max(len(str(node.meta.get("val"))) for node in archive.graph.nodes) < 200
    for size in (0, 1, 10):
        found = archive.module()(torch.from_numpy(floats(size)))
        np.testing.assert_array_equal(found, model(floats(size)))
