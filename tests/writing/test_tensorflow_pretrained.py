"""MiniLM and ResNet-50 as TensorFlow's artefacts, in a process with neither Vinea nor PyTorch."""

import pytest

import vinea as vn
from tests.models.test_pretrained import assert_agrees, images, tokens
from tests.writing.tensorflow_loaders import FORMATS, run_with_tensorflow_alone

pytestmark = pytest.mark.sweep


def check_formats(model, example, dims, cases, folder):
    import torch

    program = vn.export(model, kwargs=example, dynamic_shapes=dims)
    paths = [program.write(folder / f"model.{name}", name).path for name in FORMATS]
    with torch.no_grad():
        expected = [vn.to_numpy(dict(model(**vn.to_backend(case, "torch")))) for case in cases]
    for name, results in zip(
        FORMATS, run_with_tensorflow_alone([(path, cases) for path in paths]), strict=True
    ):
        for found, wanted in zip(results, expected, strict=True):
            assert not isinstance(found, Exception), found
            assert_agrees(found, wanted, name)


def test_minilm(tmp_path):
    from transformers import AutoModel

    model = AutoModel.from_pretrained("sentence-transformers/all-MiniLM-L6-v2")
    example = tokens(2, 9)
    axes = {0: vn.Dim("batch"), 1: vn.Dim("length", max=512)}
    check_formats(model, example, dict.fromkeys(example, axes), [tokens(1, 128), tokens(5, 23)], tmp_path)


def test_resnet(tmp_path):
    from transformers import AutoModelForImageClassification

    model = AutoModelForImageClassification.from_pretrained("microsoft/resnet-50")
    height, width = (vn.Dim(name, min=32, max=1024) for name in ("height", "width"))
    dims = {"pixel_values": {0: vn.Dim("batch"), 2: height, 3: width}}
    check_formats(model, images(2, 64, 64), dims, [images(1, 224, 224), images(3, 67, 45)], tmp_path)
