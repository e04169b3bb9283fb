"""A program written twice, with the verdict that export owes it."""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

import vinea as vn

n, m = vn.Dim("n", max=64), vn.Dim("m", max=64)
#: Dims that may be 0.
z, w = vn.Dim("z", min=0, max=64), vn.Dim("w", min=0, max=8)
_EXAMPLE = {"n": 6, "m": 3, "z": 4, "w": 2}


@dataclasses.dataclass(frozen=True)
class Case:
    """A program that is accepted, unless it has a `fix`.

    Attributes:
        shapes: Each input's shape, or the length of a vector.
        torch: The program in PyTorch, if that is spelled differently.
        at: The example's sizes, where they are not the usual ones.
        fix: The fix, as the refusal words it.
        right: Says at which sizes the path that the example takes is right.
        widest: Says which sizes the fix admits, where dims cannot describe just the right ones.
        refused_in: The languages that refuse it. A PyTorch model can be captured again to check a branch.
        checked: Whether it keeps a condition on sizes for each call.
        needs_max: Whether it is accepted only because its dims have a largest size.
    """

    shapes: list[Any]
    vinea: Callable[..., Any]
    torch: Callable[..., Any] | None = None
    at: dict[str, int] = dataclasses.field(default_factory=dict)
    fix: str | None = None
    right: Callable[..., bool] | None = None
    widest: Callable[..., bool] | None = None
    refused_in: tuple[str, ...] = ("vinea", "torch")
    checked: bool = False
    needs_max: bool = False

    def written_in(self, language):
        return self.torch or self.vinea if language == "torch" else self.vinea

    @property
    def example(self):
        return _EXAMPLE | self.at


class Weight:
    """The same random values for both languages."""

    def __init__(self, *shape):
        self.array = np.random.default_rng(shape).standard_normal(shape, np.float32) / 4
        self.tensor = torch.from_numpy(self.array)
