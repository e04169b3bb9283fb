"""The same models on ONNX Runtime, through PyTorch's own exporter."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import onnxruntime
import torch
from torch.utils import _pytree as pytree
from workloads import Inputs, Workloads

import vinea as vn


class _Flat(torch.nn.Module):
    """Takes and returns flat tensors. The one that is compared comes first."""

    def __init__(self, workloads: Workloads, structure: Any) -> None:
        super().__init__()
        self.model, self.workloads, self.structure = workloads.model, workloads, structure

    def forward(self, arrays: list[torch.Tensor]) -> list[torch.Tensor]:
        results = dict(self.workloads.eager(**pytree.tree_unflatten(arrays, self.structure)))
        return [results.pop(self.workloads.result), *pytree.tree_leaves(results)]


def session(workloads: Workloads, path: Path) -> Callable[..., dict[str, Any]]:
    """Load the model at `path`, having exported it if it is not there."""
    if not path.exists():
        _export(workloads, path)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = os.cpu_count() or 1
    loaded = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    names = [item.name for item in loaded.get_inputs()]

    def run(**inputs: Inputs) -> dict[str, Any]:
        results = loaded.run(None, dict(zip(names, pytree.tree_leaves(inputs), strict=True)))
        return {workloads.result: results[0]}

    return run


def _export(workloads: Workloads, path: Path) -> None:
    """Only the axes that differ between the workloads are free, which can only help ONNX Runtime."""
    cases = [pytree.tree_leaves(inputs) for inputs in workloads.cases.values()]
    free = [
        {
            axis: torch.export.Dim.DYNAMIC
            for axis in range(group[0].ndim)
            if len({x.shape[axis] for x in group}) > 1
        }
        for group in zip(*cases, strict=True)
    ]
    arrays, structure = pytree.tree_flatten(vn.to_backend(next(iter(workloads.cases.values())), "torch"))
    model = _Flat(workloads, structure).eval()
    torch.onnx.export(model, (arrays,), path, dynamic_shapes=(free,) if any(free) else None, verbose=False)
