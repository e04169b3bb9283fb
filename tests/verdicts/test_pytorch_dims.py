"""The table's programs with PyTorch's own dims, and as `ExportedProgram`s."""

import pytest
import torch

import vinea as vn
from tests.verdicts.trial import Trial

own, other = torch.export.Dim("n", max=64), torch.export.Dim("m", max=64)


class Wrapped(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, *inputs):
        return self.function(*inputs)


@pytest.mark.parametrize(
    ("name", "sizes"), [("2 * n beside n + 1", [2 * own, own + 1]), ("a hidden root", [2 * own + 1, 3 * own])]
)
def test_derived_dims_start_at_1(name, sizes):
    trial = Trial(name, "torch")
    trial.compare(trial.export(trial.smallest, [{0: size} for size in sizes]), "numpy", trial.points())


def test_a_refusal_suggests_vineas_dims():
    trial = Trial("two dims for one", "torch")
    with pytest.raises(vn.ConstraintError, match=r"Fix: m = n \+ 1") as caught:
        trial.export(trial.example, [{0: own}, {0: other}])
    trial.compare(trial.export(trial.example, caught.value.suggested), "numpy", [{"n": 1, "m": 2}])


@pytest.mark.parametrize("saved", [pytest.param(False, marks=pytest.mark.sweep), True])
@pytest.mark.parametrize(
    "name",
    [
        "n + 1",
        "pairs",
        "rows of a table",
        "a branch on parity",
        "two branches",
        "nonzero",
        "cond on data",
        "an index",
    ],
)
def test_exported_programs_are_right_or_refuse_the_call(name, saved, tmp_path):
    trial = Trial(name, "torch")
    inputs = tuple(map(torch.from_numpy, trial.inputs(trial.example)))
    dims = tuple([{0: torch.export.Dim.AUTO}] * len(inputs))
    exported = torch.export.export(Wrapped(trial.case.written_in("torch")), inputs, dynamic_shapes=(dims,))
    if saved:
        torch.export.save(exported, tmp_path / "model.pt2")
        exported = torch.export.load(tmp_path / "model.pt2")
    program = vn.export(exported)
    first = trial.dims[0].name
    for sizes in [trial.example | {first: size} for size in range(3, 65)]:
        if not trial.case.fix or trial.case.right(**sizes):
            trial.compare(program, "numpy", [sizes])
        else:
            with pytest.raises(vn.InputError):
                program.to("numpy")(*trial.inputs(sizes))
