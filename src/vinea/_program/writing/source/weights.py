"""The file of weights, which `load_model` in `_backends.standalone` reads."""

import json
from collections.abc import Mapping
from pathlib import Path

from vinea._core import dtypes
from vinea._graph.graph import Constant
from vinea._program.file.constants import as_pairs
from vinea._program.file.container import METADATA, write_container
from vinea.errors import UnsupportedError


def require_storable(weights: Mapping[Constant, str]) -> None:
    for name in weights.values():
        if name == METADATA or any("\ud800" <= char <= "\udfff" for char in name):
            raise UnsupportedError(f"a safetensors file cannot hold a weight named {name!a}; rename it")


def save_weights(weights: Mapping[Constant, str], path: Path) -> None:
    """Store each weight once, under the first of the source's names."""
    pairs = [name for value, name in weights.items() if value.dtype is dtypes.complex128]
    notes = {
        "order": list(weights.values()),
        "roles": {name: _role(value) for value, name in weights.items() if not value.trainable},
        "tied": {alias: name for value, name in weights.items() for alias in value.names[1:]},
        "pairs": pairs,
    }
    tensors = {
        name: as_pairs(value.array) if name in pairs else value.array for value, name in weights.items()
    }
    with path.open("wb") as file:
        write_container(file, tensors, {"format": "pt", "weights": json.dumps(notes)})


def _role(value: Constant) -> str:
    return "frozen" if value.frozen else "buffer" if value.names else "constant"
