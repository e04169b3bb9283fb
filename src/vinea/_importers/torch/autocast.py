"""Autocast regions. A capture only notes where they are, and rewriting turns them into casts."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch.amp.autocast_mode import _enter_autocast, _exit_autocast

from vinea.errors import UnsupportedError


def ambient_dtype(device: Any) -> Any:
    """Return the dtype of the autocast region that the caller is in, or None."""
    kind = torch.device(device).type
    return torch.get_autocast_dtype(kind) if torch.is_autocast_enabled(kind) else None


@contextmanager
def autocast_to(device: Any, dtype: Any) -> Iterator[None]:
    """Enter autocast to `dtype`, or with None leave it."""
    if dtype is None and ambient_dtype(device) is None:
        yield
        return
    with torch.autocast(torch.device(device).type, dtype, enabled=dtype is not None):
        yield


def refuse_recurrent_layer(device: Any) -> None:
    if ambient_dtype(device) is not None:
        raise UnsupportedError(
            "under autocast, the dtype of a recurrent layer depends on the kernel that PyTorch picks; "
            "run that layer in torch.autocast(device, enabled=False)"
        )


def drop_idle_regions(graph: Any) -> None:
    """Take the regions out of a graph in which none is enabled, so that it need not be rewritten."""
    starts = graph.find_nodes(op="call_function", target=_enter_autocast)
    if not any(enabled for _device, _dtype, enabled, *_ in [node.args for node in starts]):
        for node in [*graph.find_nodes(op="call_function", target=_exit_autocast), *starts]:
            graph.erase_node(node)
