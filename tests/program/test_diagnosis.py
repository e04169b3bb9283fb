"""Planted faults, and differences that are only rounding: `verify` must tell them apart and say where."""

import copy
import inspect
import json

import numpy as np
import pytest
import torch

import vinea as vn
from tests.support.backends import activated
from vinea._core.op import op_of
from vinea._core.registry import get_backend
from vinea._importers import conversions
from vinea._program import optimization, verification

N = vn.Dim("n", max=40)
X = np.random.default_rng(0).standard_normal((3, 8), np.float32)


class Gate(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.dense = torch.nn.Linear(8, 8)

    def forward(self, x):
        gate = torch.atan(self.dense(x))
        return x + gate.float() * 0.1


def line_of(function, text):
    lines, first = inspect.getsourcelines(function)
    return f"test_diagnosis.py:{first + next(place for place, line in enumerate(lines) if text in line)}"


def only_diagnosis(report):
    assert not report.ok
    (diagnosis,) = [row.diagnosis for row in report.rows if row.diagnosis]
    return diagnosis


def place_of(diagnosis):
    return diagnosis.cause, diagnosis.operator, diagnosis.module, diagnosis.line


@pytest.fixture(scope="module")
def model():
    torch.manual_seed(0)
    return torch.nn.Sequential(torch.nn.LayerNorm(8), Gate(), Gate(), torch.nn.Softmax(-1)).eval()


@pytest.fixture(scope="module")
def program(model):
    return vn.export(model, (X,), dynamic_shapes=({0: N},))


@pytest.fixture
def plant_kernel():
    planted = []

    def plant(op, backend, function, **limits):
        table = get_backend(backend).kernels
        planted.append((table, op_of(op), table.declared(op_of(op))))
        vn.kernel(op, backend, **limits)(function)

    yield plant
    for table, op, kernels in planted:
        table.replace(op, kernels)


def test_agreement_costs_nothing(model, program, monkeypatch):
    monkeypatch.setattr(verification, "_diagnose", None)
    report = vn.verify(model, program, ["numpy"])
    assert report.ok and all(row.diagnosis is None for row in report.rows)


def test_a_wrong_conversion_is_found_in_a_saved_program(model, monkeypatch, tmp_path):
    with monkeypatch.context() as patch:
        patch.setattr(conversions, "_CONVERSIONS", {})
        vn.conversion("aten::atan")(lambda x: vn.tanh(x))
        with pytest.raises(vn.VerificationError, match=r"aten\.atan in '1', at test_diagnosis\.py:\d+"):
            vn.convert(model, (X,), to="torch")
        vn.export(model, (X,)).save(tmp_path / "wrong.vinea")
    report = vn.verify(model, vn.load(tmp_path / "wrong.vinea"), ["numpy"])
    assert place_of(only_diagnosis(report)) == ("conversion", "aten.atan", "1", line_of(Gate, "atan"))
    assert "a real fault" in str(report)
    assert json.loads(json.dumps(report.to_dict()))["rows"][0]["diagnosis"]["module"] == "1"


@pytest.mark.parametrize(("operator", "module"), [("atan", "1"), ("softmax", "3")])
def test_a_conversion_that_has_the_right_value_and_spoils_it(model, monkeypatch, operator, module):
    right = {"atan": vn.atan, "softmax": lambda x, axis, _dtype: vn.nn.softmax(x, axis)}[operator]
    monkeypatch.setattr(conversions, "_CONVERSIONS", {})
    vn.conversion(f"aten::{operator}")(lambda *args: right(*args) * 1.1)
    diagnosis = only_diagnosis(vn.verify(model, vn.export(model, (X,)), ["numpy"]))
    assert (diagnosis.cause, diagnosis.module) == ("conversion", module) and operator in diagnosis.operator


def test_an_exported_program_as_the_source(model, monkeypatch):
    exported = torch.export.export(model, (torch.tensor(X),))
    monkeypatch.setattr(conversions, "_CONVERSIONS", {})
    vn.conversion("aten::atan")(lambda x: vn.tanh(x))
    diagnosis = only_diagnosis(vn.verify(exported, vn.export(exported), ["numpy"]))
    assert place_of(diagnosis) == ("conversion", "aten.atan", "1", line_of(Gate, "atan"))


def test_a_weight_that_has_changed(model, program):
    retrained = copy.deepcopy(model)
    retrained[2].dense.weight.data[5, 3] += 0.5
    diagnosis = only_diagnosis(vn.verify(retrained, program, ["numpy"]))
    assert place_of(diagnosis)[:3] == ("weights", "aten.linear", "2.dense")
    assert "'2.dense.weight'" in diagnosis.evidence


@pytest.mark.parametrize(
    "setting",
    [
        "numpy",
        "torch",
        "x32",
        *[pytest.param(name, marks=pytest.mark.sweep) for name in ("tensorflow", "paddle")],
    ],
)
def test_a_kernel_that_is_wrong_in_float32_on_one_backend(model, program, plant_kernel, setting):
    with activated(setting) as backend:
        plant_kernel(vn.atan, backend, lambda x: x, dtypes="float32")
        other = "torch" if backend == "numpy" else "numpy"
        report = vn.verify(model, program, [backend, other])
    assert place_of(only_diagnosis(report)) == ("kernel", "atan", "1", line_of(Gate, "atan"))
    assert all(row.ok == (row.backend == other) for row in report.rows)


def test_a_kernel_of_numpy_that_is_wrong_in_float64_too(model, program, plant_kernel):
    plant_kernel(vn.atan, "numpy", np.tanh)
    diagnosis = only_diagnosis(vn.verify(model, program, ["numpy"]))
    assert place_of(diagnosis) == ("kernel", "atan", "1", line_of(Gate, "atan"))


def looped(x):
    def step(total, row):
        return total + vn.atan(row), total

    return vn.scan(step, x[x[:, 0] < 9][:1].sum(axis=0), x)[0]


def test_a_wrong_kernel_inside_a_loop_without_a_source(plant_kernel):
    program = vn.export(looped, (X,), dynamic_shapes=({0: N},))
    plant_kernel(vn.atan, "torch", torch.tanh)
    diagnosis = only_diagnosis(verification.verify_program(None, program, ["torch"]))
    assert place_of(diagnosis) == ("kernel", "atan", None, line_of(looped, "atan"))


def test_a_wrong_pass(model, program, monkeypatch):
    from vinea._core.wrapper import wrap
    from vinea._graph.rewriting import rewrite

    def rule(node, args):
        is_hit = node.op.name == "atan" and node.location.module == "2"
        return vn.tanh(wrap(args[0])) if is_hit else None

    monkeypatch.setattr(optimization, "simplify", lambda graph: rewrite(graph, rule))
    diagnosis = only_diagnosis(vn.verify(model, program, ["numpy"]))
    assert place_of(diagnosis) == ("lowering", "atan", "2", line_of(Gate, "atan"))


def test_a_function_that_has_changed():
    def before(x):
        return vn.exp(vn.sin(x * 2)) + 1

    def after(x):
        y = vn.cos(x * 2)
        return vn.exp(y) + 1

    diagnosis = only_diagnosis(vn.verify(after, vn.export(before, (X,)), ["numpy"]))
    assert place_of(diagnosis) == ("conversion", "cos", None, line_of(after, "cos"))


def test_a_source_that_drifts():
    calls = iter(range(99))

    def drifting(x):
        return x + next(calls)

    assert only_diagnosis(vn.verify(drifting, vn.export(drifting, (X,)), ["numpy"])).cause == "source"


class Variance(torch.nn.Module):
    def forward(self, x):
        shifted = torch.atan(x) + 300.1
        squares, mean = (shifted * shifted).mean(-1), shifted.mean(-1)
        return squares - mean * mean


class Hilbert(torch.nn.Module):
    def forward(self, x):
        places = torch.arange(5.0)
        return torch.linalg.solve(1 / (places + places[:, None] + 1), x[:, :5].T)


WIDE = np.random.default_rng(1).standard_normal((16, 999), np.float32)


@pytest.mark.parametrize(("layer", "text"), [(Variance, "squares - mean"), (Hilbert, "solve")])
def test_an_ill_conditioned_model_is_only_rounding(layer, text):
    model = torch.nn.Sequential(layer())
    report = vn.verify(model, vn.export(model, (WIDE,)), ["numpy"])
    diagnosis = only_diagnosis(report)
    assert (diagnosis.cause, diagnosis.module, diagnosis.line) == ("rounding", "0", line_of(layer, text))
    assert "only rounding" in str(report)


def test_rounding_that_flips_an_index():
    model = torch.nn.Sequential(Variance())

    def ranks(x):
        return model(x).argsort(stable=True)

    diagnosis = only_diagnosis(
        vn.verify(ranks, vn.export(ranks, (WIDE,), source="torch"), ["numpy"], source="torch")
    )
    assert (diagnosis.cause, diagnosis.line) == ("rounding", line_of(Variance, "squares - mean"))


def test_a_fault_in_an_ill_conditioned_model_is_not_put_down_to_rounding(monkeypatch):
    model = torch.nn.Sequential(Variance())
    monkeypatch.setattr(conversions, "_CONVERSIONS", {})
    vn.conversion("aten::atan")(lambda x: vn.atan(x) * 1.005)
    diagnosis = only_diagnosis(vn.verify(model, vn.export(model, (WIDE,)), ["numpy"]))
    assert place_of(diagnosis) == ("conversion", "aten.atan", "0", line_of(Variance, "atan"))


def test_a_failed_search_keeps_the_difference(model, program, plant_kernel, monkeypatch):
    plant_kernel(vn.atan, "numpy", np.tanh)
    monkeypatch.setattr(torch.export, "export", None)
    diagnosis = only_diagnosis(vn.verify(model, program, ["numpy"]))
    assert diagnosis.cause == "unknown" and "could not capture" in diagnosis.evidence
