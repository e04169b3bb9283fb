"""What a lowered program remembers, so that queries and `vn.explain` can be asked about it."""

import dataclasses
from typing import Any

import numpy as np

from vinea._graph.graph import Constant, Value
from vinea._graph.rewriting import substituted
from vinea._program.contents import Contents

# A constant of more bytes than this is a weight, whose values decide no route.
_SMALL = 1024


class Lowered:
    """A program without its weights, and where it was lowered to.

    Attributes:
        state: The names of the source's weights, which the model holds, or None if it has folded them.
    """

    def __init__(self, contents: Contents, backend: str, device: str | None, trainable: bool) -> None:
        # The model has weights of its own, and must not keep the unfolded ones alive.
        blanks: dict[Value, Value] = {
            value: Constant(np.broadcast_to(np.zeros((), value.array.dtype), value.array.shape))
            for value in contents.graph.constants()
            if value.array.nbytes > _SMALL
        }
        with contents.environment():
            graph = substituted(contents.graph, blanks) if blanks else contents.graph
        self.contents = dataclasses.replace(contents, graph=graph, examples=(), state=())
        self.backend = backend
        self.device = device
        self.state = [value.names[0] for value in contents.constants() if value.names] if trainable else None

    def __deepcopy__(self, _memo: Any) -> "Lowered":
        return self


def lowered_of(model: Any) -> Lowered | None:
    found = getattr(model, "_vinea_lowered", None)
    return found if isinstance(found, Lowered) else None
