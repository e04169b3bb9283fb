"""Exports one architecture with free sizes, and compares each backend with PyTorch at other sizes."""

from typing import NamedTuple

import numpy as np

import vinea as vn
from tests.architectures.building import build
from vinea._program.templates import named_leaves

TOLERANCE = 5e-5


class Case(NamedTuple):
    arguments: dict
    expected: dict


def model_of(architecture):
    return build(architecture.kind, architecture.head, architecture.options)


def export(architecture, model):
    inputs = architecture.inputs
    return vn.export(model, kwargs=inputs.at(inputs.sizes[0]), dynamic_shapes=inputs.dynamic_shapes())


def torch_captures(architecture, model):
    """Say whether `torch.export` alone captures the model with those axes free."""
    import torch

    inputs = architecture.inputs
    arguments = _for_torch(model, inputs.at(inputs.sizes[0]))
    free = {
        name: dict.fromkeys(axes, torch.export.Dim.DYNAMIC) for name, axes in inputs.dynamic_shapes().items()
    }
    try:
        with torch.no_grad():
            torch.export.export(model, (), arguments, dynamic_shapes=dict.fromkeys(arguments) | free)
    except Exception:
        return False
    return True


def cases_of(architecture, model):
    """Return PyTorch's results at the sizes that export has not seen."""
    import torch

    cases = []
    for sizes in architecture.inputs.sizes[1:]:
        arguments = architecture.inputs.at(sizes)
        with torch.no_grad():
            expected = _arrays(model(**_for_torch(model, arguments)))
        assert expected, "the model returns no array"
        for name, array in expected.items():
            assert np.isfinite(array).all(), f"{name} is not finite, so it would prove nothing"
        cases.append(Case(arguments, expected))
    spread = max(
        np.ptp(x, axis=0).max() / np.abs(x).max()
        for x in expected.values()
        if x.dtype.kind == "f" and x.any()
    )
    assert spread > 200 * TOLERANCE, "the results hardly depend on the inputs, so a fault might not show"
    return cases


def largest_difference(run, cases):
    """Return the largest error of an element, as a share of the largest value of its output."""
    shares = []
    for arguments, expected in cases:
        found = _arrays(run(**arguments))
        assert found.keys() == expected.keys()
        for name, wanted in expected.items():
            assert found[name].shape == wanted.shape, name
            error = np.abs(found[name].astype(np.float64) - wanted).max()
            shares.append(error / np.abs(wanted).max() if error else 0.0)
    return float(np.max(shares))


def _for_torch(model, arguments):
    import torch

    given = {name: torch.tensor(x) if isinstance(x, np.ndarray) else x for name, x in arguments.items()}
    has_cache = any(hasattr(config, "use_cache") for config in (model.config, model.config.get_text_config()))
    return given | ({"use_cache": False} if has_cache else {})


def _arrays(results):
    return {name: vn.to_numpy(leaf) for name, leaf in named_leaves(results) if hasattr(leaf, "shape")}
