"""`.pt2` files as sources, from Python and from the command line."""

import copy
import zipfile

import pytest
import torch
from torch import nn

import vinea as vn
from tests.importers.agreement import assert_agrees, randn
from tests.importers.test_torch_models import Tied


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    torch.manual_seed(0)
    model, path = Tied().to(torch.bfloat16), tmp_path_factory.mktemp("archives") / "tied.pt2"
    model.first.bias.requires_grad_(False)
    dims = ({0: torch.export.Dim("n", max=9)},)
    exported = torch.export.export(model, (randn(2, 3).bfloat16(),), dynamic_shapes=dims)
    torch.export.save(exported, path)
    return model, exported, path


def test_a_path_brings_its_dims_ties_and_frozen_weights(saved, tmp_path):
    model, _, path = saved
    vn.convert(path, to="numpy").program.save(tmp_path / "tied.vinea")
    program = vn.load(tmp_path / "tied.vinea")
    assert [(dim.min, dim.max) for dim in program.dims.values()] == [(1, 9)]
    assert_agrees(program, model, randn(9, 3).bfloat16())
    run = program.to("torch", trainable=True)
    assert set(run.state_dict()) == set(model.state_dict()) and run.first.weight is run.second.weight
    assert (run.first.weight.requires_grad, run.first.bias.requires_grad) == (True, False)
    weight = vn.to_numpy(model.first.weight).tobytes()
    assert (tmp_path / "tied.vinea").read_bytes().count(weight) == 1


def test_a_file_without_an_example(saved, tmp_path):
    model, exported, _ = saved
    exported = copy.copy(exported)
    exported.example_inputs = None
    torch.export.save(exported, tmp_path / "bare.pt2")
    assert_agrees(vn.export(str(tmp_path / "bare.pt2")), model, randn(4, 3).bfloat16())


def test_a_file_that_was_written_without_guards(tmp_path):
    exported = torch.export.export(nn.ReLU(), (randn(3),), dynamic_shapes=({0: torch.export.Dim.AUTO},))
    torch.export.save(exported, tmp_path / "new.pt2")
    with zipfile.ZipFile(tmp_path / "new.pt2") as new, zipfile.ZipFile(tmp_path / "old.pt2", "w") as old:
        for name in new.namelist():
            old.writestr(name, new.read(name).replace(b', "guards_code": []', b""))
    with pytest.raises(vn.UnsupportedError, match="saves no guards"):
        vn.export(tmp_path / "old.pt2")


def test_files_that_hold_no_program(saved, tmp_path):
    path = tmp_path / "model.pt2"
    with pytest.raises(vn.ArgumentError, match="there is no file"):
        vn.export(path)
    path.write_bytes(saved[2].read_bytes()[:500])
    with pytest.raises(vn.FormatError, match="truncated"):
        vn.export(path)
    torch.save(nn.Linear(1, 1).state_dict(), path)
    with pytest.raises(vn.FormatError, match=r"torch\.export\.save wrote it"):
        vn.export(path)
