"""Real checkpoints, each exported once, against PyTorch on every backend."""

import numpy as np
import pytest

import vinea as vn
from tests.support.backends import SETTINGS, activated
from tests.support.processes import run_python

pytestmark = pytest.mark.optimized_xla

_WITH_NUMPY_ALONE = """
    import sys

    for name in ("torch", "jax", "tensorflow", "paddle", "transformers"):
        sys.modules[name] = None
    import numpy as np
    import vinea as vn

    model, inputs, outputs = sys.argv[1:]
    np.savez(outputs, **vn.load(model).to("numpy")(**np.load(inputs)))
"""


def assert_agrees(found, expected, label):
    assert found.keys() == expected.keys()
    for name, wanted in expected.items():
        assert (found[name].shape, found[name].dtype) == (wanted.shape, wanted.dtype)
        difference = np.abs(found[name] - wanted).max() / np.abs(wanted).max()
        print(f"{label} {name}{list(wanted.shape)}: {difference:.1e}")
        assert difference <= 5e-5, f"{name} on {label}"


def check_everywhere(model, program, cases, folder):
    """Compare each backend at each case, and the saved file in a process that can import no framework."""
    import torch

    with torch.no_grad():
        expected = [vn.to_numpy(dict(model(**vn.to_backend(case, "torch")))) for case in cases]
    for setting in SETTINGS:
        with activated(setting) as backend:
            run = program.to(backend)
            for case, wanted in zip(cases, expected, strict=True):
                assert_agrees(vn.to_numpy(run(**vn.to_backend(case, backend))), wanted, setting)
    paths = [folder / name for name in ("model.vinea", "in.npz", "out.npz")]
    program.save(paths[0])
    np.savez(paths[1], **cases[-1])
    run_python(_WITH_NUMPY_ALONE, *paths)
    assert_agrees(dict(np.load(paths[2])), expected[-1], "the saved file")


def tokens(batch, length):
    generator = np.random.default_rng(length)
    mask = (np.arange(length) < np.linspace(length, 1, batch)[:, None]).astype(np.int64)
    return {"input_ids": generator.integers(1000, 30000, (batch, length)) * mask, "attention_mask": mask}


def images(batch, height, width):
    return {"pixel_values": np.random.default_rng(width).standard_normal((batch, 3, height, width), "f")}


def test_minilm(tmp_path):
    from transformers import AutoModel

    model = AutoModel.from_pretrained("sentence-transformers/all-MiniLM-L6-v2")
    axes = {0: vn.Dim("batch"), 1: vn.Dim("length", max=512)}
    example = tokens(2, 9)
    program = vn.export(model, kwargs=example, dynamic_shapes=dict.fromkeys(example, axes))
    check_everywhere(model, program, [tokens(1, 1), tokens(1, 512), tokens(5, 23)], tmp_path)
    with pytest.raises(IndexError, match="30522"):
        program.to("numpy")(input_ids=np.array([[30522]]), attention_mask=np.array([[1]]))


@pytest.mark.parametrize(
    "shapes",
    [
        pytest.param([(1, 224, 224), (1, 32, 32), (3, 67, 45)], id="small"),
        pytest.param([(1, 1024, 1024), (1, 1023, 33), (8, 225, 227)], id="large", marks=pytest.mark.sweep),
    ],
)
def test_resnet(shapes, tmp_path):
    from transformers import AutoModelForImageClassification

    model = AutoModelForImageClassification.from_pretrained("microsoft/resnet-50")
    height, width = (vn.Dim(name, min=32, max=1024) for name in ("height", "width"))
    dims = {"pixel_values": {0: vn.Dim("batch"), 2: height, 3: width}}
    program = vn.export(model, kwargs=images(2, 224, 224), dynamic_shapes=dims)
    assert program.checks == ()
    check_everywhere(model, program, [images(*shape) for shape in shapes], tmp_path)
