"""A function that control flow calls, as shape rules see it."""

from collections.abc import Sequence

from vinea._core.spec import Spec


class Region:
    """The specs of a branch's or a loop body's results. In a graph it also has the nodes.

    A kernel receives a plain function in its place, from arrays to a tuple of arrays.
    """

    def __init__(self, result_specs: Sequence[Spec] = ()) -> None:
        self.result_specs = tuple(result_specs)
