"""Greedy generation, by the programs that `vinea convert` makes and by PyTorch with its own cache."""

import numpy as np

import vinea as vn


def cache_like(program, batch, past=0, make=np.zeros):
    """Return a cache for a program that takes no cross-attention, or None if it takes no cache."""
    sizes = {"batch": batch, "past": past}
    arrays = [
        make([sizes.get(str(size), size) for size in spec.shape]).astype(np.float32)
        for name, spec in program.inputs.items()
        if name.startswith("cache.") and spec.shape
    ]
    layers = tuple(zip(arrays[::2], arrays[1::2], strict=True))
    return (
        {"layers": layers, "length": np.array(past)} if "cache.length" in program.inputs else layers or None
    )


def _positions(mask):
    return np.maximum(mask.cumsum(1) - 1, 0)


def continued(program, backend, tokens, mask, count):
    """Yield the last logits of each step of a causal model."""
    run, cache = program.to(backend), cache_like(program, len(tokens))
    slots = program.inputs["attention_mask"].shape[1]
    for _ in range(count):
        spare = slots - mask.shape[1] if isinstance(slots, int) else 0
        results = run(
            input_ids=tokens,
            attention_mask=np.pad(mask, ((0, 0), (0, spare))),
            position_ids=_positions(mask)[:, -tokens.shape[1] :],
            cache=cache,
        )
        yield (logits := vn.to_numpy(results["logits"])[:, -1])
        tokens, cache = logits.argmax(-1)[:, None], results["cache"]
        mask = np.pad(mask, ((0, 0), (0, 1)), constant_values=1)


def continued_by_pytorch(model, tokens, mask, count):
    import torch

    results = model.generate(
        torch.from_numpy(tokens),
        attention_mask=torch.from_numpy(mask),
        max_new_tokens=count,
        do_sample=False,
        eos_token_id=None,
        pad_token_id=0,
        output_logits=True,
        return_dict_in_generate=True,
    )
    return vn.to_numpy(results.logits)


def _decoded(start, step, inputs, tokens, count):
    results = start(**inputs, decoder_input_ids=tokens)
    kept = {name: inputs[name] for name in inputs.keys() & {"attention_mask"}}
    kept["encoder_outputs"] = (results["encoder_last_hidden_state"],)
    for number in range(count):
        if number:
            results = step(**kept, decoder_input_ids=tokens, cache=results["cache"])
        yield (logits := vn.to_numpy(results["logits"])[:, -1])
        tokens = logits.argmax(-1)[:, None]


def decoded(start, step, backend, inputs, tokens, count):
    """Yield the last logits of each step of a model with an encoder."""
    if cache := cache_like(start, len(tokens)):
        inputs = inputs | {"cache": cache}
    return _decoded(start.to(backend), step.to(backend), inputs, tokens, count)


def in_pytorch(model):
    """Return the model as a function of NumPy arrays, and of its own cache."""
    import torch

    def run(cache=None, **inputs):
        with torch.no_grad():
            return model(**vn.to_backend(inputs, "torch"), **({} if cache is None else {"cache": cache}))

    return run


def decoded_by_pytorch(model, inputs, tokens, count):
    return list(_decoded(in_pytorch(model), in_pytorch(model), inputs, tokens, count))


def assert_same_text(found, expected, tolerance=5e-5):
    """Demand PyTorch's tokens, and return the largest error in a logit as a share of the largest logit."""
    found, expected = np.stack(list(found)), np.stack(expected)
    np.testing.assert_array_equal(found.argmax(-1), expected.argmax(-1))
    error = np.abs(found - expected).max() / np.abs(expected).max()
    assert error <= tolerance
    return error
