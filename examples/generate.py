"""Exports a language model with its key-value cache, and continues a text with it on every backend."""

import argparse
import os
import time
from collections.abc import Iterator
from typing import Any

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")

import numpy as np
import torch
import transformers

import vinea as vn

BACKENDS = ("numpy", "torch", "jax", "tensorflow", "paddle")
#: These compile for each new shape, so their cache should keep one.
COMPILING = ("jax", "tensorflow")


def export(model: Any, capacity: int | None = None) -> vn.Program:
    """Export one step of generation, with a cache that grows or that has a fixed capacity."""
    new, past = vn.Dim("new"), vn.Dim("past", min=0)
    example = {"input_ids": torch.tensor([[1, 2]])}
    if capacity:
        example["cache"] = transformers.StaticCache(model.config, capacity)
        dims = {"input_ids": {1: vn.Dim("new", max=capacity)}}
    else:
        example |= {"attention_mask": torch.tensor([[1, 1]]), "cache": transformers.DynamicCache()}
        layers = [({2: past}, {2: past})] * model.config.num_hidden_layers
        dims = {"input_ids": {1: new}, "attention_mask": {1: past + new}, "cache": layers}
    return vn.export(model, kwargs=example, dynamic_shapes=dims)


def empty_cache(program: vn.Program) -> Any:
    """Return zeros in the shapes that the program declares, with a `past` of 0."""
    arrays = [
        np.zeros([size if isinstance(size, int) else 0 for size in spec.shape], str(spec.dtype))
        for name, spec in program.inputs.items()
        if name.startswith("cache.") and name != "cache.length"
    ]
    layers = tuple(zip(arrays[::2], arrays[1::2], strict=True))
    return {"layers": layers, "length": np.array(0)} if "cache.length" in program.inputs else layers


def generate(program: vn.Program, backend: str, prompt: list[int], count: int) -> Iterator[int]:
    """Yield the likeliest token `count` times. The cache stays in the backend's own arrays."""
    step, cache, tokens = program.to(backend), empty_cache(program), prompt
    for total in range(len(prompt), len(prompt) + count):
        mask = {"attention_mask": np.ones((1, total), np.int64)} if "attention_mask" in program.inputs else {}
        results = step(input_ids=np.array([tokens]), cache=cache, **mask)
        tokens, cache = [int(vn.to_numpy(results["logits"])[0, -1].argmax())], results["cache"]
        yield tokens[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prompt", nargs="?", default="The train to the coast leaves at nine, and")
    parser.add_argument("--model", default="distilbert/distilgpt2", help="a Hugging Face id or folder")
    parser.add_argument("--tokens", type=int, default=32, help="how many tokens to add")
    parser.add_argument("--backend", action="append", choices=BACKENDS, help="by default, all")
    options = parser.parse_args()

    transformers.logging.disable_progress_bar()
    tokenizer = transformers.AutoTokenizer.from_pretrained(options.model)
    model = transformers.AutoModelForCausalLM.from_pretrained(options.model, dtype="float32")
    prompt = tokenizer.encode(options.prompt)
    if not prompt or options.tokens < 1:
        parser.error("the prompt must not be empty, and --tokens must be at least 1")
    programs: dict[int | None, vn.Program] = {}
    for backend in options.backend or BACKENDS:
        capacity = len(prompt) + options.tokens if backend in COMPILING else None
        if capacity not in programs:
            print(
                f"Exporting with a cache {f'for {capacity} tokens' if capacity else 'that grows'}", flush=True
            )
            programs[capacity] = export(model, capacity)
        start = time.perf_counter()
        text = tokenizer.decode(prompt + list(generate(programs[capacity], backend, prompt, options.tokens)))
        print(f"{backend:<11}{time.perf_counter() - start:>5.1f} s  {text!r}", flush=True)


if __name__ == "__main__":
    main()
