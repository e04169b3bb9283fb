"""Pretrained models of each task, exported as `vinea convert` does, against PyTorch on every backend."""

import numpy as np
import pytest

import vinea as vn
from tests.support import generation
from tests.support.backends import BACKENDS
from vinea._cli.checkpoints import Cache, export_checkpoint
from vinea._cli.progress import Progress
from vinea._cli.ranges import Ranges
from vinea._importers.huggingface import load_model
from vinea._program.templates import named_leaves

pytestmark = pytest.mark.models

COUNT = 32
CAPACITY = 64
TOLERANCE = 5e-5
#: These compile for each shape, so they generate with a cache of fixed capacity.
COMPILING = ("jax", "tensorflow")
OTHERS = [backend for backend in BACKENDS if backend not in COMPILING]
PROMPTS = ["The train to the coast leaves at nine, and", "Bread needs"]


def exported(name, cache=None):
    parts = export_checkpoint(name, Ranges(), cache, Progress())
    return [program for _, program in parts.values()]


def errors_of(found, wanted):
    """Return each output's largest error, as a share of its largest value."""
    found, wanted = (dict(named_leaves(vn.to_numpy(nest))) for nest in (found, wanted))
    assert {name: x.shape for name, x in found.items()} == {name: x.shape for name, x in wanted.items()}
    return {name: np.abs(found[name] - x).max() / np.abs(x).max() for name, x in wanted.items()}


def check_everywhere(program, cases, expected):
    errors = {}
    for backend in BACKENDS:
        run = program.to(backend)
        pairs = zip(cases, expected, strict=True)
        errors[backend] = max(max(errors_of(run(**case), wanted).values()) for case, wanted in pairs)
        print(f"{backend}: at three shapes, {errors[backend]:.1e}", flush=True)
    assert max(errors.values()) <= TOLERANCE


def check_against_float64(program, cases, expected, exact):
    """Judge a model whose own float32 run misses the tolerance, so that no other rounding can match it.

    A result within the tolerance of that run is at most that much further from float64. Demand this of each output.
    """
    own = [errors_of(*pair) for pair in zip(expected, exact, strict=True)]
    worst = max(max(errors.values()) for errors in own)
    print(f"PyTorch itself: from float64, {worst:.1e}", flush=True)
    assert worst > TOLERANCE
    beyond = []
    for backend in BACKENDS:
        run = program.to(backend)
        results = [run(**case) for case in cases]
        plain, wide = (list(map(errors_of, results, reference)) for reference in (expected, exact))
        for label, errors in (("PyTorch", plain), ("float64", wide)):
            logits, largest = max(x["logits"] for x in errors), max(max(x.values()) for x in errors)
            print(f"{backend}: from {label}, {largest:.1e}; the logits, {logits:.1e}", flush=True)
        beyond += [
            (backend, name, error, theirs[name])
            for mine, theirs in zip(wide, own, strict=True)
            for name, error in mine.items()
            if not error <= theirs[name] + TOLERANCE
        ]
    assert not beyond


def check_text(backend, found, expected):
    print(
        f"{backend}: the same {COUNT} tokens, {generation.assert_same_text(found, expected):.1e}", flush=True
    )


def with_plain_cache(results):
    """A cache iterates over each layer's keys and values, with None for a window that it does not have."""
    return dict(results) | {"cache": [[x for x in layer if x is not None] for layer in results["cache"]]}


def tokenized(name, texts, **options):
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(name, **options)
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    return dict(tokenizer(texts, padding=True, return_tensors="np"))


def random_tokens(batch, length):
    return np.random.default_rng(length).integers(100, 30000, (batch, length))


def noise(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


@pytest.mark.parametrize("name", ["distilbert/distilgpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"])
def test_causal_language_model(name):
    model, (program,) = load_model(name), exported(name, Cache())
    run, cases, expected = generation.in_pytorch(model), [], []
    for batch, past, new in [(1, 0, 1), (3, 17, 1), (2, 5, 40)]:
        tokens = random_tokens(batch, past + new)
        earlier = run(input_ids=tokens[:, :past]) if past else None
        cache = (
            vn.to_numpy(with_plain_cache(earlier)["cache"]) if past else generation.cache_like(program, batch)
        )
        positions = np.tile(np.arange(past, past + new), (batch, 1))
        case = {
            "input_ids": tokens[:, past:],
            "attention_mask": np.ones_like(tokens),
            "position_ids": positions,
        }
        cases.append(case | {"cache": cache})
        expected.append(with_plain_cache(run(**case, cache=earlier["cache"] if past else None)))
    prompts = tokenized(name, PROMPTS, padding_side="left")
    prompts = prompts["input_ids"], prompts["attention_mask"]
    text = generation.continued_by_pytorch(model, *prompts, COUNT)
    del model, run
    for backend in OTHERS:
        check_text(backend, generation.continued(program, backend, *prompts, COUNT), text)
    check_everywhere(program, cases, expected)
    del program
    (program,) = exported(name, Cache(CAPACITY))
    for backend in COMPILING:
        check_text(backend, generation.continued(program, backend, *prompts, COUNT), text)


def check_decoding(name, inputs, tokens):
    """Generate on every backend, and return the model and the program of its first step."""
    model, (start, step) = load_model(name), exported(name, Cache())
    text = generation.decoded_by_pytorch(model, inputs, tokens, COUNT)
    for backend in OTHERS:
        check_text(backend, generation.decoded(start, step, backend, inputs, tokens, COUNT), text)
    fixed = exported(name, Cache(CAPACITY))
    for backend in COMPILING:
        check_text(backend, generation.decoded(*fixed, backend, inputs, tokens, COUNT), text)
    return model, start


def first_steps(model, cases):
    return [with_plain_cache(generation.in_pytorch(model)(**case)) for case in cases]


@pytest.mark.parametrize("name", ["google-t5/t5-small"])
def test_sequence_to_sequence(name):
    cases = [
        {
            "input_ids": random_tokens(batch, length),
            "attention_mask": (np.arange(length) < np.linspace(length, 1, batch)[:, None]).astype(np.int64),
            "decoder_input_ids": random_tokens(batch, new),
        }
        for batch, length, new in [(1, 1, 1), (3, 23, 7), (1, 150, 40)]
    ]
    inputs = tokenized(name, [f"translate English to German: {text}" for text in PROMPTS])
    model, start = check_decoding(name, inputs, np.zeros((2, 1), np.int64))
    check_everywhere(start, cases, first_steps(model, cases))


@pytest.mark.parametrize("name", ["openai/whisper-tiny"])
def test_speech(name):
    from transformers import WhisperFeatureExtractor

    seconds = np.arange(48000) / 16000
    chirps = [np.sin(2 * np.pi * pitch * seconds**2) * np.sin(9 * seconds) for pitch in (200, 700)]
    features = WhisperFeatureExtractor()(chirps, sampling_rate=16000, return_tensors="np")["input_features"]
    cases = [
        {"input_features": features[:batch], "decoder_input_ids": random_tokens(batch, new)}
        for batch, new in [(1, 1), (2, 7), (1, 60)]
    ]
    model, start = check_decoding(name, {"input_features": features[:1]}, np.array([[50258, 50259, 50359]]))
    expected = first_steps(model, cases)
    wide = [case | {"input_features": case["input_features"].astype(np.float64)} for case in cases]
    check_against_float64(start, cases, expected, first_steps(model.double(), wide))


@pytest.mark.parametrize("name", ["facebook/dinov2-small"])
def test_images(name):
    run, (program,) = generation.in_pytorch(load_model(name)), exported(name)
    # At 518 by 518 the model skips resizing its positions.
    cases = [
        {"pixel_values": noise(*shape)} for shape in [(1, 3, 224, 224), (3, 3, 45, 100), (1, 3, 518, 518)]
    ]
    check_everywhere(program, cases, [dict(run(**case)) for case in cases])
