"""MiniLM and ResNet-50 as stablehlo, pt2 and paddle, in a process without Vinea."""

import pytest

import vinea as vn
from tests.models.test_pretrained import assert_agrees, images, tokens
from tests.writing.staged import FORMATS, run_written

pytestmark = pytest.mark.sweep


def minilm():
    from transformers import AutoModel

    axes = {0: vn.Dim("batch"), 1: vn.Dim("length", max=512)}
    model = AutoModel.from_pretrained("sentence-transformers/all-MiniLM-L6-v2")
    return model, tokens(2, 9), axes, [tokens(1, 128), tokens(5, 23)]


def resnet():
    from transformers import AutoModelForImageClassification

    height, width = (vn.Dim(name, min=32, max=1024) for name in ("height", "width"))
    model = AutoModelForImageClassification.from_pretrained("microsoft/resnet-50")
    axes = {0: vn.Dim("batch"), 2: height, 3: width}
    return model, images(2, 64, 64), axes, [images(1, 224, 224), images(3, 67, 45)]


@pytest.fixture(scope="module", params=[minilm, resnet])
def pretrained(request):
    """The program, the inputs of two calls, and what PyTorch gives for them."""
    import torch

    model, example, axes, cases = request.param()
    program = vn.export(model, kwargs=example, dynamic_shapes=dict.fromkeys(example, axes))
    with torch.no_grad():
        expected = [vn.to_numpy(dict(model(**vn.to_backend(case, "torch")))) for case in cases]
    return program, [[case[name] for name in program.inputs] for case in cases], expected


@pytest.mark.parametrize("format", FORMATS)
def test_it_agrees_at_two_shapes(pretrained, format, tmp_path):
    program, calls, expected = pretrained
    path = program.write(tmp_path / f"model.{format}", format).path
    for found, wanted in zip(run_written(format, [(path, calls)])[0], expected, strict=True):
        assert not isinstance(found, Exception), found
        assert_agrees(found, wanted, format)
