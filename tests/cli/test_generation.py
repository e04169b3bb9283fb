"""`vinea convert --cache` and `--capacity` on tiny checkpoints."""

from pathlib import Path

import numpy as np
import pytest

import vinea as vn
from tests.support import generation
from tests.support.checkpoints import tiny

TOKENS = np.array([[4, 8, 15, 16], [0, 0, 23, 7]])
MASK = (TOKENS > 0).astype(np.int64)


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.sweep)


@pytest.mark.parametrize(
    ("architecture", "option"),
    [
        ("GPT2LMHeadModel", "--capacity=14"),
        slow("GPT2LMHeadModel", "--cache"),
        slow("GPTNeoForCausalLM", "--cache"),
        slow("MistralForCausalLM", "--cache"),
        slow("MistralForCausalLM", "--capacity=14"),
    ],
)
def test_a_padded_batch_is_continued(vinea, architecture, option):
    model = tiny(architecture)
    model.save_pretrained("tiny")
    vinea.json("convert", "tiny", option)
    found = generation.continued(vn.load("tiny.vinea"), "numpy", TOKENS, MASK, 8)
    generation.assert_same_text(found, generation.continued_by_pytorch(model, TOKENS, MASK, 8))
    vinea.json("verify", "tiny.vinea", "--source", "tiny", "-b", "numpy")


@pytest.mark.parametrize(
    ("architecture", "options"),
    [
        ("WhisperForConditionalGeneration", "--cache --dim new=1"),
        slow("WhisperForConditionalGeneration", "--capacity=8"),
        slow("T5ForConditionalGeneration", "--cache"),
        slow("T5ForConditionalGeneration", "--capacity=8"),
    ],
)
def test_a_model_with_an_encoder_has_a_file_to_start_with(vinea, architecture, options):
    model = tiny(architecture)
    model.save_pretrained("tiny")
    data = vinea.json("convert", "tiny", *options.split())
    assert (data["start"]["output"], data["output"]) == ("tiny.start.vinea", "tiny.vinea")
    start, step = vn.load("tiny.start.vinea"), vn.load("tiny.vinea")
    assert model.main_input_name not in step.inputs
    inputs = {"input_ids": TOKENS, "attention_mask": MASK}
    if model.main_input_name == "input_features":
        inputs = {"input_features": np.random.default_rng(0).standard_normal((2, 4, 12), np.float32)}
    task = inputs, TOKENS[:, 2:3], 8
    generation.assert_same_text(
        generation.decoded(start, step, "numpy", *task), generation.decoded_by_pytorch(model, *task)
    )


@pytest.mark.parametrize(
    ("architecture", "option", "message"),
    [
        ("BertModel", "--cache", "does not generate text"),
        ("MambaForCausalLM", "--cache", "more than each layer's keys and values"),
        ("GPTNeoForCausalLM", "--capacity=12", "export it with a growing cache"),
        ("GPT2LMHeadModel", "--capacity=17", "only 16 positions"),
    ],
)
def test_what_cannot_have_the_cache(vinea, architecture, option, message):
    tiny(architecture).save_pretrained("tiny")
    assert message in vinea.refusal("convert", "tiny", option)
    assert not list(Path().glob("*.vinea"))


def test_a_script_brings_its_own_cache(vinea):
    Path("net.py").write_text("import vinea as vn\ndef build(): return vn.exp, (vn.ones(2),)")
    assert "are for Hugging Face models" in vinea.refusal("convert", "net.py:build", "--cache")
