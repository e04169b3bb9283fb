"""Times `vn.export` beside `torch.export` on one function with dynamic dims."""

from functools import partial
from typing import Any

import numpy as np
import torch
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


def main() -> None:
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
    main()
