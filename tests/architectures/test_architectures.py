"""A quick share of `make architectures`."""

import re
from pathlib import Path

import pytest

import vinea as vn
from tests.architectures import trial
from tests.architectures.catalogue import ARCHITECTURES
from tests.support.backends import BACKENDS
from vinea._importers import conversions


@pytest.mark.parametrize(
    ("kind", "backends"),
    [("mixtral", BACKENDS), ("mamba", ["numpy", "tensorflow"])],
)
def test_agrees_at_other_sizes(kind, backends):
    architecture = ARCHITECTURES[kind]
    model = trial.model_of(architecture)
    program, cases = trial.export(architecture, model), trial.cases_of(architecture, model)
    for backend in backends:
        assert trial.largest_difference(program.to(backend), cases) <= trial.TOLERANCE, backend


def test_the_weights_let_a_slight_fault_show(monkeypatch):
    monkeypatch.setattr(conversions, "_CONVERSIONS", {})
    vn.conversion("aten::gelu")(lambda x, *, approximate: vn.nn.gelu(x, approximate="tanh"))
    architecture = ARCHITECTURES["deit"]
    model = trial.model_of(architecture)
    program = trial.export(architecture, model)
    assert (
        trial.largest_difference(program.to("numpy"), trial.cases_of(architecture, model)) > trial.TOLERANCE
    )
    (found,) = [row.diagnosis for row in vn.verify(model, program, ["numpy"]).rows if row.diagnosis]
    assert (found.cause, found.operator) == ("conversion", "aten.gelu") and "layers.0" in found.module


def test_the_docs_list_every_architecture():
    page = (Path(__file__).parents[2] / "docs" / "architectures.md").read_text("utf-8")
    assert ARCHITECTURES.keys() <= set(re.findall(r"`([\w-]+)`", page))
