"""Convolutional, recurrent and decoder models have PyTorch's gradients under each framework's autodiff."""

import numpy as np
import pytest
import torch

import vinea as vn
from tests.support.checkpoints import tiny
from tests.training.frameworks import as_numpy, gradients, on_each, parameters, worst_error
from vinea._core.nest import leaves

pytestmark = pytest.mark.sweep

_IDS = np.arange(10).reshape(2, 5)


def floats(*shape):
    return np.random.default_rng(0).standard_normal(shape, "f")


MODELS = {
    "resnet": lambda: (tiny("ResNetForImageClassification"), floats(2, 1, 20, 20)),
    "swin": lambda: (tiny("SwinModel"), floats(2, 3, 16, 16)),
    "wav2vec2": lambda: (tiny("Wav2Vec2ForCTC"), floats(2, 80)),
    "gpt2": lambda: (tiny("GPT2LMHeadModel", use_cache=False), _IDS),
    "llama": lambda: (tiny("LlamaForCausalLM", use_cache=False), _IDS),
    "lstm": lambda: (torch.nn.LSTM(3, 4, bidirectional=True), floats(5, 2, 3)),
}


@pytest.fixture(scope="module", params=MODELS)
def exported(request):
    torch.manual_seed(0)
    model, x = MODELS[request.param]()
    return model, x, vn.export(model, (x,))


def loss_on(framework, x):
    def loss(model):
        results = leaves(model(vn.to_backend(x, framework)))
        return sum([vn.sum(vn.multiply(y, floats(*y.shape))) for y in results])

    return loss


@on_each
def test_gradients(exported, framework):
    model, x, program = exported
    held = parameters(model, "torch")
    wanted = as_numpy(gradients(model, "torch", loss_on("torch", x))[1], held)
    found = as_numpy(
        gradients(program.to(framework, trainable=True), framework, loss_on(framework, x))[1], held
    )
    assert worst_error(found, wanted) < 5e-5
