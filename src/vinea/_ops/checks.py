"""Checks on values. They raise at once when eager, and when the program runs if traced."""

from collections.abc import Sequence
from typing import Annotated, Any

from vinea._core.declare import primitive
from vinea._core.dtypes import BOOL, UNSIGNED, bool_, int64
from vinea._core.parameters import AnyArrays, ArrayT, Mask, Scalar, one_of
from vinea._core.samples import Given, Sample
from vinea._ops import reductions
from vinea._ops.casting import cast
from vinea._ops.comparison import where
from vinea._ops.rules import require_rank
from vinea._shapes import Size
from vinea.errors import ArgumentError, IndexingError, InputError, LinAlgError, VineaError

#: The errors that a check can raise, by the name that graphs hold.
ERRORS: dict[str, type[VineaError]] = {
    "index": IndexingError,
    "value": ArgumentError,
    "input": InputError,
    "linalg": LinAlgError,
}


@primitive(
    dtypes=BOOL,
    has_effect=True,
    samples=[
        Sample(Given(False, bool_), [], "value", ("never",)),
        Sample(Given(True, bool_), [], "index", ("always",)).raises(IndexingError),
    ],
)
def raise_if(
    failed: Mask, evidence: AnyArrays, /, error: Annotated[str, one_of(*ERRORS)], message: Scalar
) -> ArrayT:
    """Raise if the 0-d `failed` is true. Inside a caller's own compiler nothing can raise, and it passes.

    `message` is a tuple of text and sizes. `evidence` is empty, or a mask and values of its shape:
    then None in the message stands for the first value under the mask. There are no results.
    """
    require_rank("failed", failed, 0, 0)
    if not isinstance(message, tuple):
        raise ArgumentError("the message must be a tuple of text and sizes")
    if len(evidence) not in (0, 2):
        raise ArgumentError("the evidence is nothing, or a mask and its values")
    return ()


def refuse_where(bad: Any, error: str, message: Sequence[str | Size | None], values: Any = None) -> None:
    """Raise if any of `bad` is true. None in the message stands for the first bad one of `values`."""
    raise_if(reductions.any(bad), () if values is None else (bad, values), error, tuple(message))


def checked_indices(indices: ArrayT, size: Size, what: str, *, negative: bool = True) -> ArrayT:
    """Return int64 indices counted from the front, having checked that they lie within `size`.

    `what` finishes the sentence "index 7 is out of range for". Without `negative`, none may be below 0.
    """
    wide = cast(indices, int64)
    # An unsigned index is negative only if it was too large for int64.
    negative = negative and indices.dtype not in UNSIGNED
    bad = (wide < (-size if negative else 0)) | (wide >= size)
    refuse_where(
        bad, "index", ("index ", None, f" is out of range for {what}, which has size ", size), indices
    )
    return where(wide < 0, wide + size, wide) if negative else wide
