"""`Program.with_weights`."""

import numpy as np
import pytest
import torch

import vinea as vn
from tests.training.tagger import IDS, tagger


def assert_runs_as(program, model):
    np.testing.assert_allclose(program.to("numpy")(IDS), model(torch.tensor(IDS)).detach(), atol=1e-5)


def test_a_state_dict_of_any_framework(program, any_backend):
    model = tagger()
    model.load_state_dict({name: item + 1 for name, item in model.state_dict().items()})
    assert_runs_as(program.with_weights(vn.to_backend(dict(model.state_dict()), any_backend)), model)


def test_some_weights_nested_and_by_a_second_name(program):
    model, table = tagger(), np.linspace(-1, 1, 18, dtype="f").reshape(3, 6).T
    model.embed.weight.data, model.heat.data = torch.tensor(table), torch.tensor(0.5)
    changed = program.with_weights(vn.Container({"head.weight": vn.asarray(table), "heat": np.float32(0.5)}))
    table[:] = 0
    assert_runs_as(changed, model)
    assert str(changed) == str(program)


@pytest.mark.sweep
def test_a_weight_inside_a_branch():
    class Gate(torch.nn.Linear):
        def forward(self, x):
            return torch.cond(x.sum() > 0, lambda x: x * self.bias, lambda x: x + self.bias, (x,))

    program = vn.export(Gate(2, 2), (torch.ones(2),))
    run = program.with_weights({"bias": np.array([2, 3], "f")}).to("numpy")
    assert (run(np.ones(2, "f")).tolist(), run(-np.ones(2, "f")).tolist()) == ([2, 3], [1, 2])


_TABLE = np.ones((6, 3), "f")


@pytest.mark.parametrize(
    ("weights", "error", "message"),
    [
        ({"module.conv.weight": _TABLE}, vn.ArgumentError, "did you mean 'conv.weight'"),
        (dict.fromkeys("uvwxyzq", _TABLE), vn.ArgumentError, "'y' and 2 more; it has 'heat'"),
        ({"embed.weight": _TABLE.T}, vn.ShapeError, r"'embed.weight' must have the shape \(6, 3\)"),
        ({"embed.weight": _TABLE.astype("d")}, vn.DTypeError, "must be float32, but is float64"),
        ({"heat": 0.5}, vn.ArgumentError, "must be an array, not a float"),
        ({"embed.weight": _TABLE, "head.weight": 2 * _TABLE}, vn.ArgumentError, "one tied weight"),
        (torch.nn.Linear(1, 1), vn.ArgumentError, "state_dict"),
    ],
)
def test_mistakes(program, weights, error, message):
    with pytest.raises(error, match=message):
        program.with_weights(weights)


def test_a_model_with_folded_weights_is_refused(program):
    with pytest.raises(vn.ArgumentError, match="trainable=True"):
        program.with_weights(program.to("numpy"))
