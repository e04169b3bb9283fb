"""Trains each saved program in a folder with PyTorch, in a process that cannot import JAX."""

import sys
from pathlib import Path

import numpy as np
import torch

import vinea as vn


def main(folder):
    sys.modules["jax"] = sys.modules["jaxlib"] = None
    paths = sorted(Path(folder).glob("*.vinea"))
    assert paths
    for path in paths:
        model = vn.load(path).to("torch", trainable=True)
        x = torch.from_numpy(np.load(path.with_suffix(".npy")))
        optimizer = torch.optim.Adam(model.parameters(), 1e-5 if "mobilenet" in path.name else 1e-2)
        losses = []
        for _ in range(6):
            optimizer.zero_grad()
            loss = -model(x).log_softmax(-1)[..., 0].mean()
            loss.backward()
            optimizer.step()
            losses.append(loss.item())
        assert all(parameter.grad is not None for parameter in model.parameters())
        assert losses[-1] < losses[0], losses
        print(path.stem, losses[0], losses[-1])


if __name__ == "__main__":
    main(sys.argv[1])
