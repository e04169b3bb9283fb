"""Calls that older PyTorch cannot trace, or traces with a wrong shape or dtype."""

from collections.abc import Callable
from typing import Any

import torch


def _over_no_axes(input: Any, dim: Any = None, keepdim: bool = False) -> Any:
    if not isinstance(dim, (tuple, list)) or dim:
        return None
    return (input != 0).to(torch.uint8 if input.dtype is torch.uint8 else torch.bool)


def _bincount(input: Any, weights: Any = None, minlength: int = 0) -> Any:
    if weights is None:
        return None
    weights = weights if weights.dtype is torch.float32 else weights.double()
    bins = torch.zeros_like(torch.bincount(input, minlength=minlength), dtype=weights.dtype)
    return bins.index_add(0, input.long(), weights)


def _index(input: Any, key: Any) -> Any:
    """Read a position that is a tensor, and give a slice that may be cut short one length for every size."""
    items = list(key) if isinstance(key, tuple) else [key]
    if not all(item is None or item is ... or _takes_an_axis(item) for item in items):
        return None
    places = [place for place, item in enumerate(items) if _takes_an_axis(item)]
    if len(places) > input.ndim:
        return None
    has_changed = False
    for axis, place in enumerate(places):
        is_from_the_end = any(item is ... for item in items[:place])
        item, size = items[place], input.shape[axis - len(places) if is_from_the_end else axis]
        if isinstance(item, torch.Tensor):
            items[place] = torch.where(item < 0, item.long() + size, item.long()).item()
            torch._check(items[place] >= 0)
            torch._check(items[place] < size)
        elif isinstance(item, slice) and isinstance(size, torch.SymInt) and _is_a_prefix(item):
            items[place] = slice(None, torch.sym_min(item.stop, size), item.step)
        has_changed = has_changed or items[place] is not item
    return _indexed(input, items, len(places)) if has_changed else None


def _indexed(x: Any, items: list[Any], count: int) -> Any:
    """Index axis by axis, since PyTorch's own indexing would fix the sizes in `items`."""
    axis, skipped = 0, x.ndim - count
    for item in items:
        if item is ...:
            axis += skipped
        elif item is None:
            x, axis = x.unsqueeze(axis), axis + 1
        elif isinstance(item, slice):
            step = 1 if item.step is None else item.step
            x, axis = torch.ops.aten.slice(x, axis, item.start, item.stop, step), axis + 1
        else:
            x = x.select(axis, item)
    return x


def _takes_an_axis(item: Any) -> bool:
    if isinstance(item, torch.Tensor):
        return item.ndim == 0 and item.dtype in (torch.int32, torch.int64)
    if isinstance(item, slice):
        return not any(isinstance(part, torch.Tensor) for part in (item.start, item.stop, item.step))
    return type(item) in (int, torch.SymInt)


def _is_a_prefix(item: slice) -> bool:
    starts_first = item.start is None or (type(item.start) is int and item.start == 0)
    return starts_first and type(item.stop) is int and item.stop > 1


FORMULAS: dict[str, Callable[..., Any]] = {
    "__getitem__": _index,
    "all": _over_no_axes,
    "any": _over_no_axes,
    "bincount": _bincount,
}
