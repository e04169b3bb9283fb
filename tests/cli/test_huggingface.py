"""`vinea convert` on tiny checkpoints in folders."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest

import vinea as vn
from tests.importers.agreement import differences, randn
from tests.support.checkpoints import tiny
from tests.support.generation import in_pytorch
from vinea._cli.ranges import Ranges
from vinea._importers.huggingface import example_inputs, load_model


def checkpoint(architecture, **changes):
    """Save a model in the folder `tiny`, with `changes` made to its config afterwards."""
    model = tiny(architecture)
    model.save_pretrained("tiny")
    config = Path("tiny/config.json")
    config.write_text(json.dumps(json.loads(config.read_text()) | changes))
    return model


@pytest.mark.parametrize(
    ("architecture", "inputs", "limits"),
    [
        ("BertForSequenceClassification", "input_ids attention_mask token_type_ids", {"length": 20}),
        ("GPT2LMHeadModel", "input_ids attention_mask", {"length": 16}),
        (
            "T5ForConditionalGeneration",
            "input_ids attention_mask decoder_input_ids",
            {"length": None, "decoder_length": None},
        ),
        ("ResNetForImageClassification", "pixel_values", {"height": 4096, "width": 4096}),
    ],
)
def test_each_kind_of_task(vinea, tmp_path, architecture, inputs, limits):
    import torch

    model = checkpoint(architecture)
    data = vinea.json("convert", tmp_path / "tiny")
    assert (data["name"], data["output"]) == ("tiny", "tiny.vinea")
    assert [item["name"] for item in data["inputs"]] == inputs.split()
    assert {name: dim["max"] for name, dim in data["dims"].items()} == {"batch": None, **limits}
    content = Path("tiny.vinea").read_bytes()
    assert str(tmp_path).encode() not in content and sys.prefix.encode() not in content
    generator = np.random.default_rng(1)
    arrays = {
        "input_ids": generator.integers(0, 40, (3, 16)),
        "attention_mask": (np.arange(16) < [[16], [1], [9]]).astype(np.int64),
        "token_type_ids": generator.integers(0, 2, (3, 16)),
        "decoder_input_ids": generator.integers(0, 40, (3, 2)),
        "pixel_values": generator.standard_normal((3, 1, 45, 38), np.float32),
    }
    arrays = {name: arrays[name] for name in inputs.split()}
    np.savez("in.npz", **arrays)
    vinea.json("run", "tiny.vinea", "in.npz", "-o", "out.npz")
    wanted = (
        model(**{name: torch.from_numpy(array) for name, array in arrays.items()}).logits.detach().numpy()
    )
    np.testing.assert_allclose(np.load("out.npz")["logits"], wanted, atol=5e-5 * np.abs(wanted).max())
    vinea.json("verify", "tiny.vinea", "--source", "tiny", "-b", "numpy")


@pytest.mark.parametrize(
    ("architecture", "changes", "dims"),
    [
        ("Wav2Vec2ForCTC", {}, {"input_values": "batch samples"}),
        (
            "Wav2Vec2ForCTC",
            {"feat_extract_norm": "layer"},
            {"input_values": "batch samples", "attention_mask": "batch samples"},
        ),
        (
            "WhisperForConditionalGeneration",
            {},
            {"input_features": "batch", "decoder_input_ids": "batch decoder_length"},
        ),
        ("Dinov2Model", {}, {"pixel_values": "batch height width"}),
        ("SwinModel", {}, {"pixel_values": "batch"}),
    ],
)
def test_trial_runs_find_the_free_axes(architecture, changes, dims):
    _, shapes = example_inputs(tiny(architecture, **changes), Ranges().adjust).finished()
    assert {name: " ".join(map(str, axes.values())) for name, axes in shapes.items()} == dims


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("architecture", "changes", "shapes"),
    [
        ("Wav2Vec2ForCTC", {}, [(1, 20), (3, 777)]),
        ("Wav2Vec2ForCTC", {"feat_extract_norm": "layer"}, [(1, 40), (3, 777)]),
        ("Dinov2Model", {}, [(1, 3, 16, 16), (2, 3, 18, 18), (1, 3, 16, 19), (3, 3, 41, 22)]),
        ("Dinov2Model", {"image_size": 518, "patch_size": 14}, [(1, 3, 518, 518), (2, 3, 518, 525)]),
    ],
)
def test_sound_and_images_of_any_size(vinea, architecture, changes, shapes):
    model = tiny(architecture, **changes)
    model.save_pretrained("tiny")
    vinea.json("convert", "tiny")
    program = vn.load("tiny.vinea")
    for shape in shapes:
        arrays = {"attention_mask": np.ones(shape, np.int64), model.main_input_name: randn(*shape).numpy()}
        inputs = {name: arrays[name] for name in program.inputs}
        assert not differences(program.to("numpy")(**inputs), dict(in_pytorch(model)(**inputs)))


@pytest.mark.sweep
def test_a_branch_on_an_images_size_fixes_it_unless_a_range_is_given(vinea, monkeypatch):
    kind = type(checkpoint("ResNetForImageClassification").resnet.embedder)
    embed = kind.forward
    monkeypatch.setattr(kind, "forward", lambda self, x: embed(self, x * (2 if x.shape[3] > 250 else 3)))
    assert vinea.json("convert", "tiny")["inputs"][0]["shape"] == ["batch", 1, 224, 224]
    assert "another graph" in vinea.refusal("convert", "tiny", "--dim", "width=32:512")


def test_positions_that_start_after_the_padding_row(vinea):
    import torch

    checkpoint("RobertaForMaskedLM")
    model = load_model("tiny")
    kwargs, shapes = example_inputs(model, Ranges().adjust).finished()
    assert list(kwargs) == ["input_ids", "attention_mask"] and shapes["input_ids"][1].max == 18
    assert kwargs["attention_mask"][0].all() and not kwargs["attention_mask"][1].all()
    model(torch.full((1, 18), 5))
    with pytest.raises((IndexError, RuntimeError)):
        model(torch.full((1, 19), 5))


def test_examples_follow_the_ranges_that_are_asked_for(vinea):
    checkpoint("BertModel", architectures=None)
    kwargs, shapes = example_inputs(load_model("tiny"), Ranges(["batch=1", "length=14:18"]).adjust).finished()
    assert kwargs["input_ids"].shape == (1, 14) and repr(shapes["input_ids"]) == repr(
        {1: vn.Dim("length", min=14, max=18)}
    )
    checkpoint("ViTModel")
    kwargs, shapes = example_inputs(load_model("tiny"), Ranges(["width=12"]).adjust).finished()
    assert kwargs["pixel_values"].shape == (2, 3, 8, 12) and list(shapes["pixel_values"]) == [0]


@pytest.mark.parametrize(
    ("architecture", "changes", "message"),
    [
        ("BertModel", {"architectures": ["BertForSequenceClassification"]}, "they would be random"),
        ("BertModel", {"architectures": ["pipeline"]}, "no architecture 'pipeline'"),
        ("BertModel", {"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}, "never runs"),
        ("BertModel", {"model_type": "unheard_of"}, "cannot load the model 'tiny'"),
        ("BertModel", {"hidden_size": 16}, "cannot load the model 'tiny'"),
        ("PatchTSTModel", {}, "takes past_values"),
    ],
)
def test_checkpoints_that_are_refused(vinea, architecture, changes, message):
    checkpoint(architecture, **changes)
    Path("tiny/own.py").write_text(f"open({str(Path('ran').absolute())!r}, 'w')")
    assert message in vinea.refusal("convert", "tiny")
    assert not Path("ran").exists()


def test_without_transformers(vinea, monkeypatch):
    checkpoint("BertModel")
    monkeypatch.setitem(sys.modules, "transformers", None)
    assert "pip install transformers torch" in vinea.refusal("convert", "tiny")


def test_a_config_that_asks_for_tuples_and_hidden_states(vinea):
    checkpoint("BertModel", return_dict=False, output_hidden_states=True)
    outputs = vinea.json("convert", "tiny", "--dim", "batch=1", "--dim", "length=4")["outputs"]
    names = ["last_hidden_state", "pooler_output", "hidden_states.0", "hidden_states.1"]
    assert [item["name"] for item in outputs] == names
