"""Converts MiniLM once, and embeds a few sentences with it on every backend."""

import os
import time
from collections.abc import Callable
from typing import Any

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")

import numpy as np
import torch
import transformers

import vinea as vn

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
SENTENCES = [
    "The train to the coast leaves at nine.",
    "When is the morning departure for the seaside?",
    "Knead the dough until it is smooth, then let it rise for an hour.",
    "Bread needs time to prove.",
]


@vn.portable
def pooled(states: Any, mask: Any) -> Any:
    """Average each sentence's tokens into a vector of length 1. Written once, it runs on all five."""
    total = vn.sum(states * mask[..., None], axis=1)
    return vn.nn.normalize(total, axis=1)


def embed(model: Callable[..., Any], tokens: dict[str, Any]) -> tuple[np.ndarray, float]:
    """Return the embeddings, and the best time of several calls, since the first one compiles."""
    times = []
    for _ in range(10):
        start = time.perf_counter()
        vectors = vn.to_numpy(pooled(model(**tokens)["last_hidden_state"], tokens["attention_mask"]))
        times.append(time.perf_counter() - start)
    return vectors, min(times)


def main() -> None:
    transformers.logging.disable_progress_bar()
    torch.set_grad_enabled(False)
    print(f"Converting {MODEL}", flush=True)
    tokenize, model = (
        kind.from_pretrained(MODEL) for kind in (transformers.AutoTokenizer, transformers.AutoModel)
    )
    example = dict(tokenize(["An example.", "A longer example."], padding=True, return_tensors="pt"))
    axes = {0: vn.Dim("batch"), 1: vn.Dim("length", max=512)}
    program = vn.export(model, kwargs=example, dynamic_shapes=dict.fromkeys(example, axes))

    tokens = dict(tokenize(SENTENCES, padding=True, return_tensors="pt"))
    expected, seconds = embed(model, tokens)
    print(f"\n{'':<14}{'difference':>12}{'time':>11}")
    print(f"{'eager PyTorch':<14}{'':>12}{seconds * 1e3:>8.1f} ms", flush=True)
    for backend in ("numpy", "torch", "jax", "tensorflow", "paddle"):
        vectors, seconds = embed(program.to(backend), vn.to_backend(tokens, backend))
        print(f"{backend:<14}{np.abs(vectors - expected).max():>12.1e}{seconds * 1e3:>8.1f} ms", flush=True)

    print("\nEach sentence, and the one nearest to it:")
    similarity = vectors @ vectors.T - 2 * np.eye(len(SENTENCES))
    for sentence, row in zip(SENTENCES, similarity, strict=True):
        print(f"  {sentence}\n    {row.max():.2f}  {SENTENCES[row.argmax()]}")


if __name__ == "__main__":
    main()
