"""Hugging Face's key-value caches through `vn.export`, and the example that generates with them."""

import functools

import numpy as np
import pytest
import torch
from transformers import DynamicCache, EncoderDecoderCache, StaticCache

import vinea as vn
from examples import generate as example
from tests.importers.agreement import differences
from tests.support.checkpoints import tiny

PROMPT = [5, 9, 3, 17]
CAPACITY = 12
IDS = torch.tensor([PROMPT])


@functools.cache
def windowed():
    """Return a model whose window is shorter than the prompt, and its own tokens without any cache."""
    model, tokens = tiny("MistralForCausalLM"), list(PROMPT)
    while len(tokens) <= CAPACITY:
        tokens.append(int(model(torch.tensor([tokens]), use_cache=False).logits[0, -1].argmax()))
    assert len(set(tokens[len(PROMPT) :])) > 3
    return model, tokens[len(PROMPT) :]


@functools.cache
def exported(capacity):
    model = windowed()[0]
    # A StaticCache would be no larger than the window.
    return example.export(model) if capacity is None else with_capacity(model, capacity)


def with_capacity(model, capacity):
    cache = StaticCache(tiny("LlamaForCausalLM").config, capacity)
    return vn.export(model, (IDS,), {"cache": cache}, {"input_ids": {1: vn.Dim("new")}})


def test_the_example_generates_on_every_backend(any_backend):
    program = exported(CAPACITY if any_backend in example.COMPILING else None)
    expected = windowed()[1]
    assert list(example.generate(program, any_backend, PROMPT, len(expected))) == expected


def test_a_growing_cache_has_free_lengths_from_an_empty_example():
    program = exported(None)
    past, new = program.dims["past"], program.dims["new"]
    assert (past.min, new.min, program.checks) == (0, 1, ())
    assert program.inputs["attention_mask"].shape[1] == past + new
    assert program.outputs["cache"][0][0].shape[2] == past + new
    assert vn.verify(windowed()[0], program, ["numpy"]).ok


def test_jax_compiles_once_for_the_prompt_and_once_for_all_tokens():
    import jax

    compiles = []

    def note(event, _seconds, **_details):
        if event.endswith("backend_compile_duration"):
            compiles.append(event)

    jax.monitoring.register_event_duration_secs_listener(note)
    try:
        counts = [len(compiles) for _ in example.generate(exported(CAPACITY), "jax", PROMPT, 9)]
    finally:
        jax.monitoring.unregister_event_duration_listener(note)
    assert 0 < counts[0] < counts[1] == counts[-1]


@pytest.mark.parametrize("name", ["numpy", "jax"])
def test_a_full_cache_is_an_error(name):
    program = exported(CAPACITY)
    run, empty = program.to(name), example.empty_cache(program)
    for length, count, message in [(9, 4, "is full"), (0, 13, "is full"), (-1, 4, "is negative")]:
        with pytest.raises(vn.InputError, match=message):
            run(np.ones((1, count), np.int64), cache=empty | {"length": np.array(length)})


def test_a_first_step_keeps_the_tokens_beyond_the_window():
    model, tokens = windowed()
    cache = vn.export(model, (IDS,), {"use_cache": True}).to("numpy")(IDS.numpy())["cache"]
    assert cache[0][0].shape[2] == len(PROMPT)
    step = exported(None).to("numpy")
    found = step(input_ids=np.array([tokens[:1]]), attention_mask=np.ones((1, 5), np.int64), cache=cache)
    assert not differences(found["logits"], model(torch.tensor([PROMPT + tokens[:1]])).logits[:, -1:])


def test_a_module_of_the_users_is_given_a_cache_object():
    class Last(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.inner = tiny("LlamaForCausalLM")

        def forward(self, ids, memory):
            return self.inner(ids, cache=memory).logits[:, -1] * memory.get_seq_length(), memory

    model = Last()
    memory = model.inner(IDS).cache
    program = vn.export(model, (IDS, memory))
    assert memory.get_seq_length() == 4
    found = program.to("numpy")(IDS.numpy(), vn.to_numpy([layer[:2] for layer in memory]))
    assert not differences(found, (model(IDS, memory)[0], [layer[:2] for layer in memory]))
    assert vn.verify(model, program, ["numpy"]).ok
    with pytest.raises(vn.ArgumentError, match="'memory' is empty"):
        vn.export(model, (IDS, DynamicCache()))


@pytest.mark.sweep
def test_a_decoder_with_an_encoder_and_a_mask():
    model, new, past = tiny("T5ForConditionalGeneration"), vn.Dim("new"), vn.Dim("past", min=0)
    states = model.encoder(IDS).last_hidden_state.detach()
    kwargs = {
        "encoder_outputs": (states,),
        "decoder_input_ids": IDS,
        "decoder_attention_mask": torch.ones_like(IDS),
        "cache": EncoderDecoderCache(DynamicCache(), DynamicCache()),
    }
    dims = {
        "decoder_input_ids": {1: new},
        "decoder_attention_mask": {1: past + new},
        "cache": [[{2: past}] * 2],
    }
    run = vn.export(model, kwargs=kwargs, dynamic_shapes=dims).to("numpy")
    cache, mask = [[np.zeros((1, 2, 0, 4), np.float32)] * 2], torch.tensor([[1, 0, 1, 1]])
    wanted = model(IDS, decoder_input_ids=IDS, decoder_attention_mask=mask).logits
    for start, stop in [(0, 1), (1, 4)]:
        step = {"decoder_input_ids": IDS[:, start:stop], "decoder_attention_mask": mask[:, :stop]}
        found = run(**vn.to_numpy(kwargs | step | {"cache": cache}))
        assert not differences(found["logits"], wanted[:, start:stop])
        cache = [layer[:2] for layer in found["cache"]]


KEYS = torch.zeros(1, 1, 3, 4)


@pytest.mark.parametrize(
    ("architecture", "cache", "message"),
    [
        ("MistralForCausalLM", lambda model: model(IDS).cache, "dropped old tokens"),
        ("Lfm2ForCausalLM", lambda model: model(IDS).cache, "more than each layer's keys and values"),
        ("Lfm2ForCausalLM", lambda _: ((KEYS, KEYS),) * 2, "more than each layer's keys and values"),
        (
            "GPTNeoForCausalLM",
            lambda model: StaticCache(model.config, 12),
            "other results with a cache of fixed",
        ),
        ("LlamaForCausalLM", lambda _: (KEYS, KEYS), "a cache must be a tuple"),
        ("LlamaForCausalLM", lambda _: {"layers": ((KEYS, KEYS),), "length": 2}, "an int64 array"),
    ],
)
def test_caches_that_are_refused(architecture, cache, message):
    model = tiny(architecture)
    with torch.no_grad(), pytest.raises(vn.VineaError, match=message):
        vn.export(model, (IDS,), {"cache": cache(model)})
