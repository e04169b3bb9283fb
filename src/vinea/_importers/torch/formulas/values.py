"""Functions that `torch.export` cannot capture at any size, mostly because they read a tensor's values."""

import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch.nn import _reduction

from vinea._importers.torch.autocast import in_float32


def _allclose(input: Any, other: Any, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False) -> Any:
    return torch.isclose(input, other, rtol, atol, equal_nan).all().item()


def _equal(input: Any, other: Any) -> Any:
    return input.shape == other.shape and (input == other).all().item()


def _cov(input: Any, *, correction: int = 1, fweights: Any = None, aweights: Any = None) -> Any:
    if input.ndim > 2 or input.dtype is torch.bool:
        return None
    x = input if input.ndim == 2 else input.reshape(1, -1)
    given = [item for item in (fweights, aweights) if item is not None]
    for item in given:
        torch._check(item.numel() == x.shape[1])
        torch._assert_async((item >= 0).all(), "the weights of cov cannot be negative")
    weights = functools.reduce(operator.mul, given or [x.new_ones(x.shape[1], dtype=torch.int64)])
    total = weights.sum()
    if given:
        torch._assert_async(total != 0, "the weights of cov add up to zero")
    x = x - (x * weights).sum(1, keepdim=True) / total
    freedom = total - correction * (1 if aweights is None else (weights * aweights).sum() / total)
    return (x @ (x * weights).mH / freedom.clamp(min=0)).squeeze()


def _corrcoef(input: Any) -> Any:
    spread = _cov(input)
    if spread is None or spread.ndim == 0:
        return spread if spread is None else spread / spread
    deviations = spread.diagonal().real.sqrt()
    ratios = spread / deviations[:, None] / deviations
    if ratios.is_complex():
        return torch.complex(ratios.real.clamp(-1, 1), ratios.imag.clamp(-1, 1))
    return ratios.clamp(-1, 1)


def _combinations(input: Any, r: int = 2, with_replacement: bool = False) -> Any:
    if input.ndim != 1 or r < 1:
        return None
    size, precedes = input.shape[0], operator.le if with_replacement else operator.lt
    grids = torch.meshgrid([torch.arange(size, device=input.device)] * r, indexing="ij")
    is_ordered = functools.reduce(operator.and_, map(precedes, grids, grids[1:]), grids[0] >= 0)
    factors = [size + step if with_replacement else torch.sym_max(size - step, 0) for step in range(r)]
    return input[is_ordered.nonzero_static(size=math.prod(factors) // math.factorial(r))]


def _masked_select(input: Any, mask: Any) -> Any:
    # PyTorch's tracing takes the input's own size as the most that can be selected.
    return torch.masked_select(*torch.broadcast_tensors(input, mask))


def _unique(
    input: Any,
    sorted: bool = True,
    return_inverse: bool = False,
    return_counts: bool = False,
    dim: Any = None,
) -> Any:
    # For a negative axis, PyTorch's tracing gives the result a wrong shape.
    if dim is None or not -input.ndim <= dim < 0:
        return None
    return torch.unique(input, sorted, return_inverse, return_counts, dim + input.ndim)


def _unique_consecutive(
    input: Any, return_inverse: bool = False, return_counts: bool = False, dim: Any = None
) -> Any:
    if dim is None or not -input.ndim <= dim < 0:
        return None
    return torch.unique_consecutive(input, return_inverse, return_counts, dim + input.ndim)


def _one_hot(input: Any, num_classes: Any = -1) -> Any:
    if not isinstance(num_classes, int) or num_classes != -1:
        return None
    torch._assert_async((input >= 0).all(), "the classes of one_hot cannot be negative")
    count = (input.max() + 1).item()
    torch._check(count >= 1)
    return (input[..., None] == torch.arange(count, device=input.device)).long()


def _narrow(input: Any, dim: int, start: Any, length: Any) -> Any:
    if not isinstance(start, torch.Tensor) or start.ndim:
        return None
    first = torch.where(start < 0, start + input.shape[dim], start).item()
    torch._check(first >= 0)
    torch._check(first + length <= input.shape[dim])
    return input.narrow(dim, first, length)


def _split_at(input: Any, indices: Any, dim: int = 0) -> Any:
    if not isinstance(indices, torch.Tensor) or indices.ndim != 1:
        return None
    size = input.shape[dim]
    edges = F.pad(torch.where(indices < 0, indices + size, indices).clamp(0, size), (1, 0))
    lengths = edges.diff(append=edges.new_full((1,), size)).clamp(min=0)
    pieces = list(zip(edges.tolist(), lengths.tolist(), strict=True))
    for start, length in pieces:
        for condition in (start >= 0, start <= size, length >= 0, start + length <= size):
            torch._check(condition)
    return tuple([torch.ops.aten.slice(input, dim, start, start + length) for start, length in pieces])


def _linear_cross_entropy(*args: Any, options: Any = None, **kwargs: Any) -> Any:
    # The options only save memory, by a custom operator.
    return F.linear_cross_entropy(*args, **kwargs)


def _gaussian_nll_loss(
    input: Any, target: Any, var: Any, full: bool = False, eps: float = 1e-6, reduction: str = "mean"
) -> Any:
    if not isinstance(var, torch.Tensor):
        var = torch.full_like(input, var)
    if var.ndim not in (input.ndim, input.ndim - 1) or reduction not in ("none", "mean", "sum"):
        return None
    torch._assert_async(~(var < 0).any(), "the variance of gaussian_nll_loss cannot be negative")
    var = (var if var.ndim == input.ndim else var[..., None]).clamp(min=eps)
    losses = (var.log() + (input - target).square() / var + full * math.log(2 * math.pi)) / 2
    return losses if reduction == "none" else getattr(losses, reduction)()


def _ctc_loss(
    log_probs: Any,
    targets: Any,
    input_lengths: Any,
    target_lengths: Any,
    blank: int = 0,
    reduction: str = "mean",
    zero_infinity: bool = False,
) -> Any:
    lengths = [torch.as_tensor(item) for item in (input_lengths, target_lengths)]
    return torch.ops.vinea.ctc_loss(
        log_probs, targets, *lengths, blank, _reduction.get_enum(reduction), zero_infinity
    )


def _lstsq(input: Any, b: Any, rcond: float | None = None, *, driver: str | None = None) -> Any:
    """Every driver gives the shortest solution. They differ in which of the other results they leave empty."""
    driver = (driver or ("gelsy" if input.is_cpu else "gels")).lower()
    if driver not in ("gels", "gelsy", "gelss", "gelsd") or input.ndim < 2:
        return None
    holds_vectors = b.ndim == input.ndim - 1
    b = b[..., None] if holds_vectors else b
    input = input.expand(*torch.broadcast_shapes(input.shape[:-2], b.shape[:-2]), -1, -1)
    if driver == "gels" or (rcond is not None and rcond < 0):
        rcond = 0.0 if driver == "gels" else torch.finfo(input.dtype).eps / 2
    solution = torch.linalg.pinv(input, rtol=rcond) @ b
    rank, values = torch.linalg.matrix_rank(input, rtol=rcond), torch.linalg.svdvals(input)
    residuals = values.new_empty(0)
    if driver != "gelsy" and input.shape[-2] > input.shape[-1]:
        # Otherwise the residuals are empty, and the rank of a result cannot depend on data.
        torch._assert_async((rank == input.shape[-1]).all(), f"lstsq by {driver} needs full rank; use gelsy")
        residuals = (input @ solution - b).abs().square().sum(-2)
    rank = rank.new_empty(0) if driver == "gels" else rank
    values = values if driver in ("gelss", "gelsd") else values.new_empty(0)
    return torch.return_types.linalg_lstsq(
        (solution[..., 0] if holds_vectors else solution, residuals, rank, values)
    )


FORMULAS: dict[str, Callable[..., Any]] = {
    "allclose": _allclose,
    "combinations": _combinations,
    "corrcoef": _corrcoef,
    "cov": _cov,
    "equal": _equal,
    "linalg.lstsq": in_float32(_lstsq),
    "masked_select": _masked_select,
    "narrow": _narrow,
    "nn.functional.ctc_loss": in_float32(_ctc_loss),
    "nn.functional.gaussian_nll_loss": _gaussian_nll_loss,
    "nn.functional.linear_cross_entropy": _linear_cross_entropy,
    "nn.functional.one_hot": _one_hot,
    "tensor_split": _split_at,
    "unique": _unique,
    "unique_consecutive": _unique_consecutive,
}
