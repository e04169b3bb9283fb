"""A converted BERT has PyTorch's gradients under the other frameworks' autodiff, and takes the same steps."""

import copy

import numpy as np
import pytest

import vinea as vn
from tests.support.checkpoints import tiny
from tests.training.frameworks import as_numpy, gradients, parameters, train, worst_error

STEPS, RATE = 2, 0.01


def minilm():
    from transformers import AutoModel

    return AutoModel.from_pretrained("sentence-transformers/all-MiniLM-L6-v2")


def tokens(model, batch, length):
    mask = (np.arange(length) < np.linspace(length, 2, batch)[:, None]).astype(np.int64)
    ids = np.random.default_rng(0).integers(1, model.config.vocab_size, (batch, length))
    return {"input_ids": ids * mask, "attention_mask": mask}


def loss_on(framework, model):
    targets = np.random.default_rng(1).standard_normal((3, 11, model.config.hidden_size), "f")
    inputs, targets = vn.to_backend((tokens(model, 3, 11), targets), framework)

    def loss(run):
        results = run(**inputs)
        pooled = vn.mean(vn.square(results["pooler_output"] - targets[:, 0]))
        return pooled + vn.mean(vn.square(results["last_hidden_state"] - targets))

    return loss


@pytest.fixture(
    scope="module",
    params=[
        pytest.param(lambda: tiny("BertModel", initializer_range=0.3), id="tiny"),
        pytest.param(minilm, id="minilm", marks=pytest.mark.sweep),
    ],
)
def reference(request):
    """The model, its program, and PyTorch's gradients, losses and trained parameters."""
    model = request.param()
    axes = {0: vn.Dim("batch"), 1: vn.Dim("length", max=model.config.max_position_embeddings)}
    example = tokens(model, 2, 5)
    program = vn.export(model, kwargs=example, dynamic_shapes=dict.fromkeys(example, axes))
    trained, loss = copy.deepcopy(model), loss_on("torch", model)
    held = parameters(trained, "torch")
    slopes = as_numpy(gradients(trained, "torch", loss)[1], held)
    losses = train(trained, "torch", loss, STEPS, rate=RATE)
    return model, program, slopes, losses, as_numpy(held, held)


@pytest.mark.parametrize("framework", ["jax", "tensorflow", "paddle"])
def test_gradients_and_steps(reference, framework):
    model, program, slopes, losses, trained = reference
    run, loss = program.to(framework, trainable=True), loss_on(framework, model)
    found = as_numpy(gradients(run, framework, loss)[1], slopes)
    # A key's bias has no gradient but for rounding, since softmax ignores a shift.
    each = [worst_error({0: found[name]}, {0: slopes[name]}) for name in slopes if "key.bias" not in name]
    assert worst_error(found, slopes) < 5e-5 and np.max(each) < 5e-5
    assert not found["embeddings.word_embeddings.weight"][0].any()

    seen = train(run, framework, loss, STEPS, rate=RATE)
    np.testing.assert_allclose(seen, losses, rtol=5e-5)
    assert seen[-1] < seen[0]
    after = worst_error(program.with_weights(run).to("numpy", trainable=True).params, trained)
    assert after < 1e-6
    print(f"\n{framework}: gradients {np.max(each):.1e}, parameters {after:.1e}, losses {seen}")
