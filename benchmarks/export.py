"""Times `vn.export` beside `torch.export`, on a function and on PyTorch models, with dynamic dims."""

import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import torch
import transformers
from timing import interleaved, machine, print_table

import vinea as vn

_OPS_IN_A_BLOCK = 10
_WIDTH = 16


def blocks(xp: Any, count: int, x: Any, weight: Any) -> Any:
    """Products, elementwise ops, a reduction and a change of shape, spelt alike in Vinea and PyTorch."""
    batch, length, width = x.shape
    for _ in range(count // _OPS_IN_A_BLOCK):
        y = xp.tanh(xp.reshape(x, (batch * length, width)) @ weight)
        y = xp.reshape(y, (batch, length, width))
        y = xp.concat([y[:, 1:], x[:, :1]], axis=1)
        x = (y - xp.mean(y, axis=-1, keepdims=True)) * 0.5
    return x


class InTorch(torch.nn.Module):
    def __init__(self, count: int) -> None:
        super().__init__()
        self.count = count

    def forward(self, x: Any, weight: Any) -> Any:
        return blocks(torch, self.count, x, weight)


def with_vinea(count: int, *example: Any) -> None:
    dims = {0: vn.Dim("batch", max=64), 1: vn.Dim("length", min=3, max=512)}
    vn.export(partial(blocks, vn, count), example, dynamic_shapes=(dims, None))


def with_torch(count: int, *example: Any) -> None:
    dims = {0: torch.export.Dim("batch", max=64), 1: torch.export.Dim("length", min=3, max=512)}
    torch.export.export(InTorch(count), tuple(map(torch.from_numpy, example)), dynamic_shapes=(dims, None))


class Block(torch.nn.Module):
    """A gated feed-forward block, whose Python never branches on a size."""

    def __init__(self) -> None:
        super().__init__()
        self.norm, self.up = torch.nn.LayerNorm(_WIDTH), torch.nn.Linear(_WIDTH, 2 * _WIDTH)
        self.down = torch.nn.Linear(_WIDTH, _WIDTH)

    def forward(self, x: Any) -> Any:
        values, gates = self.up(self.norm(x)).chunk(2, -1)
        return x + self.down(values * torch.nn.functional.silu(gates)) * 0.5


class Uncached(torch.nn.Module):
    """A Hugging Face model without its cache, which torch.export cannot return."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, ids: Any) -> Any:
        return self.model(ids, use_cache=False).last_hidden_state


def cpu_seconds(call: Callable[[], Any]) -> tuple[float, Any]:
    start = time.process_time()
    result = call()
    return time.process_time() - start, result


def conversion(model: Any, x: Any) -> list[float]:
    """Return the nodes, the captures, and the CPU seconds of torch.export, of converting, and of Vinea's share."""
    plain, captures = torch.export.export, []

    def timed(*args: Any, **kwargs: Any) -> Any:
        seconds, program = cpu_seconds(partial(plain, *args, **kwargs))
        captures.append(seconds)
        return program

    def convert() -> None:
        dims = {0: vn.Dim("batch", max=64), 1: vn.Dim("length", max=512)}
        program = vn.export(model, (x,), dynamic_shapes=(dims,))
        program.to("numpy")
        with tempfile.TemporaryDirectory() as folder:
            program.save(Path(folder, "model.vinea"))

    free = (dict.fromkeys((0, 1), torch.export.Dim.AUTO),)
    peer, exported = cpu_seconds(partial(plain, model, (x,), dynamic_shapes=free))
    with mock.patch.object(torch.export, "export", timed):
        whole, _ = cpu_seconds(convert)
    nodes = sum(node.op == "call_function" for node in exported.graph.nodes)
    return [nodes, len(captures), peer, whole, whole - sum(captures)]


def compare_conversions(rounds: int = 3) -> None:
    x, ids = torch.ones(4, 9, _WIDTH), torch.ones(4, 9, dtype=torch.int64)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2, "num_hidden_layers": 4}
    models = {
        **{
            f"{count} blocks": (torch.nn.Sequential(*[Block() for _ in range(count)]), x)
            for count in (20, 80, 320)
        },
        "BERT, 4 layers": (Uncached(transformers.BertModel(transformers.BertConfig(**sizes))), ids),
        "Llama, 4 layers": (Uncached(transformers.LlamaModel(transformers.LlamaConfig(**sizes))), ids),
    }
    conversion(Block(), x)
    rows = []
    for name, (model, example) in models.items():
        found = [conversion(model.eval(), example) for _ in range(rounds)]
        nodes, captures, peer, whole, own = map(statistics.median, zip(*found, strict=True))
        times = [f"{peer:.2f} s", f"{own / peer:.2f}", f"{own / nodes * 1e3:.2f} ms"]
        rows.append([name, f"{nodes:,.0f}", *times, f"{captures:.0f}", f"{whole / peer:.2f}"])
    print(f"Converting with two dynamic dims, in CPU time; {machine()}\n")
    header = [
        "",
        "Nodes",
        "torch.export",
        "Vinea's share over that",
        "For a node",
        "Captures",
        "In all, over it",
    ]
    print_table(header, rows)


def compare_exports() -> None:
    example = np.ones((4, 9, _WIDTH), np.float32), np.eye(_WIDTH, dtype=np.float32)
    times = interleaved(
        {
            "torch.export, 300 ops": partial(with_torch, 300, *example),
            "vn.export, 300 ops": partial(with_vinea, 300, *example),
            "vn.export, 3,000 ops": partial(with_vinea, 3000, *example),
        },
        rounds=5,
    )
    peer = next(iter(times.values()))
    print(f"Export with two dynamic dims; {machine()}\n")
    rows = [[name, f"{value * 1e3:.0f} ms", f"{value / peer:.3f}"] for name, value in times.items()]
    print_table(["", "Time", "Over torch.export's"], rows)


if __name__ == "__main__":
    compare_exports()
    print()
    compare_conversions()
