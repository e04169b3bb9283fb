"""The models that `models.py` times, their inputs, and their exports."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

import vinea as vn

Inputs = dict[str, Any]
PAST = 128


@dataclass(frozen=True)
class Workloads:
    """One model.

    Attributes:
        result: The key of the output that is compared.
        dims: The free axes of its inputs.
        cases: Its inputs, by the name of the workload. The first is the example for export.
    """

    model: Any
    result: str
    dims: dict[str, Any]
    cases: dict[str, Inputs]

    def eager(self, **inputs: Any) -> Any:
        """Call the source. A cache comes and goes as arrays, so that each call starts from the same one."""
        if "cache" not in inputs:
            return self.model(**inputs)
        cache = transformers.DynamicCache(inputs.pop("cache"))
        logits = self.model(**inputs, cache=cache).logits
        return {"logits": logits, "cache": [(layer.keys, layer.values) for layer in cache.layers]}

    def program(self, path: Path) -> vn.Program:
        """Load the program at `path`, having exported it if it is not there."""
        if not path.exists():
            example = vn.to_backend(next(iter(self.cases.values())), "torch")
            vn.export(self.model, kwargs=example, dynamic_shapes=self.dims).save(path)
        return vn.load(path)


def _tokens(rows: int, columns: int) -> Inputs:
    ids = np.random.default_rng(0).integers(1000, 30000, (rows, columns))
    return {"input_ids": ids, "attention_mask": np.ones_like(ids)}


def _images(count: int) -> Inputs:
    return {"pixel_values": np.random.default_rng(0).standard_normal((count, 3, 224, 224), np.float32)}


def minilm() -> Workloads:
    axes = {0: vn.Dim("batch"), 1: vn.Dim("length", max=512)}
    return Workloads(
        transformers.AutoModel.from_pretrained("sentence-transformers/all-MiniLM-L6-v2"),
        "last_hidden_state",
        {"input_ids": axes, "attention_mask": axes},
        {"MiniLM 8x128": _tokens(8, 128), "MiniLM 1x16": _tokens(1, 16)},
    )


def resnet() -> Workloads:
    return Workloads(
        transformers.AutoModelForImageClassification.from_pretrained("microsoft/resnet-50"),
        "logits",
        {"pixel_values": {0: vn.Dim("batch")}},
        {"ResNet-50, 8": _images(8), "ResNet-50, 1": _images(1)},
    )


def dinov2() -> Workloads:
    model = transformers.AutoModel.from_pretrained("facebook/dinov2-small")
    return Workloads(model, "last_hidden_state", {"pixel_values": None}, {"DINOv2, 1": _images(1)})


def smollm2() -> Workloads:
    """One step of decoding, after `PAST` tokens."""
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype="float32")
    step = _tokens(1, PAST + 1)
    with torch.no_grad():
        layers = model(torch.tensor(step["input_ids"][:, :PAST]), use_cache=True)["cache"].layers
    cache = tuple((layer.keys.numpy(), layer.values.numpy()) for layer in layers)
    past = vn.Dim("past", min=2)
    return Workloads(
        model,
        "logits",
        {"input_ids": None, "attention_mask": {1: past + 1}, "cache": [({2: past}, {2: past})] * len(cache)},
        {"SmolLM2 step": {**step, "input_ids": step["input_ids"][:, PAST:], "cache": cache}},
    )


MODELS: dict[str, Callable[[], Workloads]] = {
    load.__name__: load for load in (minilm, resnet, dinov2, smollm2)
}


def _untrained(kind: str, inputs: Inputs, **options: Any) -> Callable[[], Workloads]:
    def load() -> Workloads:
        torch.manual_seed(0)
        model = transformers.AutoModel.from_config(transformers.AutoConfig.for_model(kind, **options)).eval()
        return Workloads(model, "last_hidden_state", dict.fromkeys(inputs), {kind: inputs})

    return load


_B0 = {"width_coefficient": 1.0, "depth_coefficient": 1.0, "hidden_dim": 1280, "initializer_range": 0.2}
_SPEECH = {"input_values": np.random.default_rng(0).standard_normal((1, 32000), np.float32)}
#: Other kinds of model, shortened and with random weights. They show where tuning for the first four fails.
OTHERS = {
    "efficientnet": _untrained("efficientnet", _images(1), **_B0),
    "convnext": _untrained("convnext", _images(1), depths=[2, 2, 3, 2]),
    "regnet": _untrained("regnet", _images(1), depths=[1, 2, 4, 1]),
    "swin": _untrained("swin", _images(1), depths=[2, 2, 2, 2]),
    "gpt2": _untrained("gpt2", _tokens(1, 64), n_layer=3, use_cache=False),
    "mpnet": _untrained("mpnet", _tokens(2, 128), num_hidden_layers=3),
    "wav2vec2": _untrained("wav2vec2", _SPEECH, num_hidden_layers=2),
}
