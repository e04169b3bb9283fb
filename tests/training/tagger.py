"""A small model with every kind of state, and with weights that lowering would fold."""

import numpy as np
import torch
from torch import nn

import vinea as vn

IDS = np.array([[1, 4, 0, 0], [2, 2, 5, 0], [3, 1, 4, 5], [5, 0, 0, 0]])
TARGETS = np.random.default_rng(0).standard_normal((4, 4, 6), "f")


class Tagger(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.padded = nn.Embedding(6, 3), nn.Embedding(6, 3, padding_idx=0)
        self.conv, self.norm = nn.Conv1d(3, 3, 3, padding=1), nn.BatchNorm1d(3)
        self.head = nn.Linear(3, 6)
        self.head.weight = self.embed.weight
        self.heat = nn.Parameter(torch.tensor(0.1))
        self.conv.bias.requires_grad_(False)
        self.norm.running_mean.normal_()
        self.register_buffer("shift", torch.randn(3), persistent=False)

    def forward(self, ids):
        x = (self.embed(ids) + self.padded(ids) + self.shift.exp()).transpose(1, 2)
        return self.head(self.norm(self.conv(x)).tanh().transpose(1, 2)) * self.heat.exp()


def tagger():
    torch.manual_seed(0)
    return Tagger().eval()


def exported():
    return vn.export(tagger(), (IDS,), dynamic_shapes=({0: vn.Dim("batch")},))


def loss_on(framework):
    ids, targets = vn.to_backend((IDS, TARGETS), framework, copy=True)
    return lambda model: vn.mean(vn.square(model(ids) - targets))
